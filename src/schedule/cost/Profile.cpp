#include "schedule/cost/Profile.h"

#include "compat/Containers.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

namespace {

/// How often flags are set, from how they are made of those that the data sets.
class Chances {
public:
  explicit Chances(double Odds) : Odds(Odds) {}

  double of(const Expr &E);
  void note(const Assign &A) {
    for (const Store &S : A.Stores)
      if (S.To.isScalar() && S.To.Ty->isIntOrIntVectorTy(1))
        Flags[S.To.Of] = of(*S.Value);
  }

private:
  double compute(const Expr &E);

  double Odds;
  DenseMap<const Array *, double> Flags;
  DenseMap<const Expr *, double> Known;
};

} // namespace

double Chances::of(const Expr &E) {
  if (E.Kind == Expr::Load)
    return lookupOr(Flags, E.From.Of, Odds);
  if (auto Found = Known.find(&E); Found != Known.end())
    return Found->second;
  double Chance = compute(E);
  return Known[&E] = Chance;
}

double Chances::compute(const Expr &E) {
  auto Operand = [&](unsigned Index) { return of(*E.Operands[Index]); };
  if (E.Kind == Expr::Constant)
    return !E.Literal->isNullValue();
  if (E.Kind == Expr::Any)
    return 1 - std::pow(1 - Operand(0), laneCount(E.Operands[0]->Ty));
  if (E.is(Instruction::FCmp) && E.Op.Predicate == CmpInst::FCMP_UNO)
    return 0;
  if (E.is(Instruction::And))
    return Operand(0) * Operand(1);
  if (E.is(Instruction::Or))
    return 1 - (1 - Operand(0)) * (1 - Operand(1));
  if (E.is(Instruction::Xor))
    return Operand(0) + Operand(1) - 2 * Operand(0) * Operand(1);
  if (E.is(Instruction::Select))
    return Operand(1);
  if (E.is(Instruction::Freeze) || E.Kind == Expr::Broadcast ||
      E.Kind == Expr::FillIdle)
    return Operand(0);
  // What depends on indices alone is a border, and mostly holds.
  return any_of(postOrder(&E),
                [](auto *Part) { return Part->Kind == Expr::Load; })
             ? Odds
             : 1;
}

void Regions::add(unsigned Parent) {
  for (const Node *N : All[Parent].Body) {
    if (!isa<For, If>(N))
      continue;
    unsigned Number = All.size();
    All.push_back(
        {N, N->Body, Parent, isa<For>(N) ? Number : All[Parent].Loop});
    All[Parent].Children.push_back(Number);

    Constraints Control;
    if (const auto *L = dyn_cast<For>(N))
      Control = {L->isBinding() ? L->First : L->trips()};
    else
      for (const Constraints &Alternative : cast<If>(N)->Where)
        append_range(Control, Alternative);
    add(Number);
    if (const auto *L = dyn_cast<For>(N); L && All[Number].Steers)
      Control.push_back(L->First);
    for (unsigned Outer = All[Parent].Loop; Outer;
         Outer = All[All[Outer].Parent].Loop)
      All[Outer].Steers |= any_of(Control, [&](const Polynomial &P) {
        return P.mentions(*All[Outer].loop()->Variable);
      });
  }
}

Regions::Regions(BlockRef Nodes) : Root(Nodes) {
  All.push_back({nullptr, Root, 0, 0});
  add(0);
  if (none_of(drop_begin(All), [](const Region &R) {
        return isa<If>(R.Owner) && cast<If>(R.Owner)->Test;
      }))
    return;
  for (auto [Case, Likely] : enumerate(Odds)) {
    Chances Flags(Likely);
    Region *Next = All.begin();
    walk(Root, [&](const Node &N, PathRef) {
      Next += isa<For, If>(N);
      if (const auto *A = dyn_cast<Assign>(&N))
        Flags.note(*A);
      else if (const auto *Branch = dyn_cast<If>(&N); Branch && Branch->Test)
        Next->Chance[Case] = Branch->IsRare ? 0 : Flags.of(*Branch->Test);
    });
  }
}

void Regions::sample(unsigned Number, double Weight, Sizes &In,
                     MutableArrayRef<Count> Counts) const {
  const Region &R = All[Number];
  auto Run = [&](double Times) {
    Counts[Number].Runs += Weight * Times;
    for (unsigned Child : R.Children)
      sample(Child, Weight * Times, In, Counts);
  };
  Counts[Number].Entries += Weight;
  const For *L = R.loop();
  if (!L) {
    double Chance = R.Chance[find(Odds, In.Taken) - Odds.begin()];
    if (Chance > 0 && (!R.Owner || In.holds(cast<If>(R.Owner)->Where)))
      Run(Chance);
    return;
  }

  double First = In(L->First), Trips = In(L->Last) - First + 1;
  auto RunAt = [&](double Offset, double Times) {
    In.set(*L->Variable, First + Offset);
    Run(Times);
  };
  if (Trips < 1)
    return;
  if (!R.Steers || Trips == 1)
    return RunAt(0, Trips);
  // The last strip is the short one. Two Gauss points give the others exactly,
  // if their work is no more than cubic.
  RunAt(Trips - 1, 1);
  double Others = Trips - 1, Near = std::floor(0.2113 * Others);
  if (Others == 1)
    return RunAt(0, 1);
  RunAt(Near, Others / 2);
  RunAt(Others - 1 - Near, Others / 2);
}

SmallVector<Regions::Count> Regions::count(Sizes In) const {
  SmallVector<Count> Counts(All.size());
  sample(0, 1, In, Counts);
  return Counts;
}

} // namespace nestfold::schedule
