#include "schedule/cost/Sizes.h"

#include <cmath>

using namespace llvm;

namespace nestfold::schedule {

double Sizes::operator()(const Polynomial &P) const {
  double Sum = 0;
  for (const Polynomial::Term &T : P.terms()) {
    auto Product = double(T.Coefficient);
    for (const Symbol *S : T.Factors)
      Product *= (*this)(*S);
    Sum += Product;
  }
  return Sum;
}

double Sizes::operator()(const Symbol &S) const {
  auto Operand = [&](unsigned Index) { return (*this)(S.Operands[Index]); };
  switch (S.Kind) {
  case Symbol::Min:
    return std::min(Operand(0), Operand(1));
  case Symbol::Max:
    return std::max(Operand(0), Operand(1));
  case Symbol::Choice:
    return Operand(Operand(0) >= 0 ? 1 : 2);
  case Symbol::Quotient:
  case Symbol::Ratio:
    return std::floor(Operand(0) / std::max(Operand(1), 1.0));
  default:
    return S.Number < Values.size() ? Values[S.Number] : 0;
  }
}

void Sizes::set(const Symbol &S, double Value) {
  if (S.Number >= Values.size())
    Values.resize(S.Number + 1);
  Values[S.Number] = Value;
}

bool Sizes::holds(const Condition &Any) const {
  return any_of(Any, [&](const Constraints &All) {
    return all_of(All, [&](const Polynomial &P) { return (*this)(P) >= 0; });
  });
}

/// In `out[x] += in[x + k] * w[k]`, k goes over the taps of a filter.
static bool isWindow(const For &L, PathRef Around, const Sizes &In) {
  auto Slides =
      [&](function_ref<std::optional<Polynomial>(const Symbol &)> Along) {
        double Step = std::abs(In(Along(*L.Variable).value_or(0)));
        return Step != 0 && any_of(loopsOf(Around), [&](const For *Outer) {
                 return std::abs(In(Along(*Outer->Variable).value_or(0))) ==
                        Step;
               });
      };
  auto ClampSlides = [&](const Symbol &Clamp) {
    return Clamp.selects() &&
           any_of(Clamp.Operands, [&](const Polynomial &Arm) {
             return Slides([&](const Symbol &Variable) {
               return Arm.along(Variable).value_or(Polynomial::Line()).Slope;
             });
           });
  };
  bool Found = false;
  for (const Statement &S : statementsOf(L.Body)) {
    if (S.target().mentions(*L.Variable))
      return false;
    for (const Access *Read : S.Reads)
      Found |= Slides([&](const Symbol &Variable) {
                 return Read->strideAlong(Variable);
               }) ||
               any_of(Read->Subscripts,
                      [&](auto &P) { return P.mentions(ClampSlides); });
  }
  return Found;
}

/// About \p P, with its quotients by 2 made one. A count that depends on a
/// parity then no longer depends on the loop that has it.
static Polynomial withoutParity(SymbolTable &Symbols, const Polynomial &P) {
  Polynomial Halved, Rest;
  for (const Polynomial::Term &T : P.terms())
    if (const Symbol *S = T.Factors.size() == 1 ? T.Factors[0] : nullptr;
        S && S->Depth && S->Kind == Symbol::Quotient && S->Operands[1] == 2)
      Halved += S->Operands[0] * T.Coefficient;
    else
      Rest += Polynomial(T);
  return Rest + Symbols.quotient(Halved, 2);
}

/// The most trips that \p L takes, or else zero.
static Polynomial mostTrips(Kernel &K, const For &L, PathRef Around) {
  Polynomial Most;
  for (const Polynomial &Arm :
       armsOf(withoutParity(K.Symbols, L.trips()), Symbol::Min))
    if (Polynomial Bound = extreme(K, Arm, Around, /*Greatest=*/true);
        Bound.isInvariant() &&
        (Most.isZero() || rangeOf(Bound).High < rangeOf(Most).High))
      Most = Bound;
  return Most;
}

/// Whether \p L is more than a loop over time, which may have a source term.
static bool movesAccesses(const For &L) {
  return any_of(statementsOf(L.Body), [&](const Statement &S) {
    return (!hasLoop(L.Body) || !loopsOf(S.Around).empty()) &&
           any_of(S.accesses(),
                  [&](auto *A) { return A->mentions(*L.Variable); });
  });
}

static double valueWithin(const Symbol &S, double Wanted) {
  return std::clamp(Wanted, double(S.Range.Low), double(S.Range.High));
}

/// The trips after which \p L would leave a row of fixed length that it writes,
/// or a variable.
static int64_t roomFor(const For &L) {
  int64_t Room = INT64_MAX;
  for (const Statement &S : statementsOf(L.Body)) {
    const Access &A = S.target();
    for (size_t Axis = A.Of->TableRank + 1; Axis < A.Subscripts.size(); ++Axis)
      if (auto Row = A.Of->Strides[Axis - 1].asConstant(),
          Cell = A.Of->Strides[Axis].asConstant();
          Row && Cell && A.Subscripts[Axis].mentions(*L.Variable))
        Room = std::min(Room, *Row / *Cell);
    for (const Access *Each : S.accesses())
      for (auto [Subscript, Stride] : zip(Each->Subscripts, Each->Of->Strides))
        if (auto Line = Subscript.along(*L.Variable); Each->Of->Room && Line &&
                                                      Line->Slope == 1 &&
                                                      Stride.asConstant() > 0)
          Room = std::min(Room, std::max<int64_t>(int64_t(Each->Of->Room) /
                                                      *Stride.asConstant(),
                                                  1));
  }
  return Room;
}

/// The first of \p Free that makes \p Trips grow from \p Base, or else all that
/// it takes, as for `min(n, m)`.
static SmallVector<const Symbol *, 1> raising(const Polynomial &Trips,
                                              ArrayRef<const Symbol *> Free,
                                              const Sizes &Base) {
  constexpr double Large = 4099;
  auto TripsWith = [&](ArrayRef<const Symbol *> Raised) {
    Sizes In = Base;
    for (const Symbol *S : Raised)
      In.set(*S, valueWithin(*S, Large));
    return In(Trips);
  };
  double Least = std::max(Base(Trips), 1.0);
  for (const Symbol *S : Free)
    if (TripsWith(S) > Least + 1)
      return {S};
  SmallVector<const Symbol *, 1> Needed(Free);
  for (const Symbol *S : Free) {
    SmallVector<const Symbol *, 1> Others = Needed;
    erase(Others, S);
    if (TripsWith(Others) >= std::min(TripsWith(Needed), Large / 2))
      Needed = Others;
  }
  return TripsWith(Needed) > Base(Trips) ? Needed
                                         : SmallVector<const Symbol *, 1>();
}

void SizeSpace::findAxes(Kernel &K) {
  SmallVector<Axis, 0> All;
  size_t Deepest = 0;
  walk(K.Original, [&](const Node &N, PathRef Around) {
    const auto *L = dyn_cast<For>(&N);
    if (!L)
      return;
    // Each limit on a loop must be large for the loop to be long.
    for (const Polynomial &Arm : armsOf(L->trips(), Symbol::Min))
      if (Arm.isInvariant() && Arm != mostTrips(K, *L, Around))
        All.push_back({.Trips = Arm, .Loop = L->Variable});
    All.push_back({.Trips = mostTrips(K, *L, Around),
                   .Loop = L->Variable,
                   .IsTime = hasLoop(L->Body) && !movesAccesses(*L)});
    Polynomial Product = All.back().Trips;
    size_t Depth = !Product.asConstant();
    for (auto [Index, Outer] : enumerate(Around))
      if (isa<For>(Outer) && movesAccesses(cast<For>(*Outer))) {
        Polynomial Trips =
            mostTrips(K, cast<For>(*Outer), Around.take_front(Index));
        Product = Product * Trips;
        Depth += !Trips.asConstant();
      }
    constexpr int64_t Remainder = 16;
    if (Depth > Deepest && Product.isValid() && !Product.isZero() &&
        rangeOf(All.back().Trips).High > Remainder) {
      Deepest = Depth;
      Volume = Product;
      HasTime = any_of(loopsOf(Around), [](const For *Outer) {
        return !Outer->isBinding() && !movesAccesses(*Outer);
      });
    }
  });

  // A count such as `width - taps` is set by what `taps` has left free.
  auto Rank = [&](const Axis &A) {
    return std::tuple(
        count_if(K.Parameters, [&](auto *S) { return A.Trips.mentions(*S); }),
        -std::min<Interval::Wide>(rangeOf(A.Trips).High, 1 << 20),
        A.Loop->Number);
  };
  sort(All, [&](const Axis &A, const Axis &B) { return Rank(A) < Rank(B); });
  SmallPtrSet<const Symbol *, 8> Fixed;
  for (Axis &A : All) {
    // Of a count such as `width + taps`, only `width` is new.
    for (const Polynomial::Term &T : to_vector(A.Trips.terms()))
      if (T.Coefficient > 0 && T.Factors.size() == 1 &&
          Fixed.contains(T.Factors[0]))
        A.Trips = A.Trips - Polynomial(T);
    SmallVector<const Symbol *> Free;
    copy_if(K.Parameters, std::back_inserter(Free), [&](const Symbol *S) {
      return A.Trips.mentions(*S) && Fixed.insert(S).second;
    });
    A.Parameters = raising(A.Trips, Free, Base);
    if (!A.Parameters.empty())
      Axes.push_back(A);
  }
  walk(K.Original, [&](const Node &N, PathRef) {
    for (Axis &A : Axes)
      if (const auto *L = dyn_cast<For>(&N);
          L && L->trips().mentions(*A.Parameters[0]))
        A.Room = std::min(A.Room, roomFor(*L));
  });
}

void SizeSpace::findStrides(const Kernel &K) {
  auto Bounds = [&](const Symbol &S) {
    return any_of(Axes, [&](const Axis &A) { return A.Trips.mentions(S); });
  };
  for (const Array *Of : K.Arguments)
    for (const Polynomial &Stride : Of->Strides)
      for (const Polynomial::Term &T : Stride.terms())
        for (const Symbol *S : K.Parameters)
          if (Polynomial(T).mentions(*S) && !Bounds(*S) &&
              !is_contained(make_first_range(Strides), S))
            Strides.push_back(
                {S, std::max<int64_t>(
                        K.sizeOf(Of->Element) / std::abs(T.Coefficient), 1)});
}

SizeSpace::SizeSpace(Kernel &K) {
  for (const Symbol *S : K.Parameters)
    Base.set(*S, valueWithin(*S, 1));
  findAxes(K);
  findStrides(K);
  Sizes Typical = at(uniform(49));
  walk(K.Original, [&](const Node &N, PathRef Around) {
    if (const auto *L = dyn_cast<For>(&N); L && isWindow(*L, Around, Typical))
      for (const Polynomial &Arm : armsOf(L->trips(), Symbol::Min))
        for (Axis &A : Axes)
          A.IsWindow |= Arm.isInvariant() && Arm.mentions(*A.Parameters[0]);
  });
}

SizeSpace::Point SizeSpace::uniform(int64_t Trips) const {
  constexpr int64_t UsualTaps = 9, UsualSteps = 33;
  return map_to_vector<4>(Axes, [&](const Axis &A) {
    int64_t Usual = A.IsWindow ? UsualTaps : A.IsTime ? UsualSteps : Trips;
    return int64_t(std::min<Interval::Wide>(
        {Trips, Usual, A.Room, rangeOf(A.Trips).High}));
  });
}

Sizes SizeSpace::at(const Point &Where) const {
  Sizes In = Base;
  double Longest = 1;
  for (auto [A, Wanted] : zip(Axes, Where)) {
    // The least value of the parameter that gives so many trips.
    auto Reaches = [&](double Value) {
      for (const Symbol *S : A.Parameters)
        In.set(*S, valueWithin(*S, Value));
      return In(A.Trips) >= double(Wanted);
    };
    double Low = valueWithin(*A.Parameters[0], -1) - 1,
           High = valueWithin(*A.Parameters[0], 1);
    while (!Reaches(High) && High < valueWithin(*A.Parameters[0], 1e12))
      High = valueWithin(*A.Parameters[0], 4 * High + 1);
    while (High - Low > 1) {
      double Middle = std::floor((Low + High) / 2);
      (Reaches(Middle) ? High : Low) = Middle;
    }
    Reaches(High);
    Longest = std::max(Longest, double(Wanted));
  }
  // Each is a little different, or two would seem to be one dimension.
  for (auto [Number, Stride] : enumerate(Strides))
    In.set(*Stride.first,
           valueWithin(*Stride.first, double(Stride.second) *
                                          (Longest + 17 + 2 * double(Number))));
  return In;
}

} // namespace nestfold::schedule
