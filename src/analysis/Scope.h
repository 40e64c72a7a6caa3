#ifndef NESTFOLD_ANALYSIS_SCOPE_H
#define NESTFOLD_ANALYSIS_SCOPE_H

#include "llvm/ADT/SetVector.h"

namespace llvm {
class BasicBlock;
class Loop;
class LoopInfo;
class Value;
} // namespace llvm

namespace nestfold {

/// The code that one rewrite looks at: a nest, or several in a row. Whatever
/// is computed before it is a parameter, and its guard stands at the end of
/// `before()`.
class Scope {
public:
  /// \p Nest must have a preheader.
  Scope(llvm::Loop &Nest, const llvm::LoopInfo &LI);
  /// \p Blocks are in reverse post-order, and \p Before leads only to the
  /// first.
  Scope(llvm::BasicBlock &Before, llvm::ArrayRef<llvm::BasicBlock *> Blocks);

  llvm::BasicBlock &before() const { return *Before; }
  /// In reverse post-order.
  llvm::ArrayRef<llvm::BasicBlock *> blocks() const {
    return Blocks.getArrayRef();
  }
  bool contains(const llvm::BasicBlock *Block) const;
  bool contains(const llvm::Loop *L) const;
  /// Whether \p V is an instruction in here.
  bool defines(const llvm::Value *V) const;
  /// \p Block as the place of an assumption: null if it is outside.
  const llvm::BasicBlock *placeOf(const llvm::BasicBlock &Block) const {
    return contains(&Block) ? &Block : nullptr;
  }

private:
  llvm::BasicBlock *Before;
  llvm::SmallSetVector<llvm::BasicBlock *, 16> Blocks;
};

} // namespace nestfold

#endif
