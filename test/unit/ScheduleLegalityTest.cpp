// The test of legality and the check of the value flow, against each other and
// against execution.

#include "ParsedKernel.h"
#include "TreeInterpreter.h"

#include "compat/IR.h"
#include "schedule/deps/ValueFlow.h"
#include "schedule/ir/Scanner.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

#include <random>

using namespace llvm;

namespace nestfold::schedule {
namespace {

std::string describe(const Verdict &Found) {
  return Found.Kind == Verdict::Same    ? "same"
         : Found.Kind == Verdict::Wrong ? "wrong: " + Found.Why
                                        : "not checked: " + Found.Why;
}

/// The verdict on \p Steps, which need not be legal.
std::string flowAfter(StringRef Steps, StringRef Text) {
  ParsedKernel T(Text);
  EXPECT_EQ(T.take(Steps), "");
  return describe(checkValueFlow(*T.K, T.P.root()));
}

/// The verdict after \p Steps, and a slip in node number \p Number of the text.
template <typename NodeType>
std::string flowWithSlip(StringRef Steps, StringRef Text, unsigned Number,
                         function_ref<void(NodeType &, Kernel &)> Slip) {
  ParsedKernel T(Text);
  EXPECT_EQ(T.take(Steps), "");
  EXPECT_EQ(describe(checkValueFlow(*T.K, T.P.root())), "same");
  Block Root;
  walk(T.P.root(), [&](const Node &N, PathRef Around) {
    if (!isa<NodeType>(N) || Number-- != 0)
      return;
    NodeType New = cast<NodeType>(N);
    Slip(New, *T.K);
    Path To(Around);
    To.push_back(&N);
    Root = replace(*T.K, T.P.root(), To, T.K->add(std::move(New)));
  });
  return describe(checkValueFlow(*T.K, Root));
}

constexpr const char *Product = R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        X[i] = fadd(X[i], fmul(A[i][j], sitofp:float(index:i32(j)))))";

TEST(ScheduleValueFlow, EachInstanceRunsOnce) {
  auto WithLast = [](const char *Last) {
    return flowWithSlip<For>(
        "stripMine(j, 4, 0)", Product, 2,
        [&](For &L, Kernel &K) { L.Last = Scanner(K, Last).polynomial(); });
  };
  EXPECT_EQ(WithLast("min(m - 1, 4*j.1 + 2)"),
            "wrong: the write to X[i] is left out");
  EXPECT_EQ(WithLast("4*j.1 + 3"),
            "wrong: the write to X[i] runs where it did not");
  EXPECT_EQ(WithLast("min(m - 1, 4*j.1 + 4)"),
            "wrong: the write to X[i] runs twice");
}

TEST(ScheduleValueFlow, EachInstanceComputesTheSame) {
  EXPECT_EQ(flowWithSlip<Assign>("", Product, 0,
                                 [](Assign &A, Kernel &) {
                                   A.Stores[0].Value = A.value().Operands[1];
                                 }),
            "wrong: the write to X[i] computes something else");
  EXPECT_EQ(
      flowWithSlip<Assign>("", "for i = 0 .. n\n X[i]:i32 = index:i32(i)", 0,
                           [](Assign &A, Kernel &K) {
                             A.Stores[0].Value =
                                 &K.index(A.value().Value + 1, A.value().Ty);
                           }),
      "wrong: the write to X[i]:i32 computes another index");
}

TEST(ScheduleValueFlow, EachReadSeesItsWrite) {
  constexpr const char *Text = R"(
    for i = 0 .. n
      for j = 0 .. m
        A[i + 1][j] = A[i][j + 1])";
  EXPECT_EQ(flowAfter("reindex(j, i); permute([j, i])", Text), "same");
  EXPECT_EQ(flowAfter("permute([j, i])", Text),
            "wrong: the read of A[i][j + 1] for the write to A[i + 1][j] sees "
            "another write");
}

TEST(ScheduleValueFlow, TheLastWriteStaysLast) {
  EXPECT_EQ(flowAfter("permute([j, i])", R"(
    for i = 0 .. n
      for j = 0 .. m
        X[i + j] = A[i][j])"),
            "wrong: X ends with other values");
  EXPECT_EQ(flowAfter("distribute(i, [1, 0], 0)", R"(
    result r: float
    for i = 0 .. n
      r = X[i]
      r = Y[i])"),
            "wrong: r ends with other values");
  EXPECT_EQ(flowAfter("distribute(i, [0, 1], 0)", R"(
    for i = 0 .. n
      X[i]:double = A[0][i]:double
      X[i + 1] = Y[i])"),
            "wrong: X ends with other values");
}

TEST(ScheduleValueFlow, CopiesAreSeenThrough) {
  auto PackingTo = [](int64_t More) {
    return flowWithSlip<For>("pack(j, 0, 2, [j])", Product, 1,
                             [&](For &L, Kernel &) { L.Last += More; });
  };
  EXPECT_EQ(
      PackingTo(-1),
      "wrong: the read of panel.1[j] for the write to X[i] sees another write");
  EXPECT_EQ(PackingTo(1),
            "wrong: a copy reads more of A than the program touches");
  EXPECT_EQ(flowWithSlip<If>("hold(j, 0, 0)", Product, 1,
                             [](If &Store, Kernel &) { Store.Where = {{}}; }),
            "wrong: X ends with other values");
}

TEST(ScheduleValueFlow, ParallelIterationsDoNotConflict) {
  auto With = [](unsigned Loop, LoopKind Kind) {
    return flowWithSlip<For>("", Product, Loop,
                             [&](For &L, Kernel &) { L.Order = Kind; });
  };
  EXPECT_EQ(With(0, LoopKind::Lanes), "same");
  for (LoopKind Kind :
       {LoopKind::Lanes, LoopKind::Jammed, LoopKind::Independent})
    EXPECT_EQ(With(1, Kind), "wrong: two iterations of loop j conflict");
}

TEST(ScheduleValueFlow, ASkippedWriteKeepsTheOldValue) {
  // Were the last write always made, the order of the others would not matter.
  constexpr const char *Text = R"(
    for i = 0 .. n
      X[i] = A[0][i]
      X[i] = A[1][i]
      if fcmp.ogt:i1(Y[i], Y[0])
        X[i] = A[2][i])";
  EXPECT_EQ(flowAfter("distribute(i, [0, 1, 2], 2)", Text), "same");
  EXPECT_EQ(flowAfter("distribute(i, [1, 0, 2], 2)", Text),
            "wrong: the write to X[i] keeps another value where it is skipped");
  EXPECT_EQ(
      flowWithSlip<If>("", Text, 0,
                       [](If &Branch, Kernel &) { Branch.Test = nullptr; }),
      "wrong: the write to X[i] has other conditions");
}

TEST(ScheduleValueFlow, OnlySomeFoldsMayChangeTheirOrder) {
  std::string Sum = R"(
    for k = 0 .. p
      for i = 0 .. n
        for j = 0 .. m
          X[0]:i32 = add(X[0]:i32, A[i][j]:i32))";
  std::string Free = Sum + " in any order",
              Steps = "permute([j, i]); hold(i, 0, 0)";
  EXPECT_TRUE(flowAfter(Steps, Sum).starts_with("wrong: the read of held.1"));
  EXPECT_EQ(flowAfter(Steps, Free), "same");
  EXPECT_EQ(flowWithSlip<Assign>(Steps, Free, 2,
                                 [](Assign &Store, Kernel &) {
                                   Store.Stores[0].To.Subscripts[0] = 1;
                                 }),
            "wrong: the write to X[0]:i32 loses terms");

  // No term may pass a read of the sum.
  Free += "\n      Y[k] = X[0]";
  EXPECT_EQ(flowAfter(Steps, Free), "same");
  EXPECT_TRUE(flowAfter("distribute(k, [0, 1], 0); permute([j, k, i])", Free)
                  .starts_with("wrong"));
}

TEST(ScheduleValueFlow, WhatIslCannotDecideIsNotChecked) {
  constexpr const char *Text = R"(
    for i = 0 .. n
      for j = 0 .. m
        A[i][j] = X[i*j])";
  EXPECT_EQ(flowAfter("permute([j, i])", Text), "same");
  EXPECT_TRUE(
      flowAfter("pack(i, 0, 1, [i, j])", Text).starts_with("not checked"));

  ParsedKernel T(Product);
  T.take("stripMine(j, 4, 0); hold(j, 0, 0); permute([j.1, i])");
  // Wherever the budget ends, a right plan is never called wrong.
  for (unsigned long Budget = 1; Budget < 20000; Budget += Budget / 8 + 1)
    EXPECT_EQ(checkValueFlow(*T.K, T.P.root(), Budget).Kind,
              Verdict::NotChecked)
        << Budget;
  EXPECT_EQ(describe(checkValueFlow(*T.K, T.P.root())), "same");
}

/// Makes nests over the loops `i`, `j` and `k`, and steps to take on them.
class ScheduleRandomPlans : public testing::Test {
protected:
  unsigned below(size_t Count) { return Random() % Count; }
  std::string oneOf(ArrayRef<std::string> All) {
    return All[below(All.size())];
  }

  std::string subscript(const std::string &Inner) {
    std::string Base =
        oneOf({"i", "i", Inner, Inner, "i + " + Inner, "2*" + Inner, "n", "0"});
    return Base + oneOf({"", "", "", " + 1", " - 1"});
  }
  std::string access(const std::string &Inner) {
    std::string Text = oneOf({"A", "A", "B", "X", "Y"});
    for (int Rank = Text < "X" ? 2 : 1; Rank > 0; --Rank)
      Text += '[' + subscript(Inner) + ']';
    return Text;
  }
  std::string statement(const std::string &Inner, size_t Indent);
  std::string nest();
  std::string step(const Plan &P);

  std::minstd_rand Random{1};
};

std::string ScheduleRandomPlans::statement(const std::string &Inner,
                                           size_t Indent) {
  std::string Start = '\n' + std::string(Indent, ' '), Text = Start;
  if (below(5) == 0)
    Text +=
        oneOf({"where " + Inner + " >= 2", "where i >= 3 or " + Inner + " <= 1",
               "if fcmp.ogt:i1(C[i][" + Inner + "], C[0][0])"}) +
        Start + ' ';
  std::string To = access(Inner), From = access(Inner),
              Term = "C[" + Inner + "][i]";
  if (below(5) == 0)
    return Text +
           formatv("{0}:i8 = add({0}:i8, {1}:i8) in any order", To, Term).str();
  return Text + formatv("{0} = fsub({1}, {2})", To, Term, From).str();
}

std::string ScheduleRandomPlans::nest() {
  std::string Text = "for i = 0 .. n - 1";
  for (const char *Inner : {"j", "k"}) {
    if (*Inner == 'k' && below(2) == 0)
      break;
    if (below(4) == 0)
      Text += statement("i", 1);
    Text +=
        formatv("\n for {0} = {1}", Inner,
                oneOf({"0 .. m - 1", "0 .. m - 1", "0 .. i", "i + 1 .. m"}));
    for (unsigned Count = 1 + below(2); Count > 0; --Count)
      Text += statement(Inner, 2);
  }
  return Text;
}

std::string ScheduleRandomPlans::step(const Plan &P) {
  SmallVector<Statement, 0> All = statementsOf(P.root());
  SmallVector<const For *> Loops = loopsOf(All[below(All.size())].Around);
  if (Loops.empty())
    return "";
  size_t Depth = below(Loops.size());
  StringRef Own = Loops[Depth]->Variable->Name;
  StringRef Outer = Depth ? Loops[Depth - 1]->Variable->Name : "m";
  SmallVector<std::string> Groups, Inside;
  for (size_t Count = statementsOf(Loops[Depth]).size(); Count > 0; --Count)
    Groups.push_back(oneOf({"0", "1"}));
  for (const For *L : drop_begin(Loops, Depth))
    Inside.push_back(L->Variable->Name.str());
  std::string Place = std::to_string(below(Groups.size()));
  Place += oneOf({", 0", ", 1", ", 2"});
  return formatSome(
      oneOf({"permute([{0}, {1}])", "permute([{0}, {1}])",
             "reindex({0}, {1}); permute([{0}, {1}])", "reindex({0}, 1)",
             "stripMine({0}, 3, 0)", "splitRange({0}, 1, {1})",
             "distribute({0}, [{2}], 0)", "fuse([j, k])",
             "setKind({0}, independent, 1, 1)",
             "stripMine({0}, 2, 0); setKind({0}, lanes, 2, 1)",
             "hold({0}, {3})", "mirror({0}, {3})", "pack({0}, {3}, [{4}])",
             "stripMine(i, 2, 0); privatize(i.1, X)"})
          .c_str(),
      Own, Outer, join(Groups, ", "), Place, join(Inside, ", "));
}

TEST_F(ScheduleRandomPlans, ProofFlowAndExecutionAgree) {
  int Proved = 0, Caught = 0;
  for (int Round = 0; Round < 150; ++Round) {
    std::string Text = nest();
    ParsedKernel T(Text);
    for (int Tries = 0; Tries < 8 && T.P.steps().size() < 3; ++Tries)
      if (Plan Before = T.P; !T.take(step(T.P)).empty())
        T.P = Before;
    SCOPED_TRACE(Text + '\n' + join(T.P.steps(), "; "));
    bool IsProved = !T.P.prove();
    Verdict Flow = checkValueFlow(*T.K, T.P.root());
    std::string Difference;
    for (auto [N, M] : {std::pair(0, 2), {1, 0}, {2, 1}, {3, 7}, {7, 5}})
      Difference += differenceOf(interpret(*T.K, T.K->Original, {N, M, 0}),
                                 interpret(*T.K, T.P.root(), {N, M, 0}));
    if (IsProved) {
      EXPECT_EQ(Difference, "");
      EXPECT_NE(Flow.Kind, Verdict::Wrong) << Flow.Why;
    }
    EXPECT_TRUE(Difference.empty() || Flow.Kind != Verdict::Same) << Difference;
    Proved += IsProved && Flow.Kind == Verdict::Same;
    Caught += Flow.Kind == Verdict::Wrong;
  }
  EXPECT_GT(Proved, 50);
  EXPECT_GT(Caught, 15);
}

/// The iterations of \p Around, after those in \p At.
void addIterations(ArrayRef<const For *> Around, Bindings At,
                   std::vector<Bindings> &Into) {
  if (Around.empty())
    return Into.push_back(At);
  const For &L = *Around.front();
  for (int64_t Index = evaluate(L.First, At); Index <= evaluate(L.Last, At);
       ++Index) {
    At[L.Variable] = Index;
    addIterations(Around.drop_front(), At, Into);
  }
}

TEST_F(ScheduleRandomPlans, DistancesHoldForEveryPairThatMeets) {
  int Confirmed = 0;
  auto Check = [&](const Kernel &K, const Conflict &C) {
    Distance Apart(K, C, 0);
    Bindings Sizes{{K.Parameters[0], 4}, {K.Parameters[1], 5}};
    std::vector<Bindings> Firsts, Seconds;
    addIterations(loopsOf(C.First.Around), Sizes, Firsts);
    addIterations(loopsOf(C.Second.Around), Sizes, Seconds);
    for (const Bindings &First : Firsts)
      for (const Bindings &Second : Seconds) {
        if (!equal(C.A.Subscripts, C.B.Subscripts, [&](auto &A, auto &B) {
              return evaluate(A, First) == evaluate(B, Second);
            }))
          continue;
        ASSERT_FALSE(Apart.neverMeet());
        for (auto [Loop, Index] : First)
          if (std::optional<int64_t> Steps = Apart.along(*Loop)) {
            ASSERT_EQ(Second.at(Loop) - Index, *Steps);
            Confirmed += *Steps != 0;
          }
      }
  };
  for (int Round = 0; Round < 500; ++Round) {
    ParsedKernel T(nest());
    SCOPED_TRACE(T.text());
    SmallVector<Statement, 0> All = statementsOf(T.P.root());
    for (const Statement &First : All)
      for (const Statement &Second : All)
        for (const Conflict &C : conflictsOf(First, Second))
          Check(*T.K, C);
  }
  EXPECT_GT(Confirmed, 500);
}

} // namespace
} // namespace nestfold::schedule
