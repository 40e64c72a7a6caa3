#ifndef NESTFOLD_LOADPRE_VARIABLE_H
#define NESTFOLD_LOADPRE_VARIABLE_H

#include "form/FormUpdater.h"

#include "llvm/Transforms/Utils/SSAUpdater.h"

namespace nestfold {

/// Something that is assigned and read at given instructions, and then brought
/// into SSA form.
class Variable {
public:
  Variable(llvm::Type &Ty, llvm::StringRef Name) { SSA.Initialize(&Ty, Name); }

  /// From \p At on, it holds \p V, or whatever comes to replace \p V.
  void assign(llvm::Instruction &At, llvm::Value &V) {
    Mentions.push_back({&At, &V});
  }
  /// \p Standin is to be replaced with the value that it holds there.
  void read(llvm::Instruction &Standin) { Mentions.push_back({&Standin, {}}); }

  /// Call it once, when the control flow is final. It adds phis.
  void resolve();
  llvm::Value *atEndOf(llvm::BasicBlock &Block) {
    return SSA.GetValueAtEndOfBlock(&Block);
  }
  /// Replaces and erases the stand-ins; `atEndOf` is stale afterwards.
  void replaceReads(FormUpdater &Form);

private:
  struct Mention {
    llvm::Instruction *At;
    llvm::WeakTrackingVH Held;
  };

  llvm::SSAUpdater SSA;
  llvm::SmallVector<Mention, 2> Mentions;
  llvm::SmallVector<Mention, 2> Answers;
};

} // namespace nestfold

#endif
