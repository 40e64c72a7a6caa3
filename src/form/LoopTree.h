#ifndef NESTFOLD_FORM_LOOPTREE_H
#define NESTFOLD_FORM_LOOPTREE_H

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"

/// Edits of LoopInfo alone, for `FormUpdater` to match its edits of the IR.
namespace nestfold {

/// Makes \p L, with its subloops, a child of \p Parent, or a top-level loop if
/// that is null. No list of blocks changes.
void attachLoop(llvm::Loop &L, llvm::Loop *Parent, llvm::LoopInfo &LI);
void detachLoop(llvm::Loop &L, llvm::LoopInfo &LI);

/// Takes the blocks that \p Leaves accepts off the list of \p L, in one walk.
void dropBlocks(llvm::Loop &L,
                llvm::function_ref<bool(llvm::BasicBlock *)> Leaves);

/// Takes \p Gone off the list of \p L.
void dropBlocks(llvm::Loop &L,
                const llvm::SmallSetVector<llvm::BasicBlock *, 8> &Gone);

/// Makes a loop of \p Header and all of \p Inner, in the place of \p Inner.
llvm::Loop &wrapInLoop(llvm::Loop &Inner, llvm::BasicBlock &Header,
                       llvm::LoopInfo &LI);

/// Makes a loop of \p Body, header first, which all lies in one loop or none.
/// If the header already has a loop, that loop grows.
void carveLoop(llvm::ArrayRef<llvm::BasicBlock *> Body, llvm::LoopInfo &LI);

/// \p Header, then the blocks that reach it again through \p Within alone.
/// Empty if none does.
llvm::SmallSetVector<llvm::BasicBlock *, 8>
cycleThrough(llvm::BasicBlock &Header,
             llvm::function_ref<bool(llvm::BasicBlock *)> Within);

/// Whether a path leads from \p From to a block of \p L that shares no subloop
/// with it.
bool reachesRestOf(const llvm::Loop &L, llvm::BasicBlock &From,
                   const llvm::LoopInfo &LI);

/// Whether splitting this edge puts a block on a backedge.
bool splitsBackedge(const llvm::BasicBlock &From, const llvm::BasicBlock &To,
                    const llvm::LoopInfo &LI);

} // namespace nestfold

#endif
