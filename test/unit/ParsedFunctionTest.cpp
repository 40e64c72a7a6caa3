#include "ParsedFunction.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/MemorySSA.h"
#include "llvm/Analysis/ScalarEvolution.h"

#include <gtest/gtest.h>

using namespace nestfold;

TEST(ParsedFunction, GivesWorkingAnalyses) {
  ParsedFunction P(R"(
    define void @f(ptr noalias %a, ptr %b) {
    entry:
      br label %loop
    loop:
      %i = phi i64 [ 0, %entry ], [ %next, %loop ]
      %x = load i64, ptr %b
      store i64 %x, ptr %a
      %next = add i64 %i, 1
      %done = icmp eq i64 %next, 10
      br i1 %done, label %exit, label %loop
    exit:
      ret void
    })");
  EXPECT_EQ(P.facts().SE.getSmallConstantTripCount(&P.loop("loop")), 10U);
  EXPECT_TRUE(P.facts().AA.isNoAlias(&P.value("a"), &P.value("b")));
  EXPECT_NE(P.memorySSA().getMemoryAccess(&P.instruction("x")), nullptr);
}
