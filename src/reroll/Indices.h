#ifndef NESTFOLD_REROLL_INDICES_H
#define NESTFOLD_REROLL_INDICES_H

#include "reroll/Body.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace nestfold {

/// Reads integers and pointers as ScalarEvolution expressions in which the
/// distance between two copies is plain to see.
///
/// ScalarEvolution leaves `sext(i + 1)` and `zext nneg(i)` unrelated unless
/// wrapping would be undefined. Rerolling may replace poison with any value, so
/// here every flag counts: an expression equals its value unless that is
/// poison. Nothing is assumed that would need a guard.
class IndexReader {
public:
  using Choices = llvm::DenseMap<const llvm::Value *, llvm::Value *>;

  /// Only the counters of \p L, which may be null, become recurrences.
  IndexReader(llvm::ScalarEvolution &SE, llvm::Loop *L) : SE(SE), L(L) {}

  /// A reader for what follows on one path. \p Path gives its phis' inputs.
  IndexReader along(const Choices &Path) const {
    IndexReader Further = *this;
    Further.Taken = &Path;
    return Further;
  }

  const llvm::SCEV *read(llvm::Value &V);
  /// \p V extended or truncated to the integer type \p Ty.
  const llvm::SCEV *readAs(llvm::Value &V, llvm::Type *Ty, bool Signed);

  /// Whether \p S is invariant, or moves in even steps.
  bool isAffine(const llvm::SCEV *S) const;

protected:
  /// The value's own type, or a wider one that it is extended to.
  struct View {
    llvm::Type *Wide = nullptr;
    bool Signed = false;
  };

  void remember(llvm::Value &V, const llvm::SCEV *S) {
    Seen[{&V, nullptr, 0}] = S;
  }

  llvm::ScalarEvolution &SE;

private:
  const llvm::SCEV *lookUp(llvm::Value &V, View As);
  const llvm::SCEV *compute(llvm::Instruction &I, View As);
  const llvm::SCEV *arithmetic(llvm::Instruction &I, View As);
  const llvm::SCEV *conversion(llvm::CastInst &Cast, View As);
  const llvm::SCEV *offsetOf(llvm::GetElementPtrInst &GEP);
  const llvm::SCEV *counter(llvm::PHINode &Phi, View As);
  const llvm::SCEV *stepOf(llvm::PHINode &Phi, View As);
  const llvm::SCEV *opaque(llvm::Value &V);

  llvm::Loop *L;
  const Choices *Taken = nullptr;
  llvm::DenseMap<std::tuple<llvm::Value *, llvm::Type *, unsigned>,
                 const llvm::SCEV *>
      Seen;
  unsigned Depth = 0;
};

/// An address, with its constant part set aside.
struct StreamPosition {
  const llvm::SCEV *Stream;
  int64_t Offset;
};

StreamPosition splitOffset(const llvm::SCEV *S, llvm::ScalarEvolution &SE);

/// Tells a body's indices, which depend on the iteration alone, from its data.
class Indices : public IndexReader {
public:
  Indices(const Body &Code, llvm::ScalarEvolution &SE);

  llvm::ScalarEvolution &evolution() const { return SE; }
  /// True of every integer or pointer from outside, too.
  bool isIndex(const llvm::Value *V) const;
  /// How far the affine \p S moves in one iteration.
  const llvm::SCEV *stepOf(const llvm::SCEV *S) const;
  /// The affine \p S in the first iteration.
  const llvm::SCEV *startOf(const llvm::SCEV *S) const;
  StreamPosition locate(llvm::Value &Pointer);

private:
  const Body &Code;
  llvm::DenseSet<const llvm::Value *> Affine;
};

/// The value of \p S, if it is a constant of a size that sums cannot overflow.
std::optional<int64_t> smallConstant(const llvm::SCEV *S);

} // namespace nestfold

#endif
