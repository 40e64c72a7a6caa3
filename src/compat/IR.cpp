#include "compat/IR.h"

#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace nestfold {

Triple tripleOf(const Module &M) { return Triple(M.getTargetTriple()); }

std::string nameOrNumberOf(const Value &V) {
  std::string Text = V.getName().str();
  if (raw_string_ostream OS(Text); Text.empty())
    V.printAsOperand(OS, /*PrintType=*/false);
  return Text;
}

ConstantInt *wrappedConstant(Type *Ty, int64_t Value) {
  return ConstantInt::get(
      Ty->getContext(), APInt(64, Value).sextOrTrunc(Ty->getIntegerBitWidth()));
}

#if LLVM_VERSION_MAJOR < 20
bool hasSameSign(const ICmpInst &) { return false; }
bool isFakeUse(const Instruction &) { return false; }
TypeBasedAAResult typeBasedAliases() { return TypeBasedAAResult(); }

// Only calls with equal attributes are merged.
unsigned compareIntersectedAttributes() { return 0; }
void intersectAttributes(CallBase &, const CallBase &) {}
#else
bool hasSameSign(const ICmpInst &Compare) { return Compare.hasSameSign(); }

TypeBasedAAResult typeBasedAliases() {
  return TypeBasedAAResult(/*UsingTypeSanitizer=*/false);
}

bool isFakeUse(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return Call && Call->getIntrinsicID() == Intrinsic::fake_use;
}

unsigned compareIntersectedAttributes() {
  return Instruction::CompareUsingIntersectedAttrs;
}

void intersectAttributes(CallBase &Merged, const CallBase &Other) {
  Merged.tryIntersectAttributes(&Other);
}
#endif

#if LLVM_VERSION_MAJOR < 21
/// These versions say only that a mathematical function writes something.
static bool writesOnlyErrno(const Function &F) {
  static const TargetLibraryInfoImpl Names;
  LibFunc Which;
  return F.isDeclaration() &&
         F.getMemoryEffects() == MemoryEffects::writeOnly() &&
         F.getReturnType()->isFloatingPointTy() &&
         none_of(F.args(),
                 [](const Argument &Each) {
                   return Each.getType()->isPointerTy();
                 }) &&
         Names.getLibFunc(F, Which);
}

MemoryEffects effectsBesidesErrno(const Function &F) {
  return writesOnlyErrno(F) ? MemoryEffects::none() : F.getMemoryEffects();
}

MemoryEffects effectsBesidesErrno(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && !Call.isNoBuiltin() && !Call.hasOperandBundles() &&
                 writesOnlyErrno(*Callee)
             ? MemoryEffects::none()
             : Call.getMemoryEffects();
}

bool mayEscape(const Value &Pointer) {
  return PointerMayBeCaptured(&Pointer, /*ReturnCaptures=*/false,
                              /*StoreCaptures=*/true);
}

bool isDeadOnReturn(const Argument &) { return false; }
int64_t numberOf(InstructionCost Cost) { return *Cost.getValue(); }

bool hasMaskedAccesses(const TargetTransformInfo &TTI, Type *Vector) {
  return TTI.isLegalMaskedLoad(Vector, Align(1)) &&
         TTI.isLegalMaskedStore(Vector, Align(1));
}

BasicBlock *cloneUnchanged(const BasicBlock &Block, ValueToValueMapTy &Copies,
                           Function &Into) {
  return CloneBasicBlock(&Block, Copies, "", &Into);
}
#else
MemoryEffects effectsBesidesErrno(const Function &F) {
  return F.getMemoryEffects().getWithoutLoc(IRMemLocation::ErrnoMem);
}

MemoryEffects effectsBesidesErrno(const CallBase &Call) {
  return Call.getMemoryEffects().getWithoutLoc(IRMemLocation::ErrnoMem);
}

bool mayEscape(const Value &Pointer) {
  return PointerMayBeCaptured(&Pointer, /*ReturnCaptures=*/false);
}

bool isDeadOnReturn(const Argument &Parameter) {
  return Parameter.hasAttribute(Attribute::DeadOnReturn);
}
int64_t numberOf(InstructionCost Cost) { return Cost.getValue(); }

bool hasMaskedAccesses(const TargetTransformInfo &TTI, Type *Vector) {
  return TTI.isLegalMaskedLoad(Vector, Align(1), 0) &&
         TTI.isLegalMaskedStore(Vector, Align(1), 0);
}

BasicBlock *cloneUnchanged(const BasicBlock &Block, ValueToValueMapTy &Copies,
                           Function &Into) {
  return CloneBasicBlock(&Block, Copies, "", &Into, nullptr,
                         /*MapAtoms=*/false);
}
#endif

#if LLVM_VERSION_MAJOR < 22
bool isTokenLike(const Type &Ty) { return Ty.isTokenTy(); }

/// AddressSanitizer ignores a marker that has no size.
void markLifetime(IRBuilderBase &B, AllocaInst &Local, bool Starts) {
  ConstantInt *Size = B.getInt64(
      Local.getAllocationSize(Local.getDataLayout())->getKnownMinValue());
  Starts ? B.CreateLifetimeStart(&Local, Size)
         : B.CreateLifetimeEnd(&Local, Size);
}

bool mayBeErrno(AAResults &, const MemoryLocation &Place, const Module &) {
  const MDNode *Tag = Place.AATags.TBAA;
  const auto *Accessed = Tag ? dyn_cast<MDNode>(Tag->getOperand(1)) : nullptr;
  bool HasOtherType = Accessed && Accessed->getNumOperands() &&
                      (Accessed->getOperand(0).equalsStr("float") ||
                       Accessed->getOperand(0).equalsStr("short"));
  return !HasOtherType && !isa<AllocaInst>(getUnderlyingObject(Place.Ptr));
}

SCEVExpander expanderFor(ScalarEvolution &SE, const char *Name) {
  return SCEVExpander(SE, SE.getDataLayout(), Name);
}
#else
bool isTokenLike(const Type &Ty) { return Ty.isTokenLikeTy(); }

void markLifetime(IRBuilderBase &B, AllocaInst &Local, bool Starts) {
  Starts ? B.CreateLifetimeStart(&Local) : B.CreateLifetimeEnd(&Local);
}

bool mayBeErrno(AAResults &AA, const MemoryLocation &Place, const Module &M) {
  return AA.aliasErrno(Place, &M) != AliasResult::NoAlias;
}

SCEVExpander expanderFor(ScalarEvolution &SE, const char *Name) {
  return SCEVExpander(SE, Name);
}
#endif

} // namespace nestfold
