#include "analysis/GuardPlan.h"

#include "analysis/Bounds.h"
#include "analysis/Speculation.h"
#include "compat/Containers.h"
#include "report/Describe.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold {
namespace {

using MaybeRefusal = std::optional<Refusal>;
using RangeKey = std::pair<const void *, const void *>;
using SymbolSet = SmallPtrSet<const Symbol *, 4>;

/// Covers several accesses through one base, whenever they run.
struct Hull {
  Footprint Bytes = {};
  /// Dominates them all.
  const BasicBlock *Block = nullptr;
  SmallPtrSet<const Access *, 4> Members = {};
};

/// A load in the guard, and what must come before it.
struct PendingLoad {
  EarlyLoad Way;
  /// The loads that come first, with every check that needs only them.
  SymbolSet AfterLoads = {};
  SmallVector<RangeKey, 0> AfterRanges = {};
};

/// Works through assumptions, and those that checking them brings in turn,
/// until only invariant checks are left.
class Planner {
public:
  Planner(const Accesses &Memory, Assumptions Needed)
      : Memory(Memory), Values(Memory.counters()), Needed(std::move(Needed)) {}

  Result<GuardPlan> plan();

private:
  MaybeRefusal settle();
  MaybeRefusal reduce(Inequality Need);
  MaybeRefusal protect(LoadInst &Load);
  MaybeRefusal loadEarly(LoadInst &Load, const Symbol &As);
  MaybeRefusal loadFirst(LoadInst &Load);
  MaybeRefusal separate(const Access &A, const Access &B);
  std::optional<Footprint> footprintOf(const Access &A);
  void widen(Hull &Whole, const Access &Part);
  void dropImpliedChecks();
  MaybeRefusal findPrerequisites(const Symbol &S, PendingLoad &Load) const;
  void takeReadyLoads(GuardPlan::Stage &Stage);
  void takeReadyChecks(GuardPlan::Stage &Stage);
  bool isReady(const Polynomial &P) const;
  bool leavesEarly(const Inequality &Check) const;
  Result<GuardPlan> arrangeStages();
  std::string describeChecks() const;

  const Accesses &Memory;
  Counters &Values;
  Assumptions Needed;
  size_t InequalitiesDone = 0, LoadsDone = 0, FirstsDone = 0, PairsDone = 0;

  SmallVector<Inequality, 0> Checks;
  MapVector<const Symbol *, PendingLoad> Loads;
  SymbolSet Loaded;
  /// One check covers all accesses through one pair of bases.
  MapVector<RangeKey, std::pair<Hull, Hull>> Ranges;
  DenseMap<const Access *, std::optional<Footprint>> Footprints;
  SmallSetVector<std::pair<const Value *, const Value *>, 4> Arrays;
  bool ChecksFields = false;
};

} // namespace

StringRef phraseFor(Purpose Why) {
  switch (Why) {
  case Purpose::NoWrap:
    return "no index wrapping";
  case Purpose::TripCount:
  case Purpose::Executes:
    return "the loops running";
  case Purpose::Stride:
    return "the strides";
  case Purpose::NoGaps:
    return "rows without gaps";
  case Purpose::InsideRow:
    return "subscripts staying inside their rows";
  case Purpose::Distance:
    return "stores missing the reused elements";
  case Purpose::ChecksPass:
    return "its own checks passing";
  case Purpose::RowLengths:
    return "rows of one length";
  case Purpose::Callee:
    return "the function that it calls";
  case Purpose::Gain:
    return "trip counts that gain";
  }
  llvm_unreachable("every purpose has a phrase");
}

static Refusal refuseCheck(Purpose Why) {
  if (Why == Purpose::NoWrap)
    return refuse(Reason::CounterWraps, "an index");
  return refuse(Reason::Uncheckable,
                "the condition on " + phraseFor(Why).str());
}

MaybeRefusal Planner::reduce(Inequality Need) {
  if (is_contained(Needed.onMemory().DelegatedValues, Need.Value))
    return std::nullopt;
  // A fact may itself rest on an invariant assumption. Such a proof is only
  // taken if it cannot be circular: if it needs no inequality.
  Assumptions Proof;
  Bounds Where(Values, Need.Where);
  if (Where.provesNonNegative(Need.Value, Proof) &&
      (Proof.Inequalities.empty() || !Need.Value.isInvariant())) {
    Needed.add(Proof);
    return std::nullopt;
  }
  std::optional<Polynomial> Least = Where.lowest(Need.Value, Needed);
  if (!Least || rangeOf(*Least).High < 0)
    return refuseCheck(Need.Why);
  Checks.push_back({*Least, nullptr, Need.Why});
  return std::nullopt;
}

MaybeRefusal Planner::protect(LoadInst &Load) {
  if (!Memory.of(Load))
    return refuseEffect(Load);
  for (const Access *Field : Memory.of(Load)->phases()) {
    Needed.add(Field->Needs);
    for (Instruction *Effect : Memory.effects())
      if (Memory.mayWrite(*Effect, *Field))
        return refuseEffect(*Effect);
    for (const Access &Write : Memory.all())
      if (Write.Writes)
        Needed.disjoint(Write, *Field);
  }

  Assumptions Ignored;
  for (Reading As : {Reading::Bits, Reading::Unsigned}) {
    auto Read = Values.valueOf(Load, *Load.getParent(), As, Ignored);
    const Symbol *S = Read ? Read->asSymbol() : nullptr;
    if (S && S->Kind == Symbol::Reload)
      if (MaybeRefusal Failure = loadEarly(Load, *S))
        return Failure;
  }
  return std::nullopt;
}

MaybeRefusal Planner::loadEarly(LoadInst &Load, const Symbol &As) {
  if (Loads.contains(&As))
    return std::nullopt;
  std::optional<EarlyLoad> Early = planEarlyLoad(Memory, Load);
  if (!Early)
    return refuse(Reason::Uncheckable, describe(Load));
  Needed.add(Early->Needs);
  for (const Polynomial &Condition : Early->Conditions)
    Checks.push_back({Condition, nullptr, Purpose::Executes});
  Loads.insert({&As, {std::move(*Early)}});
  return std::nullopt;
}

MaybeRefusal Planner::loadFirst(LoadInst &Load) {
  const Access &Entry = *Memory.of(Load);
  if (!Entry.Address || Entry.Cycle)
    return refuse(Reason::Uncheckable, describe(Load));
  SymbolTable &Symbols = Values.symbols();
  return loadEarly(
      Load, Symbols.loaded(Load, inFirstIteration(*Entry.Address, Symbols),
                           Load.getType()->isPointerTy(), {}));
}

std::optional<Footprint> Planner::footprintOf(const Access &A) {
  auto [Cached, IsNew] = Footprints.try_emplace(&A);
  if (IsNew)
    Cached->second = Memory.footprintOf(A, Needed);
  return Cached->second;
}

void Planner::widen(Hull &Whole, const Access &Part) {
  if (!Whole.Members.insert(&Part).second)
    return;
  const Footprint Bytes = *footprintOf(Part);
  const BasicBlock *Block = Part.I->getParent();
  if (!Whole.Block) {
    Whole.Bytes = Bytes;
    Whole.Block = Block;
    return;
  }
  // A range needs covering only if it is touched, so its conditions count.
  auto IsOutside = [&](const BasicBlock *Covered, const Polynomial &Margin) {
    Assumptions Proof;
    return !Bounds(Values, Values.scope().placeOf(*Covered))
                .provesNonNegative(Margin, Proof) ||
           !Proof.empty();
  };
  auto &[Begin, End] = Whole.Bytes;
  if (IsOutside(Block, Bytes.Begin - Begin))
    Begin = IsOutside(Whole.Block, Begin - Bytes.Begin)
                ? Values.symbols().min(Begin, Bytes.Begin)
                : Bytes.Begin;
  if (IsOutside(Block, End - Bytes.End))
    End = IsOutside(Whole.Block, Bytes.End - End)
              ? Values.symbols().max(End, Bytes.End)
              : Bytes.End;
  Whole.Block =
      Values.facts().DT.findNearestCommonDominator(Whole.Block, Block);
}

MaybeRefusal Planner::separate(const Access &A, const Access &B) {
  if (!Memory.mayAlias(A, B) || Needed.onMemory().Delegated.contains({&A, &B}))
    return std::nullopt;
  auto Overlap = [&] {
    return refuse(Reason::MayOverlap, describe(*A.I), describe(*B.I));
  };
  std::optional<Footprint> First = footprintOf(A), Second = footprintOf(B);
  if (!First || !Second)
    return Overlap();

  RangeKey Key(A.base(), B.base());
  if (A.base() == B.base()) {
    Interval Below = rangeOf(Second->Begin - First->End);
    Interval Above = rangeOf(First->Begin - Second->End);
    // Ranges further apart than the address space is wide might meet again.
    Interval Reach = Interval::ofType(Values.facts().DL.getPointerSizeInBits(),
                                      /*Unsigned=*/true);
    if ((Below.Low >= 0 && Above.Low >= -Reach.High) ||
        (Above.Low >= 0 && Below.Low >= -Reach.High))
      return std::nullopt;
    if ((Below.High < 0 && Above.High < 0) || First->Begin == Second->Begin)
      return refuse(Reason::SameArray, describe(*A.I), describe(*B.I));
    Key = {&A, &B};
  }
  bool Swaps = A.base()->Number > B.base()->Number;
  if (Swaps)
    std::swap(Key.first, Key.second);

  auto [Entry, IsNew] = Ranges.try_emplace(Key);
  auto &[Earlier, Later] = Entry->second;
  widen(Earlier, Swaps ? B : A);
  widen(Later, Swaps ? A : B);
  for (const Hull *Whole : {&Earlier, &Later})
    if (!(Whole->Bytes.End - Whole->Bytes.Begin).isValid())
      return Overlap();
  if (Ranges.size() > GuardPlan::MaxOverlapChecks)
    return overBudget("the number of overlap checks",
                      GuardPlan::MaxOverlapChecks);

  auto *Load = dyn_cast<LoadInst>(B.I);
  if (Load && Needed.onMemory().Unchanged.contains(Load))
    ChecksFields = true;
  else if (IsNew)
    Arrays.insert({A.Pointer, B.Pointer});
  return std::nullopt;
}

MaybeRefusal Planner::settle() {
  constexpr size_t MaxAssumptions = 4096;
  while (Needed.Inequalities.size() <= MaxAssumptions &&
         Needed.onMemory().Disjoint.size() <= 16 * MaxAssumptions) {
    MaybeRefusal Failure;
    if (LoadsDone < Needed.onMemory().Unchanged.size()) {
      Failure = protect(*Needed.onMemory().Unchanged[LoadsDone++]);
    } else if (FirstsDone < Needed.onMemory().ReadFirst.size()) {
      Failure = loadFirst(*Needed.onMemory().ReadFirst[FirstsDone++]);
    } else if (PairsDone < Needed.onMemory().Disjoint.size()) {
      auto [A, B] = Needed.onMemory().Disjoint[PairsDone++];
      Failure = separate(*A, *B);
    } else if (InequalitiesDone < Needed.Inequalities.size()) {
      Failure = reduce(Needed.Inequalities[InequalitiesDone++]);
    } else {
      return std::nullopt;
    }
    if (Failure)
      return Failure;
  }
  return overBudget("the number of assumptions", MaxAssumptions);
}

static void addReloads(const Polynomial &P, SymbolSet &Into) {
  P.mentions([&](const Symbol &S) {
    if (S.Kind == Symbol::Reload)
      Into.insert(&S);
    return false;
  });
}

/// Simple checks go first, since they tend to imply the others.
void Planner::dropImpliedChecks() {
  auto Rank = [&](const Inequality &Check) {
    size_t Size = 0;
    for (const Polynomial::Term &T : Check.Value.terms())
      for (const Symbol *S : T.Factors)
        Size += S->Size;
    return std::tuple(Size, Check.Value.constantTerm(), Check.Why,
                      &Check - Checks.begin());
  };
  SmallVector<const Inequality *> Order(make_pointer_range(Checks));
  sort(Order, [&](auto *A, auto *B) { return Rank(*A) < Rank(*B); });

  SmallVector<Fact, 0> Certain = Values.factsAt(Values.scope().before());
  erase_if(Certain, [](const Fact &F) { return !F.Needs.empty(); });
  SmallVector<Inequality, 0> Kept;
  SmallVector<SymbolSet, 0> KeptReloads;
  for (const Inequality *Check : Order) {
    // A load may rely on this check, so only one that comes no later can stand
    // in for it.
    SymbolSet Reloads;
    addReloads(Check->Value, Reloads);
    Bounds SoFar(Values, nullptr, Certain);
    for (auto [Earlier, Needs] : zip(Kept, KeptReloads))
      if (set_is_subset(Needs, Reloads))
        SoFar.assume(Earlier.Value);
    if (Assumptions None; SoFar.provesNonNegative(Check->Value, None))
      continue;
    Kept.push_back(*Check);
    KeptReloads.push_back(std::move(Reloads));
    if (Kept.size() > GuardPlan::MaxInequalities)
      break;
  }
  Checks = std::move(Kept);
}

MaybeRefusal Planner::findPrerequisites(const Symbol &S,
                                        PendingLoad &Load) const {
  addReloads(S.Operands[0], Load.AfterLoads);
  for (const Polynomial &Condition : Load.Way.Conditions)
    addReloads(Condition, Load.AfterLoads);
  if (!Load.Way.AfterWrite)
    return std::nullopt;

  // The way is only known once its fields are known to stay as they are.
  Planner Fields(Memory, Load.Way.Needs);
  if (MaybeRefusal Failure = Fields.settle())
    return Failure;
  for (const Inequality &Check : Fields.Checks)
    if (Check.Why != Purpose::Executes)
      addReloads(Check.Value, Load.AfterLoads);
  append_range(Load.AfterRanges, make_first_range(Fields.Ranges));
  return std::nullopt;
}

bool Planner::isReady(const Polynomial &P) const {
  return !P.mentions([&](const Symbol &S) {
    return S.Kind == Symbol::Reload && !Loaded.contains(&S);
  });
}

void Planner::takeReadyLoads(GuardPlan::Stage &Stage) {
  bool ChecksLeft = any_of(Checks, [&](auto &C) { return isReady(C.Value); });
  Loads.remove_if([&](const auto &Entry) {
    const auto &[S, Load] = Entry;
    bool Unconditional = Load.Way.Conditions.empty() && !Load.Way.AfterWrite;
    if ((ChecksLeft && !Unconditional) ||
        !set_is_subset(Load.AfterLoads, Loaded) ||
        any_of(Load.AfterRanges, [&](auto Key) { return Ranges.count(Key); }))
      return false;
    Stage.Loads.push_back(S);
    return true;
  });
  insertAll(Loaded, Stage.Loads);
}

/// Inputs that will not gain leave first, at the least cost.
bool Planner::leavesEarly(const Inequality &Check) const {
  return (Check.Why == Purpose::Gain || Check.Why == Purpose::NoGaps) &&
         isReady(Check.Value);
}

void Planner::takeReadyChecks(GuardPlan::Stage &Stage) {
  Stage.OftenFails =
      any_of(Checks, [&](auto &Check) { return leavesEarly(Check); });
  erase_if(Checks, [&](const Inequality &Check) {
    if (!(Stage.OftenFails ? leavesEarly(Check) : isReady(Check.Value)))
      return false;
    Stage.Inequalities.push_back(Check.Value);
    Stage.Purposes.push_back(Check.Why);
    return true;
  });
  Ranges.remove_if([&](const auto &Entry) {
    const Footprint &A = Entry.second.first.Bytes,
                    &B = Entry.second.second.Bytes;
    if (Stage.OftenFails || !isReady(A.Begin) || !isReady(A.End) ||
        !isReady(B.Begin) || !isReady(B.End))
      return false;
    Stage.Disjoint.push_back({A, B});
    return true;
  });
}

Result<GuardPlan> Planner::arrangeStages() {
  for (auto &[S, Load] : Loads)
    if (MaybeRefusal Failure = findPrerequisites(*S, Load))
      return *Failure;

  GuardPlan Plan;
  while (!Loads.empty() || !Checks.empty() || !Ranges.empty()) {
    GuardPlan::Stage &Stage = Plan.Stages.emplace_back();
    if (none_of(Checks, [&](auto &Check) { return leavesEarly(Check); }))
      takeReadyLoads(Stage);
    takeReadyChecks(Stage);
    if (Stage.Loads.empty() && Stage.Inequalities.empty() &&
        Stage.Disjoint.empty())
      return refuse(Reason::Uncheckable, "a field that the loop reloads");
  }
  return Plan;
}

std::string Planner::describeChecks() const {
  SmallVector<std::string> Parts;
  auto Add = [&](std::string Part) {
    if (!is_contained(Parts, Part))
      Parts.push_back(std::move(Part));
  };
  for (auto [A, B] : Arrays)
    Add(arrayNameOf(*A) + " and " + arrayNameOf(*B) + " not overlapping");
  if (ChecksFields)
    Add("the reloaded fields staying unchanged");
  for (const Inequality &Check : Checks)
    Add(phraseFor(Check.Why).str());
  return join(Parts, ", ");
}

Result<GuardPlan> Planner::plan() {
  if (MaybeRefusal Failure = settle())
    return *Failure;
  dropImpliedChecks();
  if (Checks.size() > GuardPlan::MaxInequalities)
    return overBudget("the number of checks", GuardPlan::MaxInequalities);
  std::string Description = describeChecks();
  Result<GuardPlan> Plan = arrangeStages();
  if (Plan)
    Plan->Description = std::move(Description);
  return Plan;
}

Result<GuardPlan> planGuard(const Accesses &Memory, Assumptions Needed) {
  return Planner(Memory, std::move(Needed)).plan();
}

bool GuardPlan::checksAnything() const {
  return any_of(Stages, [](const Stage &S) {
    return !S.Inequalities.empty() || !S.Disjoint.empty();
  });
}

unsigned GuardPlan::cost() const {
  auto CostOf = [](const Polynomial &P) {
    unsigned Cost = 1;
    for (const Polynomial::Term &T : P.terms())
      for (const Symbol *S : T.Factors)
        Cost += S->Size;
    return Cost;
  };
  unsigned Cost = 0;
  for (const Stage &S : Stages) {
    Cost += S.Loads.size();
    for (const Polynomial &P : S.Inequalities)
      Cost += CostOf(P);
    for (const auto &[A, B] : S.Disjoint)
      Cost += CostOf(A.End) + CostOf(B.End) + 2;
  }
  return Cost;
}

} // namespace nestfold
