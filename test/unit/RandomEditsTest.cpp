// Makes random edits of random control flow, and compares every analysis with a
// fresh one after each.

#include "UpdatedFunction.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include <gtest/gtest.h>

#include <random>

using namespace llvm;
using namespace nestfold;

namespace {

class Dice {
public:
  explicit Dice(unsigned Seed) : Engine(Seed) {}
  unsigned below(size_t Limit) { return Engine() % Limit; }
  template <typename List> auto pick(const List &Choices) {
    return Choices[below(Choices.size())];
  }

private:
  std::mt19937 Engine;
};

} // namespace

/// Jumps mostly go a short way, so that loops nest.
static std::string randomTerminator(unsigned Here, unsigned Blocks, Dice &D) {
  std::string To[3];
  for (std::string &Label : To) {
    unsigned Near = Here + 2 - D.below(std::min(Here + 3, 6U));
    Label = formatv("label %b{0}",
                    D.below(5) ? std::min(Near, Blocks) : D.below(Blocks + 1));
  }
  if (D.below(8))
    To[0] = formatv("label %b{0}", Here + 1);
  switch (D.below(16)) {
  case 0:
  case 1:
    return formatv("switch i32 %y{0}, {1} [i32 0, {2} i32 1, {3}]", Here, To[0],
                   To[1], To[2]);
  case 2:
  case 3:
    return formatv("invoke void @g() to {0} unwind label %pad{1}", To[0],
                   D.below(2));
  case 4:
    if (D.below(3) == 0)
      return formatv("indirectbr ptr %p, [{0}, {1}]", To[0], To[1]);
    [[fallthrough]];
  case 5:
  case 6:
    return "br " + To[0];
  default:
    return formatv("br i1 %c{0}, {1}, {2}", Here, To[0], To[1]);
  }
}

/// Its variables are in memory. None starts as a constant: an edit changes what
/// a loop computes, and a constant folded from that cannot be traced back.
static std::string randomSource(Dice &D) {
  unsigned Blocks = 3 + D.below(12);
  std::string Text =
      "declare void @g()\n"
      "define i32 @f(ptr %p, i1 %holds, i32 %n0, i32 %n1, i32 %n2)"
      " personality ptr @g {\n";
  for (unsigned V = 0; V != 3; ++V)
    Text += formatv("%v{0} = alloca i32\n store i32 %n{0}, ptr %v{0}\n", V);
  Text += "br label %b0\n";
  for (unsigned B = 0; B != Blocks; ++B) {
    std::string Places[4] = {"%v0", "%v1", "%v2", "%p"};
    unsigned From = D.below(4);
    unsigned To = D.below(2) ? From : D.below(4);
    Text +=
        formatv("b{0}: %x{0} = load i32, ptr {1}\n"
                "%y{0} = add i32 %x{0}, 1\n store i32 %y{0}, ptr {2}\n"
                "%c{0} = icmp ugt i32 %y{0}, 9\n {3}\n",
                B, Places[From], Places[To], randomTerminator(B, Blocks, D));
  }
  for (unsigned Pad = 0; Pad != 2; ++Pad)
    Text += formatv("pad{0}: landingpad i32 cleanup\n br label %b{1}\n", Pad,
                    D.below(Blocks + 1));
  return Text +
         formatv("b{0}: %r = load i32, ptr %v0\n ret i32 %r\n}", Blocks).str();
}

static std::string randomFunction(Dice &D) {
  LLVMContext Context;
  SMDiagnostic Problem;
  std::unique_ptr<Module> M =
      parseAssemblyString(randomSource(D), Problem, Context);
  Function &F = *M->getFunction("f");
  SmallVector<AllocaInst *> Variables;
  for (Instruction &I : F.getEntryBlock())
    if (auto *Variable = dyn_cast<AllocaInst>(&I))
      Variables.push_back(Variable);
  DominatorTree DT(F);
  PromoteMemToReg(Variables, DT);
  std::string Text;
  raw_string_ostream(Text) << *M;
  return Text;
}

/// These return the name of their edit, or nothing if they made none.

static StringRef editBlock(UpdatedFunction &P, BasicBlock &Block, Dice &D) {
  Instruction &End = *Block.getTerminator();
  if (End.getNumSuccessors() == 0)
    return "";
  BasicBlock &Next = *End.getSuccessor(D.below(End.getNumSuccessors()));
  bool IsPlain = isa<BranchInst, SwitchInst>(End);
  switch (D.below(5)) {
  case 0:
    if (!IsPlain)
      return "";
    P.Form.removeEdge(Block, Next);
    return "removeEdge";
  case 1:
    if (!IsPlain)
      return "";
    P.Form.foldBranch(End, Next);
    return "foldBranch";
  case 2:
    if (!canSplitEdge(Block, Next))
      return "";
    P.Form.splitEdge(Block, Next, "edge");
    return "splitEdge";
  case 3:
    P.Form.splitBefore(End, "tail");
    return "splitBefore";
  default:
    P.Form.mergeIntoPredecessors({&Next});
    return "mergeIntoPredecessors";
  }
}

static StringRef editLoop(UpdatedFunction &P, Loop &L, Dice &D) {
  if (!hasCanonicalForm(L) || whyNotCopyable(L))
    return "";
  switch (D.below(3)) {
  case 0:
    P.Form.dissolveLoop(L);
    return "dissolveLoop";
  case 1:
    if (!L.getUniqueExitBlock() || L.getUniqueExitBlock()->isEHPad())
      return "";
    P.Form.eraseLoop(L);
    return "eraseLoop";
  default:
    Loop &Fallback = P.Form.cloneAsFallback(L);
    for (unsigned Stages = D.below(3); Stages != 0; --Stages)
      P.Form.leaveUnless(P.value("holds"), L, Fallback);
    return "cloneAsFallback";
  }
}

static StringRef editAnything(UpdatedFunction &P, ArrayRef<BasicBlock *> Blocks,
                              Dice &D) {
  BasicBlock &Block = *D.pick(Blocks);
  Loop *L = P.facts().LI.getLoopFor(&Block);
  return L && D.below(2) ? editLoop(P, *L, D) : editBlock(P, Block, D);
}

static SmallVector<BasicBlock *> reachableBlocks(const Facts &Known) {
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : Known.F)
    if (Known.DT.isReachableFromEntry(&Block))
      Blocks.push_back(&Block);
  return Blocks;
}

constexpr unsigned Seeds = 500;

TEST(RandomEdits, KeepTheFormAndEveryAnalysis) {
  StringSet<> Made;
  for (unsigned Seed = 0; Seed != Seeds; ++Seed) {
    Dice D(Seed);
    UpdatedFunction P(randomFunction(D));
    P.Form.establishForm(/*KeepBackedges=*/false);
    ASSERT_EQ(P.complaint(), "") << "seed " << Seed;
    for (unsigned Step = 0; Step != 6; ++Step) {
      P.fillCaches();
      SmallVector<BasicBlock *> Blocks = reachableBlocks(P.facts());
      StringRef Edit;
      if (D.below(4))
        Edit = editAnything(P, Blocks, D);
      else
        P.Form.inBatch([&] { Edit = editAnything(P, Blocks, D); });
      ASSERT_EQ(P.complaint(), "") << "seed " << Seed << ": " << Edit.str();
      if (!Edit.empty())
        Made.insert(Edit);
    }
  }
  EXPECT_EQ(Made.size(), 8U);
}

TEST(RandomEdits, FormCanKeepBackedges) {
  for (unsigned Seed = 0; Seed != Seeds; ++Seed) {
    Dice D(Seed);
    UpdatedFunction P(randomFunction(D));
    auto Latches = [&] {
      SmallVector<BasicBlock *> All;
      for (const Loop *L : P.facts().LI.getLoopsInPreorder())
        L->getLoopLatches(All);
      sort(All);
      return All;
    };
    SmallVector<BasicBlock *> Before = Latches();
    P.Form.establishForm(/*KeepBackedges=*/true);
    ASSERT_EQ(P.complaint(/*KeepsBackedges=*/true), "") << "seed " << Seed;
    ASSERT_EQ(Latches(), Before) << "seed " << Seed;
  }
}
