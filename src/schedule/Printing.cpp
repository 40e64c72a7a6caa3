#include "report/Describe.h"
#include "schedule/Schedule.h"
#include "schedule/SchedulePlan.h"
#include "schedule/Screen.h"
#include "schedule/model/Extract.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold {

static void printGuard(const GuardPlan &Guard, raw_ostream &OS) {
  if (!Guard.Description.empty())
    OS << "  given " << Guard.Description << '\n';
}

static std::optional<Refusal> printModel(const Accesses &Memory,
                                         raw_ostream &OS) {
  Result<std::unique_ptr<Model>> M = extractModel(Memory);
  if (!M)
    return M.refusal();
  Result<GuardPlan> Guard = planGuard(Memory, (*M)->Needs);
  if (!Guard)
    return Guard.refusal();
  (*M)->print(OS << '\n', (*M)->Statements);
  printGuard(*Guard, OS);
  return std::nullopt;
}

static std::optional<Refusal> printPlan(const Accesses &Memory,
                                        raw_ostream &OS) {
  Result<std::unique_ptr<SchedulePlan>> Plan =
      planSchedule(Memory, /*Force=*/false);
  if (!Plan)
    return Plan.refusal();
  printGuard((*Plan)->Guard, OS << '\n');
  for (const Version &V : (*Plan)->Versions) {
    for (const Polynomial &Gain : V.Gains)
      OS << "  if " << Gain << " >= 0\n";
    OS << "  " << join(V.Steps, ", ") << ":\n";
    (*Plan)->Of->print(OS, V.Statements);
  }
  return std::nullopt;
}

/// Prints each nest, or why it cannot, and then the nests inside it.
static void printNests(ArrayRef<Loop *> Loops, const Facts &Known,
                       raw_ostream &OS, decltype(printModel) &Print,
                       StringRef Failed) {
  for (Loop *Nest : Loops) {
    if (Nest->isInnermost())
      continue;
    OS << "nest at " << placeOf(*Nest) << " in " << Known.F.getName() << ':';
    std::optional<Refusal> Why = screen(Nest->getBlocks(), Known);
    if (!Why) {
      Counters Values(Scope(*Nest, Known.LI), Known, Counters::Checks::Pass);
      Why = Print(Accesses(Values), OS);
    }
    if (Why) {
      OS << ' ' << Failed << ": " << Why->message() << '\n';
      printNests(Nest->getSubLoops(), Known, OS, Print, Failed);
    }
  }
}

void printModels(const Facts &Known, raw_ostream &OS) {
  printNests(to_vector(reverse(Known.LI)), Known, OS, printModel,
             "not modelled");
}

void printPlans(const Facts &Known, raw_ostream &OS) {
  printNests(to_vector(reverse(Known.LI)), Known, OS, printPlan,
             "not reordered");
}

} // namespace nestfold
