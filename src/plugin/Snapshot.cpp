#include "plugin/Snapshot.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <atomic>

using namespace llvm;

namespace nestfold {

/// Callees further away than this many instructions stay declarations.
constexpr unsigned CalleeBudget = 8000;

std::unique_ptr<Module> copyForSnapshot(const Function &F) {
  SetVector<const Function *> Kept;
  Kept.insert(&F);
  unsigned Spent = 0;
  for (unsigned Next = 0; Next < Kept.size(); ++Next)
    for (const Instruction &I : instructions(*Kept[Next]))
      if (const auto *Call = dyn_cast<CallBase>(&I);
          Call && Spent < CalleeBudget)
        if (const Function *Callee = Call->getCalledFunction();
            Callee && Kept.insert(Callee))
          Spent += Callee->getInstructionCount();
  ValueToValueMapTy Copies;
  return CloneModule(*F.getParent(), Copies, [&](const GlobalValue *Global) {
    return isa<GlobalVariable, GlobalIFunc>(Global) ||
           Kept.contains(dyn_cast<Function>(Global));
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
  std::unique_ptr<Module> Rewritten = copyForSnapshot(After);
  SnapshotLabel{Pass, After.getName()}.attachTo(*Rewritten);
  Write(Before, Files.Before);
  Write(*Rewritten, Files.After);
}

} // namespace nestfold
