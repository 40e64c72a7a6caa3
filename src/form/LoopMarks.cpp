#include "form/LoopMarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace nestfold {

/// An entry of `llvm.global.annotations` is {function, text, file, line, ...}.
static bool isOptOutAnnotation(const User *U) {
  StringRef Text;
  return isa<ConstantStruct>(U) && U->getNumOperands() >= 4 &&
         U->getOperand(1)->getType()->isPointerTy() &&
         getConstantStringInfo(U->getOperand(1), Text) &&
         Text == "nestfold_off";
}

bool isOptedOut(const Function &F) {
  return F.hasFnAttribute("nestfold-off") ||
         (F.getParent()->getNamedGlobal("llvm.global.annotations") &&
          any_of(F.users(), isOptOutAnnotation));
}

static constexpr const char *OptOutMark = "nestfold.off";

bool pinOptOut(Function &F) {
  if (F.isDeclaration() || !isOptedOut(F))
    return false;
  F.addFnAttr("nestfold-off");
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Loop *L : Loops.getLoopsInPreorder())
    addStringMetadataToLoop(L, OptOutMark, 1);
  return true;
}

bool isOptedOut(const Loop &L) {
  auto IsOff = [&](StringRef Name) {
    return !getOptionalBoolLoopAttribute(&L, Name).value_or(true);
  };
  // Clang spells vectorize(disable) as a width of one.
  std::optional<ElementCount> Width = getOptionalElementCountLoopAttribute(&L);
  return hasDisableAllTransformsHint(&L) || (Width && Width->isScalar()) ||
         IsOff("llvm.loop.vectorize.enable") ||
         IsOff("llvm.loop.distribute.enable") ||
         findOptionMDForLoop(&L, OptOutMark) ||
         isOptedOut(*L.getHeader()->getParent());
}

bool hasTransformPragma(const Loop &L) {
  unsigned Modes =
      hasUnrollTransformation(&L) | hasUnrollAndJamTransformation(&L) |
      hasVectorizeTransformation(&L) | hasDistributeTransformation(&L);
  return (Modes & TM_Enable) ||
         findOptionMDForLoop(&L, "llvm.loop.pipeline.initiationinterval");
}

static std::string doneMark(StringRef Pass) {
  return ("nestfold.done." + Pass).str();
}

void markDone(Loop &L, StringRef Pass) {
  addStringMetadataToLoop(&L, doneMark(Pass).c_str(), 1);
}

bool isDone(const Loop &L, StringRef Pass) {
  return findOptionMDForLoop(&L, doneMark(Pass));
}

void giveFreshID(Loop &L) {
  if (MDNode *ID = L.getLoopID())
    L.setLoopID(makePostTransformationMetadata(ID->getContext(), ID, {}, {}));
}

} // namespace nestfold
