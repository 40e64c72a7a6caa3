#include "report/Describe.h"
#include "schedule/Planning.h"
#include "schedule/Schedule.h"
#include "schedule/extract/Screen.h"
#include "schedule/ir/Printer.h"

#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold {

using NestPrinter = function_ref<std::optional<Refusal>(Scope)>;

/// Prints each nest, or why it cannot, and then the nests inside it.
static void printNests(ArrayRef<Loop *> Loops, const Facts &Known,
                       raw_ostream &OS, NestPrinter Print, StringRef Failed) {
  for (Loop *Nest : Loops) {
    if (Nest->isInnermost())
      continue;
    OS << "nest at " << placeOf(*Nest) << " in " << Known.F.getName() << ':';
    std::optional<Refusal> Why = extract::screen(Nest->getBlocks(), Known);
    if (!Why)
      Why = Print(Scope(*Nest, Known.LI));
    if (Why) {
      OS << ' ' << Failed << ": " << Why->message() << '\n';
      printNests(Nest->getSubLoops(), Known, OS, Print, Failed);
    }
  }
}

static void printKernel(const extract::Extraction &Nest,
                        const schedule::Kernel &K, const GuardPlan &Guard,
                        raw_ostream &OS) {
  OS << '\n';
  for (auto [Parameter, Meaning] : zip(K.Parameters, Nest.Parameters))
    OS << "; " << Parameter->Name << " is " << Polynomial(*Meaning) << '\n';
  for (auto [Of, Base] : zip(K.Arguments, Nest.Arguments))
    OS << "; " << Of->Name << " is " << Base << '\n';
  if (!Guard.Description.empty())
    OS << "; given " << Guard.Description << '\n';
  printSignature(OS, K);
  print(OS, K.Original);
}

void printModels(const Facts &Known, raw_ostream &OS) {
  auto Print = [&](Scope Where) -> std::optional<Refusal> {
    Counters Values(std::move(Where), Known, Counters::Checks::Pass);
    Accesses Memory(Values);
    Result<extract::Extraction> Nest = extract::extractKernel(Memory);
    if (!Nest)
      return Nest.refusal();
    Result<GuardPlan> Guard = planGuard(Memory, Nest->Source->Needs);
    if (!Guard)
      return Guard.refusal();
    printKernel(*Nest, *Nest->Tree, *Guard, OS);
    return std::nullopt;
  };
  printNests(to_vector(reverse(Known.LI)), Known, OS, Print, "not modelled");
}

void printPlans(const Facts &Known, raw_ostream &OS) {
  ScheduleOptions Usual;
  schedule::Planner Plans(Known, /*Force=*/false, Usual);
  auto Print = [&](Scope Where) -> std::optional<Refusal> {
    Result<schedule::NestPlan> Plan = Plans.plan(std::move(Where));
    if (!Plan)
      return Plan.refusal();
    printKernel(Plan->Nest, *Plan->Shared->Tree, Plan->Guard, OS);
    Plan->print(OS);
    return std::nullopt;
  };
  printNests(to_vector(reverse(Known.LI)), Known, OS, Print, "not reordered");
}

} // namespace nestfold
