#include "reroll/straight/Listing.h"

#include "reroll/StandIn.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::straight {

/// The most steps in one copy.
constexpr unsigned LongestPeriod = 1024;
/// Steps of one kind can take turns in their operands, as writes to an index
/// and a data register do. So this many periods can make one copy.
constexpr unsigned MostPeriodsInCopy = 8;

static bool addsConstant(const Value &V) {
  const auto *Sum = dyn_cast<BinaryOperator>(&V);
  return Sum && Sum->getOpcode() == Instruction::Add &&
         Sum->getType()->isIntegerTy() && isa<ConstantInt>(Sum->getOperand(1));
}

static bool onlyAddsOffset(const Instruction &I) {
  if (const auto *Address = dyn_cast<GetElementPtrInst>(&I))
    return Address->getType()->isPointerTy() &&
           Address->hasAllConstantIndices() &&
           !Address->getSourceElementType()->isScalableTy();
  if (!addsConstant(I))
    return false;
  const Value *Subscript = &I;
  for (unsigned Depth = 0; Depth < 6 && Subscript->hasOneUser(); ++Depth) {
    Subscript = Subscript->user_back();
    if (!addsConstant(*Subscript) && !isa<SExtInst, ZExtInst>(Subscript))
      return isa<GetElementPtrInst>(Subscript);
  }
  return false;
}

/// Whether \p Call is assembly, or calls a wrapper of some.
static bool runsAssembly(const CallInst &Call) {
  constexpr size_t LargestWrapper = 16;
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || Callee->empty())
    return Call.isInlineAsm();
  size_t Seen = 0;
  for (const Instruction &I : Callee->front()) {
    if (++Seen > LargestWrapper)
      break;
    if (const auto *Inner = dyn_cast<CallInst>(&I);
        Inner && Inner->isInlineAsm())
      return true;
  }
  return false;
}

static bool mayBeInRun(const Instruction &I) {
  if (I.isTerminator())
    return isa<BranchInst, SwitchInst, ReturnInst, UnreachableInst>(I);
  if (!canBeMerged(I) || I.isEHPad() ||
      isa<NoAliasScopeDeclInst, PseudoProbeInst>(I))
    return false;
  const auto *Call = dyn_cast<CallInst>(&I);
  // Rows of assembly statements often count cycles.
  return !Call || !(runsAssembly(*Call) || Call->isMustTailCall() ||
                    Call->hasOperandBundles());
}

static size_t kindOf(const Instruction &I, bool AnyCallee) {
  if (!mayBeInRun(I))
    return hash_value(&I);
  const void *Detail = nullptr;
  if (const auto *Call = dyn_cast<CallInst>(&I)) {
    const Function *Callee = Call->getCalledFunction();
    Detail = Call->getFunctionType();
    if (Callee && (!AnyCallee || Callee->isIntrinsic()))
      Detail = Callee;
  } else if (I.getNumOperands()) {
    Detail = I.getOperand(0)->getType();
  }
  const auto *Test = dyn_cast<CmpInst>(&I);
  return hash_combine(I.getOpcode(), I.getType(), I.getNumOperands(), Detail,
                      I.isVolatile(), Test ? int(Test->getPredicate()) : 0);
}

Listing::Listing(Function &F, bool AnyCallee) {
  for (Instruction &I : instructions(F)) {
    bool IsOffset = onlyAddsOffset(I);
    if (!IsOffset) {
      Steps.push_back(All.size());
      Kinds.push_back(kindOf(I, AnyCallee));
    }
    All.push_back(&I);
    // An offset before the first step wraps round to a position in no range.
    Places[&I] = {size() - 1, IsOffset};
  }
}

std::optional<unsigned> Listing::positionOf(const Value &V) const {
  auto Found = Places.find(&V);
  if (Found == Places.end())
    return std::nullopt;
  return Found->second.Position;
}

bool Listing::isOffset(const Value &V) const {
  return Places.lookup(&V).IsOffset;
}

size_t Listing::kindsOf(unsigned Begin, unsigned End) const {
  return hash_combine_range(Kinds.begin() + Begin, Kinds.begin() + End);
}

std::vector<Repeat> Listing::repeats() const {
  std::vector<Repeat> Found;
  DenseMap<std::pair<unsigned, unsigned>, unsigned> ShortestPeriods;
  unsigned Last = size() - 1;
  for (unsigned Period = 1; Period <= std::min(LongestPeriod, Last / 2);
       ++Period) {
    auto Recurs = [&](unsigned At) {
      return At + Period < Last && Kinds[At] == Kinds[At + Period];
    };
    // The first copy of any repeat holds one of these positions.
    for (unsigned At = 0; At + Period < Last; At += Period) {
      if (!Recurs(At))
        continue;
      unsigned Begin = At;
      while (Begin > 0 && Recurs(Begin - 1))
        --Begin;
      while (Recurs(At))
        ++At;
      if (At - Begin < Period)
        continue;
      unsigned End = At + Period;
      unsigned Shortest =
          ShortestPeriods.try_emplace({Begin, End}, Period).first->second;
      if (Period <= Shortest * MostPeriodsInCopy)
        Found.push_back({Begin, End, Period});
    }
  }
  return Found;
}

void Listing::forget(unsigned Begin, unsigned End) {
  for (const Instruction *I : slice(Begin, End))
    Places.erase(I);
}

} // namespace nestfold::straight
