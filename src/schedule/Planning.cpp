#include "schedule/Planning.h"

#include "schedule/emit/Pool.h"
#include "schedule/ir/Printer.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold::schedule {

double Schedule::codeBytes() const {
  double Bytes = 0;
  for (const Version &Each : *Versions)
    Bytes += Each.Chosen.Cost->codeBytes();
  return Bytes;
}

std::string NestPlan::describe(const Version &Made) const {
  return Nest.withNames(join(Made.Chosen.Notes, ", "));
}

void NestPlan::print(raw_ostream &OS) const {
  for (auto [Number, Each] : enumerate(*Shared->Versions)) {
    OS << formatv("version {0}, {1:F1} times as fast, in {2:F0} bytes: {3}\n",
                  Number + 1, Each.Gain, Each.Chosen.Cost->codeBytes(),
                  describe(Each));
    for (const Polynomial &P : Each.Profitable)
      OS << "  if " << P << " >= 0\n";
    for (const std::string &Step : Each.Chosen.Steps.steps())
      OS << "  " << Step << '\n';
    schedule::print(OS, Each.Chosen.Steps.root(), 4);
  }
}

void NestPlan::printEstimates(raw_ostream &OS, const Machine &Target,
                              ArrayRef<std::string> Arguments) const {
  if (Arguments.empty())
    return;
  const Kernel &K = *Shared->Tree;
  Estimate Original(K, Target, K.Original);
  for (StringRef Shape : Arguments) {
    SmallVector<StringRef> Words = to_vector(split(Shape, 'x'));
    Sizes In;
    for (auto [Parameter, Meaning] : zip(K.Parameters, Nest.Parameters)) {
      const auto *Given = dyn_cast_or_null<Argument>(Meaning->V);
      int64_t Value = 1;
      if (Given && Given->getArgNo() < Words.size() &&
          Words[Given->getArgNo()].getAsInteger(10, Value))
        reportFatalUsageError("-nestfold-print-estimates: '" + Shape +
                              "' is not of the form 4x16");
      In.set(*Parameter, double(Value));
    }
    const auto *Runs = find_if(*Shared->Versions, [&](const Version &Each) {
      return In.holds({Each.Profitable});
    });
    OS << formatv("estimate {0} {1:F0} {2}", Shape, Original.cycles(In),
                  Runs == Shared->Versions->end()
                      ? 0
                      : Runs - Shared->Versions->begin() + 1);
    for (const Version &Each : *Shared->Versions)
      OS << formatv(" {0:F0}",
                    Each.Chosen.Cost->cycles(In) + In(Each.Overhead));
    OS << '\n';
  }
}

Planner::Planner(const Facts &Known, bool Force, unsigned GrowthInKilobytes,
                 raw_ostream *Dump)
    : Target(machineFor(Known.F, Known.TTI)),
      Growth(GrowthInKilobytes * 1024.0 +
             (GrowthInKilobytes ? 4.0 * Known.F.getInstructionCount() : 0)),
      Known(Known), Force(Force), Dump(Dump),
      WorkLeft(MaxFunctionWork +
               WorkPerInstruction * Known.F.getInstructionCount()) {}

/// Adds what the text of a tree leaves out.
static void addDetails(const Expr &E, FoldingSetNodeID &Key) {
  Key.AddInteger(E.From.Alignment.value());
  Key.AddBoolean(E.Op.MayWrap);
  const Instruction *Origin = E.Op.Origin;
  if (!Origin)
    return;
  Key.AddInteger(Origin->getRawSubclassOptionalData());
  Key.AddPointer(Origin->getMetadata(LLVMContext::MD_fpmath));
  if (const auto *Call = dyn_cast<CallBase>(Origin);
      Call && !Call->hasOperandBundles())
    Key.AddPointer(Call->getAttributes().getRawPointer());
  else if (!isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst,
                FreezeInst>(Origin))
    Key.AddPointer(Origin);
}

/// Equal for two kernels only if one's versions will do for the other.
static FoldingSetNodeID keyOf(const Kernel &K, const Circumstances &Given) {
  std::string Text;
  raw_string_ostream OS(Text);
  printSignature(OS, K);
  print(OS << Given.GuardCycles << '\n', K.Original);
  FoldingSetNodeID Key;
  Key.AddString(Text);
  for (const Symbol *Parameter : K.Parameters)
    for (Interval::Wide End : {Parameter->Range.Low, Parameter->Range.High}) {
      Key.AddInteger(uint64_t(End));
      Key.AddInteger(uint64_t(End >> 64));
    }
  walk(K.Original, [&](const Node &N, PathRef) {
    if (const auto *L = dyn_cast<For>(&N))
      Key.AddInteger(uint64_t(Given.Trips.lookup(L->Variable->Name)));
    if (const auto *A = dyn_cast<Assign>(&N)) {
      Key.AddInteger(A->target().Alignment.value());
      for (const Expr *E : A->expressions())
        addDetails(*E, Key);
    }
  });
  return Key;
}

static Circumstances circumstancesOf(const extract::Extraction &Nest,
                                     const Function &F) {
  constexpr int64_t PerArray = 5, PerField = 4, PerEntry = 3;
  const Kernel &K = *Nest.Tree;
  Circumstances Given{
      Nest.EntriesChecked * PerEntry + PerArray * int64_t(K.Arguments.size()) +
          PerField * int64_t(Nest.Source->Needs.Unchanged.size()),
      {}};
  if (F.hasProfileData())
    for (const auto &[Name, Source] : Nest.Loops)
      if (Source)
        Given.Trips[Name] =
            getLoopEstimatedTripCount(const_cast<Loop *>(Source)).value_or(0);
  return Given;
}

Schedule &Planner::scheduleOf(extract::Extraction &Nest) {
  Circumstances Given = circumstancesOf(Nest, Known.F);
  FoldingSetNodeID Key = keyOf(*Nest.Tree, Given);
  // Any other refusal names instructions of the nest that it was found for.
  if (auto Found = Schedules.find(Key); Found != Schedules.end()) {
    const auto &Versions = Found->second.Versions;
    if (Versions || !is_contained({Reason::Dependence, Reason::FloatOrder},
                                  Versions.refusal().Why))
      return Found->second;
    Schedules.erase(Found);
  }

  Kernel &K = *Nest.Tree;
  auto Order = std::make_unique<Dependences>(K);
  Limits Allowed{Force, std::min(WorkLeft, MaxWork), Growth,
                 stackCapacity(Known.F), poolCapacity(Known.F)};
  auto Versions =
      WorkLeft
          ? planVersions(K, *Order, Target, Given, Allowed, Dump)
          : overBudget("the work of planning this function", MaxFunctionWork);
  WorkLeft -= std::min(WorkLeft, workOf(K, *Order));
  return Schedules
      .try_emplace(Key, std::move(Nest.Tree), std::move(Order),
                   std::move(Versions))
      .first->second;
}

/// The weakest form of \p P that each of \p Versions requires, if all have one.
static std::optional<Polynomial> sharedBy(ArrayRef<Version> Versions,
                                          Polynomial P) {
  for (const Version &Each : Versions) {
    const auto *Alike = find_if(Each.Profitable, [&](auto &Own) {
      return (Own - P).asConstant().has_value();
    });
    if (Alike == Each.Profitable.end())
      return std::nullopt;
    if (Alike->constantTerm() > P.constantTerm())
      P = *Alike;
  }
  return P;
}

Result<NestPlan> Planner::plan(Scope Where) {
  auto Values = std::make_unique<Counters>(std::move(Where), Known,
                                           Counters::Checks::Pass);
  auto Memory = std::make_unique<Accesses>(*Values);
  Result<extract::Extraction> Nest = [&] {
    TimeTraceScope Timer("nestfold extract");
    return extract::extractKernel(*Memory);
  }();
  if (!Nest)
    return Nest.refusal();
  if (!hasLoop(Nest->Tree->Original))
    return refuse(Reason::NoGain, "it computes nothing");
  Schedule &Shared = scheduleOf(*Nest);
  if (!Shared.Versions) {
    Refusal Why = Shared.Versions.refusal();
    for (std::string &Detail : Why.Details)
      Detail = Nest->withNames(Detail);
    return Why;
  }

  // Inputs that no version wants leave first, after a comparison or two.
  Assumptions Needs = Nest->Source->Needs;
  Constraints Common;
  for (const Polynomial &P : Shared.Versions->back().Profitable)
    if (std::optional<Polynomial> Least = sharedBy(*Shared.Versions, P)) {
      Common.push_back(*Least);
      Needs.nonNegative(Nest->inFunction(*Least, *Shared.Tree), Purpose::Gain);
    }
  TimeTraceScope Timer("nestfold guard");
  Result<GuardPlan> Guard = planGuard(*Memory, std::move(Needs));
  if (!Guard)
    return Guard.refusal();
  if (!Nest->Source->DisjointRows.empty())
    Guard->Description += (Guard->Description.empty() ? "" : ", ") +
                          std::string("no two rows overlapping");

  NestPlan Made{std::move(Values), std::move(Memory), std::move(*Nest),
                &Shared,           std::move(*Guard), {}};
  Made.Volume = Made.Nest.inFunction(SizeSpace(*Shared.Tree).volume(), *Shared.Tree);
  for (const Version &Each : *Shared.Versions) {
    Constraints &Own = Made.Profitable.emplace_back();
    for (const Polynomial &P : Each.Profitable)
      if (!is_contained(Common, P))
        Own.push_back(Made.Nest.inFunction(P, *Shared.Tree));
  }
  return Made;
}

} // namespace nestfold::schedule
