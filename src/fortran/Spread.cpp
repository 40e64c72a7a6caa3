#include "fortran/Spread.h"

#include "compat/IR.h"
#include "form/Trace.h"
#include "fortran/Copy.h"
#include "fortran/Descriptor.h"
#include "fortran/Runtime.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::fortran {

/// A copy of up to so many bytes is kept on the stack.
constexpr unsigned SlotBytes = 1024;

namespace {
struct Element {
  GetElementPtrInst *Address;
  /// From zero, for each axis of the result.
  SmallVector<Value *, 4> Subscripts;
};

struct SpreadPlan {
  LocalDescriptor Result;
  unsigned Rank;
  /// The axis that the call adds.
  unsigned Repeated;
  uint64_t Bytes;
  /// Whether the uses of the result's memory are only the following.
  bool IsOnlyRead = false;
  SmallVector<Element> Elements = {};
  SmallVector<CallInst *, 1> Frees = {};
};
} // namespace

/// Whether \p V is the product of the result's first \p Count extents.
static bool isStrideOf(Value *V, unsigned Count, const SpreadPlan &Plan) {
  auto IsLastExtent = [&](Value *Factor) {
    return any_of(Plan.Result.Reads, [&](const auto &Read) {
      return Read.first == Factor && Read.second == field::extent(Count - 1);
    });
  };
  Value *Inner, *Last;
  if (Count == 1)
    return IsLastExtent(V);
  return match(V, m_Mul(m_Value(Inner), m_Value(Last))) &&
         ((IsLastExtent(Last) && isStrideOf(Inner, Count - 1, Plan)) ||
          (IsLastExtent(Inner) && isStrideOf(Last, Count - 1, Plan)));
}

/// Takes `x2*(e0*e1) + (x1*e0 + x0)` apart. This goes by the form and not by
/// the value, in which a subscript such as `e0 - i` would blend into the next.
static std::optional<Element> subscriptsOf(GetElementPtrInst &Address,
                                           const SpreadPlan &Plan) {
  const DataLayout &DL = Address.getDataLayout();
  auto IsWithinElement = [&](const User *U) {
    const auto *Load = dyn_cast<LoadInst>(U);
    return Load && Load->isSimple() &&
           DL.getTypeStoreSize(Load->getType()) <= Plan.Bytes;
  };
  if (Address.getNumIndices() != 1 ||
      !Address.getOperand(1)->getType()->isIntegerTy(64) ||
      DL.getTypeAllocSize(Address.getSourceElementType()) != Plan.Bytes ||
      !all_of(Address.users(), IsWithinElement))
    return std::nullopt;
  Element Found{&Address, SmallVector<Value *, 4>(Plan.Rank)};
  Value *Rest = Address.getOperand(1);
  for (unsigned K = Plan.Rank - 1; K > 0; --K) {
    Value *Stride;
    if (!match(Rest, m_Add(m_Mul(m_Value(Found.Subscripts[K]), m_Value(Stride)),
                           m_Value(Rest))) ||
        !isStrideOf(Stride, K, Plan))
      return std::nullopt;
  }
  Found.Subscripts[0] = Rest;
  return Found;
}

static bool collectElements(SpreadPlan &Plan) {
  for (auto [Read, Offset] : Plan.Result.Reads) {
    if (Offset != field::Base)
      continue;
    for (User *U : Read->users()) {
      if (isFree(*U)) {
        Plan.Frees.push_back(cast<CallInst>(U));
        continue;
      }
      auto *Address = dyn_cast<GetElementPtrInst>(U);
      auto Found = Address ? subscriptsOf(*Address, Plan) : std::nullopt;
      if (!Found)
        return false;
      Plan.Elements.push_back(*Found);
    }
  }
  return true;
}

static Result<SpreadPlan> planSpread(CallInst &Call, const DominatorTree &DT) {
  Result<unsigned> Rank = rankOf(*Call.getArgOperand(0));
  if (!Rank)
    return Rank.refusal();
  uint64_t Dim, Bytes;
  if (!match(Call.getArgOperand(2), m_ConstantInt(Dim)) || Dim < 1 ||
      Dim > *Rank)
    return refuse(Reason::UnknownDescriptor, "the dimension");
  auto Uses = usesOf(*Call.getArgOperand(0), Call);
  auto Precedes = [&](const auto &Field) {
    return Field.second->getParent() == Call.getParent() &&
           Field.second->comesBefore(&Call);
  };
  if (!Uses || !all_of(Uses->Stores, Precedes) ||
      !all_of(make_first_range(Uses->Reads),
              [&](Instruction *Read) { return DT.dominates(&Call, Read); }))
    return refuse(Reason::UnknownDescriptor, "what becomes of the result");
  Value *Length = (*Uses)[field::Bytes];
  if (!Length || !match(Length, m_ConstantInt(Bytes)) || Bytes == 0)
    return refuse(Reason::UnknownDescriptor, "the length of an element");
  SpreadPlan Plan{*Uses, *Rank, static_cast<unsigned>(Dim - 1), Bytes};
  Plan.IsOnlyRead = collectElements(Plan);
  return Plan;
}

/// The program may have no reference to `malloc`. So the block is the result of
/// a `spread` of a long string, which also fails as the original would have.
static void defineAllocate(IRBuilderBase &B, Function &Helper,
                           Function &Spread) {
  constexpr unsigned Longest = 4096;
  Helper.addFnAttr(Attribute::NoInline);
  Helper.addRetAttr(Attribute::NoAlias);
  Type *Text = ArrayType::get(B.getInt8Ty(), Longest);
  auto *Zeros = new GlobalVariable(
      *Helper.getParent(), Text, /*isConstant=*/false,
      GlobalValue::PrivateLinkage, Constant::getNullValue(Text), "zeros");
  Value *Size =
      B.CreateBinaryIntrinsic(Intrinsic::smax, Helper.getArg(0), B.getInt64(1));
  Value *Length =
      B.CreateBinaryIntrinsic(Intrinsic::umin, Size, B.getInt64(Longest));
  Value *Copies = B.CreateUDiv(B.CreateAdd(Size, B.getInt64(Longest - 1)),
                               B.getInt64(Longest));
  auto Describe = [&](Value *Base, ArrayRef<Value *> Extents, unsigned Kind) {
    Value *Descriptor = B.CreateAlloca(
        ArrayType::get(B.getInt64Ty(), field::lowerBound(1) / 8));
    storeSection(B, Descriptor, denseSection(B, Base, Length, Extents));
    storeField(B, Descriptor, field::Version, Helper.getArg(1));
    storeField(B, Descriptor, field::Rank, B.getInt8(Extents.size()));
    storeField(B, Descriptor, field::Type, B.getInt8(Character));
    storeField(B, Descriptor, field::Attribute, B.getInt8(Kind));
    storeField(B, Descriptor, field::Extra, B.getInt8(0));
    return Descriptor;
  };
  Value *Source = Describe(Zeros, {}, 0);
  Value *Block = Describe(Constant::getNullValue(B.getPtrTy()), {B.getInt64(0)},
                          Allocatable);
  B.CreateCall(&Spread, {Block, Source, B.getInt32(1), Copies, Helper.getArg(2),
                         Helper.getArg(3)});
  B.CreateRet(loadField(B, Block, field::Base));
}

static Value *emitAllocate(IRBuilderBase &B, CallInst &Call, Value *Size) {
  return callHelper(B, "allocate", B.getPtrTy(),
                    {Size, loadField(B, Call.getArgOperand(1), field::Version),
                     Call.getArgOperand(4), Call.getArgOperand(5)},
                    [&](IRBuilderBase &Body, Function &Helper) {
                      defineAllocate(Body, Helper, *Call.getCalledFunction());
                    });
}

/// Finds room for \p Size bytes on the stack if they fit, and then skips
/// \p Frees.
static Value *emitRoom(IRBuilderBase &B, CallInst &Call, Value *Size,
                       ArrayRef<CallInst *> Frees) {
  BasicBlock &Entry = Call.getFunction()->getEntryBlock();
  auto *Slot = new AllocaInst(ArrayType::get(B.getInt8Ty(), SlotBytes), 0,
                              nullptr, Align(16), "spread", Entry.begin());
  Value *IsLarge = B.CreateICmpSGT(Size, B.getInt64(SlotBytes));
  BasicBlock *Before = Call.getParent();
  Instruction *Large = SplitBlockAndInsertIfThen(IsLarge, &Call, false);
  B.SetInsertPoint(Large);
  Value *Block = emitAllocate(B, Call, Size);
  B.SetInsertPoint(&Call);
  PHINode *Room = B.CreatePHI(B.getPtrTy(), 2);
  Room->addIncoming(Slot, Before);
  Room->addIncoming(Block, Large->getParent());
  PHINode *ToFree = B.CreatePHI(B.getPtrTy(), 2);
  ToFree->addIncoming(Constant::getNullValue(B.getPtrTy()), Before);
  ToFree->addIncoming(Block, Large->getParent());
  for (CallInst *Free : Frees) {
    Free->setArgOperand(0, ToFree);
    moveBefore(*Free,
               SplitBlockAndInsertIfThen(IsLarge, Free, false)->getIterator());
  }
  return Room;
}

/// The test for gaps is inline, so that a small constant copy dissolves.
static void emitSnapshot(IRBuilderBase &B, CallInst &Call, const Section &To,
                         const Section &From) {
  if (!From.Axes.empty()) {
    Instruction *Dense, *Strided;
    SplitBlockAndInsertIfThenElse(isDense(B, From), &Call, &Dense, &Strided);
    B.SetInsertPoint(Strided);
    emitCopy(B, To, From);
    B.SetInsertPoint(Dense);
  }
  B.CreateMemCpy(To.Base, Align(1), From.Base, Align(1), sizeOf(B, To));
  B.SetInsertPoint(&Call);
}

static void redirect(const Element &E, const SpreadPlan &Plan,
                     const Section &Copy) {
  IRBuilder<> B(E.Address);
  SmallVector<Value *, 4> Subscripts = E.Subscripts;
  Subscripts.erase(Subscripts.begin() + Plan.Repeated);
  Value *Index = B.getInt64(0), *Stride = B.getInt64(1);
  for (auto [Subscript, A] : zip_equal(Subscripts, Copy.Axes)) {
    Index = B.CreateAdd(B.CreateMul(Subscript, Stride), Index);
    Stride = B.CreateMul(Stride, A.Extent);
  }
  E.Address->setOperand(0, Copy.Base);
  E.Address->setOperand(1, Index);
  E.Address->dropPoisonGeneratingFlags();
}

bool rewriteSpread(Workspace &W, CallInst &Call, SpreadBudget &Budget) {
  Result<SpreadPlan> Plan = planSpread(Call, W.Known.DT);
  if (!Plan) {
    W.Report.refused(Call.getDebugLoc(), Plan.refusal());
    return false;
  }
  if (!mayRewrite(Call))
    return false;
  W.Report.applied(
      Call.getDebugLoc(), Plan->IsOnlyRead ? "SpreadForwarded" : "SpreadBuilt",
      Plan->IsOnlyRead ? "read the source of spread in place of its result"
                       : "built the result of spread a block at a time");
  IRBuilder<> B(&Call);
  if (W.Trace)
    emitTrace(B, "fortran");
  Section Source = loadSection(B, Call.getArgOperand(1), Plan->Rank - 1);
  Source.Bytes = B.getInt64(Plan->Bytes);
  Section Repeated = Source;
  Value *Copies = B.CreateBinaryIntrinsic(Intrinsic::smax,
                                          Call.getArgOperand(3), B.getInt64(0));
  Repeated.Axes.insert(Repeated.Axes.begin() + Plan->Repeated,
                       {Copies, B.getInt64(0)});
  Section Whole = denseSection(B, nullptr, Source.Bytes, extentsOf(Repeated));

  if (Plan->IsOnlyRead) {
    Section Copy = denseSection(B, nullptr, Source.Bytes, extentsOf(Source));
    if (Budget.Slots > 0) {
      --Budget.Slots;
      Copy.Base = emitRoom(B, Call, sizeOf(B, Copy), Plan->Frees);
    } else {
      Copy.Base = emitAllocate(B, Call, sizeOf(B, Copy));
    }
    emitSnapshot(B, Call, Copy, Source);
    for (const Element &E : Plan->Elements)
      redirect(E, *Plan, Copy);
    Whole.Base = Copy.Base;
  } else {
    Whole.Base = emitAllocate(B, Call, sizeOf(B, Whole));
    emitCopy(B, Whole, Repeated);
  }
  storeSection(B, Call.getArgOperand(0), Whole);
  Call.eraseFromParent();
  return true;
}

} // namespace nestfold::fortran
