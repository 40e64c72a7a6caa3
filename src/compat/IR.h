#ifndef NESTFOLD_COMPAT_IR_H
#define NESTFOLD_COMPAT_IR_H

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InstructionCost.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

namespace llvm {
class IRBuilderBase;
class SCEVExpander;
class ScalarEvolution;
class TargetTransformInfo;
} // namespace llvm

/// One spelling for what differs between the versions of LLVM.
namespace nestfold {

inline constexpr const char *FlangName =
    LLVM_VERSION_MAJOR < 20 ? "flang-new" : "flang";

/// Whether flang takes `-B` and `-Xlinker`, as clang does.
inline constexpr bool FlangHasDriverFlags = LLVM_VERSION_MAJOR >= 20;
/// Whether flang writes array statements as nestfold-fortran has been tested
/// on.
inline constexpr bool KnowsArrayStatements = LLVM_VERSION_MAJOR >= 22;
/// Whether a compiler reads `-mllvm` before `-fpass-plugin`, so that our
/// options need the plugin to be loaded by `-load` too.
inline constexpr bool LoadsPluginsLate = LLVM_VERSION_MAJOR < 22;

llvm::Triple tripleOf(const llvm::Module &M);

/// \p Target as this version's `TargetRegistry` and `Module` take it.
inline const auto &spelled(const llvm::Triple &Target) {
#if LLVM_VERSION_MAJOR < 21
  return Target.str();
#else
  return Target;
#endif
}

inline const auto &spelledForSubtarget(const llvm::Triple &Target) {
#if LLVM_VERSION_MAJOR < 22
  return Target.str();
#else
  return Target;
#endif
}

/// What `GEPOperator::collectOffset` fills.
#if LLVM_VERSION_MAJOR < 20
using ScaledIndices = llvm::MapVector<llvm::Value *, llvm::APInt>;
#else
using ScaledIndices = llvm::SmallMapVector<llvm::Value *, llvm::APInt, 4>;
#endif

/// Like `formatv`, but \p Format need not use all of \p Arguments.
template <typename... Types>
std::string formatSome(const char *Format, Types &&...Arguments) {
#if LLVM_VERSION_MAJOR < 20
  return llvm::formatv(Format, std::forward<Types>(Arguments)...);
#else
  return llvm::formatv(/*Validate=*/false, Format,
                       std::forward<Types>(Arguments)...);
#endif
}

/// The low bits of \p Value, in the integer type \p Ty.
llvm::ConstantInt *wrappedConstant(llvm::Type *Ty, int64_t Value);
/// Whether a value of \p Ty may not go through a phi.
bool isTokenLike(const llvm::Type &Ty);
/// Its name, or its number as it prints.
std::string nameOrNumberOf(const llvm::Value &V);
bool hasSameSign(const llvm::ICmpInst &Compare);
/// The pointer that a lifetime marker is about.
inline llvm::Value *objectOfMarker(const llvm::Instruction &Marker) {
  return Marker.getOperand(LLVM_VERSION_MAJOR < 22 ? 1 : 0);
}
/// \p Local must have a fixed size.
void markLifetime(llvm::IRBuilderBase &B, llvm::AllocaInst &Local, bool Starts);
/// Whether \p I only keeps a value alive for the debugger.
bool isFakeUse(const llvm::Instruction &I);
/// Whether the caller does not look at what \p Parameter points to afterwards.
bool isDeadOnReturn(const llvm::Argument &Parameter);

/// \p I as this version's functions that split a block take it.
inline auto positionOf(llvm::Instruction &I) {
#if LLVM_VERSION_MAJOR < 20
  return &I;
#else
  return I.getIterator();
#endif
}

inline void moveBefore(llvm::Instruction &I, llvm::BasicBlock::iterator Place) {
  I.moveBefore(*Place->getParent(), Place);
}

/// The flag of `isSameOperationAs` for calls that `intersectAttributes` takes.
unsigned compareIntersectedAttributes();
/// Leaves \p Merged with the attributes that \p Other has too.
void intersectAttributes(llvm::CallBase &Merged, const llvm::CallBase &Other);

/// What a call or a function may touch, apart from errno.
llvm::MemoryEffects effectsBesidesErrno(const llvm::CallBase &Call);
llvm::MemoryEffects effectsBesidesErrno(const llvm::Function &F);
bool mayBeErrno(llvm::AAResults &AA, const llvm::MemoryLocation &Place,
                const llvm::Module &M);
/// Whether \p Pointer escapes other than by being returned.
bool mayEscape(const llvm::Value &Pointer);

llvm::TypeBasedAAResult typeBasedAliases();
llvm::SCEVExpander expanderFor(llvm::ScalarEvolution &SE, const char *Name);
/// \p Cost must be valid.
int64_t numberOf(llvm::InstructionCost Cost);
bool hasMaskedAccesses(const llvm::TargetTransformInfo &TTI,
                       llvm::Type *Vector);
/// A copy of \p Block in \p Into, whose debug locations stay as they are.
llvm::BasicBlock *cloneUnchanged(const llvm::BasicBlock &Block,
                                 llvm::ValueToValueMapTy &Copies,
                                 llvm::Function &Into);

} // namespace nestfold

#endif
