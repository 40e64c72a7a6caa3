#include "reroll/Folds.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {

/// Each accumulator takes one bit of a mask.
static constexpr unsigned MaxSplitAccumulators = 64;
/// How far one result is followed after the loop.
static constexpr unsigned MaxFinalReduction = 256;

bool isMultiplyAdd(const Value *V) {
  const auto *Call = dyn_cast<IntrinsicInst>(V);
  return Call && Call->getIntrinsicID() == Intrinsic::fmuladd;
}

/// LLVM makes a signed maximum unsigned once both its operands have no sign, so
/// a chain over absolute values is signed only in its first step.
static bool isMaximumWithoutSign(const Value *V, unsigned Steps = 0) {
  constexpr unsigned MaxSteps = 64;
  const auto *Max = dyn_cast<MinMaxIntrinsic>(V);
  if (!Max || Steps == MaxSteps)
    return false;
  auto HasNoSign = [&](const Value *Term) {
    return isKnownNonNegative(Term, Max->getDataLayout());
  };
  if (Max->getIntrinsicID() == Intrinsic::smax)
    return HasNoSign(Max);
  bool ChainIsLeft = isa<MinMaxIntrinsic>(Max->getLHS());
  return Max->getIntrinsicID() == Intrinsic::umax &&
         isMaximumWithoutSign(Max->getOperand(!ChainIsLeft), Steps + 1) &&
         HasNoSign(Max->getOperand(ChainIsLeft));
}

/// The intrinsic, if \p V is a minimum or a maximum.
static Intrinsic::ID extremumOf(const Value *V) {
  const auto *Call = dyn_cast<IntrinsicInst>(V);
  Intrinsic::ID ID = Call ? Call->getIntrinsicID() : Intrinsic::not_intrinsic;
  if (ID == Intrinsic::umax && isMaximumWithoutSign(V))
    return Intrinsic::smax;
  return isa<MinMaxIntrinsic>(V) || ID == Intrinsic::minnum ||
                 ID == Intrinsic::maxnum
             ? ID
             : Intrinsic::not_intrinsic;
}

static Instruction::BinaryOps opcodeOf(const Instruction &I) {
  if (isMultiplyAdd(&I))
    return Instruction::FAdd;
  return I.getOpcode() == Instruction::Sub
             ? Instruction::Add
             : Instruction::BinaryOps(I.getOpcode());
}

static FastMathFlags commonFlags(ArrayRef<Instruction *> Operations) {
  FastMathFlags Common = FastMathFlags::getFast();
  for (Instruction *I : Operations)
    Common &= isa<FPMathOperator>(I) ? I->getFastMathFlags() : FastMathFlags();
  return Common;
}

Constant *Fold::identity() const {
  Type *Ty = root().getType();
  Intrinsic::ID Extremum = extremumOf(&root());
  if (!Extremum)
    return ConstantExpr::getBinOpIdentity(opcodeOf(root()), Ty);
  if (!Ty->isFPOrFPVectorTy())
    return ConstantExpr::getIntrinsicIdentity(Extremum, Ty);
  const fltSemantics &Format = Ty->getScalarType()->getFltSemantics();
  bool Negative = Extremum == Intrinsic::maxnum;
  return ConstantFP::get(Ty, commonFlags(Operations).noInfs()
                                 ? APFloat::getLargest(Format, Negative)
                                 : APFloat::getInf(Format, Negative));
}

Value *Fold::combine(IRBuilderBase &B, Value *SoFar, Term Next) const {
  if (Next.Subtracted)
    return B.CreateSub(SoFar, Next.V, "fold");
  if (SoFar == identity())
    return Next.V;
  IRBuilderBase::FastMathFlagGuard Restore(B);
  FastMathFlags Flags = commonFlags(Operations);
  if (any_of(Operations, isMultiplyAdd))
    Flags.setAllowContract();
  B.setFastMathFlags(Flags);
  if (Intrinsic::ID Extremum = extremumOf(&root()))
    return B.CreateBinaryIntrinsic(Extremum, SoFar, Next.V, {}, "fold");
  return B.CreateBinOp(opcodeOf(root()), SoFar, Next.V, "fold");
}

std::optional<RecurKind> Folds::kindOf(const Value *V) const {
  const auto *I = dyn_cast<Instruction>(V);
  // `Fold::combine` subtracts only integers.
  if (!I || I->getOpcode() == Instruction::FSub ||
      (isa<FPMathOperator>(I) && !I->hasAllowReassoc() && !IgnoreRounding))
    return std::nullopt;
  std::optional<RecurKind> Kind = foldKindOf(*I, isMultiplyAdd(I) ? 2 : 0);
  if (Kind == RecurKind::UMax && isMaximumWithoutSign(I))
    return RecurKind::SMax;
  if ((Kind == RecurKind::FMin || Kind == RecurKind::FMax) &&
      !(I->hasNoNaNs() && I->hasNoSignedZeros()))
    return std::nullopt;
  return Kind;
}

bool Folds::combinesLike(const Instruction &I,
                         const Instruction &Operation) const {
  return areAlike(&I, &Operation) && I.getOpcode() != Instruction::Sub &&
         !isMultiplyAdd(&I);
}

bool Folds::areAlike(const Value *A, const Value *B) const {
  return kindOf(A) && kindOf(A) == kindOf(B) && A->getType() == B->getType();
}

std::optional<Fold> Folds::foldAt(Value *Root) const {
  auto IsOperation = [&](Value *V) {
    return areAlike(V, Root) && Code.contains(V) &&
           Code.alwaysRuns(*cast<Instruction>(V)) &&
           (V == Root ||
            (V->hasOneUse() && !(Code.loop() && Index.isIndex(V))));
  };
  if (!IsOperation(Root))
    return std::nullopt;
  Fold Found;
  for (SmallVector<Term> Open = {{Root}}; !Open.empty();) {
    Term Next = Open.pop_back_val();
    if (!IsOperation(Next.V)) {
      Found.Terms.push_back(Next);
      continue;
    }
    auto *I = cast<Instruction>(Next.V);
    Found.Operations.push_back(I);
    if (isMultiplyAdd(I)) {
      Found.Terms.push_back({.V = I, .IsFused = true});
      Open.push_back({I->getOperand(2)});
      continue;
    }
    bool Subtracts = I->getOpcode() == Instruction::Sub;
    Open.push_back({I->getOperand(1), Next.Subtracted != Subtracts});
    Open.push_back({I->getOperand(0), Next.Subtracted});
  }
  return Found;
}

std::optional<Accumulator> Folds::accumulatorOf(PHINode &Phi) const {
  auto HasOneUseInside = [&](Value *V) {
    return count_if(V->users(), [&](User *U) { return Code.contains(U); }) == 1;
  };
  Value *Next = Code.nextValue(Phi);
  if (Index.isIndex(&Phi) || !Code.contains(Next) || !HasOneUseInside(&Phi) ||
      !HasOneUseInside(Next))
    return std::nullopt;
  std::optional<Fold> Update = foldAt(Next);
  if (!Update)
    return std::nullopt;
  auto *Own = find_if(Update->Terms, [&](Term T) { return T.V == &Phi; });
  if (Own == Update->Terms.end() || Own->Subtracted)
    return std::nullopt;
  Update->Terms.erase(Own);
  return Accumulator{&Phi, std::move(*Update)};
}

/// The one phi through which \p A leaves the loop, or null.
static PHINode *resultOf(const Accumulator &A, const Body &Code) {
  SmallVector<User *, 2> Outside;
  for (Instruction *I : {cast<Instruction>(A.Phi), &A.Update.root()})
    copy_if(I->users(), std::back_inserter(Outside),
            [&](User *U) { return !Code.contains(U); });
  return Outside.size() == 1 ? dyn_cast<PHINode>(Outside[0]) : nullptr;
}

namespace {

/// Follows the results of accumulators, and notes for each value after the loop
/// which of them it includes.
class FinalReduction {
public:
  FinalReduction(const Folds &Finder, const Loop &L, const DominatorTree &DT)
      : Finder(Finder), L(L), DT(DT) {}

  void follow(PHINode &Result, const Instruction &Operation, uint64_t Bit) {
    SmallSetVector<Instruction *, 8> Reached;
    Reached.insert(&Result);
    for (size_t At = 0; At < Reached.size() && At < MaxFinalReduction; ++At) {
      Includes[Reached[At]] |= Bit;
      for (User *U : Reached[At]->users())
        if (passesOn(*cast<Instruction>(U), Operation))
          Reached.insert(cast<Instruction>(U));
    }
  }

  /// \p Mask, and all that meet one of them.
  uint64_t widen(uint64_t Mask) const {
    for (auto [I, Included] : Includes)
      if (Included & Mask)
        Mask |= Included;
    return Mask;
  }

  /// The values that include part of \p Total, and their users. Missing if such
  /// a value is put to any use but making the total.
  std::optional<SmallVector<Instruction *, 0>> partsOf(uint64_t Total) const {
    SmallSetVector<Instruction *, 8> Parts;
    for (auto [I, Included] : Includes) {
      if (!(Included & Total) || Included == Total)
        continue;
      Parts.insert(I);
      for (User *U : I->users()) {
        if (!countsOnce(*cast<Instruction>(U), Included))
          return std::nullopt;
        Parts.insert(cast<Instruction>(U));
      }
    }
    return SmallVector<Instruction *, 0>(Parts.getArrayRef());
  }

private:
  /// A phi that leads back to the loop would mix different runs of it.
  bool passesOn(const Instruction &I, const Instruction &Operation) const {
    if (isa<PHINode>(I))
      return !DT.dominates(I.getParent(), L.getHeader());
    return Finder.combinesLike(I, Operation);
  }

  uint64_t maskOf(Value *V) const {
    return Includes.lookup(dyn_cast<Instruction>(V));
  }

  bool countsOnce(Instruction &I, uint64_t Part) const {
    if ((maskOf(&I) & Part) != Part)
      return false;
    auto *Phi = dyn_cast<PHINode>(&I);
    if (!Phi)
      return !(maskOf(I.getOperand(0)) & maskOf(I.getOperand(1)));
    return all_of(Phi->incoming_values(), [&](const Use &Input) {
      bool SkipsLoop =
          DT.dominates(Phi->getIncomingBlock(Input), L.getHeader());
      return maskOf(Input) == (SkipsLoop ? 0 : Part);
    });
  }

  const Folds &Finder;
  const Loop &L;
  const DominatorTree &DT;
  MapVector<Instruction *, uint64_t> Includes;
};

} // namespace

SmallVector<AccumulatorSet, 0>
Folds::accumulatorSets(const DominatorTree &DT) const {
  SmallVector<AccumulatorSet, 0> All;
  // An early exit may see a partial result.
  if (!Code.earlyExits().empty())
    return All;
  SmallVector<Accumulator, 0> Leaving;
  for (PHINode &Phi : Code.loop()->getHeader()->phis())
    if (std::optional<Accumulator> A = accumulatorOf(Phi)) {
      if (resultOf(*A, Code) && Leaving.size() < MaxSplitAccumulators)
        Leaving.push_back(std::move(*A));
      else
        All.push_back({{std::move(*A)}});
    }

  sort(Leaving, [&](const Accumulator &A, const Accumulator &B) {
    return Code.position(&A.Update.root()) < Code.position(&B.Update.root());
  });

  FinalReduction After(*this, *Code.loop(), DT);
  if (Leaving.size() > 1)
    for (auto [Number, A] : enumerate(Leaving))
      After.follow(*resultOf(A, Code), A.Update.root(), uint64_t(1) << Number);

  auto LeavesUpdated = [&](const Accumulator &A) {
    return resultOf(A, Code)->getIncomingValue(0) != A.Phi;
  };
  uint64_t Done = 0;
  for (auto [Number, First] : enumerate(Leaving)) {
    if (Done >> Number & 1)
      continue;
    uint64_t Total = After.widen(uint64_t(1) << Number);
    Done |= Total;
    AccumulatorSet Split;
    for (auto [Other, A] : enumerate(Leaving))
      if (Total >> Other & 1)
        Split.Members.push_back(A);
    auto Parts = After.partsOf(Total);
    if (Parts && After.widen(Total) == Total &&
        all_of(Split.Members, [&](const Accumulator &A) {
          return areAlike(&A.Update.root(), &First.Update.root()) &&
                 LeavesUpdated(A) == LeavesUpdated(First);
        })) {
      Split.FinalReduction = std::move(*Parts);
      All.push_back(std::move(Split));
      continue;
    }
    for (Accumulator &A : Split.Members)
      All.push_back({{std::move(A)}});
  }
  return All;
}

void dropFinalReductionFlags(const AccumulatorSet &Split, ScalarEvolution &SE) {
  for (Instruction *I : Split.FinalReduction) {
    SE.forgetValue(I);
    I->dropPoisonGeneratingAnnotations();
  }
}

} // namespace nestfold
