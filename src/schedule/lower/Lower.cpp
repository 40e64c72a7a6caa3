#include "schedule/lower/Lower.h"

#include "analysis/Vectorizer.h"
#include "schedule/ir/Operations.h"
#include "schedule/ir/Rewrite.h"
#include "schedule/ir/Simplify.h"
#include "schedule/ir/Verifier.h"
#include "schedule/lower/Tile.h"

using namespace llvm;

namespace nestfold::schedule {

/// Whether LLVM's vectoriser would make idle lanes of \p L, which is innermost,
/// raise floating-point exceptions that scalar code does not.
static bool raisesInVectors(const Kernel &K, const Machine &Target,
                            const For &L) {
  // Wider values leave it so few lanes that floats fill half a register.
  unsigned Lanes = Target.VectorizerBits / widthsOf(L.Body).Widest;
  auto IsHalfFull = [&](const Expr *E) {
    return mayRaise(*E) && !Instruction::isCast(E->Op.Opcode) && Lanes > 1 &&
           Lanes * E->Operands[0]->Ty->getScalarSizeInBits() <
               Target.ShuffleBits;
  };
  // It loads the cells between those of a strided read, and may compute on
  // them.
  auto HasGaps = [&](const Access *A) {
    return leavesGaps(A->strideAlong(*L.Variable).value_or(0), K.sizeOf(A->Ty));
  };
  return any_of(statementsOf(L.Body), [&](const Statement &S) {
    return findGuardedDivision(S.Assignment->value()) ||
           any_of(S.Assignment->expressions(), IsHalfFull) ||
           ((!S.Around.empty() || any_of(S.Reads, HasGaps)) &&
            any_of(S.Assignment->expressions(),
                   [](auto *E) { return mayRaise(*E); }));
  });
}

/// Whether the body of \p L is one row of lanes, with no loop inside.
static bool goesOverShortTiles(const For &L) {
  const For *Lanes = L.onlyLoop();
  return L.Order == LoopKind::Serial && Lanes &&
         Lanes->Order == LoopKind::Lanes && !hasLoop(Lanes->Body);
}

static std::optional<Block> lower(Kernel &K, const Machine &Target,
                                  Namer &Names, BlockRef Nodes, Path &Around) {
  Block Out;
  for (const Node *N : Nodes) {
    const auto *L = dyn_cast<For>(N);
    std::optional<Block> New = Block{N};
    Around.push_back(N);
    if (L && L->isInStep()) {
      Tile T(K, Target, Names, *L);
      New = T.canRunInStep() ? coverTile(T, Around) : std::nullopt;
      if (New && !isWithinBudget(*New))
        New.reset();
    } else if (L && !hasLoop(L->Body)) {
      if (raisesInVectors(K, Target, *L)) {
        For Scalar = *L;
        Scalar.Order = LoopKind::Final;
        New = {K.add(std::move(Scalar))};
      }
    } else if (!N->Body.empty()) {
      if ((New = lower(K, Target, Names, N->Body, Around)))
        New = {*New == N->Body ? N : K.withBody(*N, *New)};
      if (New && L && goesOverShortTiles(*L))
        New = separateFullTiles(K, Names, cast<For>(*New->front()));
    }
    Around.pop_back();
    if (!New)
      return std::nullopt;
    append_range(Out, *New);
  }
  return Out;
}

/// Replaces the outer loops that \p Known leaves one trip by their bodies.
static Block withoutSingleTrips(Kernel &K, BlockRef Root,
                                const Constraints &Known) {
  Block Nodes = simplify(K, Root, Known);
  while (const For *L =
             Nodes.size() == 1 ? dyn_cast<For>(Nodes.front()) : nullptr) {
    if (L->isInStep() || !implies(Known, L->First - L->Last) ||
        !implies(Known, L->Last - L->First))
      break;
    Nodes = simplify(K, substitute(K, L->Body, *L->Variable, L->First), Known);
  }
  return Nodes;
}

std::optional<Block> lower(Kernel &K, const Machine &Target, BlockRef Root,
                           const Constraints &Known) {
  Namer Names(K);
  Path Around;
  if (Known.empty())
    return lower(K, Target, Names, Root, Around);
  Around.push_back(K.add(If(Condition{Known}, {})));
  std::optional<Block> Lowered =
      lower(K, Target, Names, withoutSingleTrips(K, Root, Known), Around);
  return Lowered ? withoutSingleTrips(K, *Lowered, Known)
                 : lower(K, Target, Root);
}

} // namespace nestfold::schedule
