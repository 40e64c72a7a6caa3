// The branches and masks under which the statements of a tile run.

#include "schedule/codegen/Kernel.h"

#include "llvm/IR/MDBuilder.h"

using namespace llvm;

namespace nestfold {

/// Null stands for true. \p Second may be poison where \p First is false.
static Value *both(CodeBuilder &B, Value *First, Value *Second) {
  if (!First || First == B.getTrue() || !Second)
    return Second ? Second : First;
  return B.CreateLogicalAnd(First, Second);
}

Value *Kernel::maskOf(ArrayRef<Value *> Passing, Slot Of, bool ByRow) {
  return both(B, Memory.mask(Of, ByRow), Passing[numberOf(Of)]);
}

Value *Kernel::whereInLanes(const Statement &S, Slot Of) {
  constexpr int64_t Far = 1 << 30;
  Memory.moveTo({Of.Row, 0});
  auto Holds = [&](const Polynomial &P) {
    Value *First = B.max(B.min(E.index(P), B.getInt64(Far)), B.getInt64(-Far));
    int64_t Stride = strideOf(P, M.dim(T.LaneDepth))->constantTerm();
    auto Least = map_to_vector(seq(In.Lanes), [&](unsigned Lane) -> Constant * {
      return ConstantInt::getSigned(B.getInt32Ty(),
                                    -Stride * (Of.Vector * In.Lanes + Lane));
    });
    return B.CreateICmpSGE(Memory.splat(B.CreateTrunc(First, B.getInt32Ty())),
                           In.Lanes == 1 ? Least[0]
                                         : ConstantVector::get(Least));
  };
  return B.CreateOr(map_to_vector(S.Where, [&](const Constraints &All) {
    return All.empty() ? Memory.splat(B.getTrue())
                       : B.CreateAnd(map_to_vector(All, Holds));
  }));
}

/// A flag is in a register or in a buffer, so it can always be read.
Value *Kernel::flagOf(const Statement &S, Predicate P, Slot Of) {
  const Reference &Flag = S.Refs[P.Ref];
  Value *Set = nullptr;
  if (Flag.isPrivateTo(T.LaneDepth)) {
    Set = registerOf(Flag, Of);
  } else {
    Memory.moveTo(Of);
    Set = E.read(Flag);
  }
  return P.Wanted ? Set : B.CreateNot(Set);
}

SmallVector<Value *> Kernel::masksOf(const Statement &S, const Testing &Tests) {
  return map_to_vector(Slots, [&](Slot Of) {
    Value *Passing = Tests.MasksWhere ? whereInLanes(S, Of) : nullptr;
    for (Predicate P : Tests.Masks) {
      Value *Set = flagOf(S, P, Of);
      Passing =
          both(B, Passing,
               spreadOf(M, T, S.Refs[P.Ref]).ByLane ? Set : Memory.splat(Set));
    }
    return Passing;
  });
}

Value *Kernel::rowPasses(const Statement &S, const Testing &Tests,
                         ArrayRef<Value *> Passing, unsigned Row) {
  Memory.moveTo({Row, 0});
  Value *Passes = Tests.MasksWhere ? B.getTrue() : E.holds(S.Where);
  for (Predicate P : Tests.Branches)
    Passes = both(B, Passes, flagOf(S, P, {Row, 0}));
  if (!Tests.NeedsLane)
    return Passes;
  Value *Any = B.CreateOr(map_to_vector(slotsOf(Row), [&](Slot Of) {
    return maskOf(Passing, Of, /*ByRow=*/true);
  }));
  return both(B, Passes, In.Lanes == 1 ? Any : B.CreateOrReduce(Any));
}

void Kernel::emitInStep(const Statement &S) {
  Testing Tests(M, T, S);
  SmallVector<Value *> Passing = masksOf(S, Tests);
  auto Passes =
      map_to_vector(seq(Tests.ByRow ? In.Rows : 1), [&](unsigned Row) {
        return rowPasses(S, Tests, Passing, Row);
      });
  auto Together = [&] { evaluate(S, Slots, Passing); };
  if (!Tests.ByRow)
    return B.when(Passes.front(), Together);

  auto RowByRow = [&] {
    for (unsigned Row : seq(In.Rows)) {
      // A row that stands in for another must not update its memory again.
      Value *IsOwn = S.target().Of->isScalar()
                         ? nullptr
                         : B.CreateICmpEQ(At.Rows[Row].Index,
                                          B.plus(At.RowRange.First, Row));
      B.when(both(B, IsOwn, Passes[Row]),
             [&] { evaluate(S, slotsOf(Row), Passing); });
    }
  };
  bool SharesLoads =
      !Tests.masks() && any_of(S.Refs, [&](const Reference &Ref) {
        return spreadOf(M, T, Ref) == Spread{false, true};
      });
  SharesLoads ? B.when(B.CreateAnd(Passes), Together, RowByRow) : RowByRow();
}

/// The tile is taken apart only if some lane passes the first test.
void Kernel::emitRare(const Statement &S) {
  Predicate First = S.Predicates.front();
  if (!S.Refs[First.Ref].isPrivateTo(T.LaneDepth))
    return emitOneByOne(S);
  Value *Any = B.CreateOr(map_to_vector(
      Slots, [&](Slot Of) { return B.CreateFreeze(flagOf(S, First, Of)); }));
  Any = Any->getType()->isVectorTy() ? B.CreateOrReduce(Any) : Any;
  BasicBlock *Fork = B.GetInsertBlock();
  B.when(Any, [&] { emitOneByOne(S); });
  if (!isa<ConstantInt>(Any))
    Fork->getTerminator()->setMetadata(
        LLVMContext::MD_prof,
        MDBuilder(B.getContext()).createUnlikelyBranchWeights());
}

/// A loop that the program skips for all of the tile is skipped here too.
Value *Kernel::mayRun(Code Loop, const Level &L) {
  Value *Runs = E.holds(L.When);
  const Statement &S = Loop.front();
  for (Predicate P : sharedPredicates(Loop, L.Depth)) {
    Spread Over = spreadOf(M, T, S.Refs[P.Ref]);
    if (Over.ByLane)
      break;
    Runs = both(B, Runs,
                B.CreateOr(map_to_vector(
                    seq(Over.ByRow ? In.Rows : 1), [&](unsigned Row) {
                      return B.CreateFreeze(flagOf(S, P, {Row, 0}));
                    })));
  }
  return Runs;
}

} // namespace nestfold
