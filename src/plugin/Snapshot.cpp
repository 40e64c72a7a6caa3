#include "plugin/Snapshot.h"

#include "form/LoopMarks.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <atomic>

using namespace llvm;

namespace nestfold {

/// Callees further away than this many instructions stay declarations.
constexpr unsigned CalleeBudget = 8000;

/// Copies \p F's module with the bodies of \p F and of the callees that \p
/// Keeps.
static std::unique_ptr<Module>
copyWithCallees(const Function &F, function_ref<bool(const Function &)> Keeps) {
  SetVector<const Function *> Kept;
  Kept.insert(&F);
  for (unsigned Next = 0; Next < Kept.size(); ++Next)
    for (const Instruction &I : instructions(*Kept[Next]))
      if (const auto *Call = dyn_cast<CallBase>(&I))
        for (const Use &Operand : Call->operands())
          // What runs on threads is passed to the function that forks.
          if (const auto *Callee = dyn_cast<Function>(Operand);
              Callee && (Call->isCallee(&Operand) || isGenerated(*Callee)) &&
              !Kept.contains(Callee) && Keeps(*Callee))
            Kept.insert(Callee);
  ValueToValueMapTy Copies;
  return CloneModule(*F.getParent(), Copies, [&](const GlobalValue *Global) {
    return isa<GlobalVariable, GlobalIFunc>(Global) ||
           Kept.contains(dyn_cast<Function>(Global));
  });
}

std::unique_ptr<Module> copyForSnapshot(const Function &F) {
  unsigned Spent = 0;
  return copyWithCallees(F, [&](const Function &Callee) {
    if (Spent >= CalleeBudget)
      return false;
    Spent += Callee.getInstructionCount();
    return true;
  });
}

void writeSnapshot(StringRef Directory, StringRef Pass, const Module &Before,
                   const Function &After) {
  // A linker optimises on several threads.
  static std::atomic<unsigned> Count;
  SnapshotFiles Files(Directory, Count++);
  auto Write = [&](const Module &M, StringRef Path) {
    if (Error Unwritten = writeToOutput(Path, [&](raw_ostream &OS) {
          WriteBitcodeToFile(M, OS);
          return Error::success();
        }))
      reportFatalUsageError(std::move(Unwritten));
  };
  // The same bodies as before, and those that the pass has begun to call.
  std::unique_ptr<Module> Rewritten =
      copyWithCallees(After, [&](const Function &Callee) {
        const Function *Earlier = Before.getFunction(Callee.getName());
        return !Earlier || !Earlier->isDeclaration() || Earlier->use_empty();
      });
  SnapshotLabel{Pass, After.getName()}.attachTo(*Rewritten);
  Write(Before, Files.Before);
  Write(*Rewritten, Files.After);
}

} // namespace nestfold
