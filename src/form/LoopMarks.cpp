#include "form/LoopMarks.h"

#include "compat/Containers.h"
#include "form/Enclosure.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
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

static constexpr StringLiteral OptOutAttribute = "nestfold-off";

static bool isMarkedOff(const Function &F) {
  if (F.hasFnAttribute(OptOutAttribute))
    return true;
  const GlobalVariable *Annotations =
      F.getParent()->getNamedGlobal("llvm.global.annotations");
  if (!Annotations || !Annotations->hasInitializer())
    return false;
  if (any_of(F.users(), isOptOutAnnotation))
    return true;
  return isLocalEntity(F.getName()) &&
         any_of(Annotations->getInitializer()->operands(), [&](const Use &U) {
           const auto *Entry = dyn_cast<ConstantStruct>(U);
           return Entry && Entry->getNumOperands() &&
                  isLocalTo(F.getName(), Entry->getOperand(0)->getName()) &&
                  isOptOutAnnotation(Entry);
         });
}

bool isOptedOut(const Function &F) {
  // After inlining, the region of an ordinary function may also be started by
  // one that has opted out. It stays on unless all its parents are off.
  SmallSetVector<const Function *, 4> Enclosing;
  Enclosing.insert(&F);
  bool AnyOff = false;
  for (unsigned Next = 0; Next < Enclosing.size(); ++Next) {
    if (isMarkedOff(*Enclosing[Next])) {
      AnyOff = true;
      continue;
    }
    auto Parents = parentsOfRegion(*Enclosing[Next]);
    if (Parents.empty())
      return false;
    insertAll(Enclosing, Parents);
  }
  return AnyOff;
}

static constexpr const char *OptOutMark = "nestfold.off";

static constexpr StringLiteral AsWrittenMark = "nestfold.as.written";

/// Whether \p Test holds for the name of a property of some loop in \p F. This
/// needs no analysis.
static bool anyLoopProperty(const Function &F,
                            function_ref<bool(StringRef)> Test) {
  auto Passes = [&](const MDOperand &Property) {
    const auto *Node = dyn_cast_or_null<MDNode>(Property);
    const auto *Name = Node && Node->getNumOperands()
                           ? dyn_cast_or_null<MDString>(Node->getOperand(0))
                           : nullptr;
    return Name && Test(Name->getString());
  };
  return any_of(F, [&](const BasicBlock &Block) {
    const MDNode *ID = Block.getTerminator()->getMetadata(LLVMContext::MD_loop);
    return ID && any_of(ID->operands(), Passes);
  });
}

static bool hasLoopWithPragma(Function &F) {
  if (!anyLoopProperty(
          F, [](StringRef Name) { return Name != "llvm.loop.mustprogress"; }))
    return false;
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  return any_of(Loops.getLoopsInPreorder(), [](const Loop *L) {
    return isOptedOut(*L) || hasTransformPragma(*L);
  });
}

bool noteUnmarkedOptOut(Function &F) {
  if (F.isDeclaration() || holdsUnmarkedOptOut(*F.getParent()) ||
      !(isOptedOut(F) || hasLoopWithPragma(F)))
    return false;
  F.getParent()->getOrInsertNamedMetadata(AsWrittenMark);
  return true;
}

bool holdsUnmarkedOptOut(const Module &M) {
  return M.getNamedMetadata(AsWrittenMark);
}

static constexpr StringLiteral VectorizerOffMark = "nestfold-no-vectorizer";

void markVectorizerOff(Function &F) { F.addFnAttr(VectorizerOffMark); }

bool isVectorizerOff(const Function &F) {
  return F.hasFnAttribute(VectorizerOffMark);
}

bool pinOptOut(Function &F) {
  if (F.isDeclaration() || !isOptedOut(F))
    return false;
  F.addFnAttr(OptOutAttribute);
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

static constexpr StringLiteral DonePrefix = "nestfold.done.";

static std::string doneMark(StringRef Pass) {
  return (DonePrefix + Pass).str();
}

bool hasRewrittenLoop(const Function &F) {
  return anyLoopProperty(
      F, [](StringRef Name) { return Name.starts_with(DonePrefix); });
}

void markDone(Loop &L, StringRef Pass) {
  addStringMetadataToLoop(&L, doneMark(Pass).c_str(), 1);
}

bool isDone(const Loop &L, StringRef Pass) {
  return findOptionMDForLoop(&L, doneMark(Pass));
}

static constexpr const char *ProvisionalMark = "nestfold.provisional";

void markProvisional(Loop &L) {
  addStringMetadataToLoop(&L, ProvisionalMark, 1);
}

bool isProvisional(const Loop &L) {
  return findOptionMDForLoop(&L, ProvisionalMark);
}

bool hasProvisionalLoop(Function &F) {
  return anyLoopProperty(
      F, [](StringRef Name) { return Name == ProvisionalMark; });
}

static constexpr const char *GeneratedMark = "nestfold-generated";

void markGenerated(Function &F) { F.addFnAttr(GeneratedMark); }

bool isGenerated(const Function &F) { return F.hasFnAttribute(GeneratedMark); }

void keepScalar(Loop &L) {
  addStringMetadataToLoop(&L, "llvm.loop.isvectorized", 1);
}

void giveFreshID(Loop &L) {
  if (MDNode *ID = L.getLoopID())
    L.setLoopID(makePostTransformationMetadata(ID->getContext(), ID, {}, {}));
}

} // namespace nestfold
