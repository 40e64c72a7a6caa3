#include "report/NestList.h"

#include "report/Record.h"
#include "report/Source.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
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
      Range.getStart().get() == &Start && Range.getEnd() != Range.getStart()) {
    Include(Range.getEnd());
    return Last;
  }
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block)
      Include(I.getDebugLoc());
  return Last;
}

/// How often \p Block runs in one call. LLVM takes a loop to run about 32
/// times, even if it has a constant bound.
static double estimatedRuns(const BasicBlock &Block, const Loop &Innermost,
                            const BlockFrequencyInfo &Frequencies,
                            ScalarEvolution &SE) {
  auto Frequency = [&](const BasicBlock *Of) {
    return std::max(1.0, double(Frequencies.getBlockFreq(Of).getFrequency()));
  };
  double Runs =
      Frequency(&Block) / Frequency(&Block.getParent()->getEntryBlock());
  for (const Loop *L = &Innermost; L; L = L->getParentLoop()) {
    const BasicBlock *Before = L->getLoopPredecessor();
    if (!Before)
      continue;
    double Guess = Frequency(L->getHeader()) / Frequency(Before);
    if (unsigned Exact = SE.getSmallConstantTripCount(L))
      Runs *= Exact / Guess;
    else if (unsigned Most = SE.getSmallConstantMaxTripCount(L))
      Runs *= std::min(1.0, Most / Guess);
  }
  return Runs;
}

void listNests(StringRef File, const LoopInfo &Loops,
               const BlockFrequencyInfo &Frequencies, ScalarEvolution &SE) {
  const Function &F = *Frequencies.getFunction();
  DenseMap<const Loop *, const Loop *> NestOf;
  MapVector<const Loop *, double> Work;
  for (const Loop *L : Loops.getLoopsInPreorder()) {
    const Loop *Around = NestOf.lookup(L->getParentLoop());
    const DILocation *Start = startOf(*L);
    const DILocation *Outer = Around ? startOf(*Around) : nullptr;
    bool Continues =
        Around && (!Start || (Outer && Outer->getLine() != 0 &&
                              Outer->getLine() <= Start->getLine() &&
                              inSameBody(*Outer, *Start)));
    NestOf[L] = Continues ? Around : L;
  }
  for (const BasicBlock &Block : F)
    if (const Loop *L = Loops.getLoopFor(&Block))
      Work[NestOf[L]] +=
          double(Block.size()) *
          (F.hasProfileData()
               ? double(Frequencies.getBlockProfileCount(&Block).value_or(0))
               : estimatedRuns(Block, *L, Frequencies, SE));

  for (auto [L, Instructions] : Work) {
    // A deep nest can take the estimate to infinity, which JSON lacks.
    json::Object Fields{{"work", std::fmin(Instructions, 1e30)},
                        {"counted", F.hasProfileData()}};
    if (const DILocation *Start = startOf(*L)) {
      Fields["function"] = encodeBytes(functionOf(*Start)->getName());
      Fields["last_line"] = lastLineOf(*L, *Start);
    }
    record(File, *L, std::move(Fields));
  }
}

} // namespace nestfold
