#include "schedule/extract/Control.h"

#include "analysis/Bounds.h"
#include "analysis/Nest.h"
#include "form/LoopMarks.h"
#include "report/Describe.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

#include <map>

using namespace llvm;

namespace nestfold::extract {

static constexpr unsigned MaxAlternatives = 8;

static Condition both(const Condition &A, const Condition &B) {
  Condition Product;
  for (const Constraints &X : A)
    for (const Constraints &Y : B) {
      Constraints &All = Product.emplace_back(X);
      for (const Polynomial &P : Y)
        if (!is_contained(All, P))
          All.push_back(P);
    }
  return Product;
}

Loop &lastNestOf(const Scope &Here, const LoopInfo &LI) {
  Loop *Last = nullptr;
  for (BasicBlock *Block : Here.blocks())
    if (Loop *L = LI.getLoopFor(Block); Here.contains(L) &&
                                        L->getHeader() == Block &&
                                        !(Last && Last->contains(L)))
      Last = L;
  return *Last;
}

Result<Control> Control::analyze(Draft &M) {
  Control Flow(M);
  const Scope &Here = M.Values.scope();
  const Loop *Around = Flow.Known.LI.getLoopFor(&Here.before());
  Flow.Edges[{&Here.before(), Here.blocks().front()}] = {};
  if (MaybeRefusal Failure = Flow.walk(Here.blocks(), Around))
    return *Failure;
  return Flow;
}

const Reach *Control::reachOf(const BasicBlock &From,
                              const BasicBlock &To) const {
  auto Found = Edges.find({&From, &To});
  return Found == Edges.end() ? nullptr : &Found->second;
}

SmallVector<const CountedLoop *, 4>
Control::pathOf(const BasicBlock &Block) const {
  SmallVector<const CountedLoop *, 4> Path;
  for (const Loop *L = Known.LI.getLoopFor(&Block); Loops.contains(L);
       L = L->getParentLoop())
    Path.insert(Path.begin(), Loops.lookup(L));
  return Path;
}

/// Visits the blocks of \p L, and its subloops where their headers stand.
Control::MaybeRefusal Control::walk(ArrayRef<BasicBlock *> Candidates,
                                    const Loop *L) {
  for (const auto &[Index, Block] : enumerate(Candidates)) {
    const Loop *Inner = Known.LI.getLoopFor(Block);
    bool IsSubloop =
        Inner && Inner->getHeader() == Block && Inner->getParentLoop() == L;
    if (Inner != L && !IsSubloop)
      continue;
    // In reverse post-order, only a cycle that is no loop comes from behind.
    if (!Known.LI.isLoopHeader(Block))
      for (BasicBlock *From : predecessors(Block))
        if (is_contained(Candidates.drop_front(Index), From))
          return refuse(Reason::NoCanonicalForm);
    std::optional<Reach> Reached = join(*Block);
    if (!Reached)
      continue;
    if (Reached->Where.size() > MaxAlternatives)
      return overBudget("the number of cases in a condition", MaxAlternatives);
    MaybeRefusal Failure;
    if (IsSubloop) {
      if (!(Failure = enterLoop(*Inner)))
        Failure = walk(Candidates.drop_front(Index), Inner);
    } else {
      Blocks[Block] = std::move(*Reached);
      Order.push_back(Block);
      Failure = leave(*Block);
    }
    if (Failure)
      return Failure;
  }
  return std::nullopt;
}

Control::MaybeRefusal Control::enterLoop(const Loop &L) {
  if (isOptedOut(L) || hasTransformPragma(L))
    return refuse(Reason::DisabledInSource);
  Result<Polynomial> Count = M.Values.backedgeCount(L, M.Needs);
  if (!Count)
    return Count.refusal();
  // At -Oz, LLVM leaves every test at the top of its loop.
  if (!L.isLoopExiting(L.getLoopLatch()) && Known.F.hasMinSize())
    return refuse(Reason::WouldGrow);
  unsigned Depth = pathOf(*L.getLoopPreheader()).size();
  if (!isAffine(*Count))
    return refuse(Reason::IrregularBounds, placeOf(L));
  if (Depth == Draft::MaxDepth)
    return overBudget("the depth of the nest", Draft::MaxDepth);
  Loops[&L] = &M.Loops.emplace_back(CountedLoop{&L, Depth, 0, *Count});
  return std::nullopt;
}

/// Whether every way on from \p Fork comes to \p Block.
bool Control::alwaysFollows(BasicBlock &Block, BasicBlock &Fork) const {
  SmallSetVector<BasicBlock *, 8> Seen;
  Seen.insert(&Fork);
  const Loop *L = Known.LI.getLoopFor(&Fork);
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    BasicBlock *From = Seen[Next];
    if (!runs(*From) || (L && L->getLoopLatch() == From))
      return false;
    for (BasicBlock *To : successors(From))
      if (To != &Block && reachOf(*From, *To))
        Seen.insert(To);
  }
  return true;
}

/// Adds \p New to \p Any. Two alternatives that differ only in the outcome of
/// one test become one, without it.
static void addAlternative(Condition &Any, Constraints New) {
  for (Constraints &Old : Any) {
    auto IsOwn = [&](const Polynomial &P) { return !is_contained(New, P); };
    const auto *Own = find_if(Old, IsOwn);
    if (Own == Old.end())
      return;
    if (Old.size() == New.size() && count_if(Old, IsOwn) == 1 &&
        is_contained(New, -*Own - 1)) {
      erase(New, -*Own - 1);
      Any.erase(&Old);
      return addAlternative(Any, std::move(New));
    }
  }
  Any.push_back(std::move(New));
}

std::optional<Reach> Control::join(BasicBlock &Block) {
  SmallVector<const Reach *, 2> Ways;
  for (BasicBlock *From : predecessors(&Block))
    if (const Reach *Way = reachOf(*From, Block))
      Ways.push_back(Way);
  if (Ways.size() <= 1)
    return Ways.empty() ? std::nullopt : std::optional(*Ways.front());

  BasicBlock &Fork = *Known.DT.getNode(&Block)->getIDom()->getBlock();
  if (alwaysFollows(Block, Fork))
    return reachOf(Fork);
  Reach Joined{{}, Ways.front()->Tests};
  for (const Reach *Way : Ways)
    for (const Constraints &Alternative : Way->Where)
      addAlternative(Joined.Where, Alternative);
  // The fork's tests stay, so that they can still skip the loops around.
  if (any_of(Ways,
             [&](const Reach *Way) { return Way->Tests != Joined.Tests; })) {
    Joined.Tests = reachOf(Fork).Tests;
    Joined.Tests.push_back({&Block, true});
  }
  return Joined;
}

std::optional<Condition> Control::conditionOf(Value &Test, bool Holds,
                                              BasicBlock &Block,
                                              Assumptions &Into,
                                              unsigned Depth) {
  using namespace PatternMatch;
  Value *A = nullptr, *B = nullptr;
  if (Depth > 4)
    return std::nullopt;
  if (match(&Test, m_Not(m_Value(A))))
    return conditionOf(*A, !Holds, Block, Into, Depth + 1);
  if (match(&Test, m_LogicalOp(m_Value(A), m_Value(B)))) {
    auto X = conditionOf(*A, Holds, Block, Into, Depth + 1);
    auto Y = conditionOf(*B, Holds, Block, Into, Depth + 1);
    if (!X || !Y)
      return std::nullopt;
    if (match(&Test, m_LogicalAnd()) == Holds)
      X = both(*X, *Y);
    else
      X->append(*Y);
    return X->size() > MaxAlternatives ? std::nullopt : X;
  }

  std::optional<Comparison> Compared = M.Values.comparisonOf(Test, Block, Into);
  if (!Compared)
    return std::nullopt;
  if (!Holds)
    Compared = Compared->negated();
  const Polynomial &D = Compared->Difference;
  Condition Cases = {{D}};
  if (Compared->Kind == Comparison::Zero)
    Cases = {{D, -D}};
  else if (Compared->Kind == Comparison::NonZero)
    Cases = {{D - 1}, {-D - 1}};
  Bounds Range(M.Values, &Block);
  erase_if(Cases, [&](const Constraints &Case) {
    return any_of(Case, [&](const Polynomial &P) {
      return Range.provesNonNegative(-P - 1, Into);
    });
  });
  return Cases;
}

/// Whether all the deepest loops of the scope run only if this edge is taken.
/// If it is not, there is little to gain.
bool Control::leadsToAllWork(BasicBlock &From, BasicBlock &To) const {
  unsigned Deepest = 0;
  for (BasicBlock *Block : M.Values.scope().blocks())
    Deepest = std::max(Deepest, Known.LI.getLoopDepth(Block));
  return Known.LI.getLoopDepth(&From) < Deepest &&
         all_of(
             M.Values.scope().blocks(),
             [&](BasicBlock *Block) {
               return Known.LI.getLoopDepth(Block) < Deepest ||
                      Known.DT.dominates(BasicBlockEdge(&From, &To), Block);
             });
}

const Constraints *likelyCase(const Condition &Cases) {
  const auto *Case = find_if(Cases, [&](const Constraints &C) {
    if (Cases.size() == 1)
      return true;
    if (C.size() != 1 || C[0].asConstant())
      return false;
    const auto *Moving = find_if(C[0].terms(), [](auto &T) {
      return any_of(T.Factors,
                    [](auto *S) { return S->Kind == Symbol::Counter; });
    });
    if (Moving != C[0].terms().end())
      return Moving->Coefficient < 0;
    // A vector keeps its end after its start.
    auto PlaceOf = [](const Polynomial::Term &T) {
      return T.Factors.size() == 1 && T.Factors[0]->isPointer()
                 ? fieldOffsetOf(Polynomial(*T.Factors[0]))
                 : 0;
    };
    return max_element(reverse(C[0].terms()), [&](auto &A, auto &B) {
             return PlaceOf(A) < PlaceOf(B);
           })->Coefficient > 0;
  });
  return Case == Cases.end() ? nullptr : Case;
}

/// An exit other than the latch is a check that fails. The guard rules it out.
Control::MaybeRefusal Control::passCheck(BranchInst &Check, const Loop &L) {
  BasicBlock &Block = *Check.getParent();
  bool StaysIf = L.contains(Check.getSuccessor(0));
  std::optional<Condition> Stays =
      conditionOf(testBehind(*Check.getCondition()), StaysIf, Block, M.Needs);
  const Constraints *Case = Stays ? likelyCase(*Stays) : nullptr;
  if (!Case)
    return refuse(Reason::EarlyExit, placeOf(L));
  for (const Polynomial &P : *Case)
    M.Needs.nonNegative(P, Purpose::ChecksPass, &Block);
  Edges[{&Block, Check.getSuccessor(!StaysIf)}] = reachOf(Block);
  return std::nullopt;
}

Control::MaybeRefusal Control::leave(SwitchInst &Switch) {
  BasicBlock &Block = *Switch.getParent();
  const Loop *L = Known.LI.getLoopFor(&Block);
  std::optional<Polynomial> Chosen =
      M.Values.valueOf(*Switch.getCondition(), Block, Reading::Signed, M.Needs);
  if (!Chosen || !isAffine(*Chosen) || !Loops.contains(L) ||
      L->isLoopLatch(&Block) || L->isLoopExiting(&Block) ||
      Switch.getNumCases() > 4 * MaxAlternatives)
    return refuse(Reason::IrregularControl, describe(Switch));
  std::map<int64_t, BasicBlock *> Cases;
  for (const auto &Case : Switch.cases())
    if (Case.getCaseValue()->getValue().isSignedIntN(32))
      Cases[Case.getCaseValue()->getSExtValue()] = Case.getCaseSuccessor();
    else
      return refuse(Reason::IrregularControl, describe(Switch));

  MapVector<BasicBlock *, Condition> Ways;
  Constraints Above;
  for (auto [Value, To] : Cases) {
    Ways[To].push_back({*Chosen - Value, Value - *Chosen});
    Above.push_back(Value - 1 - *Chosen);
    if (!Cases.contains(Value - 1))
      Ways[Switch.getDefaultDest()].push_back(Above);
    Above = {*Chosen - (Value + 1)};
  }
  Ways[Switch.getDefaultDest()].push_back(Above);
  const Reach Here = reachOf(Block);
  for (const auto &[To, Where] : Ways)
    Edges[{&Block, To}] = {both(Here.Where, Where), Here.Tests};
  return std::nullopt;
}

Control::MaybeRefusal Control::leave(BasicBlock &Block) {
  if (auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator()))
    return leave(*Switch);
  auto *Branch = dyn_cast<BranchInst>(Block.getTerminator());
  if (!Branch)
    return refuse(Reason::IrregularControl, describe(*Block.getTerminator()));
  const Reach Here = reachOf(Block);
  const Loop *L = Known.LI.getLoopFor(&Block);
  bool IsLatch = Loops.contains(L) && L->getLoopLatch() == &Block;
  if (IsLatch || all_equal(successors(&Block))) {
    for (BasicBlock *To : successors(&Block))
      Edges[{&Block, To}] =
          IsLatch && L->isLoopExiting(&Block) ? reachOf(*L->getHeader()) : Here;
    return std::nullopt;
  }
  // The rest of the body does not run in the last iteration.
  if (Loops.contains(L) && L->getExitingBlock() == &Block) {
    Polynomial Left = Loops.lookup(L)->Last - Polynomial(M.Values.counter(*L));
    for (BasicBlock *To : successors(&Block))
      Edges[{&Block, To}] =
          L->contains(To) ? Reach{both(Here.Where, {{Left - 1}}), Here.Tests}
                          : reachOf(*L->getHeader());
    return std::nullopt;
  }
  if (Loops.contains(L) && L->isLoopExiting(&Block))
    return passCheck(*Branch, *L);

  Assumptions Needs;
  Value &Test = *Branch->getCondition();
  std::optional<Condition> Sides[] = {conditionOf(Test, true, Block, Needs),
                                      conditionOf(Test, false, Block, Needs)};
  // What has too many cases is a condition on data.
  if (any_of(Sides, [&](const std::optional<Condition> &Side) {
        return !Side || Side->size() * Here.Where.size() > MaxAlternatives ||
               !all_of(*Side, [](const Constraints &All) {
                 return all_of(All, isAffine);
               });
      })) {
    for (unsigned Side : {0U, 1U})
      (Edges[{&Block, Branch->getSuccessor(Side)}] = Here)
          .Tests.push_back({&Test, Side == 0});
    return std::nullopt;
  }
  M.Needs.add(Needs);

  for (unsigned Side : {0U, 1U}) {
    BasicBlock &To = *Branch->getSuccessor(Side);
    // `n != 0` guards a loop for the sake of `n > 0`.
    const Constraints *Case = likelyCase(*Sides[Side]);
    if (!Case ||
        !all_of(*Case, [](const Polynomial &P) { return P.isInvariant(); }) ||
        !(leadsToAllWork(Block, To) ||
          !M.Values.scope().contains(Branch->getSuccessor(!Side))))
      continue;
    for (const Polynomial &P : *Case)
      M.Needs.nonNegative(P, Purpose::TripCount);
    Edges[{&Block, &To}] = Here;
    return std::nullopt;
  }
  for (unsigned Side : {0U, 1U})
    if (!Sides[Side]->empty())
      Edges[{&Block, Branch->getSuccessor(Side)}] = {
          both(Here.Where, *Sides[Side]), Here.Tests};
  return std::nullopt;
}

} // namespace nestfold::extract
