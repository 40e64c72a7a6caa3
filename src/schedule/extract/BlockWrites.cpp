#include "schedule/extract/BlockWrites.h"

#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::extract {

Type *elementOf(const Access &Write, const ArrayMap &Arrays) {
  Type *Element = Type::getInt8Ty(Write.I->getContext());
  for (auto [A, Of] : Arrays) {
    if (Of != Arrays.lookup(&Write) || !isa<LoadInst, StoreInst>(A->I))
      continue;
    Type *Ty = getLoadStoreType(A->I);
    if ((Ty->isIntegerTy() || Ty->isFloatingPointTy()) &&
        isPowerOf2_64(Ty->getScalarSizeInBits()) &&
        Ty->getScalarSizeInBits() >= 8 &&
        Write.Size.dividedBy(Ty->getScalarSizeInBits() / 8))
      Element = Ty;
  }
  // Other floating-point types may be converted on their way through a
  // register.
  if (!Element->isFloatTy() && !Element->isDoubleTy())
    Element =
        Type::getIntNTy(Element->getContext(), Element->getScalarSizeInBits());
  return Element;
}

static int64_t elementSize(const Draft &M, Statement &S) {
  return int64_t(M.Values.facts().DL.getTypeStoreSize(S.target().Ty));
}

void addRowLoops(Draft &M, Statement &S, Polynomial &Bytes, const Control &Flow,
                 const ArrayMap &Arrays) {
  constexpr int64_t ShortestRow = 256;
  while (S.depth() + 2 <= Draft::MaxDepth) {
    std::optional<Polynomial> Longest;
    for (auto [A, Of] : Arrays)
      for (const CountedLoop *L : Flow.pathOf(*A->I->getParent())) {
        std::optional<Polynomial::Line> Line =
            A->Address->along(M.Values.counter(*L->Source));
        if (Of == S.target().Of && !Of->HasRows && Line &&
            Line->Slope.isInvariant() &&
            Line->Slope.asConstant().value_or(ShortestRow) >= ShortestRow &&
            Line->Slope != Bytes && Bytes.dividedBy(Line->Slope) &&
            Line->Slope.dividedBy(elementSize(M, S)) &&
            (!Longest || Line->Slope.dividedBy(*Longest)))
          Longest = Line->Slope;
      }
    if (!Longest || !Bytes.isInvariant())
      return;
    M.Needs.nonNegative(*Longest - 1, Purpose::Stride);
    unsigned Depth = S.depth();
    S.Path.push_back(&M.Loops.emplace_back(
        CountedLoop{nullptr, Depth, 0, *Bytes.dividedBy(*Longest) - 1}));
    for (Reference &Whole : S.Refs)
      for (Reference *Ref : Whole.phases())
        if (!Ref->Of->isScalar())
          Ref->Address += M.var(Depth) * *Longest;
    Bytes = *Longest;
  }
}

void addElementLoop(Draft &M, Statement &S, const Polynomial &Bytes,
                    const Loop *Around) {
  int64_t Size = elementSize(M, S);
  unsigned Depth = S.depth();
  S.Path.push_back(&M.Loops.emplace_back(
      CountedLoop{Around, Depth, 0, *Bytes.dividedBy(Size) - 1}));
  for (Reference &Whole : S.Refs)
    for (Reference *Ref : Whole.phases()) {
      if (Ref->Of->isScalar())
        continue;
      Ref->Address += M.var(Depth) * Size;
      Ref->Subscripts.back() +=
          M.var(Depth) * (Size / Ref->Of->Strides.back().constantTerm());
    }
}

} // namespace nestfold::extract
