#include "schedule/cost/Traffic.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

size_t Traffic::Line::depth() const {
  size_t Count = Steps.size();
  while (Count > 0 && Steps[Count - 1] == 0)
    --Count;
  return Count;
}

Traffic::Line Traffic::lineOf(const Polynomial &P, size_t Depth) const {
  // What is not linear is taken to jump this many elements.
  constexpr double Jump = 67;
  Line Sum{double(P.constantTerm()), SmallVector<double, 8>(Depth)};
  auto Add = [&](const Line &Part, double Times) {
    Sum.Constant += Part.Constant * Times;
    for (auto [Total, Step] : zip(Sum.Steps, Part.Steps))
      Total += Step * Times;
  };
  for (const Polynomial::Term &T : P.terms())
    for (const Symbol *S : T.Factors) {
      double Times = double(T.Coefficient) * (T.Factors.size() > 1 ? Jump : 1);
      if (!S->Depth)
        continue;
      if (S->Kind == Symbol::Variable) {
        Add(Variables.lookup(S), Times);
      } else if (S->isLoaded()) {
        // An index is taken to go up with its place in its table.
        Add(lineOf(S->Operands[0], Depth),
            Times / double(K.sizeOf(S->V->getType())));
      } else if (!S->selects()) {
        Add(lineOf(S->Operands[0], Depth),
            Times / (S->Kind == Symbol::Ratio
                         ? Jump
                         : double(S->Operands[1].constantTerm())));
      } else {
        // A clamped subscript mostly has the arm that moves fastest.
        Line A = lineOf(S->Operands[S->Operands.size() - 2], Depth);
        Line B = lineOf(S->Operands.back(), Depth);
        bool TakesA = A.depth() != B.depth() ? A.depth() > B.depth()
                                             : (A.Constant < B.Constant) ==
                                                   (S->Kind == Symbol::Min);
        Add(TakesA ? A : B, Times);
      }
    }
  return Sum;
}

void Traffic::join(unsigned Region, Group New) {
  for (unsigned Number : OfRegion[Region]) {
    Group &Old = Groups[Number];
    if (Old.Of != New.Of ||
        !all_of_zip(Old.Axes, New.Axes,
                    [](auto &A, auto &B) { return A.Steps == B.Steps; }))
      continue;
    for (auto [Own, Span, Other] : zip(Old.Axes, Old.Spans, New.Axes)) {
      double End = std::max(Own.Constant + Span, Other.Constant);
      Own.Constant = std::min(Own.Constant, Other.Constant);
      Span = End - Own.Constant;
    }
    Old.Bytes = std::max(Old.Bytes, New.Bytes);
    Old.Writes |= New.Writes;
    append_range(Old.Parts, New.Parts);
    return;
  }
  OfRegion[Region].push_back(Groups.size());
  Groups.push_back(std::move(New));
}

void Traffic::visit(unsigned Region, size_t Depth) {
  if (const For *L = Parts[Region].loop()) {
    ++Depth;
    // A loop mostly starts where its strip does, and that moves slowest.
    auto Starts = map_to_vector(armsOf(L->First, Symbol::Max),
                                [&](auto &Arm) { return lineOf(Arm, Depth); });
    Line First = *min_element(Starts, [](const Line &A, const Line &B) {
      return std::pair(!A.depth(), A.depth()) <
             std::pair(!B.depth(), B.depth());
    });
    First.Steps.back() = !L->isBinding();
    Variables[L->Variable] = std::move(First);
  }
  auto Touch = [&](const Access &A, bool Writes) {
    if (!A.isScalar())
      join(Region, {A.Of,
                    map_to_vector<2>(A.Subscripts,
                                     [&](auto &P) { return lineOf(P, Depth); }),
                    SmallVector<double, 2>(A.Subscripts.size()),
                    double(K.sizeOf(A.Ty)), Writes});
  };
  for (const Node *N : Parts[Region].Body)
    if (const auto *A = dyn_cast<Assign>(N)) {
      for (const Store &S : A->Stores)
        Touch(S.To, /*Writes=*/true);
      for (const Expr *E : A->expressions())
        if (E->Kind == Expr::Load)
          Touch(E->From, /*Writes=*/false);
    }
  for (unsigned Child : Parts[Region].Children) {
    visit(Child, Depth);
    for (unsigned Number : OfRegion[Child]) {
      Group Outer = Groups[Number];
      for (auto [Axis, Span] : zip(Outer.Axes, Outer.Spans)) {
        Axis.Steps.truncate(Depth);
        Span = 0;
      }
      Outer.Bytes = 0;
      Outer.Parts = {Number};
      join(Region, std::move(Outer));
    }
  }
}

Traffic::Traffic(const Kernel &K, const Machine &Target, const Regions &Parts)
    : K(K), Target(Target), Parts(Parts), OfRegion(Parts.all().size()) {
  visit(0, 0);
}

namespace {

/// Runs of bytes, repeated at a few strides.
struct Footprint {
  struct Repeat {
    double Stride;
    double Count;
    /// The largest power of two that the stride is taken to be a multiple of.
    double Period;
  };

  double Run = 0;
  /// By stride, from the shortest.
  SmallVector<Repeat, 3> Repeats = {};
  /// Whether it goes along more runs at once than prefetchers can follow.
  bool IsScattered = false;

  double runs() const {
    double Count = 1;
    for (const Repeat &R : Repeats)
      Count *= R.Count;
    return Count;
  }
  double bytes() const { return Run * runs(); }
  void repeat(Repeat New, const Machine &Target);
};

/// What a footprint comes to in the lines of one cache.
struct Lines {
  double Count;
  double Runs;
  /// The bytes of the cache that they keep from others.
  double Room;
};

} // namespace

void Footprint::repeat(Repeat New, const Machine &Target) {
  if (New.Stride == 0 || New.Count <= 1 || Run == 0)
    return;
  if (New.Stride <= std::max(Run, double(Target.cacheLine()))) {
    IsScattered |= runs() > Target.Streams;
    Run += New.Stride * (New.Count - 1);
  } else if (auto *Same = find_if(Repeats,
                                  [&](const Repeat &R) {
                                    return New.Stride >= R.Stride &&
                                           New.Stride <= R.Stride * R.Count &&
                                           std::fmod(New.Stride, R.Stride) <=
                                               Run;
                                  });
             Same != Repeats.end()) {
    // A step along a diagonal stays within the rows and columns that it spans.
    Same->Count += std::floor(New.Stride / Same->Stride) * (New.Count - 1);
    Run += std::fmod(New.Stride, Same->Stride) * (New.Count - 1);
  } else {
    Repeats.insert(partition_point(
                       Repeats, [&](auto &R) { return R.Stride < New.Stride; }),
                   New);
  }
  for (; !Repeats.empty() && Repeats[0].Stride <= Run;
       Repeats.erase(Repeats.begin()))
    Run += Repeats[0].Stride * (Repeats[0].Count - 1);
}

static Lines linesOf(const Footprint &F, const Cache &Level) {
  auto Line = double(Level.Line);
  double Run = F.Run, Runs = 1, Period = 0;
  if (Run == 0)
    return {0, 0, 0};
  for (const Footprint::Repeat &R : F.Repeats)
    if (R.Stride <= Run + Line) {
      Run += R.Stride * (R.Count - 1);
    } else {
      Period = Runs == 1 ? R.Period : std::min(Period, R.Period);
      Runs *= R.Count;
    }
  // A run starts anywhere in a line.
  double Each = std::max(1.0, Run / Line + (Run > 8 ? 0.5 : 0));
  Period =
      std::min(Period, double(std::min<int64_t>(Level.bytesPerWay(), 4096)));
  return {Runs * Each, Runs, Runs * std::max(Each * Line, Period)};
}

class Traffic::Evaluation {
public:
  Evaluation(const Traffic &Of, const Sizes &In,
             ArrayRef<Regions::Count> Counts)
      : Of(Of), Target(Of.Target), In(In), Counts(Counts),
        Shapes(Of.Groups.size()) {
    for (const Cache &Level :
         concat<const Cache>(Target.Caches, Target.TranslationBuffers))
      Levels.push_back(&Level);
  }

  static constexpr size_t MaxLevels = 5;
  using ByLevel = std::array<double, MaxLevels>;
  struct Misses {
    /// Of all the runs of a region.
    ByLevel Cycles = {};
    /// How much of one run of its body stays in each level.
    ByLevel Kept = {};
    double Bytes = 0;
  };
  Misses visit(unsigned Region, SmallVectorImpl<ByLevel> *OfChildren = nullptr);

private:
  Footprint::Repeat stepOf(const Group &G,
                           function_ref<double(size_t Axis)> Along,
                           double Count) const;
  double cyclesOf(const Footprint &F, const Group &G, size_t Level) const;

  const Traffic &Of;
  const Machine &Target;
  const Sizes &In;
  ArrayRef<Regions::Count> Counts;
  SmallVector<const Cache *, MaxLevels> Levels;
  /// Of each group, over a whole run of its region.
  SmallVector<Footprint, 0> Shapes;
};

Footprint::Repeat
Traffic::Evaluation::stepOf(const Group &G, function_ref<double(size_t)> Along,
                            double Count) const {
  // Rows of a table are taken to lie this far apart.
  constexpr double RowOfTable = (1 << 20) + 80;
  double Stride = 0;
  bool IsConstant = true;
  for (auto [Axis, Bytes] : enumerate(G.Of->Strides))
    if (double Steps = Along(Axis); Steps != 0) {
      bool InTable = Axis < G.Of->TableRank;
      Stride += Steps * (InTable ? RowOfTable : In(Bytes));
      IsConstant &= InTable || Bytes.asConstant();
    }
  Stride = std::abs(Stride);
  auto Whole = uint64_t(std::min(Stride, 1e18));
  uint64_t Period = IsConstant   ? Whole & -Whole
                    : In.Aliased ? bit_floor(Whole)
                                 : 0;
  return {Stride, Count, double(Period)};
}

double Traffic::Evaluation::cyclesOf(const Footprint &F, const Group &G,
                                     size_t Level) const {
  // A prefetcher needs a few lines to see that a run has begun.
  constexpr double Unforeseen = 3, WriteBack = 1.5;
  const Cache &C = *Levels[Level];
  Lines All = linesOf(F, C);
  double Scattered =
      F.IsScattered ? All.Count : std::min(All.Count, Unforeseen * All.Runs);
  return (Scattered * C.ScatteredMiss +
          (All.Count - Scattered) * C.StreamedMiss) *
         (G.Writes && Level < Target.Caches.size() ? WriteBack : 1);
}

Traffic::Evaluation::Misses
Traffic::Evaluation::visit(unsigned Region,
                           SmallVectorImpl<ByLevel> *OfChildren) {
  const Regions::Count &Count = Counts[Region];
  Misses Found;
  ByLevel Apart = {}, Room = {}, Together = {};
  for (unsigned Child : Of.Parts[Region].Children) {
    ByLevel Cycles = Counts[Child].Runs > 0 ? visit(Child).Cycles : ByLevel();
    for (auto [Sum, Part] : zip(Apart, Cycles))
      Sum += Part;
    if (OfChildren)
      OfChildren->push_back(Cycles);
  }

  bool IsLoop = Of.Parts[Region].loop();
  for (unsigned Number : Of.OfRegion[Region]) {
    const Group &G = Of.Groups[Number];
    Footprint &F = Shapes[Number];
    F.Run = G.Bytes;
    // A part that is peeled off a larger one lies within that, or next to it.
    Footprint Largest = F;
    for (unsigned Part : G.Parts) {
      const Footprint &Own = Shapes[Part];
      if (Own.bytes() > Largest.bytes())
        Largest = Own;
      if (Own.bytes() > 0 && (F.bytes() == 0 || Own.bytes() < F.bytes()))
        F = Own;
    }
    bool IsOwn = Largest.Run == G.Bytes && Largest.Repeats.empty();
    if (2 * F.bytes() > Largest.bytes())
      F = Largest;
    for (size_t Axis : reverse(seq(G.Spans.size())))
      if (double Span = G.Spans[Axis]; Span > 0)
        F.repeat(
            stepOf(G, [&](size_t A) { return A == Axis; }, Span + 1), Target);
    if (Largest.bytes() > F.bytes())
      F = Largest;
    Found.Bytes += F.bytes();
    for (size_t Level : seq(Levels.size())) {
      Room[Level] += linesOf(F, *Levels[Level]).Room;
      if (IsOwn)
        Apart[Level] += Count.Runs * cyclesOf(F, G, Level);
    }
    if (IsLoop)
      F.repeat(stepOf(
                   G, [&](size_t Axis) { return G.Axes[Axis].Steps.back(); },
                   Count.trips()),
               Target);
    for (size_t Level : seq(Levels.size()))
      Together[Level] +=
          (IsLoop ? Count.Entries : Count.Runs) * cyclesOf(F, G, Level);
  }
  for (size_t Level : seq(Levels.size())) {
    // Replacement is not exact, and real caches differ in size.
    constexpr double AllKept = 0.7, NoneKept = 1.5;
    double Share = Room[Level] / double(Levels[Level]->Bytes);
    double Kept =
        std::clamp((NoneKept - Share) / (NoneKept - AllKept), 0.0, 1.0);
    Found.Kept[Level] = Kept;
    Found.Cycles[Level] = Kept * std::min(Together[Level], Apart[Level]) +
                          (1 - Kept) * Apart[Level];
  }
  return Found;
}

Traffic::Outcome Traffic::evaluate(const Sizes &In,
                                   ArrayRef<Regions::Count> Counts) const {
  SmallVector<Evaluation::ByLevel> OfChildren;
  Evaluation::Misses Whole =
      Evaluation(*this, In, Counts).visit(0, &OfChildren);
  Outcome Found{{}, Whole.Bytes};
  for (const Evaluation::ByLevel &Cycles : OfChildren) {
    double &Sum = Found.Cycles.emplace_back();
    for (auto [Missed, Kept] : zip(Cycles, Whole.Kept))
      Sum += Missed * (1 - Kept);
  }
  return Found;
}

} // namespace nestfold::schedule
