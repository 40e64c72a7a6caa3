// Recognises the update of an elimination by the cells that it touches.

#include "analysis/Bounds.h"
#include "analysis/Lifter.h"
#include "analysis/Target.h"
#include "schedule/delay/Elimination.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::delay {

using Operand = Elimination::Operand;

static Cell targetOf(Counters &Values, const Loop &Steps, const Loop &Rows,
                     const Loop &Columns) {
  Polynomial Step(Values.counter(Steps));
  return {Step + 1 + Polynomial(Values.counter(Rows)),
          Step + Polynomial(Values.counter(Columns))};
}

static bool takeMultiplier(Elimination &E, Value &V) {
  Type *Ty = V.getType();
  E.Operands[&V] = Operand::Multiplier;
  return !std::exchange(E.Multiplier, &V) &&
         (Ty->isIntegerTy() || Ty->isFloatingPointTy()) &&
         Ty->getScalarSizeInBits() <= 64 &&
         keepsBitsInRegisters(*Ty, E.values().facts());
}

static bool takeLoad(Elimination &E, LoadInst &Load) {
  const Access &Read = *E.Memory.of(Load);
  if (!Read.Address)
    return false;
  Cell Target = targetOf(E.values(), E.Steps, E.Rows, E.Columns);
  std::optional<Cell> At = E.Cells.cellOf(Read, E.outer());
  if (At && At->Column == Target.Column) {
    E.Operands[&Load] =
        At->Row == Target.Row ? Operand::Target : Operand::Pivot;
    if (Load.getType() != E.Cells.Element)
      return false;
    if (At->Row.isValid()) {
      E.NumbersPivotRow |= At->Row == E.step();
      return At->Row == Target.Row || At->Row == E.step();
    }
    Value *Earlier = std::exchange(E.PivotRow, At->Pointer);
    return !E.outer().contains(At->Pointer) &&
           (!Earlier || Earlier == At->Pointer);
  }
  Polynomial Address =
      At ? E.Cells.addressOf(At->Row, At->Column) : *Read.Address;
  E.MultiplierAddress = Address;
  return (!At || At->Row == Target.Row) && Address.isValid() &&
         !Address.mentions([&](const Symbol &S) {
           return S.isOpaque() || S.L == &E.Columns;
         }) &&
         takeMultiplier(E, Load);
}

/// Adds \p V, and all that it is computed from, to the formula.
static bool takeFormula(Elimination &E, Value &V, unsigned Depth = 0) {
  constexpr unsigned MaxInstructions = 32;
  auto *I = dyn_cast<Instruction>(&V);
  if (isa<ConstantData>(V) || E.Operands.contains(&V) || E.Formula.contains(I))
    return true;
  if (E.Steps.isLoopInvariant(&V)) {
    E.Operands[&V] = Operand::Input;
    return V.getType()->isSingleValueType();
  }
  if (!E.Columns.contains(I))
    return E.hasColumnsInside() && takeMultiplier(E, V);
  if (auto *Load = dyn_cast<LoadInst>(I))
    return takeLoad(E, *Load);
  auto *Call = dyn_cast<IntrinsicInst>(I);
  return (Call ||
          isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst>(
              I)) &&
         std::max<size_t>(Depth, E.Formula.size()) < MaxInstructions &&
         all_of(
             Call ? Call->args() : I->operands(),
             [&](Value *Part) { return takeFormula(E, *Part, Depth + 1); }) &&
         E.Formula.insert(I);
}

/// Whether each iteration of the outer loop runs the inner one, as long as rows
/// and columns are left.
static bool alwaysEntersInnerLoop(Elimination &E) {
  auto NeverIs = [&](BranchInst &Branch, bool Outcome) {
    Assumptions Needs;
    std::optional<Comparison> Test = E.values().comparisonOf(
        *Branch.getCondition(), *Branch.getParent(), Needs);
    if (!Test)
      return false;
    auto [Kind, Difference] = Outcome ? Test->negated() : *Test;
    Bounds Known(E.values(), Branch.getParent());
    Known.assume(E.LastRow - E.step() - 2);
    Known.assume(E.LastColumn - E.step() - 1);
    bool IsSure = Kind == Comparison::NonNegative
                      ? Known.provesNonNegative(Difference, Needs)
                      : Kind == Comparison::NonZero &&
                            (Known.provesNonNegative(Difference - 1, Needs) ||
                             Known.provesNonNegative(-Difference - 1, Needs));
    if (IsSure)
      E.Needs.add(Needs);
    return IsSure;
  };
  SmallSetVector<BasicBlock *, 8> Reached;
  Reached.insert(E.outer().getHeader());
  for (size_t Next = 0; Next < Reached.size(); ++Next) {
    BasicBlock *Block = Reached[Next];
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    if (!Branch || Block == E.outer().getLoopLatch())
      return false;
    for (unsigned Side : seq(Branch->getNumSuccessors()))
      if (Branch->getSuccessor(Side) != E.inner().getHeader() &&
          E.outer().contains(Branch->getSuccessor(Side)) &&
          !(Branch->isConditional() && NeverIs(*Branch, Side == 0)))
        Reached.insert(Branch->getSuccessor(Side));
  }
  return true;
}

/// Whether nothing but the update would notice that the loop over columns ends
/// early.
static bool mayCutShort(Elimination &E) {
  BasicBlock &Latch = *E.Columns.getLoopLatch();
  return none_of(E.Memory.all(),
                 [&](const Access &A) {
                   return A.Writes && &A != &E.Store && E.Columns.contains(A.I);
                 }) &&
         E.Columns.getSubLoops().size() <= 1 &&
         all_of(blockAfter(E.Columns).phis(), [&](PHINode &Leaving) {
           Value &V = *Leaving.getIncomingValue(0);
           if (Leaving.use_empty() || E.Columns.isLoopInvariant(&V))
             return true;
           auto Last = E.values().valueOf(V, Latch, Reading::Bits, E.Needs);
           return Last && !movesWithin(*Last, E.Columns);
         });
}

/// The last value of `First + its counter`, if that is the same in every step.
static std::optional<Polynomial> endOf(Elimination &E, const Loop &L,
                                       const Polynomial &First) {
  std::optional<Polynomial> Count = assumeFullCourse(E.values(), L, E.Needs);
  if (!Count)
    return std::nullopt;
  Polynomial Last = First + *Count;
  // A loop that is not known to have any work left still runs once. Nothing is
  // pending by then.
  if (const Symbol *Most = Count->asSymbol();
      Most && Most->Kind == Symbol::Max &&
      is_contained(Most->Operands, Polynomial()))
    Last = First + Most->Operands[0] + Most->Operands[1];
  return Last.isValid() && Last.isInvariant() ? std::optional(Last)
                                              : std::nullopt;
}

std::optional<Elimination> findUpdate(const Accesses &Memory,
                                      const Access &Store, Loop &Columns) {
  Counters &Values = Memory.counters();
  const Facts &Known = Values.facts();
  Loop &Inner = *Known.LI.getLoopFor(Store.I->getParent());
  Loop &Outer = *Inner.getParentLoop(), &Steps = *Outer.getParentLoop();
  Loop &Rows = &Columns == &Inner ? Outer : Inner;
  Cell Target = targetOf(Values, Steps, Rows, Columns);
  std::optional<Matrix> Cells = Matrix::around(
      Memory, Store, Target, Values.counter(Rows), Values.counter(Columns));
  if (!Cells || Cells->cellOf(Store, Outer) != Target ||
      !(Cells->Element->isIntegerTy() || Cells->Element->isFloatingPointTy()) ||
      !keepsBitsInRegisters(*Cells->Element, Known) ||
      !Known.DT.dominates(Store.I->getParent(), Inner.getLoopLatch()))
    return std::nullopt;

  Elimination E{Memory, Steps, Rows, Columns, Store, *Cells};
  std::optional<Polynomial> LastRow = endOf(E, Rows, E.step() + 1),
                            LastColumn = endOf(E, Columns, E.step());
  if (!LastRow || !LastColumn)
    return std::nullopt;
  E.LastRow = *LastRow;
  E.LastColumn = *LastColumn;
  if (!takeFormula(E, *Store.I->getOperand(0)) || !mayCutShort(E))
    return std::nullopt;
  E.MaySkipRows = !alwaysEntersInnerLoop(E);
  if (E.MaySkipRows && !E.hasColumnsInside())
    return std::nullopt;
  for (Operand Wanted : {Operand::Target, Operand::Pivot, Operand::Multiplier})
    if (!is_contained(make_second_range(E.Operands), Wanted))
      return std::nullopt;
  return E;
}

} // namespace nestfold::delay
