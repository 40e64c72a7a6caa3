#include "UpdatedFunction.h"

#include "llvm/Analysis/MemorySSA.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/ValueSymbolTable.h"

#include <gtest/gtest.h>

using namespace llvm;
using namespace nestfold;

static bool has(const ParsedFunction &P, StringRef Name) {
  return P.facts().F.getValueSymbolTable()->lookup(Name);
}

static PHINode &phi(const ParsedFunction &P, StringRef Name) {
  return cast<PHINode>(P.value(Name));
}

constexpr StringLiteral TwoExits = R"(
  define i64 @f(ptr %a, i1 %early, i1 %fast, i1 %faster) {
  entry:
    br label %loop
  loop:
    %i = phi i64 [ 0, %entry ], [ %next, %latch ]
    %x = load i64, ptr %a
    br i1 %early, label %exit, label %latch
  latch:
    store i64 %i, ptr %a
    %next = add i64 %i, 1
    %done = icmp eq i64 %next, 10
    br i1 %done, label %exit, label %loop
  exit:
    %out = phi i64 [ %x, %loop ], [ %next, %latch ]
    store i64 %out, ptr %a
    ret i64 %out
  })";

TEST(FormUpdater, PhiWithOneInputSurvivesLosingAPredecessor) {
  UpdatedFunction P(TwoExits);
  P.Form.removeEdge(P.block("latch"), P.block("exit"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_EQ(phi(P, "out").getNumIncomingValues(), 1U);
  EXPECT_EQ(phi(P, "out").getIncomingValue(0), &P.value("x"));
}

TEST(FormUpdater, PhiWithOneInputSurvivesFoldingAnExitingBlock) {
  UpdatedFunction P(TwoExits);
  P.Form.foldBranch(*P.block("loop").getTerminator(), P.block("latch"));
  P.Form.mergeIntoPredecessors({&P.block("latch"), &P.block("exit")});
  EXPECT_EQ(P.complaint(), "");
  EXPECT_FALSE(has(P, "latch"));
  EXPECT_EQ(phi(P, "out").getNumIncomingValues(), 1U);
  EXPECT_EQ(phi(P, "out").getIncomingValueForBlock(&P.block("loop")),
            &P.value("next"));
  EXPECT_EQ(P.facts().SE.getSmallConstantTripCount(&P.loop("loop")), 10U);
}

TEST(FormUpdater, LoopThatAlwaysLeavesIsDeleted) {
  UpdatedFunction P(TwoExits);
  P.Form.foldBranch(*P.block("loop").getTerminator(), P.block("exit"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_TRUE(P.facts().LI.empty());
  EXPECT_FALSE(has(P, "latch"));
}

TEST(FormUpdater, GuardStagesAllLeadToTheFallback) {
  UpdatedFunction P(TwoExits);
  Loop &Nest = P.loop("loop");
  Loop &Fallback = P.Form.cloneAsFallback(Nest);
  EXPECT_EQ(P.complaint(), "");
  for (StringRef Holds : {"fast", "faster"}) {
    P.Form.leaveUnless(P.value(Holds), Nest, Fallback);
    EXPECT_EQ(P.complaint(), "");
    auto *Stage = cast<BranchInst>(
        Nest.getLoopPreheader()->getSinglePredecessor()->getTerminator());
    EXPECT_EQ(Stage->getCondition(), &P.value(Holds));
    EXPECT_EQ(Stage->getSuccessor(1), Fallback.getLoopPreheader());
  }
  EXPECT_NE(P.Form.memorySSA(), nullptr);
  EXPECT_EQ(phi(P, "out.merged").getIncomingValue(0), &P.value("out"));
  EXPECT_EQ(phi(P, "out.merged").getIncomingValue(1), &P.value("out.fallback"));
}

TEST(FormUpdater, ErasedLoopLeavesItsExit) {
  UpdatedFunction P(TwoExits);
  P.Form.eraseLoop(P.loop("loop"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_EQ(P.block("entry").getSingleSuccessor(), &P.block("exit"));
  EXPECT_FALSE(has(P, "loop"));
}

TEST(FormUpdater, ReplacementFromALoopGoesThroughItsExit) {
  UpdatedFunction P(TwoExits);
  P.Form.replaceUses(P.instruction("out"), P.value("i"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_EQ(P.block("exit").getTerminator()->getOperand(0),
            &P.value("i.lcssa"));
}

TEST(FormUpdater, ErasesAnUnusedCounterButNoEffect) {
  UpdatedFunction P(R"(
    define void @f(ptr %a, i1 %again) {
    entry:
      br label %loop
    loop:
      %idle = phi i64 [ 0, %entry ], [ %idle.next, %loop ]
      %stored = phi i64 [ 0, %entry ], [ %stored.next, %loop ]
      %idle.next = add i64 %idle, 1
      %stored.next = add i64 %stored, 1
      %test = icmp eq i64 %idle.next, 10
      store i64 %stored.next, ptr %a
      br i1 %again, label %loop, label %exit
    exit:
      ret void
    })");
  P.Form.eraseDeadCode({&P.value("test"), &P.value("stored")});
  EXPECT_EQ(P.complaint(), "");
  EXPECT_FALSE(has(P, "idle") || has(P, "idle.next"));
  EXPECT_TRUE(has(P, "stored") && has(P, "stored.next"));
}

TEST(FormUpdater, BlockThatDropsOutOfAnOuterLoopGetsExitPhis) {
  UpdatedFunction P(R"(
    define i64 @f(ptr %a, i1 %skip, i1 %found) {
    entry:
      br label %outer
    outer:
      %x = load i64, ptr %a
      br label %inner
    inner:
      br i1 %skip, label %next, label %test
    test:
      %y = add i64 %x, 1
      br i1 %found, label %exit, label %inner
    next:
      br label %outer
    exit:
      %out = phi i64 [ %y, %test ]
      ret i64 %out
    })");
  P.Form.dissolveLoop(P.loop("inner"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_EQ(P.facts().LI.getLoopFor(&P.block("test")), nullptr);
  EXPECT_EQ(P.instruction("y").getOperand(0), &P.value("x.lcssa"));
}

TEST(FormUpdater, CycleThatLosesItsSecondEntryBecomesALoop) {
  UpdatedFunction P(R"(
    define i64 @f(ptr %a, i1 %side, i1 %again) {
    entry:
      br i1 %side, label %right, label %left
    never:
      br label %right
    left:
      store i64 0, ptr %a
      br label %right
    right:
      %x = load i64, ptr %a
      br i1 %again, label %left, label %exit
    exit:
      ret i64 %x
    })");
  EXPECT_TRUE(P.facts().LI.empty());
  P.Form.removeEdge(P.block("entry"), P.block("right"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_EQ(P.loop("right").getHeader(), &P.block("left"));
  EXPECT_TRUE(has(P, "x.lcssa"));
  EXPECT_FALSE(has(P, "never"));
}

TEST(FormUpdater, CycleThatLosesItsSecondEntryJoinsALoop) {
  UpdatedFunction P(R"(
    define void @f(i1 %side, i1 %again) {
    entry:
      br i1 %side, label %right, label %left
    left:
      br i1 %again, label %left, label %right
    right:
      br i1 %side, label %left, label %exit
    exit:
      ret void
    })");
  P.Form.establishForm(/*KeepBackedges=*/false);
  Loop &L = P.loop("left");
  P.Form.removeEdge(P.block("entry"), P.block("right"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_TRUE(P.loop("right").contains(&L));
}

TEST(FormUpdater, LoopGainsTheFormWhenItsObstacleGoes) {
  UpdatedFunction P(R"(
    define i64 @f(ptr %a, i1 %skip) {
    entry:
      br i1 %skip, label %exit, label %loop
    loop:
      %x = load i64, ptr %a
      indirectbr ptr %a, [ label %loop, label %found, label %exit ]
    found:
      ret i64 %x
    exit:
      ret i64 0
    })");
  P.Form.establishForm(/*KeepBackedges=*/false);
  EXPECT_FALSE(P.Form.changed());
  P.Form.removeEdge(P.block("entry"), P.block("exit"));
  EXPECT_EQ(P.complaint(), "");
  EXPECT_TRUE(has(P, "x.lcssa"));
}

// Each of these edits goes behind the back of one analysis.

TEST(Verification, CatchesStaleDominators) {
  UpdatedFunction P(TwoExits);
  P.block("exit").splitBasicBlock(P.block("exit").getTerminator());
  EXPECT_EQ(P.complaint(), "the dominator tree is stale at @f");
}

TEST(Verification, CatchesStaleLoopInfo) {
  UpdatedFunction P(TwoExits);
  P.block("latch").splitBasicBlock(&P.instruction("next"), "tail");
  P.facts().DT.recalculate(P.facts().F);
  EXPECT_EQ(P.complaint(), "LoopInfo is stale at %loop");
}

TEST(Verification, CatchesAStaleRecurrence) {
  UpdatedFunction P(TwoExits);
  Instruction &Next = P.instruction("next");
  Next.setOperand(1, ConstantInt::get(Next.getType(), 2));
  EXPECT_EQ(P.complaint(), "ScalarEvolution is stale at %i");
  P.Form.forget(P.loop("loop"));
  EXPECT_EQ(P.complaint(), "");
}

TEST(Verification, CatchesStaleMemorySSA) {
  UpdatedFunction P(TwoExits);
  Instruction *Store = IRBuilder<>(P.block("loop").getTerminator())
                           .CreateStore(&P.value("i"), &P.value("a"));
  EXPECT_EQ(P.complaint(), "MemorySSA is stale at %loop");
  P.Form.noteAccess(*Store);
  EXPECT_EQ(P.complaint(), "");
}

TEST(Verification, CatchesAValueThatSkipsItsExit) {
  UpdatedFunction P(TwoExits);
  P.block("exit").getTerminator()->setOperand(0, &P.value("x"));
  EXPECT_EQ(P.complaint(),
            "loop %loop of @f is not in LCSSA form: %x is used in %exit");
}

TEST(VerificationDeathTest, CatchesAStaleTripCount) {
  UpdatedFunction P(TwoExits);
  P.Form.removeEdge(P.block("loop"), P.block("exit"));
  P.fillCaches();
  P.instruction("done").setOperand(1,
                                   ConstantInt::get(P.value("i").getType(), 5));
  EXPECT_DEATH(P.Form.finishRewrite("a test"), "Trip Count for");
}

TEST(VerificationDeathTest, StopsTheCompilerAndNamesTheRewrite) {
  UpdatedFunction P(TwoExits);
  P.block("exit").splitBasicBlock(P.block("exit").getTerminator());
  EXPECT_DEATH(P.Form.finishRewrite("a test"),
               "nestfold: after a test in f: the dominator tree is stale");
}
