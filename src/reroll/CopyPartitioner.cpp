#include "reroll/CopyPartitioner.h"

#include "llvm/ADT/MapVector.h"

#include <map>

using namespace llvm;

namespace nestfold {

CopyPartitioner::CopyPartitioner(const Body &Code, Indices &Index)
    : Code(Code), Index(Index) {
  DenseMap<const SCEV *, unsigned> Streams;
  auto OwnAnchor = [&](Instruction &I) -> std::optional<Anchor> {
    Value *Pointer = getLoadStorePointerOperand(&I);
    if (!Pointer || !Index.isIndex(Pointer))
      return std::nullopt;
    StreamPosition Where = Index.locate(*Pointer);
    int64_t Step = smallConstant(Index.stepOf(Where.Stream)).value_or(0);
    if (Step == 0 && Code.loop())
      return std::nullopt;
    auto [Stream, IsNew] = Streams.try_emplace(Where.Stream, Steps.size());
    if (IsNew)
      Steps.push_back(Step);
    return Anchor{Stream->second, Where.Offset};
  };

  for (Instruction *I : Code.instructions()) {
    std::optional<Anchor> Best = OwnAnchor(*I);
    if (!Best)
      for (Value *Operand :
           drop_end(I->operand_values(), isMultiplyAdd(I) ? 2 : 0))
        if (auto Found = Anchors.find(Operand); Found != Anchors.end())
          Best = std::min(Best.value_or(Found->second), Found->second);
    if (Best)
      Anchors[I] = *Best;
  }
}

CopyPartitioner::TermKind CopyPartitioner::kindOf(Term T) const {
  if (!Code.contains(T.V))
    return {T.Subtracted, nullptr, T.V};
  if (Index.isIndex(T.V))
    return {T.Subtracted, T.V->getType(), nullptr};
  auto &I = cast<Instruction>(*T.V);
  if (T.IsFused)
    return {2 * Instruction::FMul, I.getType(), nullptr};
  auto *Call = dyn_cast<CallBase>(&I);
  return {2 * I.getOpcode() + T.Subtracted,
          isa<StoreInst>(I) ? getLoadStoreType(&I) : I.getType(),
          Call ? Call->getCalledFunction() : nullptr};
}

SmallVector<unsigned> CopyPartitioner::countByKind(ArrayRef<Term> Items) const {
  SmallMapVector<TermKind, unsigned, 4> Counts;
  for (Term T : Items)
    if (Code.contains(T.V))
      ++Counts[kindOf(T)];
  return to_vector(make_second_range(Counts));
}

static void partitionInOrder(ArrayRef<Term> Items, unsigned Copies,
                             bool Interleaved,
                             CopyPartitioner::Partition &Into) {
  if (Items.size() % Copies != 0)
    return append_range(Into.LeftOver, Items);
  unsigned Each = Items.size() / Copies;
  for (unsigned Nth = 0; Nth < Each; ++Nth) {
    Lanes Values;
    for (unsigned Copy = 0; Copy < Copies; ++Copy)
      Values.push_back(
          Items[Interleaved ? Nth * Copies + Copy : Copy * Each + Nth].V);
    Into.Groups.push_back({std::move(Values), Items.front().Subtracted});
  }
}

/// \p Items share a stream. Takes the first in its direction, and those at even
/// distances from there that fill one step.
void CopyPartitioner::partitionByAddress(MutableArrayRef<Term> Items,
                                         unsigned Copies,
                                         Partition &Into) const {
  int64_t Step = Steps[Anchors.at(Items.front().V).Stream];
  std::multimap<int64_t, Term> Left;
  for (Term T : Items)
    Left.emplace(Anchors.at(T.V).Offset * (Step < 0 ? -1 : 1), T);
  if (Items.size() == Copies) {
    copy(make_second_range(Left), Items.begin());
    return partitionInOrder(Items, Copies, /*Interleaved=*/false, Into);
  }

  int64_t Gap = std::abs(Step) / Copies;
  while (!Left.empty()) {
    auto [Start, First] = *Left.begin();
    if (Gap == 0 || any_of(seq(Copies), [&](unsigned Copy) {
          return !Left.contains(Start + Copy * Gap);
        })) {
      Into.LeftOver.push_back(First);
      Left.erase(Left.begin());
      continue;
    }
    Group &Grouped = Into.Groups.emplace_back(Group{{}, First.Subtracted});
    for (unsigned Copy = 0; Copy < Copies; ++Copy)
      Grouped.Values.push_back(
          Left.extract(Left.lower_bound(Start + Copy * Gap)).mapped().V);
  }
}

CopyPartitioner::Partition CopyPartitioner::partition(ArrayRef<Term> Items,
                                                      unsigned Copies,
                                                      Layout How) const {
  constexpr unsigned NoStream = -1;
  SmallVector<Term> InOrder(Items);
  sort(InOrder,
       [&](Term A, Term B) { return Code.position(A.V) < Code.position(B.V); });
  SmallMapVector<std::pair<TermKind, unsigned>, SmallVector<Term, 4>, 4>
      Buckets;
  for (Term T : InOrder) {
    bool Anchored = How == Layout::ByAddress && Anchors.contains(T.V);
    Buckets[{kindOf(T), Anchored ? Anchors.at(T.V).Stream : NoStream}]
        .push_back(T);
  }

  Partition Grouped;
  for (auto &[Key, Bucket] : Buckets) {
    if (Key.second == NoStream)
      partitionInOrder(Bucket, Copies, How == Layout::Interleaved, Grouped);
    else
      partitionByAddress(Bucket, Copies, Grouped);
  }
  return Grouped;
}

unsigned CopyPartitioner::similarity(Value *A, Value *B, unsigned Depth) const {
  if (!Code.contains(A) || !Code.contains(B))
    return A == B ? 6 : 2 * (Code.contains(A) == Code.contains(B));
  if (kindOf({A}) != kindOf({B}))
    return 0;
  auto *I = cast<Instruction>(A), *J = cast<Instruction>(B);
  if (isa<LoadInst>(I) && Anchors.contains(I) && Anchors.contains(J))
    return Anchors.at(I).Stream == Anchors.at(J).Stream ? 8 : 2;
  if (Depth == 0 || I->getNumOperands() == 0 || isa<PHINode>(I) ||
      I->getNumOperands() != J->getNumOperands())
    return 2;
  auto Pair = [&](unsigned OfI, unsigned OfJ) {
    return similarity(I->getOperand(OfI), J->getOperand(OfJ), Depth - 1);
  };
  if (I->getNumOperands() == 1)
    return 2 + Pair(0, 0);
  unsigned Straight = Pair(0, 0) + Pair(1, 1);
  bool Commutes = I->isCommutative() && J->isCommutative();
  return 2 +
         (Commutes ? std::max(Straight, Pair(0, 1) + Pair(1, 0)) : Straight);
}

unsigned CopyPartitioner::resemblance(Value *A, Value *B, Value *X,
                                      Value *Y) const {
  constexpr unsigned Depth = 3;
  auto Shift = [&](Value *From, Value *To) -> std::optional<int64_t> {
    if (!Anchors.contains(From) || !Anchors.contains(To) ||
        Anchors.at(From).Stream != Anchors.at(To).Stream)
      return std::nullopt;
    return Anchors.at(To).Offset - Anchors.at(From).Offset;
  };
  // Neighbours in one array look the same, but have moved equally far.
  bool MovedAlike = Shift(A, X) && Shift(A, X) == Shift(B, Y);
  return similarity(A, X, Depth) + similarity(B, Y, Depth) + MovedAlike;
}

} // namespace nestfold
