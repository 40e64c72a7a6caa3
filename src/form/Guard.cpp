#include "form/Guard.h"

#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

namespace nestfold {

static void emitLoad(const Symbol &S, Expander &Expand, IRBuilderBase &B) {
  auto *Original = cast<LoadInst>(S.V);
  // The original's alignment and metadata hold only where it runs.
  Value *Field = B.CreateAlignedLoad(
      Original->getType(), Expand.pointer(B, S.Operands[0]), Align(1), "field");
  Expand.bind(S, *B.CreateFreeze(Field));
}

/// Null if the stage checks nothing.
static Value *emitChecks(const GuardPlan::Stage &Stage, Expander &Expand,
                         IRBuilderBase &B, GuardCounts *Counts) {
  Value *Holds = nullptr, *Wrapped = nullptr;
  SmallMapVector<StringRef, Value *, 4> ByPhrase;
  auto Join = [&](Value *&All, Value *Condition) {
    All = All ? B.CreateAnd(All, Condition) : Condition;
  };
  auto Require = [&](Value *Condition, StringRef Phrase) {
    Join(Holds, Condition);
    if (Counts && Counts->areWanted())
      Join(ByPhrase[Phrase], Condition);
  };
  auto Compute = [&](const Polynomial &P) {
    return Expand.checked(B, P, Wrapped);
  };

  // Comparing the two sides spares a subtraction that could wrap.
  for (auto [P, Why] : zip_equal(Stage.Inequalities, Stage.Purposes)) {
    Polynomial Larger, Smaller;
    for (const Polynomial::Term &T : P.terms())
      (T.Coefficient > 0 ? Larger : Smaller) += Polynomial(T);
    Value *Left = Compute(Larger);
    Require(B.CreateICmpSGE(Left, Compute(-Smaller)), phraseFor(Why));
  }

  // Addresses lie on a circle, so their distances may wrap; sizes may not.
  Type *Index = B.GetInsertBlock()->getDataLayout().getIndexType(B.getPtrTy());
  auto AddressOf = [&](const Footprint &Range) {
    for (const Polynomial::Term &T : Range.Begin.terms())
      for (const Symbol *S : T.Factors)
        if (S->Operands.size() > 1)
          Compute(Polynomial(*S));
    return Expand.integer(B, Range.Begin, Index);
  };
  for (const auto &[First, Second] : Stage.Disjoint) {
    Value *From = AddressOf(First), *To = AddressOf(Second);
    for (const Footprint *Range : {&First, &Second}) {
      Value *Room = B.CreateZExt(B.CreateSub(To, From), B.getInt64Ty());
      Require(B.CreateICmpUGE(Room, Compute(Range->End - Range->Begin)),
              "arrays not overlapping");
      std::swap(From, To);
    }
  }
  if (Wrapped)
    Require(B.CreateNot(Wrapped), phraseFor(Purpose::NoWrap));
  for (auto [Phrase, Condition] : ByPhrase)
    Counts->checked(B, Phrase, *Condition);
  return Holds;
}

static Value *emitStage(const GuardPlan::Stage &Stage, Expander &Expand,
                        IRBuilderBase &B, FormUpdater &Form,
                        GuardCounts *Counts) {
  for (const Symbol *S : Stage.Loads) {
    Form.abandonMemorySSA();
    emitLoad(*S, Expand, B);
  }
  return emitChecks(Stage, Expand, B, Counts);
}

void emitGuard(const GuardPlan &Plan, Expander &Expand, IRBuilderBase &B,
               FormUpdater &Form, GuardCounts *Counts,
               function_ref<void(Value &, bool)> LeaveUnless) {
  for (const GuardPlan::Stage &Stage : Plan.Stages)
    if (Value *Holds = emitStage(Stage, Expand, B, Form, Counts))
      LeaveUnless(*Holds, Stage.OftenFails);
}

Expander guardNest(Loop &Nest, const GuardPlan &Plan, Workspace &W,
                   StringRef Pass, Loop **Copy) {
  Loop *Fallback = nullptr;
  if (Plan.checksAnything()) {
    Fallback = &W.Form.cloneAsFallback(Nest);
    for (Loop *L : Fallback->getLoopsInPreorder())
      markDone(*L, Pass);
  }
  if (Copy)
    *Copy = Fallback;
  Expander Expand(*Nest.getLoopPreheader());
  GuardCounts Counts(Nest, W, Pass);
  IRBuilder<> B(Nest.getHeader()->getContext());
  auto Resume = [&] {
    B.SetInsertPoint(Nest.getLoopPreheader()->getTerminator());
    B.SetCurrentDebugLocation(Nest.getStartLoc());
  };
  Resume();
  if (Fallback)
    Counts.entered(B);
  emitGuard(Plan, Expand, B, W.Form, &Counts,
            [&](Value &Holds, bool OftenFails) {
              W.Form.leaveUnless(Holds, Nest, *Fallback, !OftenFails);
              Resume();
            });
  if (Fallback)
    Counts.passed(B, *B.getTrue());
  return Expand;
}

} // namespace nestfold
