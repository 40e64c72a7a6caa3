#ifndef NESTFOLD_SCHEDULE_CODEGEN_CODEBUILDER_H
#define NESTFOLD_SCHEDULE_CODEGEN_CODEBUILDER_H

#include "analysis/Facts.h"

#include "llvm/IR/IRBuilder.h"

namespace llvm {
class Loop;
} // namespace llvm

namespace nestfold {

/// Writes structured code: loops, conditions and variables. What it writes is
/// in SSA and canonical form, and known to the dominator tree and LoopInfo.
class CodeBuilder : public llvm::IRBuilder<> {
public:
  using Action = llvm::function_ref<void()>;
  using LoopBody = llvm::function_ref<void(llvm::Value *Index)>;
  enum class Variable : unsigned {};

  /// Starts at the end of \p Start, which has no terminator. New blocks are
  /// laid out before \p Next.
  CodeBuilder(const Facts &Known, llvm::BasicBlock &Start,
              llvm::BasicBlock &Next);

  /// A variable lives until the end of the loop or branch that declares it.
  Variable declare(llvm::Type *Ty);
  llvm::Value *&operator[](Variable V) { return Values[unsigned(V)]; }

  void when(llvm::Value *Holds, Action Then, Action Else = nullptr);

  /// Runs \p Body for First, First + Step and so on, while they do not pass
  /// \p Last. Returns null if the loop is known never to run.
  llvm::Loop *loop(llvm::Value *First, llvm::Value *Last, llvm::Value *Step,
                   const llvm::Twine &Name, LoopBody Body);

  /// A block that `leaveUnless` can go to.
  llvm::BasicBlock &label(const llvm::Twine &Name);
  /// Outside any loop or branch: goes to \p Away unless \p Holds.
  llvm::BranchInst &leaveUnless(llvm::Value &Holds, llvm::BasicBlock &Away);
  void jump(llvm::BasicBlock &To);

  llvm::Value *min(llvm::Value *A, llvm::Value *B);
  llvm::Value *max(llvm::Value *A, llvm::Value *B);
  llvm::Value *plus(llvm::Value *A, int64_t Offset);

  /// Every block and loop made, each after those that dominate or hold it.
  llvm::ArrayRef<llvm::BasicBlock *> blocks() const { return Blocks; }
  llvm::ArrayRef<llvm::Loop *> loops() const { return Loops; }

private:
  void enter(llvm::BasicBlock &Block, llvm::BasicBlock &Dominator);
  void noteEdge(llvm::BasicBlock &To);
  llvm::Loop &rotatedLoop(llvm::Value *First, llvm::Value *Last,
                          llvm::Value *Step, const llvm::Twine &Name,
                          LoopBody Body);

  const Facts &Known;
  llvm::BasicBlock &Next;
  llvm::Loop *Current;
  llvm::SmallVector<llvm::Value *> Values;
  llvm::SmallVector<llvm::BasicBlock *> Blocks;
  llvm::SmallVector<llvm::Loop *> Loops;
};

} // namespace nestfold

#endif
