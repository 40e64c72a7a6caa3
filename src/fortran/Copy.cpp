#include "fortran/Copy.h"

#include "fortran/Runtime.h"

using namespace llvm;

namespace nestfold::fortran {

static BasicBlock *newBlock(IRBuilderBase &B) {
  return BasicBlock::Create(B.getContext(), "",
                            B.GetInsertBlock()->getParent());
}

static BasicBlock *blockThatReturns(IRBuilderBase &B, bool Result) {
  BasicBlock *Block = newBlock(B);
  ReturnInst::Create(B.getContext(), B.getInt1(Result), Block);
  return Block;
}

/// Starts a loop's header, with a phi for each of \p Variables, and replaces
/// them by the phis.
static SmallVector<PHINode *> startLoop(IRBuilderBase &B,
                                        ArrayRef<Value **> Variables) {
  BasicBlock *Before = B.GetInsertBlock(), *Header = newBlock(B);
  B.CreateBr(Header);
  B.SetInsertPoint(Header);
  SmallVector<PHINode *> Phis;
  for (Value **Variable : Variables) {
    Phis.push_back(B.CreatePHI((*Variable)->getType(), 2));
    Phis.back()->addIncoming(*Variable, Before);
    *Variable = Phis.back();
  }
  return Phis;
}

/// Steps \p To and \p From along axis \p K, whose extent is positive.
static void
emitWalk(IRBuilderBase &B, Section To, Section From, unsigned K,
         function_ref<void(const Section &, const Section &)> Body) {
  Value *Left = To.Axes[K].Extent;
  auto Phis = startLoop(B, {&To.Base, &From.Base, &Left});
  Body(To, From);
  Value *Next[] = {B.CreatePtrAdd(To.Base, To.Axes[K].Stride),
                   B.CreatePtrAdd(From.Base, From.Axes[K].Stride),
                   B.CreateSub(Left, B.getInt64(1))};
  for (auto [Phi, V] : zip_equal(Phis, Next))
    Phi->addIncoming(V, B.GetInsertBlock());
  BasicBlock *After = newBlock(B);
  Instruction *Latch =
      B.CreateCondBr(B.CreateIsNull(Next[2]), After, Phis[0]->getParent());
  // Unrolled or in vectors, a strided copy is larger and no faster.
  LLVMContext &Context = B.getContext();
  MDNode *ID = MDNode::getDistinct(
      Context,
      {nullptr,
       MDNode::get(Context,
                   MDString::get(Context, "llvm.loop.disable_nonforced"))});
  ID->replaceOperandWith(0, ID);
  Latch->setMetadata(LLVMContext::MD_loop, ID);
  B.SetInsertPoint(After);
}

static SmallVector<Value *> argumentsFor(const Section &To,
                                         const Section &From) {
  SmallVector<Value *> Arguments{To.Base, From.Base, To.Bytes};
  for (auto [InTo, InFrom] : zip_equal(To.Axes, From.Axes))
    Arguments.append({InTo.Extent, InTo.Stride, InFrom.Stride});
  return Arguments;
}

static std::pair<Section, Section> sectionsOf(Function &Helper) {
  Section To{Helper.getArg(0), Helper.getArg(2), {}};
  Section From{Helper.getArg(1), To.Bytes, {}};
  for (unsigned At = 3; At < Helper.arg_size(); At += 3) {
    To.Axes.push_back({Helper.getArg(At), Helper.getArg(At + 1)});
    From.Axes.push_back({Helper.getArg(At), Helper.getArg(At + 2)});
  }
  return {To, From};
}

/// Moves one element as \p Words words of \p Width bytes, of which the second
/// ends with the element. All loads come first, so that the two may overlap.
static void emitMove(IRBuilderBase &B, const Section &To, const Section &From,
                     unsigned Width, unsigned Words) {
  Type *Word = B.getIntNTy(8 * Width);
  if (Width > 8)
    Word = FixedVectorType::get(B.getInt64Ty(), Width / 8);
  SmallVector<Value *, 2> Offsets{B.getInt64(0)}, Loaded;
  if (Words == 2)
    Offsets.push_back(B.CreateSub(To.Bytes, B.getInt64(Width)));
  for (Value *Offset : Offsets)
    Loaded.push_back(
        B.CreateAlignedLoad(Word, B.CreatePtrAdd(From.Base, Offset), Align(1)));
  for (auto [Offset, V] : zip_equal(Offsets, Loaded))
    B.CreateAlignedStore(V, B.CreatePtrAdd(To.Base, Offset), Align(1));
}

/// Copies sections of rank 1, with a loop for each class of element sizes. A
/// call of `memmove` takes several times as long as a short element.
static void defineLineCopy(IRBuilderBase &B, Function &Helper) {
  Helper.addFnAttr(Attribute::NoInline);
  auto [To, From] = sectionsOf(Helper);
  constexpr std::pair<unsigned, unsigned> Classes[] = {{8, 1},  {4, 1}, {16, 1},
                                                       {16, 2}, {8, 2}, {32, 2},
                                                       {4, 2},  {1, 1}, {2, 2}};
  for (auto [Width, Words] : Classes) {
    BasicBlock *Other = newBlock(B);
    continueIf(B,
               B.CreateICmpULE(B.CreateSub(To.Bytes, B.getInt64(Width)),
                               B.getInt64(uint64_t{Width} * (Words - 1))),
               Other);
    emitWalk(B, To, From, 0, [&](const Section &T, const Section &F) {
      emitMove(B, T, F, Width, Words);
    });
    B.CreateRetVoid();
    B.SetInsertPoint(Other);
  }
  emitWalk(B, To, From, 0, [&](const Section &T, const Section &F) {
    B.CreateMemMove(T.Base, Align(1), F.Base, Align(1), T.Bytes);
  });
  B.CreateRetVoid();
}

/// While the first axis has no gaps in either section, makes it part of the
/// element, and moves the other axes up. If none is left, that is one
/// `memmove`, and the helper returns.
static void mergeLeadingAxes(IRBuilderBase &B, Section &To, Section &From) {
  Value *Left = B.getInt64(To.Axes.size());
  SmallVector<Value **> Variables{&Left, &To.Bytes};
  for (auto [InTo, InFrom] : zip_equal(To.Axes, From.Axes))
    Variables.append({&InTo.Extent, &InTo.Stride, &InFrom.Stride});
  auto Phis = startLoop(B, Variables);
  From.Bytes = To.Bytes;
  for (auto [InTo, InFrom] : zip_equal(To.Axes, From.Axes))
    InFrom.Extent = InTo.Extent;

  BasicBlock *Merged = newBlock(B), *Whole = newBlock(B);
  Value *Gapless = B.CreateICmpEQ(To.Axes[0].Stride, To.Bytes);
  Gapless = B.CreateAnd(Gapless, B.CreateICmpEQ(From.Axes[0].Stride, To.Bytes));
  continueIf(
      B, B.CreateOr(Gapless, B.CreateICmpEQ(To.Axes[0].Extent, B.getInt64(1))),
      Merged);
  SmallVector<Value *> Next{B.CreateSub(Left, B.getInt64(1)),
                            B.CreateMul(To.Bytes, To.Axes[0].Extent)};
  append_range(Next, drop_begin(Phis, 5));
  // The axis that comes free has one step, which clears every array.
  Value *Far = B.getInt64(std::numeric_limits<int64_t>::max());
  Next.append({B.getInt64(1), Far, Far});
  for (auto [Phi, V] : zip_equal(Phis, Next))
    Phi->addIncoming(V, B.GetInsertBlock());
  B.CreateCondBr(B.CreateIsNull(Next[0]), Whole, Phis[0]->getParent());

  B.SetInsertPoint(Whole);
  B.CreateMemMove(To.Base, Align(1), From.Base, Align(1), Next[1]);
  B.CreateRet(B.getTrue());
  B.SetInsertPoint(Merged);
}

/// Makes \p S start from its last element if \p Backwards holds.
static void reverseIf(IRBuilderBase &B, Value *Backwards, Section &S) {
  Value *Last = S.Base;
  for (Axis &A : S.Axes) {
    Last = B.CreatePtrAdd(
        Last, B.CreateMul(B.CreateSub(A.Extent, B.getInt64(1)), A.Stride));
    A.Stride = B.CreateSelect(Backwards, B.CreateNeg(A.Stride), A.Stride);
  }
  S.Base = B.CreateSelect(Backwards, Last, S.Base);
}

static void emitLines(IRBuilderBase &B, Section To, Section From) {
  if (To.Axes.size() == 1) {
    callHelper(B, "copy.line", B.getVoidTy(), argumentsFor(To, From),
               defineLineCopy);
    return;
  }
  unsigned Last = To.Axes.size() - 1;
  emitWalk(B, std::move(To), std::move(From), Last, [&](Section T, Section F) {
    T.Axes.pop_back();
    F.Axes.pop_back();
    emitLines(B, std::move(T), std::move(F));
  });
}

static void defineCopy(IRBuilderBase &B, Function &Helper) {
  Helper.addFnAttr(Attribute::NoInline);
  auto [To, From] = sectionsOf(Helper);
  BasicBlock *Done = blockThatReturns(B, true);
  for (const Axis &A : To.Axes)
    continueIf(B, B.CreateICmpSGT(A.Extent, B.getInt64(0)), Done);
  mergeLeadingAxes(B, To, From);

  // A section that is another moved by some bytes is copied as by `memmove`.
  Value *Disjoint = areDisjoint(B, To, From);
  Value *Moved = haveSameStrides(B, To, From);
  Moved = B.CreateAnd(Moved, isAscending(B, To));
  continueIf(B, B.CreateOr(Disjoint, Moved), blockThatReturns(B, false));
  Value *Backwards = B.CreateICmpUGT(To.Base, From.Base);
  Backwards = B.CreateAnd(Backwards, B.CreateNot(Disjoint));
  reverseIf(B, Backwards, To);
  reverseIf(B, Backwards, From);
  emitLines(B, To, From);
  B.CreateBr(Done);
}

Value *emitCopy(IRBuilderBase &B, const Section &To, const Section &From) {
  assert(!To.Axes.empty() && "a scalar needs no loop");
  return callHelper(B, "copy." + Twine(To.Axes.size()), B.getInt1Ty(),
                    argumentsFor(To, From), defineCopy);
}

} // namespace nestfold::fortran
