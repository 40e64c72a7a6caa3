#include "schedule/cost/Crossing.h"

#include <map>

using namespace llvm;

namespace nestfold::schedule {

bool Territory::contains(const SizeSpace &Space, const Sizes &In) const {
  return all_of(zip(Space.axes(), Least, Most),
                [&](const auto &Each) {
                  const auto &[Axis, Low, High] = Each;
                  double Trips = In(Axis.Trips);
                  return (!Low || Trips >= double(Low)) &&
                         (!High || Trips <= double(High));
                }) &&
         In(Space.volume()) >= double(LeastVolume) &&
         !(AvoidsAliasing && In.Aliased) &&
         all_of(LongStrides, [&](unsigned Number) {
           auto [Parameter, Unit] = Space.strides()[Number];
           return In(*Parameter) > double(Unit);
         });
}

namespace {

/// The trip counts that are tried. Most are awkward: just past a whole number
/// of vectors, or just short of one.
constexpr int64_t Levels[] = {1,   2,   3,   4,   5,    6,    8,    9,
                              12,  16,  17,  24,  33,   49,   65,   97,
                              129, 257, 385, 515, 1031, 4099, 32771};

class Grower {
public:
  Grower(const SizeSpace &Space, const SizeSpace::Point &Start,
         function_ref<bool(const Sizes &)> Wins);

  Territory grow();

private:
  /// The level of each axis.
  using Corner = SmallVector<int, 4>;

  SizeSpace::Point pointOf(const Corner &At) const;
  double volumeOf(const Corner &At) const {
    return Space.at(pointOf(At))(Space.volume());
  }
  bool winsAt(const Corner &At);
  bool winsNear(const Corner &At, size_t Fixed);
  bool winsOnFace(size_t Axis, int Level);
  bool winsWithMoreVolume(size_t Axis, int Level, double Most);
  void findLeastVolume();

  const SizeSpace &Space;
  function_ref<bool(const Sizes &)> Wins;
  Corner Centre, Low, High, Top;
  double LeastVolume = 0;
  std::map<Corner, bool> Known;
};

} // namespace

static int levelOf(Interval::Wide Trips) {
  return std::max<int>(upper_bound(Levels, Trips) - Levels - 1, 0);
}

Grower::Grower(const SizeSpace &Space, const SizeSpace::Point &Start,
               function_ref<bool(const Sizes &)> Wins)
    : Space(Space), Wins(Wins) {
  for (auto [Axis, Trips] : zip(Space.axes(), Start)) {
    Centre.push_back(levelOf(Trips));
    Top.push_back(levelOf(rangeOf(Axis.Trips).High));
  }
  Low = High = Centre;
}

SizeSpace::Point Grower::pointOf(const Corner &At) const {
  return map_to_vector<4>(At, [](int Level) { return Levels[Level]; });
}

bool Grower::winsAt(const Corner &At) {
  auto [Entry, IsNew] = Known.try_emplace(At);
  if (IsNew)
    Entry->second = Wins(Space.at(pointOf(At)));
  return Entry->second;
}

/// The guard turns a corner with too little work away. What counts then is
/// where the edges that start there first have enough.
bool Grower::winsNear(const Corner &At, size_t Fixed) {
  if (volumeOf(At) >= LeastVolume)
    return winsAt(At);
  return all_of(seq(At.size()), [&](size_t Axis) {
    Corner Further = At;
    while (Axis != Fixed && Further[Axis] < High[Axis]) {
      ++Further[Axis];
      if (volumeOf(Further) >= LeastVolume)
        return winsAt(Further);
    }
    return true;
  });
}

/// Tries the face's middle, its two far corners, and those next to the lowest.
bool Grower::winsOnFace(size_t Axis, int Level) {
  SmallVector<Corner> Corners = {Low, Centre, High};
  for (size_t Other : seq(Centre.size()))
    if (Other != Axis && Centre.size() > 2) {
      Corners.emplace_back(Low)[Other] = High[Other];
      Corners.emplace_back(Low)[Other] = Centre[Other];
    }
  return all_of(Corners, [&](Corner At) {
    At[Axis] = Level;
    return winsNear(At, Axis);
  });
}

/// A thinner axis is worth turning a few more small inputs away.
bool Grower::winsWithMoreVolume(size_t Axis, int Level, double Most) {
  double Before = LeastVolume;
  while (Centre.size() > 1 && Before > 0 && 2 * LeastVolume <= Most) {
    LeastVolume *= 2;
    if (winsOnFace(Axis, Level))
      return true;
  }
  LeastVolume = Before;
  return false;
}

/// Goes down the diagonal, to where the guard and the call take too long.
void Grower::findLeastVolume() {
  Corner At = Centre;
  for (int Level = *max_element(Centre); Level > 0; --Level) {
    Corner Next = At;
    for (int &Each : Next)
      Each = std::min(Each, Level - 1);
    if (!winsAt(Next)) {
      LeastVolume = volumeOf(At);
      return;
    }
    At = Next;
  }
}

Territory Grower::grow() {
  if (!Centre.empty())
    findLeastVolume();
  // Long loops come first, in strides, since little changes along them.
  for (size_t Axis : seq(Centre.size()))
    for (int Step : {3, 1})
      while (High[Axis] < Top[Axis]) {
        int Next = std::min(High[Axis] + Step, Top[Axis]);
        if (!winsOnFace(Axis, Next))
          break;
        High[Axis] = Next;
      }
  // All axes shrink by turns, so that none takes the margin from the others.
  SmallVector<bool> IsStuck(Centre.size());
  double MostVolume = 2 * LeastVolume;
  for (bool Shrank = true; std::exchange(Shrank, false);)
    for (size_t Axis : seq(Centre.size())) {
      if (IsStuck[Axis] || Low[Axis] == 0)
        continue;
      int Next = Low[Axis] - (Low[Axis] > levelOf(33) ? 2 : 1);
      if (!winsOnFace(Axis, Next) &&
          !winsWithMoreVolume(Axis, Next, MostVolume)) {
        IsStuck[Axis] = true;
        if (++Next == Low[Axis] || !winsOnFace(Axis, Next))
          continue;
      }
      Low[Axis] = Next;
      Shrank = true;
    }

  Territory Found;
  for (auto [Least, Most, Limit] : zip(Low, High, Top)) {
    // The levels from 17 on are one past a round number.
    int64_t Trips = Levels[Least];
    Found.Least.push_back(!Least ? 0 : Trips > 17 ? Trips & -8 : Trips);
    Found.Most.push_back(Most == Limit ? 0 : Levels[Most + 1] - 1);
  }
  if (!Centre.empty() && volumeOf(Low) < LeastVolume)
    Found.LeastVolume = int64_t(LeastVolume);

  // The volume bounds each count from below as well. The code can rely on that.
  for (size_t Axis : seq(Found.LeastVolume ? Centre.size() : 0)) {
    SizeSpace::Point Far = pointOf(High);
    for (Far[Axis] = 0; Far[Axis] <= Levels[Centre[Axis]] &&
                        (Centre.size() == 1 || !Far[Axis]) &&
                        Space.at(Far)(Space.volume()) < LeastVolume;)
      Found.Least[Axis] = std::max(Found.Least[Axis], ++Far[Axis]);
  }
  if (Centre.size() == 1)
    Found.LeastVolume = 0;
  return Found;
}

Territory findTerritory(const SizeSpace &Space, const SizeSpace::Point &Start,
                        function_ref<bool(const Sizes &)> Wins) {
  Territory Found = Grower(Space, Start, Wins).grow();
  for (auto [Number, Stride] : enumerate(Space.strides())) {
    Sizes In = Space.at(Start);
    In.set(*Stride.first, double(Stride.second));
    if (!Wins(In))
      Found.LongStrides.push_back(Number);
  }
  Sizes In = Space.at(Start);
  In.Aliased = true;
  Found.AvoidsAliasing = !Wins(In);
  return Found;
}

/// Holds unless \p Stride is close to a multiple of a large power of two.
static Polynomial isSpread(SymbolTable &Symbols, const Polynomial &Stride) {
  constexpr int64_t Period = 1024, Margin = 16;
  Polynomial Shifted = Stride + (Margin - 1);
  Polynomial Phase = Shifted - Symbols.quotient(Shifted, Period) * Period;
  // Short rows lie in few lines, whatever their phase.
  return Symbols.max(Phase - (2 * Margin - 1),
                     Period / 2 - Symbols.max(Stride, -Stride));
}

Constraints constraintsOf(Kernel &K, const SizeSpace &Space,
                          const Territory &Where, ArrayRef<Polynomial> Walked) {
  Constraints All;
  auto Require = [&](const Polynomial &P) {
    if (P.isValid() && rangeOf(P).Low < 0)
      addConstraint(P, All);
  };
  for (auto [Axis, Least, Most] : zip(Space.axes(), Where.Least, Where.Most)) {
    if (Least)
      Require(Axis.Trips - Least);
    if (Most)
      Require(Most - Axis.Trips);
  }
  if (Where.LeastVolume)
    Require(Space.volume() - Where.LeastVolume);
  for (unsigned Number : Where.LongStrides) {
    auto [Parameter, Unit] = Space.strides()[Number];
    Polynomial Stride(*Parameter);
    Require(K.Symbols.max(Stride, -Stride) - (Unit + 1));
  }
  if (Where.AvoidsAliasing)
    for (const Polynomial &Stride : Walked)
      Require(isSpread(K.Symbols, Stride));
  return All;
}

} // namespace nestfold::schedule
