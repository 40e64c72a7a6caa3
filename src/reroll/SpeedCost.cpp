#include "reroll/Cost.h"

#include "analysis/Vectorizer.h"
#include "form/LoopMarks.h"
#include "report/Describe.h"
#include "reroll/Order.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

#include <cmath>

using namespace llvm;

namespace nestfold {

/// A loop over fewer vectors spends its time outside the vector loop, and a
/// load so soon after its store waits for it.
static constexpr unsigned MinVectors = 4;
static constexpr unsigned MaxAccesses = 128;

/// Costs are those of `vectorCostOf`. These are a loop's step and branch, and
/// what a vector loop runs once: its count, checks, broadcasts and final sums.
static constexpr double LoopOverhead = 2;
static constexpr double VectorSetup = 24;

static Refusal noGain(const Twine &Why) {
  return refuse(Reason::NoGain, Why.str());
}

/// How far \p N moves from one copy to the next, unless a narrow index wraps,
/// which the vectoriser checks.
static std::optional<int64_t> strideOf(const PatternNode &N,
                                       unsigned Depth = 0) {
  constexpr unsigned MaxDepth = 4;
  if (N.Kind == PatternNode::Shared)
    return 0;
  if (N.Kind == PatternNode::Progression)
    return smallConstant(N.Step);
  if (N.Kind != PatternNode::Operation || Depth == MaxDepth)
    return std::nullopt;
  if (isa<ZExtInst, SExtInst>(N.model()))
    return strideOf(*N.Operands[0], Depth + 1);
  auto *GEP = dyn_cast<GetElementPtrInst>(&N.model());
  if (!GEP || GEP->getNumIndices() != 1)
    return std::nullopt;
  std::optional<int64_t> Base = strideOf(*N.Operands[0], Depth + 1);
  std::optional<int64_t> Index = strideOf(*N.Operands[1], Depth + 1);
  TypeSize Size =
      GEP->getDataLayout().getTypeAllocSize(GEP->getSourceElementType());
  if (!Base || !Index || !isInt<16>(*Index) || Size.isScalable() ||
      !isUInt<16>(Size))
    return std::nullopt;
  return *Base + *Index * int64_t(Size);
}

static unsigned bitsOfAccess(const Instruction &I) {
  return I.getDataLayout().getTypeStoreSizeInBits(getLoadStoreType(&I));
}

static bool vectorizes(const PatternNode &N, const Body &Code,
                       const Machine &Target, const Facts &Known) {
  Instruction &I = N.model();
  if (vectorFormOf(I, Target, Known) != VectorForm::Native)
    return false;
  if (!isa<LoadInst, StoreInst>(I))
    return true;
  std::optional<int64_t> Stride = strideOf(*N.Operands.back());
  if (!isPlainAccess(I) || !Stride)
    return false;
  if (*Stride == 0)
    return isa<LoadInst>(I) && Code.alwaysRuns(I);
  return 8 * std::abs(*Stride) == bitsOfAccess(I) &&
         (Code.alwaysRuns(I) || Target.canMask(bitsOfAccess(I)));
}

/// The widest element that is in memory or in a state. The vectorisers choose
/// their number of lanes by it.
static unsigned widestElement(const Pattern &Found) {
  unsigned Bits = 8;
  for (const PatternNode *N : Found.Operations)
    if (isPlainAccess(N->model()))
      Bits = std::max(Bits, bitsOfAccess(N->model()));
  for (const PatternNode &State : Found.states()) {
    // Nothing enters a total of which the copies make every term.
    const Value &Typical = State.Kind == PatternNode::Total ? State.Rest.root()
                                                            : *State.entering();
    Bits = std::max(Bits, Typical.getType()->getScalarSizeInBits());
  }
  return Bits;
}

static unsigned vectorLanes(const Pattern &Found, const Machine &Target) {
  return std::max(Target.VectorizerBits / widestElement(Found), 2U);
}

/// The cost of one copy, if \p Lanes of them run at once.
static double costOfCopy(const Pattern &Found, unsigned Lanes,
                         const Facts &Known) {
  double Cost = 0;
  for (const PatternNode *N : Found.Operations) {
    Cost += vectorCostOf(N->model(), Lanes, Known);
    // A vector that runs backwards is reversed with a shuffle.
    Cost += Lanes > 1 && isPlainAccess(N->model()) &&
            strideOf(*N->Operands.back()).value_or(0) < 0;
  }
  for (const PatternNode &Total : Found.ofKind(PatternNode::Total))
    Cost += double(Total.Operands.size()) *
            vectorCostOf(Total.Rest.root(), Lanes, Known);
  // A value from the copy before takes two vectors, shifted and joined.
  if (Lanes > 1)
    Cost += 2.0 * double(range_size(Found.ofKind(PatternNode::Carried)));
  return Cost / Lanes;
}

/// Whether a copy costs clearly less in vectors than on its own.
static bool isCheapInVectors(const Pattern &Found, const Machine &Target,
                             const Facts &Known) {
  constexpr double Clearly = 0.7;
  return costOfCopy(Found, vectorLanes(Found, Target), Known) <=
         Clearly * costOfCopy(Found, 1, Known);
}

/// Whether \p State comes to depend on itself by way of another state, as the
/// two delays of a recursive filter do.
static bool feedsBackIndirectly(const PatternNode &State) {
  SmallDenseSet<std::pair<const PatternNode *, unsigned>, 16> Seen;
  SmallVector<std::pair<const PatternNode *, unsigned>> Open = {
      {State.Operands[0], false}};
  while (!Open.empty()) {
    auto [N, ThroughOther] = Open.pop_back_val();
    if (N == &State && ThroughOther)
      return true;
    if (N && N != &State && Seen.insert({N, ThroughOther}).second)
      for (const PatternNode *In : N->Operands)
        Open.emplace_back(In, ThroughOther || N->isState());
  }
  return false;
}

/// Whether \p State is a reduction, or only remembers a value for one copy.
static bool stateVectorizes(const PatternNode &State, const Pattern &Found,
                            const Folds &Finder) {
  if (feedsBackIndirectly(State))
    return false;
  SmallPtrSet<const PatternNode *, 8> Depends = {&State};
  const Instruction *Operation = nullptr;
  bool Reduces = true;
  for (const PatternNode *N : Found.Operations) {
    if (none_of(N->Operands,
                [&](const PatternNode *In) { return Depends.contains(In); }))
      continue;
    Depends.insert(N);
    if (isa<PHINode, SelectInst>(N->model()))
      continue;
    Operation = Operation ? Operation : &N->model();
    Reduces &= Finder.areAlike(Operation, &N->model());
  }
  // Another total may take in each partial result, as in Fletcher's checksum.
  for (const PatternNode &Other : Found.states())
    Reduces &=
        &Other == &State || none_of(Other.Operands, [&](const PatternNode *In) {
          return Depends.contains(In);
        });
  return !Depends.contains(State.Operands[0]) || (Reduces && Operation);
}

/// A store and an access close to it, in an order that vectors would break.
static const Instruction *findCloseStore(const Pattern &Found, Indices &Index,
                                         int64_t Bytes) {
  SmallVector<const PatternNode *> Accesses;
  copy_if(Found.Operations, std::back_inserter(Accesses),
          [](const PatternNode *N) {
            return isa<LoadInst, StoreInst>(N->model());
          });
  auto Locate = [&](const PatternNode *N) {
    return Index.locate(*getLoadStorePointerOperand(&N->model()));
  };
  for (auto [Place, Store] : enumerate(Accesses)) {
    if (!isa<StoreInst>(Store->model()))
      continue;
    if (Accesses.size() > MaxAccesses)
      return &Store->model();
    bool Descends = strideOf(*Store->Operands.back()) < 0;
    for (auto [OtherPlace, Other] : enumerate(Accesses)) {
      int64_t Ahead = Locate(Other).Offset - Locate(Store).Offset;
      bool ReadsFirst = isa<LoadInst>(Other->model()) && OtherPlace < Place &&
                        (Ahead < 0) == Descends;
      if (Locate(Other).Stream == Locate(Store).Stream && Ahead != 0 &&
          std::abs(Ahead) < Bytes && !ReadsFirst)
        return &Store->model();
    }
  }
  return nullptr;
}

static unsigned narrowestAccess(const Pattern &Found) {
  unsigned Bits = 64;
  for (const PatternNode *N : Found.Operations)
    if (isPlainAccess(N->model()))
      Bits = std::min(Bits, bitsOfAccess(N->model()));
  return Bits;
}

std::optional<unsigned> packedCopies(const Pattern &Found, const Body &Code,
                                     Indices &Index, const Facts &Known) {
  Machine Target = machineFor(Known.F, Known.TTI);
  if (!Target.VectorizerBits)
    return std::nullopt;
  Folds Finder(Code, Index);
  for (const PatternNode &State : Found.ofKind(PatternNode::Carried))
    if (!stateVectorizes(State, Found, Finder))
      return std::nullopt;

  // Packing runs each operation for all copies before the next, with no guard.
  SmallVector<Instruction *, 0> Order;
  unsigned Widest = 8;
  for (const PatternNode *N : Found.Operations) {
    Instruction &I = N->model();
    bool Packs = isPlainAccess(I)
                     ? VectorType::isValidElementType(getLoadStoreType(&I)) &&
                           strideOf(*N->Operands.back())
                     : vectorizes(*N, Code, Target, Known);
    if (!Packs || I.isTerminator())
      return std::nullopt;
    if (isPlainAccess(I))
      Widest = std::max(Widest, bitsOfAccess(I));
    for (Value *V : N->Values)
      Order.push_back(cast<Instruction>(V));
  }
  auto Doubts = checkOrder(Order, Code, Index, Known, AliasTags::All);
  if (!Doubts || !Doubts->empty() || !isCheapInVectors(Found, Target, Known))
    return std::nullopt;
  return divideCeil(Found.Copies * Widest, Target.VectorizerBits);
}

static std::optional<Refusal> whyNoVectorForm(const Pattern &Found,
                                              const Body &Code,
                                              const Machine &Target,
                                              const Facts &Known) {
  if (!Target.VectorizerBits)
    return noGain("the target has no vector registers");
  for (const PatternNode *N : Found.Operations)
    if (!vectorizes(*N, Code, Target, Known))
      return noGain(describe(cast<Instruction>(*N->Values.front())) +
                    " would not be vectorised");
  if (!isCheapInVectors(Found, Target, Known))
    return noGain("the target's vector instructions for it are slow");
  return std::nullopt;
}

static std::optional<Refusal> whyNotVectorized(const Pattern &Found,
                                               const Body &Code, Indices &Index,
                                               const Machine &Target,
                                               const Facts &Known) {
  Loop &L = *Code.loop();
  unsigned Bits = Target.VectorizerBits;
  // -O1 disables unrolling on every loop, and does not run the vectoriser.
  if (hasUnrollTransformation(&L) & TM_Disable ||
      hasVectorizeTransformation(&L) & TM_Disable || isVectorizerOff(Known.F))
    return noGain("unrolling or vectorising is turned off");
  if (std::optional<Refusal> Why = whyNoVectorForm(Found, Code, Target, Known))
    return Why;
  Folds Finder(Code, Index);
  for (const PatternNode &State : Found.ofKind(PatternNode::Carried))
    if (!stateVectorizes(State, Found, Finder))
      return noGain("each copy needs the result of the one before");
  if (const Instruction *Store =
          findCloseStore(Found, Index, MinVectors * Bits / 8))
    return noGain("the next copies depend on " + describe(*Store));

  uint64_t Most = Known.SE.getSmallConstantMaxTripCount(&L);
  if (Most && Most * Found.Copies < MinVectors * Bits / narrowestAccess(Found))
    return noGain("the loop is too short");
  return std::nullopt;
}

/// The cost of one copy if the loop stays. The SLP vectoriser packs either the
/// copies or, from the phis, the totals.
static double costOfUnrolledCopy(const Pattern &Found, const Body &Code,
                                 Indices &Index, unsigned Lanes,
                                 const Facts &Known) {
  unsigned Totals = range_size(Found.ofKind(PatternNode::Total));
  auto LanesFor = [&](unsigned Count) {
    return std::clamp(bit_floor(Count), 1U, Lanes);
  };
  double Cost = std::min(costOfCopy(Found, 1, Known),
                         costOfCopy(Found, LanesFor(Totals), Known));
  if (packedCopies(Found, Code, Index, Known)) {
    // Every iteration adds up the lanes of each total, a shuffle at a time.
    unsigned Packed = LanesFor(Found.Copies);
    double Horizontal = Totals * (2 * Log2_32(Packed) + 1);
    Cost = std::min(Cost, costOfCopy(Found, Packed, Known) +
                              Horizontal / Found.Copies);
  }
  return Cost + LoopOverhead / Found.Copies;
}

Result<SpeedEstimate> estimateSpeed(const Pattern &Found, const Body &Code,
                                    Indices &Index, const Facts &Known) {
  Machine Target = machineFor(Known.F, Known.TTI);
  if (std::optional<Refusal> Why =
          whyNotVectorized(Found, Code, Index, Target, Known))
    return *Why;
  unsigned Lanes = vectorLanes(Found, Target);
  double Step = Lanes * Target.VectorizerInterleave;
  double Unrolled = costOfUnrolledCopy(Found, Code, Index, Lanes, Known);
  double Vector = costOfCopy(Found, Lanes, Known) + LoopOverhead / Step;
  double Scalar = costOfCopy(Found, 1, Known) + LoopOverhead;
  // Half a step is left to the scalar loop, on average.
  double Fixed = VectorSetup + Step / 2 * (Scalar - Vector);
  constexpr double LeastSaving = 1e-3;
  double Crossing = Fixed / std::max(Unrolled - Vector, LeastSaving);
  return SpeedEstimate{Unrolled / Vector,
                       unsigned(std::ceil(std::max(Crossing, Step)))};
}

Result<unsigned> widthThatPays(const VectorRun &Run, const Body &Code,
                               Indices &Index, const Facts &Known) {
  constexpr double CheckCost = 3, MinGain = 1.5;
  const Pattern &Found = Run.Found;
  Machine Target = machineFor(Known.F, Known.TTI);
  if (std::optional<Refusal> Why = whyNoVectorForm(Found, Code, Target, Known))
    return *Why;
  if (Run.Checks.empty() || packedCopies(Found, Code, Index, Known))
    return noGain("the SLP vectoriser can pack the copies as they are");
  // No copy is left over for a scalar loop.
  unsigned Width = std::clamp(vectorLanes(Found, Target), Run.Width,
                              1U << countr_zero(Found.Copies));
  double Rolled = costOfCopy(Found, Width, Known) +
                  CheckCost * double(Run.Checks.size()) / Found.Copies;
  if (costOfCopy(Found, 1, Known) < MinGain * Rolled)
    return noGain("the copies are nearly as fast as they are");
  return Width;
}

bool fillsVectors(const Pattern &Found, const Body &Code, const Facts &Known) {
  return Found.states().empty() &&
         Found.Copies * widestElement(Found) >= Machine::NarrowestVector &&
         !whyNoVectorForm(Found, Code, machineFor(Known.F, Known.TTI), Known);
}

bool standsBesideNest(const Loop &L, const LoopInfo &LI) {
  return L.isOutermost() && !all_of(LI, std::mem_fn(&Loop::isInnermost));
}

bool sharesOuterLoop(const Loop &L, const std::optional<MergePlan> &Merge,
                     const LoopInfo &LI) {
  const Loop *Outer = L.getParentLoop();
  return Outer && any_of(Outer->blocks(), [&](BasicBlock *Block) {
           if (L.contains(Block) ||
               (Merge && Merge->Where.Blocks.contains(Block)))
             return false;
           return LI.getLoopFor(Block) != Outer ||
                  any_of(*Block, std::mem_fn(&Instruction::mayWriteToMemory));
         });
}

std::optional<Refusal> whyNotWorthGuarding(const Pattern &Found, const Loop &L,
                                           SpeedEstimate Speed) {
  // A second version takes registers from the loop around it.
  constexpr double MinGain = 1.25, MinGainIfNested = 2.5;
  if (Speed.Gain < (L.isOutermost() ? MinGain : MinGainIfNested))
    return noGain("the copies are nearly as fast as they are");
  if (L.isOutermost())
    return std::nullopt;
  // The SLP vectoriser packs a fallback's totals less well than the original's.
  if (!Found.ofKind(PatternNode::Total).empty())
    return noGain("the totals may be short, and the outer loop restarts them");
  // Every iteration of the outer loop would repeat a wrong guess.
  if (any_of(Found.Nodes, std::mem_fn(&PatternNode::Presumed)))
    return noGain("one iteration may not continue where the last one ends");
  return std::nullopt;
}

} // namespace nestfold
