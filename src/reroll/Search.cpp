#include "reroll/Search.h"

#include "compat/Containers.h"
#include "report/Describe.h"
#include "reroll/BodyView.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

#include <numeric>

using namespace llvm;

namespace nestfold {

/// Each costs a walk of the body. Those that a statement uses are not counted.
static constexpr unsigned MaxRecurrences = 16;
/// Two terms are a sum, and no sign of a loop.
static constexpr unsigned MinCopiesOfPart = 3;
static constexpr Layout Layouts[] = {Layout::InSequence, Layout::ByAddress,
                                     Layout::Interleaved};

static SmallVector<unsigned> divisorsOf(unsigned Count, unsigned Least = 2) {
  SmallVector<unsigned> Divisors;
  for (unsigned N = std::min(Count, Pattern::MaxCopies); N >= Least; --N)
    if (Count % N == 0)
      Divisors.push_back(N);
  return Divisors;
}

static SmallVector<Term> termsOf(const AccumulatorSet &Sum) {
  SmallVector<Term> Terms;
  for (const Accumulator &A : Sum.Members)
    append_range(Terms, A.Update.Terms);
  return Terms;
}

static bool isSameKind(const Value *A, const Value *B) {
  const auto *Call = dyn_cast<CallBase>(A);
  return A->getValueID() == B->getValueID() && A->getType() == B->getType() &&
         (!Call ||
          Call->getCalledOperand() == cast<CallBase>(B)->getCalledOperand());
}

/// The links of a chain that end its \p Copies equal parts.
static Lanes endsOfParts(ArrayRef<Value *> Chain, unsigned Copies) {
  Lanes Ends;
  for (unsigned Copy = 1; Copy <= Copies; ++Copy)
    Ends.push_back(Chain[Copy * (Chain.size() / Copies) - 1]);
  return Ends;
}

/// Asks that each group be copies of one term, and folds them into \p Rest.
static void requireTerms(Matcher &Match, Lanes Roots, Fold Rest,
                         ArrayRef<CopyPartitioner::Group> Groups) {
  PatternNode &Total = Match.add({.Kind = PatternNode::Total,
                                  .Values = std::move(Roots),
                                  .Rest = std::move(Rest)});
  auto Fused = setOf<SmallPtrSet<const Value *, 16>>(Total.Rest.Operations);
  for (const CopyPartitioner::Group &Terms : Groups) {
    if (any_of(Terms.Values, [&](Value *V) { return Fused.contains(V); }))
      Total.Operands.push_back(
          &Match.add({.Values = Terms.Values, .IsProduct = true}));
    else
      Total.Operands.push_back(&Match.require(Terms.Values));
    Total.Subtracted.push_back(Terms.Subtracted);
  }
}

Search::Search(const Body &Code, Indices &Index, const DominatorTree &DT,
               bool IgnoreRounding)
    : Code(Code), Index(Index), DT(DT), Finder(Code, Index, IgnoreRounding),
      Partitioner(Code, Index), AccumulatorSets(Finder.accumulatorSets(DT)) {
  for (Instruction *I : Code.effects())
    Effects.push_back({I});
  Counts = Partitioner.countByKind(Effects);
  SmallPtrSet<PHINode *, 8> Accumulators;
  for (const AccumulatorSet &Sum : AccumulatorSets) {
    append_range(Counts, Partitioner.countByKind(termsOf(Sum)));
    for (const Accumulator &A : Sum.Members)
      Accumulators.insert(A.Phi);
  }
  for (PHINode &Phi : Code.loop()->getHeader()->phis())
    if (!Index.isIndex(&Phi) && !Accumulators.contains(&Phi))
      Recurrences.push_back(&Phi);
  if (Counts.empty())
    for (PHINode *Phi : Recurrences)
      if (size_t Length = linksOf(*Phi).size())
        Counts.push_back(Length);
}

/// The instructions between \p Phi and its next value that are of the kind of
/// that value. Each copy ends in one of them.
ArrayRef<Value *> Search::linksOf(PHINode &Phi) {
  if (!Links.contains(&Phi) && Links.size() == MaxRecurrences)
    return {};
  auto [Entry, IsNew] = Links.try_emplace(&Phi);
  Value *Next = Code.nextValue(Phi);
  if (!IsNew || !Code.contains(Next))
    return Entry->second;

  SmallPtrSet<Value *, 32> After = {&Phi}, Between = {Next};
  for (Instruction *I : Code.instructions())
    if (!Code.headerPhi(I) && any_of(I->operand_values(), [&](Value *V) {
          return After.contains(V);
        }))
      After.insert(I);
  for (Instruction *I : reverse(Code.instructions())) {
    if (!Between.contains(I) || !After.contains(I) || Code.headerPhi(I))
      continue;
    insertAll(Between, I->operand_values());
    if (isSameKind(I, Next))
      Entry->second.push_back(I);
  }
  std::ranges::reverse(Entry->second);
  return Entry->second;
}

/// Returns a term that no copy takes, or null.
const Value *Search::requireTotal(Matcher &Match, const AccumulatorSet &Sum,
                                  Attempt Try) {
  Lanes Roots;
  Fold Rest = {.Operations = {}, .Terms = {{Sum.Members.front().Phi}}};
  for (const Accumulator &A : Sum.Members) {
    Roots.push_back(&A.Update.root());
    append_range(Rest.Operations, A.Update.Operations);
  }
  CopyPartitioner::Partition Grouped =
      Partitioner.partition(termsOf(Sum), Try.Copies, Try.How);
  const Value *LeftOver = nullptr;
  for (Term T : Grouped.LeftOver) {
    // LLVM has added up the constants of all copies.
    auto *Constant = dyn_cast<ConstantInt>(T.V);
    unsigned Opcode = Rest.root().getOpcode();
    if (Constant &&
        (Opcode == Instruction::Add || Opcode == Instruction::Sub) &&
        Constant->getValue().srem(Try.Copies) == 0) {
      Value *Share = ConstantInt::get(T.V->getType(),
                                      Constant->getValue().sdiv(Try.Copies));
      Grouped.Groups.push_back({Lanes(Try.Copies, Share), T.Subtracted});
    } else {
      LeftOver = Code.contains(T.V) ? T.V : &Rest.root();
    }
  }
  requireTerms(Match, std::move(Roots), std::move(Rest), Grouped.Groups);
  return LeftOver;
}

std::optional<Pattern> Search::matchWhole(Attempt Try) {
  BodyView View(Code, Index, Partitioner, Try.Form);
  Matcher Match = View.matcher(Try.Copies);
  CopyPartitioner::Partition Grouped =
      Partitioner.partition(Effects, Try.Copies, Try.How);
  const Value *LeftOver =
      Grouped.LeftOver.empty() ? nullptr : Grouped.LeftOver[0].V;
  for (const CopyPartitioner::Group &Statements : Grouped.Groups)
    Match.require(Statements.Values);
  for (const AccumulatorSet &Sum : AccumulatorSets)
    if (const Value *Odd = requireTotal(Match, Sum, Try))
      LeftOver = Odd;

  bool Matches = Match.settle();
  for (PHINode *Phi : Recurrences) {
    if (!Matches || View.carries(*Phi))
      continue;
    ArrayRef<Value *> Chain = linksOf(*Phi);
    if (Chain.empty() || Chain.size() % Try.Copies != 0)
      continue;
    Match.require(endsOfParts(Chain, Try.Copies));
    Matches = Match.settle();
  }
  if (!Matches) {
    if (!LeftOver && !Difference && Try.Form == CopyShape::Flat)
      if (const Instruction *Culprit = View.blame(Match))
        Difference = refuse(Reason::CopiesDiffer, describe(*Culprit));
    return std::nullopt;
  }
  for (PHINode *Phi : Recurrences)
    if (Try.Form == CopyShape::Flat && !View.carries(*Phi))
      LeftOver = Phi;
  if (LeftOver && View.advances() && !Stray)
    Stray =
        refuse(Reason::StrayInstruction, describe(cast<Instruction>(*LeftOver)),
               std::to_string(Try.Copies));

  Pattern Found = Match.take();
  if (LeftOver || Found.Operations.empty())
    return std::nullopt;
  for (const AccumulatorSet &Sum : AccumulatorSets)
    if (Sum.Members.size() > 1)
      Found.Split.push_back(&Sum);
  return Found;
}

bool Search::forEachWhole(CopyShape Form, Visitor Visit) {
  unsigned Common = 0;
  for (unsigned Count : Counts)
    Common = std::gcd(Common, Count);
  for (unsigned Copies : divisorsOf(Common))
    for (Layout How : Layouts)
      if (std::optional<Pattern> Found = matchWhole({Form, Copies, How})) {
        if (Visit(std::move(*Found)))
          return true;
        break;
      }
  return false;
}

bool Search::visitFold(const Fold &Sum, Visitor Visit) {
  for (unsigned Copies : divisorsOf(
           *max_element(Partitioner.countByKind(Sum.Terms)), MinCopiesOfPart))
    for (Layout How : Layouts) {
      CopyPartitioner::Partition Grouped =
          Partitioner.partition(Sum.Terms, Copies, How);
      BodyView View(Code, Index, Partitioner, CopyShape::Nested);
      Matcher Match = View.matcher(Copies);
      requireTerms(
          Match, {&Sum.root()},
          {Sum.Operations, {Grouped.LeftOver.begin(), Grouped.LeftOver.end()}},
          Grouped.Groups);
      if (Match.settle() && View.advances() && Visit(Match.take()))
        return true;
    }
  return false;
}

bool Search::visitChain(ArrayRef<Value *> Chain, Visitor Visit) {
  return any_of(
      divisorsOf(Chain.size(), MinCopiesOfPart), [&](unsigned Copies) {
        BodyView View(Code, Index, Partitioner, CopyShape::Nested);
        Matcher Match = View.matcher(Copies);
        Match.require(endsOfParts(Chain, Copies));
        return Match.settle() && View.advances() && Visit(Match.take());
      });
}

bool Search::forEachPart(Visitor Visit) {
  // For each instruction, the longest run of its kind that ends in it.
  struct Run {
    unsigned Length = 0;
    Value *Previous = nullptr;
  };
  DenseMap<Value *, Run> Runs;
  Value *Longest = nullptr;
  for (Instruction *I : Code.instructions()) {
    if (!isa<BinaryOperator, IntrinsicInst>(I) || Index.isIndex(I) ||
        !Code.alwaysRuns(*I))
      continue;
    Run Best;
    for (Value *V : I->operand_values())
      if (Runs.lookup(V).Length > Best.Length &&
          (isSameKind(V, I) || Finder.areAlike(V, I)))
        Best = {Runs.lookup(V).Length, V};
    Runs[I] = {Best.Length + 1, Best.Previous};
    if (Best.Length + 1 > Runs.lookup(Longest).Length)
      Longest = I;
  }
  if (Runs.lookup(Longest).Length + 1 < MinCopiesOfPart)
    return false;
  if (std::optional<Fold> Sum = Finder.foldAt(Longest))
    return !Partitioner.countByKind(Sum->Terms).empty() &&
           visitFold(*Sum, Visit);
  Lanes Chain;
  for (Value *V = Longest; V; V = Runs.lookup(V).Previous)
    Chain.push_back(V);
  std::ranges::reverse(Chain);
  return visitChain(Chain, Visit);
}

bool Search::roundingForbids() {
  Folds Lenient(Code, Index, /*IgnoreRounding=*/true);
  return any_of(Recurrences,
                [&](PHINode *Phi) { return Lenient.accumulatorOf(*Phi); }) &&
         Search(Code, Index, DT, /*IgnoreRounding=*/true)
             .forEachWhole(CopyShape::Flat, [](Pattern) { return true; });
}

Refusal Search::explain() {
  if (roundingForbids())
    return refuse(Reason::FloatOrder, "a floating-point total");
  // All terms of the commonest kind, or all but one, may be copies.
  unsigned Most = Counts.empty() ? 1 : *max_element(Counts);
  for (unsigned Count : {Most, Most - 1})
    for (unsigned Copies : divisorsOf(Count))
      for (Layout How : {Layout::ByAddress, Layout::InSequence})
        if (!Stray)
          matchWhole({CopyShape::Flat, Copies, How});
  if (Most > Pattern::MaxCopies && divisorsOf(Most).empty() && !Stray)
    return overBudget("the number of copies", Pattern::MaxCopies);
  return Stray ? *Stray : Difference.value_or(refuse(Reason::NotUnrolled));
}

} // namespace nestfold
