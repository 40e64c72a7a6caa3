#include "schedule/cost/Vectorized.h"

#include "schedule/deps/Distance.h"
#include "schedule/ir/Operations.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether the loop overwrites a cell that all its iterations read, as
/// `D[i][j] = f(D[i][k])` does. LLVM's check for overlap then always fails.
static bool overwritesOperand(const Kernel &K, ArrayRef<Statement> Body,
                              const For &L) {
  for (const Statement &Writer : Body)
    for (const Statement &Reader : Body)
      for (const Access *Read : Reader.Reads)
        if (Read->Of == Writer.target().Of && !Read->mentions(*L.Variable) &&
            Writer.target().mentions(*L.Variable) &&
            !misses(K, Writer, Writer.target(), *Read))
          return true;
  return false;
}

/// Adds what \p A takes beyond a plain vector access. Fails if it is scattered.
static bool addMove(const Kernel &K, const Machine &Target, const Statement &S,
                    const Access &A, const For &L, Vectorized &Into) {
  constexpr int64_t MaxInterleaved = 4;
  if (!A.mentions(*L.Variable))
    return true;
  std::optional<Polynomial> Stride = A.strideAlong(*L.Variable);
  int64_t Size = K.sizeOf(A.Ty);
  // Without masks it stores lane by lane, which gains nothing.
  if (!Stride || (S.Around.back() != &L && !Target.canMask(8 * Size)))
    return false;
  if (!Stride->asConstant()) {
    Into.UnitStrides.push_back({*Stride, Size});
    return true;
  }
  int64_t Elements = std::abs(Stride->constantTerm()) / Size;
  if (Stride->constantTerm() != Size)
    Into.Step += Work{.Vector = 1, .Shuffles = 1, .Issues = 1} *
                 (Size < 4 ? 1.0 : double(Elements) / 2);
  return Elements <= MaxInterleaved;
}

/// Whether \p A and \p B are the same place, or lie within \p Lanes elements.
static bool areNeighbours(const Access &A, const Access &B, unsigned Lanes) {
  if (A.isScalar() || B.isScalar())
    return A.isScalar() && B.isScalar();
  return A.Of == B.Of &&
         equal(drop_end(A.Subscripts), drop_end(B.Subscripts)) &&
         std::abs((A.Subscripts.back() - B.Subscripts.back())
                      .asConstant()
                      .value_or(INT32_MAX)) < int64_t(2) * Lanes;
}

static bool areAlike(const Expr &A, const Expr &B, unsigned Lanes,
                     unsigned &Budget) {
  if (&A == &B || !Budget)
    return true;
  --Budget;
  if (A.Kind != B.Kind || A.Ty != B.Ty || A.Op.Opcode != B.Op.Opcode ||
      A.Operands.size() != B.Operands.size())
    return false;
  if (A.Kind == Expr::Load)
    return areNeighbours(A.From, B.From, Lanes);
  auto Alike = [&](const Expr *X, const Expr *Y) {
    return areAlike(*X, *Y, Lanes, Budget);
  };
  if (all_of_zip(A.Operands, B.Operands, Alike))
    return true;
  return A.Operands.size() > 1 && Alike(A.Operands[0], B.Operands[1]) &&
         Alike(A.Operands[1], B.Operands[0]) &&
         all_of_zip(drop_begin(A.Operands, 2), drop_begin(B.Operands, 2),
                    Alike);
}

unsigned packedWith(const Kernel &K, const Machine &Target, const Assign &A,
                    BlockRef Body) {
  if (A.Stores.size() > 1 || !isLaneType(A.target().Ty))
    return 1;
  unsigned Lanes = Target.VectorizerBits / (8 * K.sizeOf(A.target().Ty));
  unsigned Count = count_if(Body, [&](const Node *N) {
    const auto *Other = dyn_cast<Assign>(N);
    unsigned Budget = 64;
    return Other && areNeighbours(A.target(), Other->target(), Lanes) &&
           areAlike(A.value(), Other->value(), Lanes, Budget);
  });
  return std::max(bit_floor(std::min(Count, Lanes)), 1U);
}

std::optional<Vectorized> vectorize(const Kernel &K, const Machine &Target,
                                    PathRef To, const Recurrences &Carried) {
  const auto &L = cast<For>(*To.back());
  if (L.Order == LoopKind::Final || L.isBinding() || !Target.VectorizerBits)
    return std::nullopt;
  Widths Bits = widthsOf(L.Body);
  SmallVector<Statement, 0> Body = statementsOf(L.Body, To);
  if ((Bits.NeedsSubnormals && Target.VectorsFlushSubnormals) ||
      !Carried.areReductions() || Carried.isSearch() ||
      (!L.isIndependent() && overwritesOperand(K, Body, L)))
    return std::nullopt;

  // Instructions that multiply and add, or sum differences, widen as they go.
  bool Widens = !Carried.scalars().empty() && !Bits.NarrowestFloat &&
                all_of(Body, [&](const Statement &S) {
                  return all_of(S.Reads, [&](const Access *A) {
                    return A->isScalar() || 16 * K.sizeOf(A->Ty) <= Bits.Widest;
                  });
                });
  unsigned Lanes = Target.VectorizerBits / Bits.Widest;
  if (Lanes < 2)
    return std::nullopt;
  Vectorized Loop{Lanes, {}, {}, {}};
  Prices Price(K, Target);
  SmallPtrSet<const Expr *, 32> Seen;
  SmallPtrSet<const Access *, 16> Moved;
  bool Multiplies = false;
  for (const Statement &S : Body) {
    for (const Access *A : S.accesses()) {
      bool IsNew = A == &S.target() || Moved.insert(A).second;
      if (IsNew && !addMove(K, Target, S, *A, L, Loop))
        return std::nullopt;
    }
    Loop.Step += Price.of(S.Assignment->Stores.front(), Lanes);
    for (const Expr *E : S.Assignment->expressions()) {
      if (E->Kind == Expr::Apply && !hasVectorForm(*E))
        return std::nullopt;
      bool Hoists = E->Kind == Expr::Load && !E->From.mentions(*L.Variable);
      Multiplies |= E->is(Instruction::Mul);
      if (Seen.insert(E).second && !Hoists)
        Loop.Step += Widens && E->Kind == Expr::Apply
                         ? Work{.Vector = 0.5, .Issues = 0.5}
                         : Price.of(*E, Lanes);
    }
  }
  if (Widens && !Multiplies)
    Loop.Step = Loop.Step * 0.5;
  Loop.Entry = Work::scalar(3);
  Loop.Entry += Work{.Vector = 2, .Shuffles = 1, .Issues = 2} *
                (double(Carried.scalars().size()) * (Log2_32(Lanes) + 1));
  return Loop;
}

} // namespace nestfold::schedule
