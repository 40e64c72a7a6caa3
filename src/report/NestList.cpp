#include "report/NestList.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace nestfold {

static const DISubprogram *functionOf(const DILocation &Where) {
  return Where.getScope()->getSubprogram();
}

static bool inSameBody(const DILocation &A, const DILocation &B) {
  return A.getInlinedAt() == B.getInlinedAt() &&
         functionOf(A) == functionOf(B) && A.getFile() == B.getFile();
}

/// Clang records where a loop ends; for flang its statements must tell.
static unsigned lastLineOf(const Loop &L, const DILocation &Start) {
  unsigned Last = Start.getLine();
  auto Include = [&](const DILocation *Where) {
    for (; Where; Where = Where->getInlinedAt())
      if (inSameBody(*Where, Start))
        Last = std::max(Last, Where->getLine());
  };
  if (Loop::LocRange Range = L.getLocRange();
      Range && Range.getEnd() != Range.getStart()) {
    Include(Range.getEnd());
    return Last;
  }
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      Include(I.getDebugLoc());
  return Last;
}

void listNests(const LoopInfo &Loops, OptimizationRemarkEmitter &Emitter) {
  for (const Loop *L : Loops.getLoopsInPreorder()) {
    DebugLoc Start = L->getStartLoc();
    if (!Start)
      continue;
    if (const Loop *Parent = L->getParentLoop())
      if (DebugLoc Outer = Parent->getStartLoc();
          Outer && Outer.getLine() != 0 && inSameBody(*Outer, *Start))
        continue;
    Emitter.emit([&] {
      return OptimizationRemarkAnalysis("nestfold-nests", "Nest", Start,
                                        L->getHeader())
             << "a nest of "
             << ore::NV("SourceFunction", functionOf(*Start)->getName())
             << ", to line " << ore::NV("LastLine", lastLineOf(*L, *Start))
             << " of "
             << ore::NV("Path", DiagnosticLocation(Start).getAbsolutePath());
    });
  }
}

} // namespace nestfold
