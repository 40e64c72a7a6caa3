// The text form, the verifier, constraints and simplification.

#include "ParsedKernel.h"
#include "TreeInterpreter.h"

#include "schedule/ir/Parser.h"
#include "schedule/ir/Printer.h"
#include "schedule/ir/Simplify.h"
#include "schedule/ir/Verifier.h"
#include "schedule/steps/Scan.h"

#include "llvm/Support/ScopedPrinter.h"

#include <gtest/gtest.h>

#include <random>

using namespace llvm;

namespace nestfold::schedule {
namespace {

/// The text as it prints again, or else the error.
std::string reprinted(StringRef Text) {
  LLVMContext Context;
  Module M("test", Context);
  auto K = parseKernel(Text, M);
  if (!K)
    return toString(K.takeError());
  std::string Again;
  raw_string_ostream OS(Again);
  printSignature(OS, **K);
  print(OS, (*K)->Original);
  return Again;
}

constexpr const char *EveryForm = R"(parameter n: 0 .. inf
parameter m: -4 .. 18446744073709551615
parameter p
array A: float[4*n][4]
array R: double[8]->[8]
input $0: float
input $1: ptr addrspace(1)
input $2: { float, float }
result sum: i32
alloc b: i8[n][1] of n*m
for i = max(0, p) .. floor(n, m) - 1 final
  alloc t: i1
  t = fcmp.olt:i1(A[i][choice(p, 3, n)], (float 1.500000e+00))
  if rarely t
    R[i][0] = @hypot(R[i][1], fpext:double(llvm.sqrt($0)))
  where i - 2 >= 0 and -i + 9 >= 0 or p >= 0
    sum = add(sum, index:i32(n*i)) in any order
for r = 0 .. 1 jammed 2
  for j = 0 .. min(7, n) lanes 8 by 4
    b[r][j] = A[r][j]:i8
for k = 0 .. floor(n, 4) independent
  alloc v: floatx2
  let %0 = icmp.sle:i1x2((<2 x i32> <i32 0, i32 1>), broadcast:i32x2(sum))
  v = fill_idle:floatx2(A[0][k]:floatx2 where(%0, concat:floatx2($0, $0)), %0)
  and A[1][k]:floatx2 = shuffle<1, 0>(v) masked %0
  and b[0][k] = zext:i8(any:i1(%0))
)";

TEST(ScheduleText, EveryFormPrintsAsItWasRead) {
  EXPECT_EQ(reprinted(EveryForm), EveryForm);
}

TEST(ScheduleText, NoCutOrDamagedTextCrashes) {
  std::string Text = EveryForm;
  for (size_t Place : seq(Text.size())) {
    // Whatever is accepted must read back.
    for (const std::string &Bad :
         {Text.substr(0, Place), std::string(Text).erase(Place, 1)})
      if (std::string Once = reprinted(Bad); !Once.starts_with("line "))
        EXPECT_FALSE(reprinted(Once).starts_with("line ")) << Bad;
  }
}

TEST(ScheduleText, AcceptsShorterForms) {
  ParsedKernel T(R"(
    for i = 0..2*(n - 1) ; a comment
      where i <= m and m >= 3
        X[-i] = (float 0.0))");
  EXPECT_EQ(T.text(), R"(
    for i = 0 .. 2*n - 2
      where m - i >= 0 and m - 3 >= 0
        X[-i] = (float 0.000000e+00))");
}

TEST(ScheduleText, StatementsKnowTheirInstances) {
  ParsedKernel T(R"(
    X[0] = Y[0]
    for i = 0 .. n
      X[1] = fadd(X[1], Y[i]) in any order)");
  const Assign &Fold = *statementsOf(T.K->Original)[1].Assignment;
  EXPECT_TRUE(equal(Fold.Instance,
                    ArrayRef<Polynomial>{1, Polynomial(T.K->variable("i"))}));
  EXPECT_EQ(Fold.Folds, Folding::InAnyOrder);
}

TEST(ScheduleText, ErrorsNameTheLineAndTheCause) {
  for (auto [Text, Cause] : {
           std::pair("A[q] = A[0]", "there is no variable 'q'"),
           {"B[0] = A[0]", "there is no array 'B'"},
           {"A[0] = B[0]", "there is no array 'B'"},
           {"A[0] = frob(A[0])", "there is no operation 'frob'"},
           {"A[0] = fadd(A[0])", "the operands of 'fadd' do not fit it"},
           {"A[0] = %1", "there is no value %1"},
           {"A[0] = $0", "the number 0 is out of range"},
           {"A[0] = (float 1.0", "a bracket is never closed"},
           {"A[0] = A[0] A", "expected the end of the line at 'A'"},
           {"for i = 0", "expected '..' at the end"},
           {"for i = 0 .. min(1)", "'min' has the wrong number of operands"},
           {"array A: i8[1]", "the name 'A' is taken"},
           {"array B: real[4]", "'real' is no type of a value"},
           {"array B: i8[0]", "the last stride must be a positive constant"},
       })
    EXPECT_EQ(reprinted("array A: float[4]\n\n" + std::string(Text)),
              "line 3: " + std::string(Cause));
  EXPECT_EQ(reprinted("for i = 0 .. 1\n    alloc s: i8\n  alloc t: i8"),
            "line 3: it is indented unlike the lines before it");
}

TEST(ScheduleVerifier, NamesEachBrokenRule) {
  for (auto [Text, Rule] : {
           std::pair("for i = 0 .. n\n X[i] = Y[i]", ""),
           {"for i = 0 .. n\nX[i] = Y[0]",
            "a variable is used outside its loop"},
           {"for i = 0 .. n\nfor i = 0 .. n", "two loops have one variable"},
           {"for i = 0 .. n\n alloc t: float\nX[0] = t",
            "an array is used outside the block that declares it"},
           {"A[0] = X[0]", "an access has the wrong number of subscripts"},
           {"alloc t: i32\nX[0] = t:float",
            "a scalar is accessed with another type"},
           {"X[0] = (i32 1)", "a value is stored with another type"},
           {"if X[0]", "a condition is no flag"},
           {"alloc t: i1\nif t\n t = t",
            "a condition reads what its body writes"},
           {"for i = 0 .. 1 jammed 2",
            "a jammed loop holds something other than a loop over lanes"},
           {"for i = 0 .. 1 lanes 6 by 4",
            "a loop's width is no multiple of its lanes"},
           {"for i = 0 .. n independent\n alloc b: i8[1] of 4",
            "an independent loop declares a buffer"},
       }) {
    ParsedKernel T(Text);
    std::string Message = toString(verify(*T.K, T.K->Original));
    EXPECT_EQ(StringRef(Message).split(" in:").first.str(), Rule);
  }
}

std::string simplified(StringRef Text) {
  ParsedKernel T(Text);
  return textOf(simplify(*T.K, T.K->Original, {}));
}

TEST(ScheduleSimplify, ConditionsGoIntoBoundsOrOutside) {
  EXPECT_EQ(simplified(R"(
    for j = 0 .. n
      where 2*j <= m and p >= 1
        X[j] = Y[j])"),
            R"(
    where p - 1 >= 0
      for j = 0 .. min(n, floor(m, 2))
        X[j] = Y[j])");
}

TEST(ScheduleSimplify, DropsWhatTheLoopsDecide) {
  EXPECT_EQ(simplified(R"(
    for i = 1 .. n
      alloc t: float
      for j = n + 1 .. i
        t = X[j]
      where i >= 1 or m >= 3
        X[max(i - 1, 0)] = Y[min(i, m)])"),
            R"(
    for i = 1 .. n
      X[i - 1] = Y[min(m, i)])");
}

/// Random systems in `x` and `y` and the parameter `n`, all within a small box.
class ScheduleConstraints : public testing::Test {
protected:
  static constexpr int64_t Side = 5;

  int64_t pick(int64_t Low, int64_t High) {
    return Low + int64_t(Random() % (High - Low + 1));
  }
  Polynomial linear() {
    return Polynomial(X) * pick(-2, 2) + Polynomial(Y) * pick(-2, 2) +
           Polynomial(N) * pick(-1, 1) + pick(-4, 6);
  }
  Polynomial piecewise() {
    SymbolTable &Symbols = T.K->Symbols;
    Polynomial A = linear(), B = linear(), C = linear();
    Polynomial Parts[] = {0, Symbols.min(A, B), Symbols.max(A, B),
                          Symbols.quotient(A, pick(2, 3)),
                          Symbols.choice(A, B, C)};
    Polynomial Part = Parts[pick(0, 4)];
    return Part * pick(-2, 2) + linear();
  }
  Constraints box() {
    return {Polynomial(X) + Side, Side - Polynomial(X), Polynomial(Y) + Side,
            Side - Polynomial(Y), Side - Polynomial(N)};
  }
  /// The points of the box at which \p All hold, in the order of n, x and y.
  std::vector<Bindings> solutionsOf(const Constraints &All) {
    std::vector<Bindings> Found;
    for (int64_t AtN : seq(Side + 1))
      for (int64_t AtX : seq(-Side, Side + 1))
        for (int64_t AtY : seq(-Side, Side + 1))
          if (Bindings At{{&N, AtN}, {&X, AtX}, {&Y, AtY}}; holds(All, At))
            Found.push_back(At);
    return Found;
  }
  static bool holds(const Constraints &All, const Bindings &At) {
    return all_of(All, [&](auto &P) { return evaluate(P, At) >= 0; });
  }

  ParsedKernel T{""};
  const Symbol &N = *T.K->Parameters[0], &X = T.K->variable("x"),
               &Y = T.K->variable("y");
  std::minstd_rand Random{1};
};

TEST_F(ScheduleConstraints, WhatIsClaimedHoldsAtEveryPoint) {
  int Implied = 0, Contradicted = 0;
  for (int Round = 0; Round < 1000; ++Round) {
    Constraints Raw = {piecewise(), piecewise(), linear()}, Given = box();
    addConstraints(Raw, Given);
    std::vector<Bindings> Points = solutionsOf(Raw);
    ASSERT_EQ(solutionsOf(Given), Points);

    Polynomial P = piecewise(), Simple = simplify(T.K->Symbols, P, Given);
    bool Implies = implies(Given, P);
    for (const Bindings &At : Points) {
      ASSERT_TRUE(!Implies || evaluate(P, At) >= 0) << to_string(P);
      ASSERT_EQ(evaluate(Simple, At), evaluate(P, At)) << to_string(P);
    }
    Implied += Implies && !Points.empty();
    Contradicted += contradicts(Given);
    ASSERT_TRUE(!contradicts(Given) || Points.empty());
  }
  EXPECT_GT(Implied, 50);
  EXPECT_GT(Contradicted, 20);
}

TEST_F(ScheduleConstraints, ExtremesBoundEveryValue) {
  for (int Round = 0; Round < 200; ++Round) {
    Polynomial P = piecewise();
    Range Over{Polynomial(X) - 2, Polynomial(N)};
    Polynomial Least = extreme(T.K->Symbols, P, Y, Over, false),
               Most = extreme(T.K->Symbols, P, Y, Over, true);
    ASSERT_TRUE(Least.isValid() && !Least.mentions(Y) && !Most.mentions(Y));
    for (const Bindings &At :
         solutionsOf({Polynomial(Y) - Over.First, Over.Last - Polynomial(Y)}))
      ASSERT_TRUE(holds({P - Least, Most - P}, At)) << to_string(P);
  }
}

TEST_F(ScheduleConstraints, ScanVisitsExactlyTheSolutions) {
  int Scanned = 0;
  for (int Round = 0; Round < 500; ++Round) {
    Constraints All = box();
    addConstraints({linear(), linear(), piecewise()}, All);
    std::optional<Scan> Loops = scan(*T.K, All, {&X, &Y}, {});
    if (!Loops)
      continue;
    std::vector<Bindings> Visited;
    const For &Outer = Loops->Loops[0], &Inner = Loops->Loops[1];
    for (Bindings At{{&N, 0}}; At[&N] <= Side; ++At[&N])
      if (holds(Loops->Outside, At))
        for (int64_t I = evaluate(Outer.First, At);
             I <= evaluate(Outer.Last, At); ++I) {
          At[&X] = I;
          for (int64_t J = evaluate(Inner.First, At);
               J <= evaluate(Inner.Last, At); ++J) {
            At[&Y] = J;
            Visited.push_back(At);
          }
        }
    ASSERT_EQ(Visited, solutionsOf(All));
    Scanned += !Visited.empty();
  }
  EXPECT_GT(Scanned, 150);
}

} // namespace
} // namespace nestfold::schedule
