#include "schedule/Planning.h"

#include "schedule/emit/Fork.h"
#include "schedule/emit/Pool.h"
#include "schedule/ir/Printer.h"
#include "target/Platform.h"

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

const Version &Schedule::principal() const {
  return *min_element(*Versions, [](const Version &A, const Version &B) {
    auto Rank = [](const Version &V) {
      return std::tuple(V.IsTiny, V.IsAsWritten, V.Target->DispatchLevel);
    };
    return Rank(A) < Rank(B);
  });
}

bool Schedule::reorders() const {
  return any_of(*Versions, [](const Version &V) { return !V.IsAsWritten; });
}

std::string NestPlan::describe(const Version &Made) const {
  return Made.Chosen.Notes.empty()
             ? "kept the order of its loops"
             : Nest.withNames(join(Made.Chosen.Notes, ", "));
}

std::string NestPlan::describe() const {
  const Version &Principal = Shared->principal();
  SmallSetVector<StringRef, 2> Wider;
  for (const Version &Each : reverse(*Shared->Versions))
    if (Each.Target->DispatchLevel)
      Wider.insert(nameOf(DispatchLevel(Each.Target->DispatchLevel)));
  return describe(Principal) +
         (Wider.empty() ? "" : ", with code for " + join(Wider, " and "));
}

void NestPlan::print(raw_ostream &OS) const {
  for (auto [Number, Each] : enumerate(*Shared->Versions)) {
    OS << formatv(
        "version {0}{1}, {2:F1} times as fast, in {3:F0} bytes: {4}\n",
        Number + 1,
        Each.Target->DispatchLevel ? " for " + Each.Target->Name.str() : "",
        Each.Gain, Each.Chosen.Cost->codeBytes(), describe(Each));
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

static SmallVector<Machine, 3> machinesFor(const Facts &Known, bool Dispatch) {
  SmallVector<Machine, 3> All = {machineFor(Known.F, Known.TTI)};
  if (Dispatch)
    All.append(widerMachines(Known.F, All.front()));
  return All;
}

static double growthOf(const Function &F, unsigned Kilobytes) {
  return Kilobytes ? Kilobytes * 1024.0 + 4.0 * F.getInstructionCount() : 0;
}

/// The loops of \p LI whose nests are three deep. They take most planning, and
/// gain the most.
static SmallVector<const Loop *> deepNestsOf(const LoopInfo &LI) {
  SmallSetVector<const Loop *, 8> Deep;
  for (const Loop *L : LI.getLoopsInPreorder())
    if (L->isInnermost() && L->getLoopDepth() > 2)
      Deep.insert(L->getParentLoop()->getParentLoop());
  return to_vector(Deep);
}

/// Some routines are a choice among many deep nests, as those of the BLAS are.
static size_t furtherNests(ArrayRef<const Loop *> Deep) {
  constexpr size_t Most = 5;
  return std::clamp<size_t>(Deep.size(), 1, Most + 1) - 1;
}

Planner::Planner(const Facts &Known, bool Force, const ScheduleOptions &Options,
                 raw_ostream *Dump)
    : Unplanned(deepNestsOf(Known.LI)),
      Machines(machinesFor(Known, Options.Dispatch)),
      Growth(growthOf(Known.F, Options.Growth.value_or(
                                   UsualGrowth +
                                   GrowthPerNest * furtherNests(Unplanned) +
                                   GrowthPerMachine * (Machines.size() - 1)))),
      Known(Known), Force(Force), Options(Options), Dump(Dump),
      WorkLeft(MaxFunctionWork + WorkPerNest * furtherNests(Unplanned) +
               WorkPerInstruction * Known.F.getInstructionCount()),
      WiderWorkLeft(WorkLeft) {}

/// Adds what the text of a tree leaves out.
static void addDetails(const Expr &E, FoldingSetNodeID &Key) {
  Key.AddInteger(E.From.Alignment.value());
  for (bool Flag : {E.Op.MayWrap, E.Op.KeepsOrder, E.Op.ReadsMemory})
    Key.AddBoolean(Flag);
  for (const Polynomial &Subscript : E.From.Subscripts)
    Subscript.mentions([&](const Symbol &S) {
      Key.AddPointer(S.isLoaded() ? S.V->getType() : nullptr);
      Key.AddBoolean(S.Unsigned);
      return false;
    });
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
  for (const Array *Of : K.Arguments)
    Key.AddInteger(std::min<uint64_t>(Of->Room, 1 << 16));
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
                                     const Function &F, const Machine &Stock) {
  constexpr int64_t PerArray = 5, PerField = 4, PerEntry = 3;
  const Kernel &K = *Nest.Tree;
  Circumstances Given{
      Nest.EntriesChecked * PerEntry + PerArray * int64_t(K.Arguments.size()) +
          PerField * int64_t(Nest.Source->Needs.onMemory().Unchanged.size()),
      {},
      Stock};
  if (F.hasProfileData())
    for (const auto &[Name, Source] : Nest.Loops)
      if (Source)
        Given.Trips[Name] =
            getLoopEstimatedTripCount(const_cast<Loop *>(Source)).value_or(0);
  return Given;
}

/// The features of a processor decide how functions pass vectors.
static bool passesVectors(const Kernel &K) {
  return any_of(K.Inputs, [](Type *Ty) { return Ty->isVectorTy(); }) ||
         any_of(K.Results,
                [](auto *Of) { return Of->Element->isVectorTy(); }) ||
         any_of(statementsOf(K.Original), [](const Statement &S) {
           return any_of(S.Assignment->expressions(), [](const Expr *E) {
             auto IsWide = [](const Expr *Part) {
               return Part->Ty->isVectorTy() &&
                      Part->Ty->getPrimitiveSizeInBits() > 128;
             };
             return E->Op.callsFunction() &&
                    (IsWide(E) || any_of(E->Operands, IsWide));
           });
         });
}

/// Wider processors convert `half` by an instruction, which raises exceptions
/// that the library's routine does not.
static bool usesHalves(const Kernel &K) {
  return any_of(statementsOf(K.Original), [](const Statement &S) {
    return any_of(S.Assignment->expressions(),
                  [](const Expr *E) { return E->Ty->isHalfTy(); });
  });
}

/// Versions for wider vectors go before the others, but after one for tiny
/// sizes.
void Planner::planMachines(Schedule &Into, Circumstances Given, double Share) {
  Kernel &K = *Into.Tree;
  SmallVector<Version, 0> All;
  double Code = 0;
  for (const Machine &Target : Machines) {
    bool IsWider = Target.DispatchLevel;
    size_t &Left = IsWider ? WiderWorkLeft : WorkLeft;
    if (IsWider ? passesVectors(K) || usesHalves(K) || !Left : Given.IsFlat)
      continue;
    if (!Left)
      return;
    Dependences &Order = Into.Orders.emplace_back(K);
    size_t Before = workOf(K, Order);
    size_t Own = Left / (&Target == &Machines.back() || !IsWider ? 1 : 2);
    Limits Allowed{
        .Force = Force,
        .Work = std::min(
            {Own, std::max(size_t(Share * double(Own)), LeastWork), MaxWork}),
        .Code = IsWider || Options.Growth
                    ? Growth - Code
                    : Growth - 1024.0 * GrowthPerMachine *
                                   double(Machines.size() - 1),
        .StackBytes = stackCapacity(Known.F),
        .PoolBytes = Options.UsesPool ? poolCapacity(Known.F) : 0,
        .Threads = Options.Threads && canFork(Known.F) && !passesVectors(K)};
    Given.Narrower = All;
    auto Made = planVersions(K, Order, Target, Given, Allowed, Dump);
    Left -= std::min(Left, workOf(K, Order) - Before);
    if (!Made) {
      if (!IsWider)
        Into.Versions = Made.refusal();
      continue;
    }
    for (const Version &Each : *Made)
      Code += Each.IsOnThreads ? 0 : Each.Chosen.Cost->codeBytes();
    All.insert(find_if(All, [](auto &V) { return !V.IsTiny; }), Made->begin(),
               Made->end());
  }
  if (!All.empty())
    Into.Versions = std::move(All);
}

Schedule &Planner::scheduleOf(extract::Extraction &Nest) {
  // Most nests leave part of their share to the others.
  constexpr double Generosity = 1.5;
  size_t Before = Unplanned.size();
  erase_if(Unplanned, [&](const Loop *L) {
    return is_contained(make_second_range(Nest.Loops), L);
  });
  double Share = Generosity *
                 double(std::max<size_t>(Before - Unplanned.size(), 1)) /
                 double(std::max<size_t>(Before, 1));
  Circumstances Given = circumstancesOf(Nest, Known.F, Machines.front());
  Given.IsFlat = Options.OnlyFlatLoops;
  FoldingSetNodeID Key = keyOf(*Nest.Tree, Given);
  // Any other refusal names instructions of the nest that it was found for.
  if (auto Found = Schedules.find(Key); Found != Schedules.end()) {
    const auto &Versions = Found->second.Versions;
    if (Versions || !is_contained({Reason::Dependence, Reason::FloatOrder,
                                   Reason::SideEffect},
                                  Versions.refusal().Why))
      return Found->second;
    Schedules.erase(Found);
  }

  Schedule &Made =
      Schedules
          .try_emplace(
              Key, std::move(Nest.Tree), std::deque<Dependences>(),
              overBudget("the work of planning this function", MaxFunctionWork))
          .first->second;
  planMachines(Made, Given, Share);
  return Made;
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
  for (auto [IsChecked, What] :
       {std::pair(!Nest->Source->DisjointRows.empty(),
                  "no two rows overlapping"),
        std::pair(!Nest->Source->Needs.onMemory().DelegatedValues.empty(),
                  "rows of one length"),
        std::pair(!Nest->Source->IndexTables.empty(),
                  "the entries of its index tables")})
    if (IsChecked)
      Guard->Description +=
          (Guard->Description.empty() ? "" : ", ") + std::string(What);

  NestPlan Made{std::move(Values), std::move(Memory), std::move(*Nest),
                &Shared,           std::move(*Guard), {}};
  Made.Volume =
      Made.Nest.inFunction(SizeSpace(*Shared.Tree).volume(), *Shared.Tree);
  for (const Version &Each : *Shared.Versions) {
    Constraints &Own = Made.Profitable.emplace_back();
    for (const Polynomial &P : Each.Profitable)
      if (!is_contained(Common, P))
        Own.push_back(Made.Nest.inFunction(P, *Shared.Tree));
  }
  return Made;
}

} // namespace nestfold::schedule
