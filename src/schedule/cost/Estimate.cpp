#include "schedule/cost/Estimate.h"

#include "compat/Containers.h"

#include "llvm/ADT/Statistic.h"

#include <cmath>

#define DEBUG_TYPE "nestfold-schedule"

using namespace llvm;

namespace nestfold::schedule {

ALWAYS_ENABLED_STATISTIC(NumEstimates, "Times estimated");

/// Charges each instruction to the innermost loop in which it changes, since
/// LLVM moves it out of the others.
class Estimate::Pricer {
public:
  Pricer(const Kernel &K, Estimate &Into)
      : K(K), Into(Into), Parts(Into.Parts), Target(Into.Target),
        Price(K, Target), Written(Parts.all().size()),
        Addresses(Parts.all().size()) {}

  void run();

private:
  void visit(unsigned Region);
  void priceLoop(unsigned Region);
  unsigned homeOf(function_ref<bool(unsigned Loop)> Changes,
                  unsigned Region) const;
  unsigned homeOf(const Polynomial &P, unsigned Region) const;
  void charge(ArrayRef<const Expr *> Values, unsigned Region, double Share = 1);
  void chargeAddress(const Access &A, unsigned Region);
  void chargeSelections(const Polynomial &P, unsigned Region);

  const Kernel &K;
  Estimate &Into;
  const Regions &Parts;
  const Machine &Target;
  Prices Price;
  Path Around;
  /// For each region, the arrays that it writes.
  SmallVector<SmallPtrSet<const Array *, 8>, 0> Written;
  /// For each loop, the accesses that need a register for their address.
  SmallVector<SmallVector<const Access *, 4>, 0> Addresses;
  /// The region that computes each value that is still good.
  DenseMap<const Expr *, unsigned> Homes;
  DenseSet<const Symbol *> Selections;
};

/// \p Region itself if the value changes in its nearest loop.
unsigned Estimate::Pricer::homeOf(function_ref<bool(unsigned)> Changes,
                                  unsigned Region) const {
  for (unsigned Loop = Parts[Region].Loop; Loop && !Changes(Loop);
       Loop = Parts[Region].Loop)
    Region = Parts[Loop].Parent;
  return Region;
}

unsigned Estimate::Pricer::homeOf(const Polynomial &P, unsigned Region) const {
  return homeOf(
      [&](unsigned Loop) { return P.mentions(*Parts[Loop].loop()->Variable); },
      Region);
}

void Estimate::Pricer::chargeSelections(const Polynomial &P, unsigned Region) {
  P.mentions([&](const Symbol &S) {
    if (!S.Depth || S.Operands.size() < 2 || !Selections.insert(&S).second)
      return false;
    Work &Body = Into.Costs[homeOf(Polynomial(S), Region)].Body;
    Body += Work::scalar(3);
    if (S.Kind == Symbol::Ratio)
      Body += {.Blocking = Target.IntegerDivide.Work};
    return false;
  });
}

void Estimate::Pricer::chargeAddress(const Access &A, unsigned Region) {
  if (A.isScalar())
    return;
  // Accesses a constant apart share a register.
  auto Shares = [&](const Access *Other) {
    return Other->Of == A.Of &&
           all_of(enumerate(A.Subscripts, Other->Subscripts), [&](auto Each) {
             auto &[Axis, X, Y] = Each;
             auto Moving = [](const Polynomial &P) {
               return P.terms().drop_front(P.constantTerm() != 0);
             };
             return Axis >= A.Of->TableRank && A.Of->Strides[Axis].asConstant()
                        ? Moving(X) == Moving(Y)
                        : X == Y;
           });
  };
  unsigned Loop = Parts[Region].Loop;
  if (any_of(Addresses[Loop], Shares))
    return;
  Addresses[Loop].push_back(&A);
  Into.Costs[Loop].Entry += Work::scalar(1.5);
  for (auto [Axis, Subscript] : enumerate(A.Subscripts)) {
    chargeSelections(Subscript, Region);
    if (Axis < A.Of->TableRank)
      Into.Costs[homeOf(Subscript, Region)].Body += {.Loads = 1, .Issues = 1};
  }
  if (!Loop || !A.mentions(*Parts[Loop].loop()->Variable))
    return;
  std::optional<Polynomial> Stride =
      A.strideAlong(*Parts[Loop].loop()->Variable);
  if (!Stride || !Stride->asConstant() || !Into.Costs[Loop].IsInnermost)
    Into.Costs[Loop].Body += Work::scalar(1);
  constexpr size_t ForCounters = 4;
  if (Addresses[Loop].size() + ForCounters > Target.ScalarRegisters)
    Into.Costs[Loop].Body += {.Loads = 1, .Issues = 1};
}

void Estimate::Pricer::charge(ArrayRef<const Expr *> Values, unsigned Region,
                              double Share) {
  for (const Expr *E : Values) {
    if (Homes.contains(E))
      continue;
    unsigned Home = homeOf(E->Value, Region);
    if (E->Kind == Expr::Load) {
      Home = homeOf(
          [&](unsigned Loop) {
            return Written[Loop].contains(E->From.Of) ||
                   E->From.mentions(*Parts[Loop].loop()->Variable);
          },
          Region);
      chargeAddress(E->From, Home);
    }
    chargeSelections(E->Value, Region);
    // Regions are in preorder, so the later of two on one path is the deeper.
    for (const Expr *Operand : E->Operands)
      Home = std::max(Home, Homes.lookup(Operand));
    Homes[E] = Home;
    Into.Costs[Home].Body += Price.of(*E) * Share;
  }
}

void Estimate::Pricer::priceLoop(unsigned Region) {
  const For &L = *Parts[Region].loop();
  Cost &Own = Into.Costs[Region];
  chargeSelections(L.First, Parts[Region].Parent);
  chargeSelections(L.Last, Parts[Region].Parent);
  if (L.isBinding())
    return;
  Own.Entry += Work::scalar(3);
  // LLVM unrolls the loops that are left to it.
  Own.Body +=
      Work::scalar(Own.IsInnermost && L.Order != LoopKind::Final ? 0.5 : 2);
  if (!Own.IsInnermost)
    return;
  Recurrences Carried(L);
  for (bool WithConditional : {false, true})
    Own.Latency[WithConditional] = Carried.latency(
        [&](const Expr &E, const Assign &) { return Price.latencyOf(E); },
        WithConditional);
  Own.ChainLoop = Region;
  auto GoesOn = [&](unsigned Outer) {
    return Outer && !Carried.scalars().empty() &&
           loopsOf(Parts[Outer].Body).size() == 1 &&
           none_of(Parts[Outer].Body, IsaPred<Assign>);
  };
  while (GoesOn(Parts[Parts[Own.ChainLoop].Parent].Loop))
    Own.ChainLoop = Parts[Parts[Own.ChainLoop].Parent].Loop;
  Own.InVectors = vectorize(K, Target, Around, Carried);
  if (unsigned Outer = Parts[Parts[Region].Parent].Loop)
    for (const Statement &S : statementsOf(L.Body)) {
      const Access &Cell = S.target();
      const Symbol &Rows = *Parts[Outer].loop()->Variable;
      // A vector that straddles two stores waits for them to reach the cache.
      bool Slides = Own.InVectors && Cell.mentions(Rows) &&
                    Cell.strideAlong(Rows) == Cell.strideAlong(*L.Variable);
      if (!Cell.isScalar() && (Slides || !Cell.mentions(Rows)) &&
          is_contained(make_pointee_range(S.Reads), Cell))
        Own.Revisit = (Slides ? 4 : 1.5) * Target.ForwardingLatency +
                      Price.latencyOf(S.Assignment->value());
    }

  // What the registers cannot hold goes through the stack.
  double Spilled = 2.0 - Target.VectorRegisters;
  for (const Array *Scalar : Carried.scalars())
    if (Scalar->Element->isVectorTy() || Scalar->Element->isFloatingPointTy())
      Spilled += Price.registersFor(Scalar->Element);
  if (Spilled > 0)
    Own.Body += Work{.Loads = 1, .Stores = 1, .Issues = 2} * Spilled;
}

void Estimate::Pricer::visit(unsigned Region) {
  const Regions::Region &R = Parts[Region];
  if (R.loop()) {
    Into.Costs[Region].IsInnermost = !R.loop()->isBinding() && !hasLoop(R.Body);
    priceLoop(Region);
  } else if (R.Owner) {
    const auto &Branch = cast<If>(*R.Owner);
    charge(postOrder(Branch.Test), R.Parent);
    Into.Costs[Region].Entry += Work::scalar(Branch.Test ? 1 : 0);
    for (const Constraints &Alternative : Branch.Where)
      for (const Polynomial &P : Alternative)
        Into.Costs[homeOf(P, R.Parent)].Body += Work::scalar(1.5);
  }

  const unsigned *Child = R.Children.begin();
  for (const Node *N : R.Body) {
    if (isa<For, If>(N)) {
      Around.push_back(N);
      visit(*Child++);
      Around.pop_back();
    } else if (const auto *A = dyn_cast<Assign>(N)) {
      double Share = 1.0 / packedWith(K, Target, *A, R.Body);
      charge(A->expressions(), Region, Share);
      for (const Store &S : A->Stores) {
        chargeAddress(S.To, Region);
        Into.Costs[Region].Body += Price.of(S) * Share;
      }
      // What was computed from the old value of its target is no longer good.
      SmallPtrSet<const Expr *, 32> Stale;
      for (const Expr *E : A->expressions())
        if ((E->Kind == Expr::Load &&
             any_of(A->Stores,
                    [&](auto &S) { return S.To.Of == E->From.Of; })) ||
            any_of(E->Operands,
                   [&](auto *Part) { return Stale.contains(Part); })) {
          Stale.insert(E);
          Homes.erase(E);
        }
    }
  }
  for (auto Entry = Homes.begin(); Entry != Homes.end(); ++Entry)
    if (Entry->second >= Region)
      Homes.erase(Entry);
}

void Estimate::Pricer::run() {
  for (unsigned Region : reverse(seq<unsigned>(Parts.all().size()))) {
    for (const Node *N : Parts[Region].Body)
      if (const auto *A = dyn_cast<Assign>(N))
        for (const Store &S : A->Stores)
          Written[Region].insert(S.To.Of);
    if (Region)
      insertAll(Written[Parts[Region].Parent], Written[Region]);
  }
  visit(0);

  // LLVM's vector loop has an epilogue, and if it is small, a copy for each
  // interleaved part.
  constexpr double BytesPerIssue = 6, SmallLoop = 20;
  for (const Cost &Each : Into.Costs) {
    double Step = Each.InVectors ? Each.InVectors->Step.Issues : 0;
    Into.CodeBytes +=
        BytesPerIssue *
        (Each.Body.Issues + 2 * Each.Entry.Issues + 2 * Step +
         std::min(Step, SmallLoop) * (Target.VectorizerInterleave + 1));
  }
}

Estimate::Estimate(const Kernel &K, const Machine &Target, BlockRef Lowered)
    : Target(Target), Parts(Lowered), Memory(K, Target, Parts),
      Costs(Parts.all().size()) {
  Pricer(K, *this).run();
}

/// One run of an innermost loop, and of reaching it. Its chain goes through
/// \p ChainRuns such runs.
double Estimate::innermostCycles(unsigned Region, const Work &Iteration,
                                 double Trips, double ChainRuns,
                                 const Sizes &In) const {
  const Cost &Own = Costs[Region];
  const Vectorized *Wide = Own.InVectors ? &*Own.InVectors : nullptr;
  Work All = Own.Entry;
  // Choosing among the vector loop, its epilogue and the scalar loop.
  if (Wide)
    All += Work::scalar(2);
  if (Wide && Trips >= Wide->Lanes / 2.0 &&
      all_of(Wide->UnitStrides, [&](auto &Unit) {
        return In(Unit.first) == double(Unit.second);
      })) {
    // Whole groups of vectors, then half vectors, then scalars.
    double Group = Wide->Lanes * Target.VectorizerInterleave;
    double Half = Group >= 16 ? std::max(Wide->Lanes / 2.0, 4.0) : Group;
    double Left = std::fmod(Trips, Group), Last = std::fmod(Left, Half);
    if (Trips > Last)
      All += Wide->Entry;
    All += Wide->Step * ((Trips - Left) / Wide->Lanes + (Left - Last) / Half);
    All += Work::scalar((Trips - Left) / Group + (Left - Last) / Half);
    All += Iteration * Last;
    return All.cycles(Target);
  }
  All += Iteration * Trips;
  // An unrolled loop is reached by tests, and leaves some trips to a plain one.
  if (!Wide && Parts[Region].loop()->Order != LoopKind::Final)
    All += Work::scalar(4 + 1.5 * std::fmod(std::round(Trips), 4));
  // The chains of short loops overlap with those that come after.
  double Latency =
      Own.Latency[0] + In.Taken * (Own.Latency[1] - Own.Latency[0]);
  double Overlap =
      1 + Target.Window / (All.Issues * ChainRuns + Target.Window / 8);
  return std::max(All.cycles(Target), Trips * Latency / Overlap);
}

Estimate::Outcome Estimate::evaluate(const Sizes &In) const {
  ++NumEstimates;
  SmallVector<Regions::Count> Counts = Parts.count(In);
  size_t Count = Counts.size();
  // The work of conditions goes to the loop around them, where it shares units.
  SmallVector<Work> Pending(Count);
  SmallVector<double> Cycles(Count);
  Outcome Found;
  for (unsigned Region : reverse(seq<unsigned>(Count))) {
    const auto &[Entries, Runs] = Counts[Region];
    const Cost &Own = Costs[Region];
    const Regions::Region &R = Parts[Region];
    Work &All = Pending[Region] += Own.Body * Runs;
    if (Own.IsInnermost && Runs > 0) {
      Cycles[Region] +=
          Entries * std::max(Own.Revisit,
                             innermostCycles(
                                 Region, All * (1 / Runs), Runs / Entries,
                                 Entries / Counts[Own.ChainLoop].Entries, In));
      Found.Loops.push_back({R.loop(), Cycles[Region]});
      Found.Iterations += Runs;
    } else if (Region && R.Parent &&
               (!R.loop() || R.loop()->isBinding() || Runs == 0)) {
      Pending[R.Parent] += All += Own.Entry * Entries;
    } else {
      Cycles[Region] += (All += Own.Entry * Entries).cycles(Target);
    }
    // Predictors learn much of what real data does.
    if (const auto *Branch = dyn_cast_or_null<If>(R.Owner);
        Branch && Branch->Test)
      Cycles[Region] +=
          std::min(Runs, Entries - Runs) * Target.Misprediction / 4;
    if (Region)
      Cycles[R.Parent] += Cycles[Region];
  }

  constexpr double Exposed = 0.3;
  Traffic::Outcome Misses = Memory.evaluate(In, Counts);
  Found.Footprint = Misses.Bytes;
  Found.Cycles = Cycles[0];
  for (auto [Child, Waiting] : zip(Parts[0].Children, Misses.Cycles))
    Found.Cycles += std::max(Waiting - Cycles[Child], 0.0) +
                    Exposed * std::min(Waiting, Cycles[Child]);
  for (double &Share : make_second_range(Found.Loops))
    Share *= Found.Cycles / Cycles[0];
  return Found;
}

} // namespace nestfold::schedule
