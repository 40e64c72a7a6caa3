#ifndef NESTFOLD_LOADPRE_PRESSURE_H
#define NESTFOLD_LOADPRE_PRESSURE_H

#include "loadpre/Body.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace llvm {
class Type;
class Value;
} // namespace llvm

namespace nestfold {

/// The registers of each class that the common paths of a loop leave free, at
/// the point where they need most.
class FreeRegisters {
public:
  using Values = llvm::SmallPtrSetImpl<const llvm::Value *>;

  /// \p Replaced are left out, since `take` is going to pay for them.
  FreeRegisters(const BodyGraph &Graph, const Values &Replaced,
                const Facts &Known);

  /// Takes \p Count registers for values of type \p Ty, if there are enough.
  bool take(llvm::Type &Ty, unsigned Count);

private:
  using Code = llvm::ArrayRef<const llvm::Instruction *>;

  void countInvariants(Code Common, const llvm::Loop &L);
  void countTemporaries(Code Common, const llvm::Loop &L,
                        const Values &Replaced);
  int partsOf(llvm::Type &Ty) const;

  const Facts &Known;
  const Machine &Target;
  bool AcrossCalls = false;
  /// By class: the registers in use throughout, and the peak of temporaries.
  std::array<int, 2> Lasting = {}, Passing = {};
};

} // namespace nestfold

#endif
