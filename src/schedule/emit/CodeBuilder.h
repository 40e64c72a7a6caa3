#ifndef NESTFOLD_SCHEDULE_EMIT_CODEBUILDER_H
#define NESTFOLD_SCHEDULE_EMIT_CODEBUILDER_H

#include "llvm/IR/IRBuilder.h"

namespace nestfold::schedule {

/// Writes structured code into a new function: loops, conditions and variables.
/// The variables are allocas, which `Outliner::finish` promotes.
class CodeBuilder : public llvm::IRBuilder<> {
public:
  using Action = llvm::function_ref<void()>;

  /// \p F has no blocks yet.
  explicit CodeBuilder(llvm::Function &F);

  llvm::Function &function() const { return F; }

  llvm::AllocaInst *declare(llvm::Type *Ty);
  /// Declares a variable, and gives it its first value here.
  llvm::AllocaInst *variable(llvm::Value *Initial);
  llvm::Value *get(llvm::AllocaInst *V) {
    return CreateLoad(V->getAllocatedType(), V);
  }
  void set(llvm::AllocaInst *V, llvm::Value *New) { CreateStore(New, V); }

  /// Loads what the program itself may skip.
  llvm::Value *peek(llvm::Type *Ty, llvm::Value *Address);

  /// Returns the branch.
  llvm::BranchInst *when(llvm::Value *Holds, Action Then);

  /// Runs \p Body for First, First + Step and so on, while they do not pass
  /// \p Last. The loop gets the metadata \p Properties.
  void loop(llvm::Value *First, llvm::Value *Last, int64_t Step,
            const llvm::Twine &Name, llvm::ArrayRef<llvm::MDNode *> Properties,
            llvm::function_ref<void(llvm::Value *Index)> Body);
  /// Runs \p Body for as long as \p Holds. LLVM's loop passes leave it alone.
  void loopWhile(const llvm::Twine &Name,
                 llvm::function_ref<llvm::Value *()> Holds, Action Body);
  /// The properties that keep LLVM's loop passes off a loop.
  llvm::SmallVector<llvm::MDNode *> finalProperties();
  llvm::MDNode *property(llvm::StringRef Name, llvm::Metadata *Value = nullptr);

  llvm::BasicBlock &label(const llvm::Twine &Name);
  /// Goes to \p Away unless \p Holds.
  llvm::BranchInst *leaveUnless(llvm::Value &Holds, llvm::BasicBlock &Away);

private:
  llvm::Function &F;
};

} // namespace nestfold::schedule

#endif
