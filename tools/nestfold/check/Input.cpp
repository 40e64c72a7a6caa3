#include "check/Input.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/CodeGen/Analysis.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::check {

static SmallVector<const Value *> sourcesOf(const Value *Pointer) {
  SmallVector<const Value *> Sources;
  if (Pointer->getType()->isPointerTy())
    getUnderlyingObjects(Pointer, Sources, nullptr, /*MaxLookup=*/32);
  return Sources;
}

Roles::Roles(const Module &M) : Layout(M.getDataLayout()) {
  for (const Function &F : M) {
    if (F.isDeclaration())
      continue;
    DominatorTree Dominators(const_cast<Function &>(F));
    LoopInfo Loops(Dominators);
    for (const Instruction &I : instructions(F)) {
      if (const Value *Address = getLoadStorePointerOperand(&I)) {
        markCounts(Address);
        markDereferenced(Address, getLoadStoreAlignment(&I).value());
      } else if (const auto *Call = dyn_cast<CallBase>(&I)) {
        for (const Value *Argument : Call->args()) {
          markDereferenced(Argument, 1);
          if (isa<MemIntrinsic>(Call) || Call->hasFnAttr(Attribute::AllocSize))
            markCounts(Argument);
        }
      } else if (const auto *Branch = dyn_cast<BranchInst>(&I)) {
        const Loop *L = Loops.getLoopFor(I.getParent());
        if (Branch->isConditional() && (!L || L->isLoopExiting(I.getParent())))
          markCounts(Branch->getCondition());
      } else if (isa<AllocaInst>(I)) {
        markCounts(I.getOperand(0));
      } else if (I.isIntDivRem() || I.isShift()) {
        markCounts(I.getOperand(1));
      }
      markLimits(I);
      if (isa<ICmpInst, SwitchInst>(I))
        for (const Value *Operand : I.operands())
          if (const auto *Number = dyn_cast<ConstantInt>(Operand))
            Constants.push_back(Number->getValue().trySExtValue().value_or(0));
    }
  }
}

void Roles::markCounts(const Value *Seed) {
  SmallVector<const Value *> Pending{Seed};
  while (!Pending.empty()) {
    const Value *V = Pending.pop_back_val();
    if (V->getType()->isFPOrFPVectorTy() || !Counts.insert(V).second)
      continue;
    if (const auto *Parameter = dyn_cast<Argument>(V)) {
      for (const User *U : Parameter->getParent()->users())
        if (const auto *Call = dyn_cast<CallBase>(U);
            Call && Call->getCalledFunction() == Parameter->getParent())
          Pending.push_back(Call->getArgOperand(Parameter->getArgNo()));
    } else if (isa<Instruction>(V) && !isa<LoadInst>(V)) {
      append_range(Pending, cast<Instruction>(V)->operand_values());
      // In `a && b`, the first half is a branch.
      if (isa<PHINode>(V) && V->getType()->isIntegerTy(1))
        for (const BasicBlock *From : cast<PHINode>(V)->blocks())
          Pending.push_back(From->getTerminator());
    }
  }
}

void Roles::markDereferenced(const Value *Address, unsigned Unit) {
  for (const Value *Source : sourcesOf(Address))
    Units[Source] = std::max(Units[Source], Unit);
}

/// Knows the two ways in which code uses the end of a range: `(end - begin) /
/// size`, and `p + step != end`.
void Roles::markLimits(const Value &V) {
  const Value *End, *Begin;
  if (match(&V, m_Sub(m_PtrToIntOrAddr(m_Value(End)),
                      m_PtrToIntOrAddr(m_Value(Begin))))) {
    Starts.insert(Begin);
    Limits.try_emplace(End, 1);
    for (const User *U : V.users()) {
      uint64_t Amount;
      bool Shifts = match(U, m_Shr(m_Value(), m_ConstantInt(Amount)));
      if ((Shifts || match(U, m_IDiv(m_Value(), m_ConstantInt(Amount)))) &&
          cast<Instruction>(U)->isExact() && Amount < (Shifts ? 16 : 65536)) {
        Limits[End] = Shifts ? 1 << Amount : Amount;
        CertainLimits.insert(End);
      }
    }
  }
  const auto *Comparison = dyn_cast<ICmpInst>(&V);
  if (!Comparison || !Comparison->getOperand(0)->getType()->isPointerTy())
    return;
  for (unsigned Side : {0, 1}) {
    const Value *Moving = Comparison->getOperand(Side);
    End = Comparison->getOperand(1 - Side);
    APInt Step(64, 0);
    if (const auto *Next = dyn_cast<GEPOperator>(Moving);
        Next && Next->accumulateConstantOffset(Layout, Step))
      Limits[End] = std::max<unsigned>(1, Step.abs().getLimitedValue(65536));
    else if (isa<PHINode>(Moving))
      Limits.try_emplace(End, 8);
  }
}

std::vector<std::pair<unsigned, Demand>>
Roles::demandsOf(const Value &V) const {
  Demand Wanted;
  if (const auto *Parameter = dyn_cast<Argument>(&V)) {
    Wanted.Range = Parameter->getRange();
    Wanted.IsExclusive =
        Parameter->hasNoAliasAttr() || Parameter->hasByValAttr();
    Wanted.Unit = Parameter->getParamAlign().valueOrOne().value();
  } else if (const auto *Call = dyn_cast<CallBase>(&V)) {
    Wanted.Range = Call->getRange();
    Wanted.IsExclusive = Call->returnDoesNotAlias();
  } else if (MDNode *Range =
                 cast<Instruction>(V).getMetadata(LLVMContext::MD_range)) {
    Wanted.Range = getConstantRangeFromMetadata(*Range);
  }
  Wanted.Unit = std::max(Wanted.Unit, Units.lookup(&V));
  bool IsLimit = !Wanted.IsExclusive && Limits.contains(&V) &&
                 (CertainLimits.contains(&V) ||
                  (!Units.contains(&V) && !Starts.contains(&V)));
  if (IsLimit)
    Wanted.Unit = Limits.lookup(&V);

  SmallVector<Type *> Fields;
  SmallVector<TypeSize> Offsets;
  ComputeValueTypes(Layout, V.getType(), Fields, &Offsets);
  std::vector<std::pair<unsigned, Demand>> Demands;
  for (auto [Field, Offset] : zip(Fields, Offsets)) {
    unsigned Size = Layout.getTypeStoreSize(Field);
    // Lanes narrower than a byte share their bytes.
    Wanted.Type = Field->isVectorTy() && Field->getScalarSizeInBits() % 8
                      ? Type::getInt8Ty(V.getContext())
                      : Field->getScalarType();
    if (Wanted.Type->isPointerTy())
      Wanted.Kind = IsLimit ? Demand::Limit : Demand::Pointer;
    else if (Wanted.Type->isFloatingPointTy())
      Wanted.Kind = Demand::Real;
    else
      Wanted.Kind = Counts.contains(&V) || V.getType()->isAggregateType()
                        ? Demand::Count
                        : Demand::Data;
    for (unsigned Lane = 0; Lane < Size;
         Lane += Layout.getTypeStoreSize(Wanted.Type))
      Demands.push_back({Offset.getFixedValue() + Lane, Wanted});
  }
  return Demands;
}

int64_t boundaryCount(uint64_t Random, int64_t Most) {
  static constexpr int64_t Counts[] = {
      -3, -1, 0,  1,  1,  2,  2,  3,  3,  4,  4,  5,   6,   7,   8,   9,   12,
      15, 16, 17, 24, 31, 32, 33, 40, 63, 64, 65, 100, 127, 129, 255, 257, 300};
  size_t Choices = upper_bound(Counts, Most) - Counts;
  return Counts[Random % std::max<size_t>(Choices, 1)];
}

static int64_t countFrom(const Input &In, uint64_t Random) {
  switch (In.Counts) {
  case Input::CountStyle::Equal:
    return In.Size;
  case Input::CountStyle::UpToSize:
    return Random % (std::abs(In.Size) + 1);
  case Input::CountStyle::Boundaries:
    return boundaryCount(Random, In.Size);
  }
  llvm_unreachable("every style gives a count");
}

static int64_t dataFrom(const Input &In, uint64_t Random) {
  switch (In.Data) {
  case Input::DataStyle::Small:
    return Random % 10;
  case Input::DataStyle::Signed:
    return int64_t(Random % 255) - 127;
  case Input::DataStyle::Wide:
    return Random * 2 + Random / 7 % 2;
  case Input::DataStyle::Special:
    if (In.Constants.empty())
      return Random % 2;
    return uint64_t(In.Constants[Random / 4 % In.Constants.size()]) +
           (Random % 4 == 1) - (Random % 4 == 2);
  }
  llvm_unreachable("every style gives data");
}

int64_t Input::integerAt(Place Where, const Demand &Wanted) const {
  auto Found = Integers.find(Where);
  uint64_t Random = mix(Seed, Where);
  int64_t Value = Found != Integers.end()       ? Found->second
                  : Wanted.Kind == Demand::Data ? dataFrom(*this, Random)
                                                : countFrom(*this, Random);
  if (!Wanted.Type->isIntegerTy() || Wanted.Type->getIntegerBitWidth() > 64)
    return Value;
  APInt Bits = APInt(64, Value).trunc(Wanted.Type->getIntegerBitWidth());
  if (const auto &Range = Wanted.Range;
      Range && !Range->isEmptySet() &&
      Range->getBitWidth() == Bits.getBitWidth() && !Range->contains(Bits))
    Bits = Range->getLower() +
           Bits.abs().urem(Range->getUpper() - Range->getLower());
  return Bits.getBitWidth() == 1 ? Bits.getZExtValue() : Bits.getSExtValue();
}

double Input::realAt(Place Where) const {
  static constexpr double Specials[] = {0.0, -0.0, INFINITY, -INFINITY,
                                        NAN, 1e30, -1e30,    1e-30};
  uint64_t Random = mix(Seed, Where);
  double Fraction = double(Random >> 10) * 0x1p-53;
  switch (Data) {
  case DataStyle::Small:
    return double(Random % 5);
  case DataStyle::Signed:
    return 2 * Fraction - 1;
  case DataStyle::Wide:
    return std::ldexp(Fraction, int(Random % 12) - 4);
  case DataStyle::Special:
    return Random % 32 < std::size(Specials) ? Specials[Random % 32] : Fraction;
  }
  llvm_unreachable("every style gives data");
}

} // namespace nestfold::check
