#include "analysis/NestPrinter.h"

#include "analysis/GuardPlan.h"
#include "analysis/Nest.h"
#include "analysis/NestSummary.h"

#include "llvm/ADT/BreadthFirstIterator.h"
#include "llvm/ADT/PriorityWorklist.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

void printNests(const Facts &Known, raw_ostream &OS) {
  // The order of a loop pass manager, which puts subloops first.
  SmallPriorityWorklist<Loop *, 4> Loops;
  appendLoopsToWorklist(Known.LI, Loops);
  SmallPtrSet<const Loop *, 8> Perfect;
  while (!Loops.empty()) {
    const Loop *Root = Loops.pop_back_val();
    if (Root->isInnermost() || (Perfect.contains(Root->getSubLoops().front()) &&
                                nestsPerfectly(*Root, Known)))
      Perfect.insert(Root);

    SmallVector<const Loop *> Members(breadth_first(Root));
    OS << "IsPerfect=" << (Perfect.contains(Root) ? "true" : "false")
       << ", Depth="
       << Members.back()->getLoopDepth() - Root->getLoopDepth() + 1
       << ", OutermostLoop: " << Root->getName() << ", Loops: ( ";
    for (const Loop *Member : Members)
      OS << Member->getName() << ' ';
    OS << ")\n";
  }
}

static void printSummary(const LoopSummary &Summary, ModuleSlotTracker &Slots,
                         raw_ostream &OS) {
  auto Line = [&](StringRef Label, const Value &V) -> raw_ostream & {
    OS << "  " << Label << ": ";
    V.printAsOperand(OS, /*PrintType=*/false, Slots);
    return OS;
  };
  if (Summary.TripCount)
    OS << "  trip count: " << *Summary.TripCount << '\n';
  else
    OS << "  no trip count: " << Summary.TripCount.refusal().message() << '\n';
  for (const BranchInst *Guard : Summary.Guards)
    Line("guard", *Guard->getCondition()) << '\n';
  for (const auto &[Phi, Value] : Summary.Counters)
    Line("counter", *Phi) << " from " << Value.Rest << " by " << Value.Slope
                          << '\n';
  for (const Reduction &Folded : Summary.Reductions)
    Line("reduction", *Folded.Phi)
        << " by " << Folded.operation()
        << (Folded.MayReorder ? "\n" : ", in order\n");
  for (const PHINode *Phi : Summary.Recurrences)
    Line("recurrence", *Phi) << '\n';
  for (const Instruction *I : Summary.Leaving)
    Line("leaves", *I) << '\n';
}

static bool isSimplified(Loop &Nest) {
  return all_of(Nest.getLoopsInPreorder(),
                [](Loop *L) { return L->isLoopSimplifyForm(); });
}

void printLoopSummaries(const Facts &Known, raw_ostream &OS) {
  ModuleSlotTracker Slots(Known.F.getParent());
  Slots.incorporateFunction(Known.F);
  for (Loop *Root : reverse(Known.LI)) {
    std::optional<Counters> Values;
    if (isSimplified(*Root))
      Values.emplace(Scope(*Root, Known.LI), Known);
    for (const Loop *L : Root->getLoopsInPreorder()) {
      OS << "Loop " << L->getName() << " in " << Known.F.getName() << ":\n";
      if (Values)
        printSummary(summarizeLoop(*L, *Values), Slots, OS);
      else
        OS << "  not in canonical form\n";
      if (L->isInnermost())
        continue;
      for (const Instruction *I : workBetweenLoops(*L, Known)) {
        I->print(OS << "  between the loops:", Slots);
        OS << '\n';
      }
    }
  }
}

static void printGuard(const GuardPlan &Guard, raw_ostream &OS) {
  for (const GuardPlan::Stage &Stage : Guard.Stages) {
    for (const Symbol *Field : Stage.Loads)
      OS << "  fetch " << Polynomial(*Field) << '\n';
    for (const Polynomial &Value : Stage.Inequalities)
      OS << "  check " << Value << " >= 0\n";
    for (const auto &[A, B] : Stage.Disjoint)
      OS << "  check [" << A.Begin << ", " << A.End << ") apart from ["
         << B.Begin << ", " << B.End << ")\n";
  }
}

static void printNestAccesses(Loop &Nest, const Facts &Known, raw_ostream &OS) {
  Counters Values(Scope(Nest, Known.LI), Known);
  Accesses Memory(Values);
  Assumptions Needs;
  for (const Loop *L : Nest.getLoopsInPreorder())
    if (Result<Polynomial> Count = Values.backedgeCount(*L, Needs); !Count)
      OS << "  no trip count: " << Count.refusal().message() << '\n';
  for (const Access &A : Memory.all()) {
    OS << (A.Writes ? "  write " : "  read ");
    if (!A.Address) {
      OS << "at an irregular address\n";
      continue;
    }
    OS << A.Size << " at " << *A.Address << '\n';
    Needs.add(A.Needs);
    if (A.Writes)
      for (const Access &Other : Memory.all())
        if (Other.base() && Other.base() != A.base())
          Needs.disjoint(A, Other);
  }
  if (Result<GuardPlan> Guard = planGuard(Memory, std::move(Needs)))
    printGuard(*Guard, OS);
  else
    OS << "  no guard: " << Guard.refusal().message() << '\n';
}

void printAccesses(const Facts &Known, raw_ostream &OS) {
  for (Loop *Root : reverse(Known.LI)) {
    OS << "Nest " << Root->getName() << " in " << Known.F.getName() << ":\n";
    if (isSimplified(*Root))
      printNestAccesses(*Root, Known, OS);
    else
      OS << "  not in canonical form\n";
  }
}

} // namespace nestfold
