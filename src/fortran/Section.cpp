#include "fortran/Section.h"

#include "llvm/ADT/SmallVectorExtras.h"

using namespace llvm;

namespace nestfold::fortran {

Section denseSection(IRBuilderBase &B, Value *Base, Value *Bytes,
                     ArrayRef<Value *> Extents) {
  Section S{Base, Bytes, {}};
  for (Value *Extent : Extents)
    S.Axes.push_back({Extent, sizeOf(B, S)});
  return S;
}

SmallVector<Value *, 4> extentsOf(const Section &S) {
  return map_to_vector<4>(S.Axes, [](const Axis &A) { return A.Extent; });
}

Value *sizeOf(IRBuilderBase &B, const Section &S) {
  Value *Size = S.Bytes;
  for (const Axis &A : S.Axes)
    Size = B.CreateMul(Size, A.Extent);
  return Size;
}

static Value *haveSame(IRBuilderBase &B, const Section &X, const Section &Y,
                       Value *Axis::*Field) {
  Value *Same = B.getTrue();
  for (auto [Left, Right] : zip_equal(X.Axes, Y.Axes))
    Same = B.CreateAnd(B.CreateICmpEQ(Left.*Field, Right.*Field), Same);
  return Same;
}

Value *haveSameExtents(IRBuilderBase &B, const Section &X, const Section &Y) {
  return haveSame(B, X, Y, &Axis::Extent);
}

Value *haveSameStrides(IRBuilderBase &B, const Section &X, const Section &Y) {
  return haveSame(B, X, Y, &Axis::Stride);
}

Value *isDense(IRBuilderBase &B, const Section &S) {
  return haveSameStrides(B, S, denseSection(B, S.Base, S.Bytes, extentsOf(S)));
}

/// The distance from the first element along \p A to the last.
static Value *reachOf(IRBuilderBase &B, const Axis &A) {
  return B.CreateMul(B.CreateSub(A.Extent, B.getInt64(1)), A.Stride);
}

Value *isAscending(IRBuilderBase &B, const Section &S) {
  Value *Ascends = B.getTrue(), *Span = S.Bytes;
  for (const Axis &A : S.Axes) {
    Ascends = B.CreateAnd(B.CreateICmpSGE(A.Stride, Span), Ascends);
    Span = B.CreateAdd(Span, reachOf(B, A));
  }
  return Ascends;
}

namespace {
/// The addresses from the first byte to just past the last.
struct Hull {
  Value *Low, *High;

  Hull(IRBuilderBase &B, const Section &S)
      : Low(B.CreatePtrToInt(S.Base, B.getInt64Ty())),
        High(B.CreateAdd(Low, S.Bytes)) {}

  void extend(IRBuilderBase &B, const Axis &A) {
    Value *Reach = reachOf(B, A), *Zero = B.getInt64(0);
    Low =
        B.CreateAdd(Low, B.CreateBinaryIntrinsic(Intrinsic::smin, Reach, Zero));
    High = B.CreateAdd(High,
                       B.CreateBinaryIntrinsic(Intrinsic::smax, Reach, Zero));
  }

  Value *misses(IRBuilderBase &B, const Hull &Other) const {
    Value *IsBelow = B.CreateICmpULE(High, Other.Low);
    return B.CreateOr(IsBelow, B.CreateICmpULE(Other.High, Low));
  }
};
} // namespace

static Hull hullOf(IRBuilderBase &B, const Section &S) {
  Hull Whole(B, S);
  for (const Axis &A : S.Axes)
    Whole.extend(B, A);
  return Whole;
}

Value *haveDisjointHulls(IRBuilderBase &B, const Section &X, const Section &Y) {
  Hull First = hullOf(B, X);
  return First.misses(B, hullOf(B, Y));
}

Value *areDisjoint(IRBuilderBase &B, const Section &X, const Section &Y) {
  Hull OfX(B, X), OfY(B, Y);
  Value *Disjoint = OfX.misses(B, OfY);
  for (auto [InX, InY] : zip_equal(X.Axes, Y.Axes)) {
    // Disjoint blocks stay so if each step takes both past the pair.
    Value *High = B.CreateBinaryIntrinsic(Intrinsic::umax, OfX.High, OfY.High);
    Value *Low = B.CreateBinaryIntrinsic(Intrinsic::umin, OfX.Low, OfY.Low);
    Value *Step =
        B.CreateBinaryIntrinsic(Intrinsic::abs, InX.Stride, B.getFalse());
    Value *Clears = B.CreateICmpUGE(Step, B.CreateSub(High, Low));
    Clears = B.CreateAnd(Clears, B.CreateICmpEQ(InX.Stride, InY.Stride));
    Disjoint = B.CreateAnd(Disjoint, Clears);
    OfX.extend(B, InX);
    OfY.extend(B, InY);
    Disjoint = B.CreateOr(Disjoint, OfX.misses(B, OfY));
  }
  return Disjoint;
}

} // namespace nestfold::fortran
