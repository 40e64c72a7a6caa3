#include "schedule/Cost.h"

#include "schedule/model/Tile.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IntrinsicInst.h"

#include <cmath>

using namespace llvm;

namespace nestfold {

// Cycles, as on the large x86 and Arm cores of the last ten years.
static constexpr double PerOperation = 0.3;
static constexpr double PerDivision = 5;
static constexpr double PerCall = 20;
static constexpr double PerAccess = 0.5;
static constexpr double PerLoopEntry = 4;
static constexpr double PerShuffle = 0.5;
/// For a lane to leave its vector, go through a loop and come back.
static constexpr double PerDetour = 3;
static constexpr double PerColdByte = 1.0 / 16;
static constexpr double PerWarmByte = 1.0 / 48;

double weightOf(const Statement &S, unsigned Depth) {
  double Trips = 1;
  for (const Level *L : drop_begin(S.Path, Depth))
    Trips *= L->Trips;
  return Trips;
}

unsigned lanesFor(const Model &M, Code Body) {
  auto IsInexact = [&](const Node &N) { return isInexactInVectors(M, N); };
  if (M.Values.facts().F.hasFnAttribute(Attribute::NoImplicitFloat) ||
      any_of(Body, [&](auto &S) { return any_of(S.Nodes, IsInexact); }))
    return 1;
  unsigned Widest = 8;
  for (const Statement &S : Body)
    for (const Node &N : S.Nodes)
      if (N.Kind != Node::Counter && N.Kind != Node::Invariant)
        Widest = std::max(Widest, N.Ty->getScalarSizeInBits());
  for (const Statement &S : Body)
    Widest = std::max(Widest, S.target().Ty->getScalarSizeInBits());
  TypeSize Register = M.Values.facts().TTI.getRegisterBitWidth(
      TargetTransformInfo::RGK_FixedWidthVector);
  return std::clamp<unsigned>(bit_floor(Register.getFixedValue() / Widest), 1,
                              32);
}

static double issueOf(const Model &M, const Node &N) {
  if (N.Kind != Node::Operation)
    return 0;
  if (isa<CallBase>(N.V) && !hasVectorForm(M, N))
    return PerCall;
  return isDivision(N) ? PerDivision : PerOperation;
}

static double delayOf(const Node &N) {
  if (N.Kind != Node::Operation)
    return 0;
  if (isDivision(N))
    return 3 * PerDivision;
  return N.Ty->isFloatingPointTy() ? 4 : 1;
}

/// The longest chain from \p Carried to \p Writer's value. It follows the
/// scalars that pass values from one statement to the next.
static double chainLength(Code Loop, unsigned Depth, const Reference &Carried,
                          const Statement &Writer) {
  constexpr double Unrelated = -1e9;
  DenseMap<const Array *, double> Scalars;
  for (const Statement &S : Loop) {
    SmallVector<double> Ready;
    for (const Node &N : S.Nodes) {
      double Start = Unrelated;
      if (N.Kind == Node::Read) {
        const Reference &Ref = S.Refs[N.Ref];
        if (Ref.Of == Carried.Of && Ref.Address == Carried.Address)
          Start = 0;
        Start = Scalars.lookup_or(Ref.Of, Start);
      }
      for (unsigned Operand : N.Operands)
        Start = std::max(Start, Ready[Operand]);
      Ready.push_back(Start + delayOf(N));
    }
    if (&S == &Writer)
      return Ready.back();
    if (S.target().isPrivateTo(Depth))
      Scalars[S.target().Of] = Ready.back();
  }
  return Unrelated;
}

namespace {
struct Recurrences {
  double Latency = 0;
  /// Whether all are sums, and the like, that the vectoriser may reorder.
  bool Reorderable = true;
};
} // namespace

static bool mayReassociate(const Statement &S) {
  const Node &Last = S.Nodes.back();
  if (Last.Kind != Node::Operation)
    return true;
  const auto *Float = dyn_cast<FPMathOperator>(Last.V);
  return !Float || Float->hasAllowReassoc();
}

static Recurrences recurrencesOf(const Model &M, Code Loop, unsigned Depth) {
  Recurrences Found;
  for (const Statement &Writer : Loop)
    for (const Statement &Reader : Loop)
      for (const Reference &Read : drop_begin(Reader.Refs)) {
        auto Distance = feedsAfter(M, Writer.target(), Read, Depth);
        double Chain = Distance ? chainLength(Loop, Depth, Read, Writer) : -1;
        if (Chain < 0)
          continue;

        Found.Latency = std::max(Found.Latency, Chain / double(*Distance));
        Found.Reorderable &=
            !varies(M, Read, Depth) && all_of(Loop, mayReassociate);
      }
  return Found;
}

double latencyOf(const Model &M, Code Loop, unsigned Depth) {
  return recurrencesOf(M, Loop, Depth).Latency;
}

/// The references of \p Body that move in the loop at \p Depth, one for each
/// run of neighbours.
static SmallVector<const Reference *> streamsOf(const Model &M, Code Body,
                                                unsigned Depth) {
  SmallVector<const Reference *> Streams;
  for (const Statement &S : Body)
    for (const Reference &Ref : S.Refs) {
      auto IsNeighbour = [&](const Reference *Other) {
        auto Gap = (Ref.Address - Other->Address).asConstant();
        return Other->Of == Ref.Of && Gap && std::abs(*Gap) < CacheLine;
      };
      if (S.depth() == Depth + 1 && !S.isRare() &&
          motionOf(M, Ref, Depth) != Motion::Still &&
          none_of(Streams, IsNeighbour))
        Streams.push_back(&Ref);
    }
  return Streams;
}

static bool hasClamp(const Reference &Ref) {
  return Ref.Address.mentions(
      [](const Symbol &S) { return S.Depth && S.Operands.size() > 1; });
}

static double trafficOf(const Model &M, Code Body, const Level &L) {
  // The lines that so short a loop touches are still there the next time.
  constexpr double ShortLoop = 16;
  double Bytes = 0;
  for (const Reference *Ref : streamsOf(M, Body, L.Depth)) {
    Motion How = motionOf(M, *Ref, L.Depth);
    bool Far = How == Motion::Far && L.Trips > ShortLoop;
    double Step =
        Far ? CacheLine : sizeOf(M, *Ref) * (How == Motion::Near ? 2 : 1);
    Bytes += Step * (writes(Body, Ref->Of) ? 2 : 1);
  }
  return Bytes * (L.Warm ? PerWarmByte : PerColdByte);
}

static double issueOf(const Model &M, const Statement &S) {
  if (S.isRare())
    return 0;
  double Cycles = S.Predicates.size() + (S.Where == Condition{{}} ? 0 : 0.5);
  for (const Node &N : S.Nodes)
    Cycles += issueOf(M, N);
  for (const Reference &Ref : S.Refs)
    if (!Ref.Of->isScalar())
      Cycles += PerAccess + (hasClamp(Ref) ? 1 : 0);
  return Cycles;
}

/// Whether \p S runs in only some iterations of the loop at \p Depth.
static bool isConditional(const Model &M, const Statement &S, unsigned Depth) {
  return any_of(S.Where, [&](auto &All) { return M.variesFrom(All, Depth); }) ||
         any_of(S.Predicates,
                [&](Predicate P) { return varies(M, S.Refs[P.Ref], Depth); });
}

bool isVectorizable(const Model &M, Code Loop, unsigned Depth) {
  unsigned Lanes = lanesFor(M, Loop);
  for (const Statement &S : Loop) {
    for (const Node &N : S.Nodes)
      if (N.Kind == Node::Operation &&
          (!hasVectorForm(M, N) || cast<Instruction>(N.V)->mayWriteToMemory()))
        return false;
    for (const Reference &Ref : S.Refs)
      if (motionOf(M, Ref, Depth) == Motion::Far ||
          (isConditional(M, S, Depth) && !Ref.Of->isScalar() &&
           !(isContiguous(motionOf(M, Ref, Depth)) && canMask(M, Ref, Lanes))))
        return false;
  }
  return !meetingPoint(M, Loop, Depth) &&
         recurrencesOf(M, Loop, Depth).Reorderable;
}

bool wouldRaiseInVectors(const Model &M, Code Loop, unsigned Depth) {
  auto Raises = [&](const Statement &S) {
    // LLVM itself computes both arms of a select, unless one is slow.
    for (auto [N, Arm] : zip(S.Nodes, armsOf(S)))
      if (mayRaise(N) && (isConditional(M, S, Depth) || (Arm && isDivision(N))))
        return true;
    return false;
  };
  if (!isInnermost(Loop, Depth) || none_of(Loop, Raises))
    return false;
  const llvm::Loop *Source = loopOf(Loop, Depth)->Source;
  auto Original = Code(M.Statements)
                      .drop_until([&](auto &S) {
                        return S.depth() && S.Path.back()->Source == Source;
                      })
                      .take_while([&](auto &S) {
                        return S.depth() && S.Path.back()->Source == Source;
                      });
  return !Source || !Source->isInnermost() || Original.empty() ||
         !isVectorizable(M, Original, Original.front().depth() - 1);
}

static double innermostCost(const Model &M, Code Loop, const Level &L) {
  double Issue = PerOperation;
  for (const Statement &S : Loop)
    Issue += issueOf(M, S);
  double Cycles = std::max(Issue, latencyOf(M, Loop, L.Depth));
  double Lanes = lanesFor(M, Loop);
  if (!L.StaysScalar && L.Trips >= Lanes && isVectorizable(M, Loop, L.Depth) &&
      !wouldRaiseInVectors(M, Loop, L.Depth))
    Cycles = Issue / Lanes;
  return Cycles + trafficOf(M, Loop, L);
}

/// The cycles for which \p S occupies a whole tile.
static double issueInTile(const Model &M, const Tile &T, const Statement &S) {
  const Shape &In = T.Wide;
  if (S.isRare())
    return PerLoopEntry / 2 + PerOperation * In.Rows * In.Vectors;
  if (!runsInStep(M, T, In, S))
    return (issueOf(M, S) + PerDetour) * In.Rows * In.width() +
           4 * PerLoopEntry;
  Testing Tests(M, T, S);
  double Conditions = S.Where.size() * S.Where.front().size();
  double Masks = Tests.Masks.size() + (Tests.MasksWhere ? Conditions : 0);
  double Branches = Tests.Branches.size() + Tests.NeedsLane +
                    (Tests.MasksWhere ? 0 : Conditions);
  double Arithmetic = PerOperation * (Masks * In.Rows * In.Vectors +
                                      Branches * (Tests.ByRow ? In.Rows : 1));
  double Memory = 0;
  for (auto [N, Of] : zip(S.Nodes, spreadsOf(M, T, S)))
    Arithmetic += issueOf(M, N) * Of.registersIn(In);
  for (const Reference &Ref : S.Refs) {
    if (Ref.Of->isScalar())
      continue;
    Motion How = motionOf(M, Ref, T.LaneDepth);
    // A lane is loaded in one step, but has to be extracted to be stored.
    double Each = In.Lanes * (&Ref == &S.target() && In.Lanes > 1 ? 2 : 1),
           Registers = spreadOf(M, T, Ref).registersIn(In);
    // LLVM gathers it once, before the loop.
    bool Hoists = S.depth() > T.LaneDepth + 1 && &Ref != &S.target() &&
                  S.Predicates.empty() && !varies(M, Ref, S.depth() - 1);
    if (Ref.Packed || Hoists || How == Motion::Still || isContiguous(How)) {
      Each = 1;
    } else if (isTransposable(M, T, S, Ref,
                              In.Transposes ? T.depth() : S.depth() - 1)) {
      unsigned Side = transposeDepth(M, Ref, In.Lanes);
      Each = double(In.Lanes) / Side;
      Arithmetic += PerShuffle * (Log2_32(Side) + Each - 1) * Registers;
    }
    Memory += PerAccess * Each * Registers;
  }
  return std::max(Arithmetic, Memory) + std::min(Arithmetic, Memory) / 4;
}

/// The cycles that a tile waits for memory in one iteration of \p L.
static double trafficInTile(const Model &M, const Tile &T, Code Body,
                            const Level &L) {
  double Cycles = 0;
  for (const Reference *Ref : streamsOf(M, Body, L.Depth)) {
    Spread Of = spreadOf(M, T, *Ref);
    double Rows = Of.ByRow ? T.Wide.Rows : 1;
    double Lanes = Of.ByLane ? T.Wide.width() : 1;
    double Bytes = Rows * Lanes * sizeOf(M, *Ref);
    bool AlongLanes = isContiguous(motionOf(M, *Ref, T.LaneDepth));
    bool AlongRows = T.hasRows() && isContiguous(motionOf(M, *Ref, T.depth()));
    // Each jump starts a line that no prefetcher has asked for.
    if (!Ref->Packed && motionOf(M, *Ref, L.Depth) == Motion::Far)
      Bytes += CacheLine * (AlongLanes ? 1 : Lanes) * (AlongRows ? 1 : Rows);
    bool Warm =
        T.BlockDepth && L.Depth > T.LaneDepth && !(Of.ByRow && Of.ByLane);
    Cycles += Bytes * (writes(Body, Ref->Of) ? 2 : 1) *
              (Warm ? PerWarmByte : PerColdByte);
  }
  return Cycles;
}

/// One iteration of \p L, for all the rows and lanes of \p T.
static double iterationInTile(const Model &M, const Tile &T, Code Body,
                              const Level &L) {
  double Cycles = PerOperation;
  for (Code Part : partsOf(Body, L.Depth + 1)) {
    const Level *Inner = loopOf(Part, L.Depth + 1);
    Cycles += Inner ? PerLoopEntry +
                          Inner->Trips * iterationInTile(M, T, Part, *Inner)
                    : issueInTile(M, T, Part.front());
  }
  if (L.Depth > T.LaneDepth && isInnermost(Body, L.Depth))
    Cycles = std::max(Cycles, latencyOf(M, Body, L.Depth));
  return Cycles + trafficInTile(M, T, Body, L);
}

static double packingCost(const Model &M, const Tile &T, Code Body) {
  double Cycles = 0;
  SmallVector<Polynomial, 0> Filled;
  for (const Statement &S : Body)
    for (const Reference &Ref : S.Refs) {
      if (!Ref.Packed || is_contained(Filled, *Ref.Packed))
        continue;
      Filled.push_back(*Ref.Packed);
      double Elements = 1;
      for (const Level *L : drop_begin(S.Path, T.LaneDepth))
        Elements *= varies(M, Ref, L->Depth) ? L->Trips : 1;
      Cycles +=
          Elements * (isContiguous(motionOf(M, Ref, T.LaneDepth)) ? 1 : 2);
    }
  return Cycles;
}

static double loopCost(const Model &M, Code Loop, const Level &L) {
  const Tile *T = L.Tiling;
  double Entry = PerLoopEntry;
  if (T && T->BlockDepth == L.Depth)
    Entry += packingCost(M, *T, Loop);
  if (T && L.Depth == T->LaneDepth) {
    // The last tile is half empty.
    double Tiles = L.Trips / T->Wide.width() + 0.5;
    return Entry + Tiles * iterationInTile(M, *T, Loop, L);
  }
  if (T && L.Depth == T->depth())
    return Entry +
           std::ceil(L.Trips / T->Wide.Rows) * costOf(M, Loop, L.Depth + 1);
  if (isInnermost(Loop, L.Depth))
    return Entry + L.Trips * innermostCost(M, Loop, L);
  return Entry +
         L.Trips * (costOf(M, Loop, L.Depth + 1) + trafficOf(M, Loop, L));
}

double costOf(const Model &M, Code Body, unsigned Depth) {
  double Cycles = 0;
  for (Code Part : partsOf(Body, Depth)) {
    const Level *L = loopOf(Part, Depth);
    Cycles += L ? loopCost(M, Part, *L) : issueOf(M, Part.front());
  }
  return Cycles;
}

} // namespace nestfold
