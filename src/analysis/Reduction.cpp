#include "analysis/Reduction.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold {
namespace {

/// An instruction that folds a term into a partial result.
struct Operation {
  unsigned Opcode;
  Intrinsic::ID Callee;
  RecurKind Kind;
  StringLiteral Name;
  /// The one operand that may hold the partial result, if it matters.
  std::optional<unsigned> Partial = {};
};

} // namespace

static constexpr Intrinsic::ID NoCall = Intrinsic::not_intrinsic;
static constexpr Operation Operations[] = {
    {Instruction::Add, NoCall, RecurKind::Add, "add"},
    {Instruction::Sub, NoCall, RecurKind::Add, "add", 0},
    {Instruction::Mul, NoCall, RecurKind::Mul, "mul"},
    {Instruction::And, NoCall, RecurKind::And, "and"},
    {Instruction::Or, NoCall, RecurKind::Or, "or"},
    {Instruction::Xor, NoCall, RecurKind::Xor, "xor"},
    {Instruction::FAdd, NoCall, RecurKind::FAdd, "fadd"},
    {Instruction::FSub, NoCall, RecurKind::FAdd, "fadd", 0},
    {Instruction::FMul, NoCall, RecurKind::FMul, "fmul"},
    {Instruction::Call, Intrinsic::fmuladd, RecurKind::FAdd, "fadd", 2},
    {Instruction::Call, Intrinsic::smin, RecurKind::SMin, "smin"},
    {Instruction::Call, Intrinsic::smax, RecurKind::SMax, "smax"},
    {Instruction::Call, Intrinsic::umin, RecurKind::UMin, "umin"},
    {Instruction::Call, Intrinsic::umax, RecurKind::UMax, "umax"},
    {Instruction::Call, Intrinsic::minnum, RecurKind::FMin, "fmin"},
    {Instruction::Call, Intrinsic::maxnum, RecurKind::FMax, "fmax"},
};

StringRef Reduction::operation() const {
  return find_if(Operations, [&](const Operation &O) { return O.Kind == Kind; })
      ->Name;
}

static const Operation *operationOf(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  Intrinsic::ID Callee = Call ? Call->getIntrinsicID() : NoCall;
  const Operation *Found = find_if(Operations, [&](const Operation &O) {
    return O.Opcode == I.getOpcode() && O.Callee == Callee;
  });
  return Found == std::end(Operations) ? nullptr : Found;
}

std::optional<RecurKind> foldKindOf(const Instruction &I, unsigned Partial) {
  const Operation *Step = operationOf(I);
  if (!Step || Step->Partial.value_or(Partial) != Partial)
    return std::nullopt;
  return Step->Kind;
}

/// Checks one member of the chain, and notes what kind of operation it is.
static bool accept(Instruction &I, const Loop &L, Reduction &Found) {
  auto IsPartial = [&](Value *V) {
    auto *Def = dyn_cast<Instruction>(V);
    return Def && Found.Chain.contains(Def);
  };
  if (&I == Found.Phi)
    return all_of(Found.Phi->incoming_values(), [&](const Use &U) {
      return IsPartial(U) || !L.contains(Found.Phi->getIncomingBlock(U));
    });
  if (isa<PHINode>(I))
    return all_of(I.operands(), IsPartial);
  if (isa<SelectInst>(I))
    return !IsPartial(I.getOperand(0)) && IsPartial(I.getOperand(1)) &&
           IsPartial(I.getOperand(2));

  const Operation *Step = operationOf(I);
  if (!Step || count_if(I.operands(), IsPartial) != 1 ||
      (Step->Partial && !IsPartial(I.getOperand(*Step->Partial))) ||
      (Found.Kind != RecurKind::None && Found.Kind != Step->Kind))
    return false;
  Found.Kind = Step->Kind;
  Found.MayReorder &= !isa<FPMathOperator>(I) || I.hasAllowReassoc();
  return true;
}

std::optional<Reduction> reductionOf(PHINode &Phi, const Loop &L) {
  Reduction Found{&Phi, RecurKind::None, {}, /*MayReorder=*/true};
  Found.Chain.insert(&Phi);
  for (size_t Next = 0; Next < Found.Chain.size(); ++Next)
    for (User *U : Found.Chain[Next]->users()) {
      auto *I = cast<Instruction>(U);
      if (!L.contains(I))
        continue;
      if (!isa<PHINode, SelectInst>(I) && !operationOf(*I))
        return std::nullopt;
      Found.Chain.insert(I);
    }
  for (Instruction *I : Found.Chain)
    if (!accept(*I, L, Found))
      return std::nullopt;
  if (Found.Kind == RecurKind::None)
    return std::nullopt;
  return Found;
}

} // namespace nestfold
