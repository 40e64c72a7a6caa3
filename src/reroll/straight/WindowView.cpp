#include "reroll/straight/WindowView.h"

#include "analysis/Target.h"
#include "reroll/straight/WideShifts.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace nestfold::straight {

unsigned WindowView::position(const Value &V) const {
  std::optional<unsigned> At = Code.positionOf(V);
  return At && *At >= Where.Begin && *At < Where.end() ? *At - Where.Begin + 1
                                                       : 0;
}

std::optional<unsigned> WindowView::slotOf(const Value &V,
                                           unsigned Copy) const {
  unsigned Slot = position(V) - 1 - Copy * Where.Period;
  return Slot < Where.Period ? std::optional(Slot) : std::nullopt;
}

/// A block belongs to the copy that holds the terminator listed before it.
std::optional<unsigned> WindowView::slotBefore(BasicBlock &Block,
                                               unsigned Copy) const {
  BasicBlock *Before = Block.getPrevNode();
  return Before ? slotOf(*Before->getTerminator(), Copy) : std::nullopt;
}

/// What a latch says of its loop, apart from where it stands in the source.
static SmallVector<Metadata *> loopPropertiesOf(const Instruction &I) {
  SmallVector<Metadata *> Properties;
  if (const MDNode *ID = I.getMetadata(LLVMContext::MD_loop))
    for (Metadata *Property : drop_begin(ID->operands()))
      if (!isa_and_nonnull<DILocation>(Property))
        Properties.push_back(Property);
  return Properties;
}

/// Control enters a copy only at its start. It leaves at the end, or for a
/// block that all copies leave for.
bool WindowView::branchesAlike(unsigned Copy, unsigned Slot) const {
  Instruction &First = step(0, Slot), &Own = step(Copy, Slot);
  if (!matchOperands(First, Own) ||
      loopPropertiesOf(First) != loopPropertiesOf(Own))
    return false;
  for (BasicBlock *From : predecessors(Own.getParent()->getNextNode()))
    if (!slotOf(*From->getTerminator(), Copy))
      return false;
  for (auto [Model, To] : zip(successors(&First), successors(&Own))) {
    std::optional<unsigned> Target = slotBefore(*Model, 0);
    if (Target != slotBefore(*To, Copy) || (!Target && To != Model))
      return false;
  }
  return true;
}

unsigned WindowView::countAlikeInFlow() const {
  if (isa<PHINode>(step(0, 0)))
    return 0;
  for (unsigned Copy : seq(Where.Copies)) {
    for (unsigned Slot : seq(Where.Period))
      if (step(0, Slot).getOpcode() != step(Copy, Slot).getOpcode() ||
          (step(0, Slot).isTerminator() && !branchesAlike(Copy, Slot)))
        return Copy;
    // The block is split here.
    if (Instruction &Next = step(Copy + 1, 0);
        isa<PHINode>(Next) || Next.isEHPad())
      return Copy;
  }
  return Where.Copies;
}

/// Whether the values that come from the window are the results of one slot,
/// from the first copy on.
bool WindowView::areOneSlot(Values Each) {
  unsigned Age = countLeading(Each, [&](Value *V) { return !isInside(*V); });
  std::optional<unsigned> Slot = slotOf(*Each[Age], 0);
  if (!Slot)
    return fail(Age);
  for (unsigned Copy : seq(Age, Where.Copies))
    if (Each[Copy] != &step(Copy - Age, *Slot))
      return fail(Copy);
  return true;
}

/// The first copies take values from before the run. Each later one takes the
/// result of one slot, from a fixed number of copies ago.
Value *WindowView::carriedOn(Values Each) {
  unsigned Age = countLeading(Each, [&](Value *V) { return !isInside(*V); });
  if (Age == 0 || Age == Where.Copies ||
      any_of(Each, [&](Value *V) { return isOwnOffset(*V); }))
    return nullptr;
  if (Age > OldestValue || !keepsBitsInRegisters(*Each[0]->getType(), Known)) {
    fail(Age);
    return nullptr;
  }
  return areOneSlot(Each) ? &step(Where.Copies - Age, position(*Each[Age]) - 1)
                          : nullptr;
}

bool WindowView::matchPlaces(PatternNode &N, Matcher &Match) {
  if (!areOneSlot(N.Values))
    return false;
  if (!N.model().isTerminator())
    return true;
  for (BasicBlock *To : successors(&N.model()))
    if (!slotBefore(*To, Where.Copies - 1))
      for (PHINode &Phi : To->phis())
        N.ExitValues.push_back(
            &Match.require(map_to_vector(N.Values, [&](Value *Branch) {
              return Phi.getIncomingValueForBlock(
                  cast<Instruction>(Branch)->getParent());
            })));
  return true;
}

BasicBlock *WindowView::predecessorLike(PHINode &Model, BasicBlock &From,
                                        PHINode &Copy) const {
  unsigned Earlier = position(Model) - position(Copy);
  return Code[*Code.positionOf(*From.getTerminator()) - Earlier].getParent();
}

bool WindowView::mayDiffer(const Use &U) const {
  return mayVary(U) || isWideShiftAmount(U);
}

unsigned WindowView::resemblance(Value *A, Value *B, Value *X, Value *Y) const {
  auto AreAlike = [&](Value *Own, Value *Next) -> unsigned {
    if (isInside(*Own) && isInside(*Next))
      return position(*Own) + Where.Period == position(*Next);
    if (isa<Constant>(Own))
      return isa<Constant>(Next);
    // A value that only changes its role is in a few copies, and not in all.
    return Own == Next && Own->hasNUsesOrMore(Where.Copies);
  };
  return AreAlike(A, X) + AreAlike(B, Y);
}

bool WindowView::matchIndices(PatternNode &N, Matcher &Match) {
  if (any_of(N.Values, [&](Value *V) { return isOwnOffset(*V); }))
    return matchOffsets(N, Match);
  if (any_of(N.Values, [&](Value *V) { return isInside(*V); }))
    return false;
  if (any_of(N.Values, [&](Value *V) {
        return Code.isOffset(*V) ||
               (isa<ConstantExpr>(V) && V->getType()->isPointerTy());
      }))
    return matchOffsets(N, Match);
  return matchConstants(N);
}

Value *WindowView::strip(Value *V, APInt &Sum, bool OnlyInside) const {
  while (OnlyInside ? isOwnOffset(*V)
                    : Code.isOffset(*V) || isa<ConstantExpr>(V)) {
    APInt Own(Sum.getBitWidth(), 0);
    if (auto *Add = dyn_cast<BinaryOperator>(V))
      Own = cast<ConstantInt>(Add->getOperand(1))->getValue();
    else if (auto *Address = dyn_cast<GEPOperator>(V);
             !Address || !Address->accumulateConstantOffset(Known.DL, Own))
      break;
    Sum += Own;
    V = cast<User>(V)->getOperand(0);
  }
  return V;
}

/// The address that \p V spells as a number, or null.
static ConstantInt *numberIn(Value *V, Type *IndexType) {
  auto *Cast = dyn_cast<ConstantExpr>(V);
  return Cast && Cast->getOpcode() == Instruction::IntToPtr &&
                 Cast->getOperand(0)->getType() == IndexType
             ? dyn_cast<ConstantInt>(Cast->getOperand(0))
             : nullptr;
}

bool WindowView::matchOffsets(PatternNode &N, Matcher &Match) {
  Values Each = N.Values;
  Type *Ty = Each[0]->getType();
  if (!Ty->isIntOrPtrTy())
    return fail(0);
  Type *IndexType = Ty->isPointerTy() ? Known.DL.getIndexType(Ty) : Ty;
  SmallVector<Value *> Bases(Each);
  SmallVector<APInt> Amounts(Each.size(),
                             APInt(IndexType->getIntegerBitWidth(), 0));
  for (bool OnlyInside : {true, false}) {
    for (auto [Base, Amount] : zip(Bases, Amounts))
      Base = strip(Base, Amount, OnlyInside);
    if (all_equal(Bases) ||
        any_of(Bases, [&](Value *V) { return isInside(*V); }))
      break;
  }
  auto Constants = [&](const APInt &Less) {
    return map_to_vector(Amounts, [&](const APInt &Amount) -> Value * {
      return ConstantInt::get(IndexType, Amount - Less);
    });
  };
  if (all_of(Bases, [&](Value *V) { return numberIn(V, IndexType); }) &&
      !all_equal(Bases)) {
    // Registers of a device are offsets from the first.
    const APInt &Origin = numberIn(Bases[0], IndexType)->getValue();
    for (auto [Base, Amount] : zip(Bases, Amounts)) {
      Amount += numberIn(Base, IndexType)->getValue() - Origin;
      Base = Bases[0];
    }
  }
  if ((Values(Bases) == Each && all_equal(Amounts)) ||
      (!all_equal(Bases) && all_of(Each, IsaPred<Constant>)))
    return matchConstants(N);

  // The fields of one element share all but their last, constant offset.
  const PatternNode *Base = &Match.require(Bases);
  APInt Least =
      *min_element(Amounts, [](auto &A, auto &B) { return A.slt(B); });
  if (!all_equal(Amounts)) {
    const PatternNode *Moving = &Match.require(Constants(Least));
    PatternNode *&Sum = Sums[{Base, Moving}];
    if (Sum)
      ++Sum->Uses;
    else
      Sum =
          &Match.add({.Kind = PatternNode::Offset, .Operands = {Base, Moving}});
    Base = Sum;
  }
  N.Kind = PatternNode::Offset;
  N.Operands = {Base, &Match.require(Lanes(
                          Each.size(), ConstantInt::get(IndexType, Least)))};
  return true;
}

/// Whether \p C may be read from a table in constant data.
static bool mayBeTabulated(Constant &C, const Facts &Known) {
  if (Known.F.getFnAttribute("no-jump-tables").getValueAsBool() ||
      !Known.TTI.shouldBuildLookupTables())
    return false;
  if (isa<ConstantFP>(C))
    return keepsBitsInRegisters(*C.getType(), Known);
  if (isa<ConstantInt, ConstantPointerNull>(C))
    return true;
  // An address in position-independent data needs a relocation at run time.
  const auto *Global = dyn_cast<GlobalValue>(C.stripInBoundsConstantOffsets());
  return Global && !C.isThreadDependent() && !C.isDLLImportDependent() &&
         Known.F.getParent()->getPICLevel() == PICLevel::NotPIC &&
         Known.TTI.shouldBuildLookupTablesForConstant(&C);
}

bool WindowView::matchConstants(PatternNode &N) {
  Values Each = N.Values;
  Type *Ty = Each[0]->getType();
  unsigned Equal = countLeading(Each, [&](Value *V) { return V == Each[0]; });
  unsigned Fixed = countLeading(Each, IsaPred<Constant>);
  if (Fixed < Each.size() || !(Ty->isIntOrPtrTy() || Ty->isFloatingPointTy()))
    return fail(std::max(Equal, Fixed));
  Series Rule = Series::fit(Each);
  if (Rule.Kind == Series::Table) {
    unsigned Plain = countLeading(Each, [&](Value *V) {
      return mayBeTabulated(*cast<Constant>(V), Known);
    });
    if (Plain < Each.size())
      return fail(std::max({Equal, Plain, Rule.LinearPrefix}));
  }
  N.Kind = PatternNode::Varying;
  N.Rule = std::make_unique<Series>(std::move(Rule));
  return true;
}

} // namespace nestfold::straight
