// Lowers tiles for each class of machine, and runs them against the serial
// tree: in the interpreter, which sees every access, and as emitted code.

#include "ParsedKernel.h"
#include "TreeInterpreter.h"

#include "compat/IR.h"
#include "schedule/emit/Emit.h"
#include "schedule/ir/Verifier.h"
#include "schedule/lower/Lower.h"

#include "llvm/ExecutionEngine/ExecutionEngine.h"
#include "llvm/ExecutionEngine/MCJIT.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <gtest/gtest.h>

#include <random>

using namespace llvm;

namespace nestfold::schedule {
namespace {

/// Loops `i` and `j` of the nest become the rows and the lanes of a tile.
struct Case {
  const char *Name;
  const char *Text;
  /// Something that the lowered tree must hold, if there are masks and rows.
  const char *Shows;
};

std::ostream &operator<<(std::ostream &OS, const Case &C) {
  return OS << C.Name;
}

const Case Cases[] = {
    {"Product", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        alloc t: float
        t = C[i][j]
        for k = 0 .. p - 1
          t = fadd(t, fmul(A[i][k], B[k][j]))
        C[i][j] = t)",
     "masked"},
    {"LowerTriangleInMemory", R"(
    for i = 0 .. n - 1
      for j = 0 .. i
        for k = 0 .. p - 1
          C[i][j] = fadd(C[i][j], fdiv(A[i][k], B[k][j])))",
     "masked"},
    {"UpperTriangle", R"(
    for i = 0 .. n - 1
      for j = i + 1 .. m - 1
        for k = 0 .. p - 1
          C[i][j] = fsub(C[i][j], fdiv(A[j][k], sitofp:float(index:i32(2*j - i)))))",
     "icmp.sge"},
    {"Transpose", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        A[i][j] = B[j][i]
        C[j][i] = fadd(A[i][j], X[j]))",
     "shuffle<0, 8, 1, 9"},
    {"RowsInLanes", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        alloc t: float
        t = X[i]
        for k = 1 .. p
          t = fsub(fmul(A[i][k], B[j][k]), t)
        C[i][j] = t)",
     "shuffle<0, 8, 1, 9"},
    {"Backward", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        for k = 0 .. p - 1
          where j >= k
            C[i][m - j] = fadd(C[i][m - j], fdiv(A[i][k], X[k - j])))",
     "shuffle<7, 6"},
    {"ConditionsOnIndices", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        for k = 0 .. p - 1
          where k <= i
            C[i][j] = fsub(B[k][j], C[i][j])
          where 2*j <= k + i or j >= 9
            C[i][j] = fadd(C[i][j], A[i][j + k])
          where min(j, 5) >= k
            C[i][j] = fmul(C[i][j], X[max(j - k, 2)]))",
     "or("},
    {"ConditionsOnData", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        alloc t: float
        t = C[i][j]
        for k = 0 .. p - 1
          if fcmp.ogt:i1(A[i][k], (float 0.0))
            t = fadd(t, B[k][j])
            if fcmp.olt:i1(B[k][j], X[j])
              t = fdiv(t, Y[k])
              C[i][j] = t)",
     "fill_idle"},
    {"LoopUnderACondition", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        if fcmp.ogt:i1(A[i][j], X[j])
          for k = 0 .. p - 1
            C[j][i] = fadd(C[j][i], B[j][k]))",
     "any"},
    {"GuardedDivision", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        for k = 0 .. p - 1
          C[i][j] = select(fcmp.one:i1(B[k][j], (float 0.0)), fdiv(C[i][j], B[k][j]), X[k]))",
     "chosen"},
    {"RootThatSetsErrno", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        for k = 0 .. p - 1
          alloc t: float
          t = @sqrtf(fadd(A[i][k], B[k][j]))
          C[i][j] = select(fcmp.ord:i1(t, t), fadd(t, C[i][j]), C[i][j]))",
     "if rarely"},
    {"OneByOne", R"(
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        alloc t: float
        t = X[j]
        for k = 0 .. p - 1
          t = frem(fadd(t, A[i][k]), (float 0.75))
          where j <= 0
            Y[i] = fadd(Y[i], t)
        C[i][j] = t)",
     "] of "},
    {"NarrowIntegers", R"(
    array S: i8[256][1]
    for i = 0 .. n - 1
      for j = 0 .. m - 1
        for k = 0 .. p - 1
          C[i][j]:i32 = add(sext:i32(S[j][k]), sext:i32(S[i][j + k]))
          if icmp.sgt:i1(S[k][j], (i8 0))
            A[i][j]:i32 = sext:i32(S[i][j]))",
     "sext:i32x8"},
};

const char *const Machines[] = {"sse2",    "avx2", "avx512",
                                "aarch64", "arm",  "scalar"};

/// With no rows, only loop `j` runs in step.
Block lowered(ParsedKernel &T, const Machine &Target, unsigned Rows,
              unsigned Vectors) {
  unsigned Lanes = Target.lanesOf(32), Width = Lanes * Vectors;
  T.P = Plan(*T.K, T.Order);
  EXPECT_EQ(T.take(formatSome(
                Rows ? "stripMine(j, {0}, 0); stripMine(i, {2}, 0);"
                       "permute([j.1, i]); setKind(j, lanes, {0}, {1});"
                       "setKind(i, jammed, {2}, 1)"
                     : "stripMine(j, {0}, 0); setKind(j, lanes, {0}, {1})",
                Width, Lanes, Rows)),
            "");
  EXPECT_FALSE(T.P.prove());
  std::optional<Block> Root = lower(*T.K, Target, T.P.root());
  EXPECT_TRUE(Root);
  EXPECT_EQ(toString(verify(*T.K, Root.value_or(Block()))), "");
  return Root.value_or(Block());
}

/// Half are small, so that a tile is often nothing but an edge.
std::array<int64_t, 3> sizes(std::minstd_rand &Random) {
  auto Pick = [&](unsigned Most) { return int64_t(Random() % (Most + 1)); };
  return {Pick(Pick(1) ? 6 : 19), Pick(Pick(1) ? 9 : 36), Pick(6)};
}

class ScheduleLowering : public testing::TestWithParam<Case> {
protected:
  ParsedKernel T{GetParam().Text};
  std::minstd_rand Random{1};
};

TEST_P(ScheduleLowering, RunsLikeTheSerialTree) {
  std::vector<std::pair<std::array<int64_t, 3>, Execution>> Serial;
  for (int Round = 0; Round < 10; ++Round) {
    std::array<int64_t, 3> Sizes =
        Round ? sizes(Random) : std::array<int64_t, 3>{9, 35, 5};
    Serial.push_back({Sizes, interpret(*T.K, T.K->Original, Sizes)});
  }
  for (const char *Name : Machines)
    for (auto [Rows, Vectors] : {std::pair(0, 1), {0, 4}, {3, 2}, {4, 1}}) {
      Block Root = lowered(T, *findMachine(Name), Rows, Vectors);
      for (const auto &[Sizes, Wanted] : Serial)
        ASSERT_EQ(differenceOf(Wanted, interpret(*T.K, Root, Sizes)), "")
            << Name << ", " << Rows << " by " << Vectors << ", sizes "
            << testing::PrintToString(Sizes);
    }
}

TEST_P(ScheduleLowering, EmittedCodeRunsLikeTheSerialTree) {
  Block Root = lowered(T, *findMachine("avx2"), 4, 1);
  EXPECT_NE(textOf(Root).find(GetParam().Shows), std::string::npos);

  LoopAnalysisManager Loops;
  FunctionAnalysisManager Functions;
  CGSCCAnalysisManager Groups;
  ModuleAnalysisManager Modules;
  PassBuilder Passes;
  Passes.registerLoopAnalyses(Loops);
  Passes.registerFunctionAnalyses(Functions);
  Passes.registerModuleAnalyses(Modules);
  Passes.crossRegisterProxies(Loops, Functions, Groups, Modules);
  Function &Caller =
      *Function::Create(FunctionType::get(Type::getVoidTy(T.Context), false),
                        Function::ExternalLinkage, "caller", *T.M);
  MadeFunctions Made;
  Function &F = emitVersion(*T.K, Root,
                            Outliner(Caller, Functions, Made, /*Verify=*/true),
                            {.StackBytes = 1 << 16});
  F.setLinkage(Function::ExternalLinkage);

  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  // The engine changes the layout of the module, of which the kernel knows.
  std::unique_ptr<ExecutionEngine> Engine(
      EngineBuilder(CloneModule(*T.M))
          .setOptLevel(CodeGenOptLevel::None)
          .create());
  ASSERT_TRUE(Engine);
  using Pointer = uint8_t *;
  auto *Run =
      reinterpret_cast<void (*)(int64_t, int64_t, int64_t, Pointer, Pointer,
                                Pointer, Pointer, Pointer, Pointer)>(
          Engine->getFunctionAddress(F.getName().str()));
  for (int Round = 0; Round < 20; ++Round) {
    auto [N, M, P] = sizes(Random);
    Execution Native(*T.K);
    std::array<Pointer, 6> At = {};
    for (auto [Start, Argument] : zip(At, Native.Arguments))
      Start = &Argument.Bytes[Storage::Origin];
    Run(N, M, P, At[0], At[1], At[2], At[3], At[4], At[5]);
    ASSERT_EQ(differenceOf(interpret(*T.K, T.K->Original, {N, M, P}), Native),
              "")
        << "sizes " << N << ", " << M << ", " << P;
  }
}

INSTANTIATE_TEST_SUITE_P(Tiles, ScheduleLowering, testing::ValuesIn(Cases),
                         testing::PrintToStringParamName());

/// Makes tiles whose iterations each have their own cells of `B` and `C`.
class ScheduleRandomTiles : public testing::Test {
protected:
  unsigned below(size_t Count) { return Random() % Count; }
  std::string oneOf(ArrayRef<std::string> All) {
    return All[below(All.size())];
  }

  std::string cell() { return oneOf({"t", "u", "B[i][j]", CellOfC}); }
  std::string value(int Depth);
  std::string block(size_t Indent);

  std::minstd_rand Random{1};
  std::string CellOfC;
  /// The variable of the innermost loop in the tile, or a constant.
  std::string Inner = "1";
  int Names = 0;
};

std::string ScheduleRandomTiles::value(int Depth) {
  if (Depth > 0 && below(4) != 0) {
    std::string First = value(Depth - 1), Second = value(Depth - 1);
    return formatv(oneOf({"fadd({0}, {1})", "fsub({0}, {1})", "fsub({0}, {1})",
                          "fdiv({0}, fadd({1}, (float 0x40091EB860000000)))",
                          "frem(fadd({0}, {1}), (float 0.75))",
                          "select(fcmp.olt:i1({0}, X[j]), {0}, {1})"})
                       .c_str(),
                   First, Second);
  }
  if (below(3) == 0)
    return cell();
  return formatSome(
      oneOf({"A[i][{0}]", "A[{0}][j]", "A[j][{0}]", "A[j][i]", "A[i][j + {0}]",
             "X[{0} - j]", "X[2*j]", "X[min(j, i)]", "X[{0}]",
             "sitofp:float(index:i32(j - 2*i + {0}))"})
          .c_str(),
      Inner);
}

std::string ScheduleRandomTiles::block(size_t Indent) {
  std::string Text, Start = '\n' + std::string(Indent, ' ');
  for (unsigned Count = 1 + below(2); Count > 0; --Count) {
    unsigned Kind = Indent < 6 ? below(6) : 5;
    Text += Start;
    if (Kind < 2) {
      SaveAndRestore Outside(Inner, "k" + std::to_string(Names++));
      Text += "for " + Inner + oneOf({" = 0 .. p - 1", " = 1 .. 2"});
      Text += block(Indent + 1);
    } else if (Kind == 2) {
      Text += formatSome(oneOf({"where j >= {0}", "where i <= {0}",
                                "where j <= i", "where j >= 5 or i >= 2",
                                "where p >= 3", "where floor(j, 2) >= {0}"})
                             .c_str(),
                         Inner);
      Text += block(Indent + 1);
    } else if (Kind == 3) {
      std::string Flag = "c" + std::to_string(Names++);
      Text += "alloc " + Flag + ": i1" + Start + Flag + " = fcmp.ogt:i1(" +
              value(0) + ", (float 0.25))" + Start + "if " + Flag;
      Text += block(Indent + 1);
    } else {
      Text += cell() + " = ";
      Text += value(2);
    }
  }
  return Text;
}

TEST_F(ScheduleRandomTiles, RunLikeTheSerialTree) {
  for (int Round = 0; Round < 100; ++Round) {
    CellOfC = oneOf({"C[i][j]", "C[j][i]", "C[i][m - j]"});
    std::string Text = "for i = 0 .. n - 1\n for j = " +
                       oneOf({"0 .. m - 1", "0 .. m - 1", "3 .. m", "0 .. i",
                              "i .. m", "i .. i + 5"});
    Text += "\n  alloc t: float\n  alloc u: float\n  u = Y[0]\n  t = " +
            oneOf({"Y[i]", "Y[j]", "Y[1]"});
    Text += block(2);
    Text += "\n  B[i][j] = fadd(B[i][j], fsub(t, u))";
    const Machine &Target = *findMachine(Machines[below(std::size(Machines))]);
    unsigned Rows = below(5), Vectors = 1 + below(3);
    SCOPED_TRACE(
        formatv("{0}, {1} by {2}:\n{3}", Target.Name, Rows, Vectors, Text)
            .str());
    ParsedKernel T(Text);
    Block Root = lowered(T, Target, Rows, Vectors);
    for (int Run = 0; Run < 4; ++Run) {
      std::array<int64_t, 3> Sizes = sizes(Random);
      ASSERT_EQ(differenceOf(interpret(*T.K, T.K->Original, Sizes),
                             interpret(*T.K, Root, Sizes)),
                "")
          << testing::PrintToString(Sizes);
    }
  }
}

TEST(ScheduleTiles, LanesMustAgreeOnTheLoopsInside) {
  ParsedKernel T(R"(
    for j = 0 .. 3 lanes 4 by 4
      for k = 0 .. j
        X[j] = fadd(X[j], Y[k]))");
  EXPECT_FALSE(lower(*T.K, *findMachine("sse2"), T.P.root()));
}

} // namespace
} // namespace nestfold::schedule
