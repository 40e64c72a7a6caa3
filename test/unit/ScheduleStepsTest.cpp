// Each step, with its refusals. The expected trees also run like the originals,
// and pass the check of the value flow.

#include "ParsedKernel.h"
#include "TreeInterpreter.h"

#include "schedule/deps/ValueFlow.h"

#include "llvm/ADT/StringExtras.h"

#include <gtest/gtest.h>

using namespace llvm;

namespace nestfold::schedule {
namespace {

/// The tree after \p Steps, or else why the last is refused.
std::string after(StringRef Steps, StringRef Text) {
  ParsedKernel T(Text);
  if (std::string Problem = T.take(Steps); !Problem.empty())
    return StringRef(Problem).split(": ").second.str();
  EXPECT_EQ(join(T.P.steps(), "; "), Steps.str());
  if (T.P.prove())
    return "illegal";
  EXPECT_EQ(checkValueFlow(*T.K, T.P.root()).Why, "");
  for (int64_t N : {0, 1, 4, 9})
    for (int64_t M : {0, 1, 6})
      EXPECT_EQ(differenceOf(interpret(*T.K, T.K->Original, {N, M, 3}),
                             interpret(*T.K, T.P.root(), {N, M, 3})),
                "")
          << "n = " << N << ", m = " << M;
  return T.text();
}

constexpr const char *Copy = R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        A[i][j] = B[j][i])";

constexpr const char *Triangle = R"(
    for i = 0 .. n - 1
      for j = 0 .. i
        X[i] = fadd(X[i], A[j][i]))";

constexpr const char *RowSums = R"(
    for i = 0 .. n - 1
      alloc t: float
      t = X[i]
      for j = 0 .. m - 1
        t = fadd(t, fmul(A[i][j], Y[j]))
      X[i] = t)";

constexpr const char *Sweeps = R"(
    for i = 0 .. n - 1
      X[i] = A[0][i]
    for j = 0 .. m - 1
      Y[j] = X[j + 1])";

constexpr const char *Paths = R"(
    for i = 0 .. n - 1
      for j = 0 .. n - 1
        A[i][j] = fadd(A[i][j], A[j][i]))";

constexpr const char *Work = R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        X[j] = A[i][j]
      for k = 0 .. m
        B[i][k] = X[k])";

TEST(ScheduleSteps, Reindex) {
  EXPECT_EQ(after("reindex(j, 2*i)", Copy), R"(
    for i = 0 .. n - 1
      for j = 2*i .. m + 2*i - 1
        A[i][-2*i + j] = B[-2*i + j][i])");
}

TEST(ScheduleSteps, StripMine) {
  EXPECT_EQ(after("stripMine(j, 4, 0)", Copy), R"(
    for i = 0 .. n - 1
      for j.1 = 0 .. floor(m + 3, 4) - 1
        for j = 4*j.1 .. min(m - 1, 4*j.1 + 3)
          A[i][j] = B[j][i])");
  EXPECT_EQ(after("stripMine(j, 4, i + 1)", Triangle), R"(
    for i = 0 .. n - 1
      for j.1 = floor(-i + 3, 4) - 1 .. -1
        for j = max(0, i + 4*j.1 + 1) .. i + min(0, 4*j.1 + 4)
          X[i] = fadd(X[i], A[j][i]))");
  EXPECT_EQ(after("stripMine(j, 0, 0)", Copy), "a strip has no iterations");
  EXPECT_EQ(after("stripMine(j, 100000, 0)", Copy),
            "its bounds or subscripts have grown too large");
}

TEST(ScheduleSteps, SplitRange) {
  EXPECT_EQ(after("splitRange(i, 1, n - 2)", R"(
    for i = 0 .. n - 1
      X[i] = fadd(Y[max(i - 1, 0)], Y[min(i + 1, n - 1)]))"),
            R"(
    for i.1 = 0 .. min(0, n - 1)
      X[i.1] = fadd(Y[0], Y[min(n - 1, i.1 + 1)])
    for i = 1 .. n - 2
      X[i] = fadd(Y[i - 1], Y[i + 1])
    for i.2 = max(1, n - 1) .. n - 1
      X[i.2] = fadd(Y[i.2 - 1], Y[n - 1]))");
}

TEST(ScheduleSteps, Embed) {
  EXPECT_EQ(after("embed(i, 1, -1, j)", RowSums), R"(
    for i = 0 .. n - 1
      alloc t: float
      for j.1 = -1 .. -1
        t = X[i]
      for j = 0 .. m - 1
        t = fadd(t, fmul(A[i][j], Y[j]))
      X[i] = t)");
  EXPECT_EQ(after("embed(i, 0, 0, j)", RowSums), "there is no such statement");
  EXPECT_EQ(after("embed(root, 1, 0, j)", RowSums),
            "there is no such statement");
}

TEST(ScheduleSteps, Permute) {
  EXPECT_EQ(after("permute([j, i])", Triangle), R"(
    for j = 0 .. n - 1
      for i = j .. n - 1
        X[i] = fadd(X[i], A[j][i]))");
  EXPECT_EQ(after("permute([j, i])", RowSums),
            "the loops hold more than each other");
  EXPECT_EQ(after("permute([j, i])", Paths), "illegal");
  EXPECT_EQ(after("permute([j, i])", R"(
    for i = 0 .. n - 1
      for j = 0 .. max(i, m)
        A[i][j] = X[j])"),
            "the bounds cannot be solved for that order");
}

TEST(ScheduleSteps, PermuteTakesConditionsAlong) {
  EXPECT_EQ(after("permute([j, i])", R"(
    for i = 0 .. n - 1
      where i >= 2
        if fcmp.ogt:i1(X[i], Y[i])
          for j = 0 .. m - 1
            A[i][j] = X[j])"),
            R"(
    for j = 0 .. m - 1
      for i = 2 .. n - 1
        if fcmp.ogt:i1(X[i], Y[i])
          A[i][j] = X[j])");
}

TEST(ScheduleSteps, Distribute) {
  EXPECT_EQ(after("distribute(i, [0, 1], 1)", R"(
    for i = 0 .. n - 1
      X[i] = A[0][i]
      where i >= 1
        Y[i] = X[i - 1])"),
            R"(
    for i.1 = 0 .. n - 1
      X[i.1] = A[0][i.1]
    for i = 1 .. n - 1
      Y[i] = X[i - 1])");
  EXPECT_EQ(after("distribute(i, [0, 1], 0)", Work), "illegal");
  EXPECT_EQ(after("distribute(i, [0], 0)", Work),
            "the groups do not match the statements");
  EXPECT_EQ(after("distribute(i, [0, 1, 1], 0)", RowSums),
            "two groups share a scalar of the loop's own");
}

TEST(ScheduleSteps, Fuse) {
  EXPECT_EQ(after("reindex(j, 1); fuse([i, j])", Sweeps), R"(
    for i = 0 .. max(n - 1, m)
      where n - i - 1 >= 0
        X[i] = A[0][i]
      where i - 1 >= 0 and m - i >= 0
        Y[i - 1] = X[i])");
  EXPECT_EQ(after("fuse([i, j])", Sweeps), "illegal");
  EXPECT_EQ(after("fuse([j, i])", Sweeps), "the loops do not stand in a row");
  EXPECT_EQ(after("setKind(j, final, 1, 1); fuse([i, j])", Sweeps),
            "a loop has its kind already");
  EXPECT_EQ(after("fuse([i, j])", R"(
    for i = 0 .. n
      X[i] = A[0][0]
    for j = 0 .. 5000*m
      Y[0] = A[0][0])"),
            "its bounds or subscripts have grown too large");
}

TEST(ScheduleSteps, SetKind) {
  EXPECT_EQ(after("stripMine(i, 8, 0); setKind(i, lanes, 8, 4)", RowSums), R"(
    for i.1 = 0 .. floor(n + 7, 8) - 1
      for i = 8*i.1 .. min(n - 1, 8*i.1 + 7) lanes 8 by 4
        alloc t: float
        t = X[i]
        for j = 0 .. m - 1
          t = fadd(t, fmul(A[i][j], Y[j]))
        X[i] = t)");
  EXPECT_EQ(after("stripMine(j, 8, 0); setKind(j, lanes, 8, 4)", RowSums),
            "illegal");
  EXPECT_EQ(after("setKind(i, lanes, 8, 4)", Copy),
            "the loop is no strip of that width");
  EXPECT_EQ(after("stripMine(i, 2, 0); setKind(i, jammed, 2, 1)", Copy),
            "the loop holds more than a loop over lanes");
}

TEST(ScheduleSteps, IndependentLoops) {
  EXPECT_EQ(after("setKind(j, independent, 1, 1)", Copy), R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1 independent
        A[i][j] = B[j][i])");
  EXPECT_EQ(after("setKind(j, independent, 1, 1)", Triangle),
            "its iterations conflict");
  EXPECT_EQ(after("setKind(i, independent, 1, 1)", R"(
    for i = 0 .. n - 1
      alloc b: float[4] of 4
      b[0] = X[i]
      Y[i] = b[0])"),
            "its iterations share the memory of a buffer");
}

TEST(ScheduleSteps, Expand) {
  EXPECT_EQ(after("expand(i, t); distribute(i, [0, 1, 2], 1); permute([j, i])",
                  RowSums),
            R"(
    alloc t.1: float[4] of 4*n
    for i.2 = 0 .. n - 1
      t.1[i.2] = X[i.2]
    for j = 0 .. m - 1
      for i = 0 .. n - 1
        t.1[i] = fadd(t.1[i], fmul(A[i][j], Y[j]))
    for i.3 = 0 .. n - 1
      X[i.3] = t.1[i.3])");
  EXPECT_EQ(after("expand(j, t)", RowSums), "the loop declares no such array");
}

TEST(ScheduleSteps, ExpandKeepsFlagsAsBytes) {
  EXPECT_EQ(after("expand(j, t); expand(i, t.1)", R"(
    for i = 0 .. n - 1
      for j = 0 .. 3
        alloc t: i1
        t = fcmp.ogt:i1(X[i], Y[j])
        if t
          A[i][j] = X[i])"),
            R"(
    alloc t.2: i8[4][1] of 4*n
    for i = 0 .. n - 1
      for j = 0 .. 3
        t.2[i][j] = zext:i8(fcmp.ogt:i1(X[i], Y[j]))
        if trunc:i1(t.2[i][j])
          A[i][j] = X[i])");
}

TEST(ScheduleSteps, Pack) {
  EXPECT_EQ(after("pack(i, 0, 2, [i, j])", Triangle), R"(
    alloc panel.1: float[4*n][4] of 4*n*n
    for i.2 = 0 .. n - 1
      for j.3 = 0 .. i.2
        panel.1[i.2][j.3] = A[j.3][i.2]
    for i = 0 .. n - 1
      for j = 0 .. i
        X[i] = fadd(X[i], panel.1[i][j]))");
  EXPECT_EQ(after("pack(i, 0, 3, [j])", Triangle), "there is no such access");
  EXPECT_EQ(after("pack(i, 0, 0, [i])", Triangle),
            "the access is no read of memory from outside the loop");
  EXPECT_EQ(after("pack(i, 0, 2, [j])", Triangle),
            "the layout leaves out a loop in which the access moves");
  EXPECT_EQ(after("pack(j, 0, 2, [i, j])", Triangle),
            "the layout is no list of loops around the access");
  EXPECT_EQ(after("pack(i, 0, 2, [i, j])", Paths),
            "the loop writes what is to be packed");
}

TEST(ScheduleSteps, PackReadsNothingNew) {
  constexpr const char *Text = R"(
    for i = 0 .. n - 1
      where i >= 2
        A[0][i] = X[i]
      A[1][i] = X[i]
      if fcmp.ogt:i1(B[0][i], B[1][i])
        A[2][i] = Y[i])";
  EXPECT_EQ(after("pack(i, 0, 1, [i])", Text),
            "another statement reads the same, and more often");
  EXPECT_EQ(after("pack(i, 2, 1, [i])", Text),
            "the cells that are read form no simple shape");
}

TEST(ScheduleSteps, Hold) {
  EXPECT_EQ(after("hold(j, 0, 0)", R"(
    for i = 0 .. n - 1
      for j = 0 .. i - 1
        X[i] = fsub(X[i], fmul(A[i][j], X[j])))"),
            R"(
    for i = 0 .. n - 1
      alloc held.1: float
      where i - 1 >= 0
        held.1 = X[i]
      for j = 0 .. i - 1
        held.1 = fsub(held.1, fmul(A[i][j], X[j]))
      where i - 1 >= 0
        X[i] = held.1)");
  EXPECT_EQ(after("hold(j, 0, 0)", Copy),
            "the access is no cell that stays put");
  EXPECT_EQ(after("hold(j, 0, 1)", Triangle),
            "another statement uses the cell more");
  constexpr const char *Text = R"(
    for j = 0 .. m - 1
      X[n] = fadd(X[n], X[j])
      if fcmp.ogt:i1(B[0][j], B[1][j])
        Y[0] = B[0][j])";
  EXPECT_EQ(after("hold(j, 0, 0)", Text), "another access may meet the cell");
  EXPECT_EQ(after("hold(j, 1, 0)", Text),
            "it is not known when the cell is used");
}

TEST(ScheduleSteps, Mirror) {
  EXPECT_EQ(after("mirror(i, 0, 2)", Paths), R"(
    alloc mirror.3: float[4*n][4] of 4*n*n
    where n - 1 >= 0
      for i.1 = 0 .. n - 1 final
        for i.2 = 0 .. n - 1 final
          mirror.3[i.2][i.1] = A[i.1][i.2]
    for i = 0 .. n - 1
      for j = 0 .. n - 1
        A[i][j] = fadd(A[i][j], mirror.3[i][j])
        mirror.3[j][i] = A[i][j])");
  EXPECT_EQ(after("mirror(i, 0, 1)", Triangle),
            "the access is no read of a plain table");
  EXPECT_EQ(after("mirror(i, 0, 1)", R"(
    for i = 0 .. n - 1
      X[i] = A[2*i][0])"),
            "the cells that are read form no simple shape");
}

TEST(ScheduleSteps, Privatize) {
  EXPECT_EQ(after("stripMine(i, 4, 0); privatize(i.1, X)", Work), R"(
    alloc X.2: float[16][4] of 16*m + 16
    where floor(n + 3, 4) - 1 >= 0
      where n - 1 >= 0
        for i.4 = 0 .. m final
          for i.5 = 0 .. 3
            X.2[i.4][i.5] = X[i.4]
    for i.1 = 0 .. floor(n + 3, 4) - 1
      for i = 4*i.1 .. min(n - 1, 4*i.1 + 3)
        for j = 0 .. m - 1
          X.2[j][i - 4*i.1] = A[i][j]
        for k = 0 .. m
          B[i][k] = X.2[k][i - 4*i.1]
    where floor(n + 3, 4) - 1 >= 0
      where m - 1 >= 0 and n - 1 >= 0
        for i.3 = 0 .. m - 1 final
          X[i.3] = X.2[i.3][-4*floor(n + 3, 4) + min(n, 4*floor(n + 3, 4)) + 3])");
  EXPECT_EQ(after("stripMine(i, 4, 0); privatize(i.1, B)", Work),
            "the iterations touch different cells");
  EXPECT_EQ(after("stripMine(i, 4, 0); privatize(i.1, X)", R"(
    for i = 0 .. n - 1
      Y[i] = X[0]
      X[0] = A[0][i])"),
            "an iteration may read what another wrote");
  EXPECT_EQ(after("privatize(i, X)", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        X[0] = A[i][j])"),
            "the loop is no loop over strips");
}

TEST(ScheduleReplay, MalformedLinesTakeNoStep) {
  for (auto [Line, Cause] : {
           std::pair("unroll(i)", "there is no step 'unroll'"),
           {"reindex(q, 1)", "there is no variable 'q'"},
           {"reindex(i)", "expected ',' at ')'"},
           {"reindex(i, 1) x", "expected the end of the line at 'x'"},
           {"permute([j, i)", "expected ']' at ')'"},
           {"setKind(i, wide, 1, 1)", "there is no kind of loop 'wide'"},
           {"expand(i, t)", "there is no array 't'"},
           {"hold(i, -1, 0)", "the number -1 is out of range"},
           {"reindex(n, 1)", "there is no such loop"},
       }) {
    ParsedKernel T(Copy);
    EXPECT_EQ(T.take(Line), Line + std::string(": ") + Cause);
    EXPECT_TRUE(T.P.steps().empty());
  }
}

TEST(ScheduleReplay, CatchesAVariableOutOfItsLoop) {
  EXPECT_TRUE(after("reindex(i, j)", Copy)
                  .starts_with("a variable is used outside its loop"));
}

} // namespace
} // namespace nestfold::schedule
