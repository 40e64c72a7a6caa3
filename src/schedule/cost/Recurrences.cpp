#include "schedule/cost/Recurrences.h"

#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold::schedule {

static constexpr unsigned MaxDistance = 4;

/// After how many iterations of \p L \p Read gets what \p Write wrote.
static std::optional<unsigned> feedsAfter(const Access &Write,
                                          const Access &Read, const For &L) {
  if (Write.Of != Read.Of)
    return std::nullopt;
  std::optional<int64_t> Distance;
  for (auto [W, R] : zip(Write.Subscripts, Read.Subscripts)) {
    std::optional<int64_t> Gap = (W - R).asConstant();
    std::optional<Polynomial::Line> Line =
        Gap ? W.along(*L.Variable) : std::nullopt;
    std::optional<int64_t> Slope =
        Line ? Line->Slope.asConstant() : std::nullopt;
    if (!Slope || (*Slope ? *Gap % *Slope : *Gap) ||
        (*Slope && Distance.value_or(*Gap / *Slope) != *Gap / *Slope))
      return std::nullopt;
    if (*Slope)
      Distance = *Gap / *Slope;
  }
  if (Distance && (*Distance < 0 || *Distance > MaxDistance))
    return std::nullopt;
  return Distance.value_or(1);
}

Recurrences::Recurrences(const For &Loop) {
  SmallPtrSet<const Array *, 8> Own;
  SmallVector<const Store *> Memory;
  walk(Loop.Body, [&](const Node &N, PathRef Around) {
    if (const auto *Declared = dyn_cast<Alloc>(&N))
      Own.insert(Declared->Of);
    const auto *A = dyn_cast<Assign>(&N);
    auto Tests = [](const Node *Outer) {
      return isa<If>(Outer) && cast<If>(Outer)->Test;
    };
    if (!A || any_of(Around, [&](auto *Outer) {
          return Tests(Outer) && cast<If>(Outer)->IsRare;
        }))
      return;
    Steps.push_back({A, A->expressions(), any_of(Around, Tests)});
    for (const Store &S : A->Stores)
      if (!S.To.isScalar())
        Memory.push_back(&S);
      else if (!Own.contains(S.To.Of) && !is_contained(Carried, S.To.Of))
        Carried.push_back(S.To.Of);
  });
  // The slots of a tile are all alike, so a few of their stores will do.
  constexpr size_t MaxStores = 16;
  Memory.truncate(std::min(Memory.size(), MaxStores));
  // A load gets what was stored last. A store that follows it in the same
  // iteration counts only if there is no other.
  SmallPtrSet<const Store *, MaxStores> Earlier;
  auto Age = [&](const Feed &F) {
    return F.Distance || Earlier.contains(F.From) ? F.Distance : UINT_MAX;
  };
  for (const Step &Each : Steps) {
    for (const Expr *E : Each.Parts)
      for (const Store *S : Memory)
        if (E->Kind == Expr::Load && E->Ty == S->To.Ty)
          if (std::optional<unsigned> Distance =
                  feedsAfter(S->To, E->From, Loop)) {
            Feed New{S, *Distance};
            Feed &Best = Feeds.try_emplace(E, New).first->second;
            Best = Age(New) < Age(Best) ? New : Best;
          }
    for (const Store &S : Each.Assignment->Stores)
      Earlier.insert(&S);
  }
}

double
Recurrences::latency(function_ref<double(const Expr &, const Assign &)> Delay,
                     bool WithConditional) const {
  if (Carried.empty() && Feeds.empty())
    return 0;
  // The chain of the second half of the iterations has settled.
  unsigned Half = 1;
  for (const Feed &F : make_second_range(Feeds))
    Half = std::max(Half, F.Distance);
  Half *= 2;
  SmallDenseMap<const Array *, double, 32> Scalars;
  SmallDenseMap<std::pair<const Store *, unsigned>, double, 8> Stored;
  SmallDenseMap<const Expr *, double, 64> Ready;
  double Latest = 0, AtHalf = 0;
  for (unsigned Iteration = 0; Iteration < 2 * Half; ++Iteration) {
    if (Iteration == Half)
      AtHalf = Latest;
    for (const auto &[A, Parts, IsConditional] : Steps) {
      if (IsConditional && !WithConditional)
        continue;
      for (const Expr *E : Parts) {
        double Start = Scalars.lookup(E->From.Of);
        if (auto F = Feeds.find(E); F != Feeds.end())
          Start =
              Stored.lookup({F->second.From, Iteration - F->second.Distance});
        for (auto [Index, Operand] : enumerate(E->Operands))
          Start = std::max(Start, Ready.lookup(Operand));
        Ready[E] = Start + Delay(*E, *A);
      }
      for (const Store &S : A->Stores) {
        double Time = Ready.lookup(S.Value);
        (S.To.isScalar() ? Scalars[S.To.Of] : Stored[{&S, Iteration}]) = Time;
        Latest = std::max(Latest, Time);
      }
    }
  }
  return (Latest - AtHalf) / Half;
}

bool Recurrences::isSearch() const {
  SmallPtrSet<const Array *, 4> Chosen;
  return any_of(Steps, [&](const Step &Each) {
    const Expr &Value = Each.Assignment->value();
    const Array *Of = Each.Assignment->target().Of;
    const auto *Float = dyn_cast_or_null<FPMathOperator>(Value.Op.Origin);
    if (!is_contained(Carried, Of) || Each.Assignment->Folds != Folding::No ||
        !(Each.IsConditional || Value.is(Instruction::Select) ||
          Value.Kind == Expr::Load))
      return false;
    Chosen.insert(Of);
    return Value.is(Instruction::Select) &&
           (Value.Ty->isFloatingPointTy() ? !(Float && Float->hasNoNaNs())
                                          : Chosen.size() > 1);
  });
}

bool Recurrences::areReductions() const {
  if (any_of(Feeds, [](const auto &Entry) {
        return Entry.first->From != Entry.second.From->To;
      }))
    return false;
  bool Stores = any_of(Steps, [](const Step &Each) {
    return !Each.Assignment->target().isScalar();
  });
  return latency([&](const Expr &E, const Assign &A) {
           // LLVM starts again without vectors if it meets a NaN, so it must
           // not have stored.
           if (!Stores && (E.Op.Intrinsic == Intrinsic::maxnum ||
                           E.Op.Intrinsic == Intrinsic::minnum))
             return 0;
           const auto *Float = dyn_cast_or_null<FPMathOperator>(E.Op.Origin);
           bool Folds = A.Folds == Folding::InAnyOrder ||
                        E.Kind != Expr::Apply || E.is(Instruction::Select) ||
                        E.is(Instruction::Add) ||
                        (Float && Float->hasAllowReassoc());
           return Folds ? 0 : 1;
         }) == 0;
}

} // namespace nestfold::schedule
