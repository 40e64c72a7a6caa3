#include "fortran/Assign.h"

#include "form/Trace.h"
#include "fortran/Copy.h"
#include "fortran/Descriptor.h"
#include "fortran/Runtime.h"

using namespace llvm;

namespace nestfold::fortran {

/// Both descriptors must have \p Rank and one intrinsic type, and belong to the
/// default allocator.
static void requirePlainPair(IRBuilderBase &B, Value *To, Value *From,
                             unsigned Rank, BasicBlock *Otherwise) {
  Value *Holds = B.getTrue();
  auto Require = [&](Value *Descriptor, unsigned Field, Value *Expected) {
    Holds = B.CreateAnd(
        B.CreateICmpEQ(loadField(B, Descriptor, Field), Expected), Holds);
  };
  for (Value *Descriptor : {To, From}) {
    Require(Descriptor, field::Rank, B.getInt8(Rank));
    Require(Descriptor, field::Extra, B.getInt8(0));
  }
  for (unsigned Field : {field::Type, field::Bytes})
    Require(To, Field, loadField(B, From, Field));
  continueIf(B, Holds, Otherwise);
}

static void defineAssign(IRBuilderBase &B, Function &Helper, unsigned Rank,
                         Function &Library, bool Trace) {
  auto Block = [&] { return BasicBlock::Create(B.getContext(), "", &Helper); };
  BasicBlock *Strided = Block(), *Done = Block(), *Fallback = Block();
  requirePlainPair(B, Helper.getArg(0), Helper.getArg(1), Rank, Fallback);
  Section To = loadSection(B, Helper.getArg(0), Rank);
  Section From = loadSection(B, Helper.getArg(1), Rank);
  continueIf(B, B.CreateIsNotNull(To.Base), Fallback);
  continueIf(B, B.CreateIsNotNull(From.Base), Fallback);
  continueIf(B, haveSameExtents(B, To, From), Fallback);
  for (const Axis &A : From.Axes)
    continueIf(B, B.CreateIsNotNeg(A.Extent), Fallback);

  continueIf(B, haveSameStrides(B, To, From), Strided);
  continueIf(B, isDense(B, From), Strided);
  B.CreateMemMove(To.Base, Align(1), From.Base, Align(1), sizeOf(B, From));
  B.CreateBr(Done);

  B.SetInsertPoint(Strided);
  B.CreateCondBr(emitCopy(B, To, From), Done, Fallback);

  B.SetInsertPoint(Done);
  if (Trace)
    emitTrace(B, "fortran");
  B.CreateRetVoid();

  B.SetInsertPoint(Fallback);
  B.CreateCall(&Library,
               SmallVector<Value *>(make_pointer_range(Helper.args())));
  B.CreateRetVoid();
}

void rewriteAssign(Workspace &W, CallInst &Call) {
  Result<unsigned> Rank = rankOf(*Call.getArgOperand(1));
  if (!Rank && Rank.refusal().Why == Reason::UnknownDescriptor)
    Rank = rankOf(*Call.getArgOperand(0));
  if (!Rank)
    return W.Report.refused(Call.getDebugLoc(), Rank.refusal());
  if (*Rank == 0 || !mayRewrite(Call))
    return;
  W.Report.applied(Call.getDebugLoc(), "DirectCopy",
                   "copied an array without Fortran's library",
                   "equal shapes, and no overlap that needs a temporary");
  IRBuilder<> B(&Call);
  callHelper(B, "assign." + Twine(*Rank), B.getVoidTy(),
             SmallVector<Value *>(Call.args()),
             [&](IRBuilderBase &Body, Function &Helper) {
               defineAssign(Body, Helper, *Rank, *Call.getCalledFunction(),
                            W.Trace);
             });
  Call.eraseFromParent();
}

static void defineAdoption(IRBuilderBase &B, Function &Helper, unsigned Rank) {
  Value *To = Helper.getArg(0), *From = Helper.getArg(1);
  BasicBlock *Declined = BasicBlock::Create(B.getContext(), "", &Helper);
  continueIf(B, B.CreateIsNull(loadField(B, To, field::Base)), Declined);
  continueIf(B,
             B.CreateICmpEQ(loadField(B, To, field::Attribute),
                            B.getInt8(Allocatable)),
             Declined);
  requirePlainPair(B, To, From, Rank, Declined);
  Section Block = loadSection(B, From, Rank);
  continueIf(B, isDense(B, Block), Declined);
  for (auto [K, A] : enumerate(Block.Axes)) {
    continueIf(B, B.CreateICmpSGT(A.Extent, B.getInt64(0)), Declined);
    continueIf(
        B,
        B.CreateICmpEQ(loadField(B, From, field::lowerBound(K)), B.getInt64(1)),
        Declined);
  }
  storeSection(B, To, Block);
  B.CreateRet(B.getTrue());
  B.SetInsertPoint(Declined);
  B.CreateRet(B.getFalse());
}

Value *emitAdoption(IRBuilderBase &B, Value *To, Value *From, unsigned Rank) {
  return callHelper(B, "adopt." + Twine(Rank), B.getInt1Ty(), {To, From},
                    [&](IRBuilderBase &Body, Function &Helper) {
                      defineAdoption(Body, Helper, Rank);
                    });
}

} // namespace nestfold::fortran
