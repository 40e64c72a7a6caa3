#include "schedule/steps/Plan.h"

#include "schedule/ir/Printer.h"
#include "schedule/ir/Verifier.h"

#include "llvm/ADT/Statistic.h"

#define DEBUG_TYPE "nestfold-schedule"

using namespace llvm;

ALWAYS_ENABLED_STATISTIC(NumSteps, "Steps taken, in all plans");

namespace nestfold::schedule {

Plan::Plan(Kernel &K, Dependences &Order, raw_ostream *Dump)
    : K(&K), Order(&Order), Dump(Dump), Root(stampTimes(K, K.Original)) {}

const For *Plan::loop(Variable Loop) const {
  Path To = Loop ? pathTo(Loop) : Path();
  return To.empty() ? nullptr : cast<For>(To.back());
}

Path Plan::begin(Variable Loop) {
  Path To = *this && Loop ? pathTo(Loop) : Path();
  if (To.empty())
    refuse("there is no such loop");
  return To;
}

std::nullptr_t Plan::refuse(StringRef Precondition) {
  if (*this)
    Refused = Precondition;
  return nullptr;
}

std::string Plan::fresh(StringRef Stem) {
  return (Stem.split('.').first + "." + Twine(++Names)).str();
}

Variable Plan::fresh(const Symbol &Like) {
  return &K->variable(fresh(Like.Name));
}

Block Plan::renamed(BlockRef Nodes) {
  return renameLoops(*K, Nodes, [&](const Symbol &Old) -> const Symbol & {
    return *fresh(Old);
  });
}

void Plan::commit(const Twine &Text, Change What, PathRef To, BlockRef With) {
  if (What == Change::Storage &&
      any_of(statementsOf(With),
             [](const Statement &S) { return S.ReadsMemory; }))
    refuse("a call may read the array");
  else if (isWithinBudget(With))
    commit(Text, What, replace(*K, Root, To, With));
  else
    refuse("its bounds or subscripts have grown too large");
}

void Plan::commit(const Twine &Text, Change What, BlockRef NewRoot) {
  ++NumSteps;
  bool Adds = What == Change::Storage || What == Change::Computation;
  KeepsStatements &= What != Change::Computation;
  if (Adds && std::exchange(Reordered, false))
    Unproved.push_back(Root);
  Reordered |= What == Change::Order;
  Root = Adds ? stampTimes(*K, NewRoot) : Block(NewRoot);
  Steps.push_back(Text.str());
  if (Dump)
    print(*Dump << "after " << Steps.back() << ":\n", Root, 2);
}

std::optional<Refusal> Plan::prove() {
  if (std::exchange(Reordered, false)) {
    Unproved.push_back(Root);
    Root = stampTimes(*K, Root);
  }
  for (const Path &To : Parallel)
    if (std::optional<Refusal> Why = Order->whyCarried(To))
      return Why;
  for (BlockRef Tree : Unproved)
    if (std::optional<Refusal> Why = Order->whyIllegal(Tree))
      return Why;
  Parallel.clear();
  Unproved.clear();
  return std::nullopt;
}

} // namespace nestfold::schedule
