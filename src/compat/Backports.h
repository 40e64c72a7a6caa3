#ifndef NESTFOLD_COMPAT_BACKPORTS_H
#define NESTFOLD_COMPAT_BACKPORTS_H

// Functions that later versions of LLVM have, under the names that they have
// there. Every file sees them, through the precompiled header.

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"

#include <numeric>

// NOLINTBEGIN(readability-identifier-naming): the names are LLVM's.
namespace llvm {

#if LLVM_VERSION_MAJOR < 22
inline void findDbgValues(Value *V,
                          SmallVectorImpl<DbgVariableRecord *> &Into) {
  SmallVector<DbgValueInst *> Calls;
  findDbgValues(Calls, V, &Into);
}

template <typename Range,
          typename Sum = std::remove_cvref_t<detail::ValueOfRange<Range>>>
Sum sum_of(Range &&All, Sum Start = {}) {
  return std::accumulate(adl_begin(All), adl_end(All), Start);
}

/// The parts of \p Ty that are no aggregates, and their offsets.
inline void ComputeValueTypes(const DataLayout &DL, Type *Ty,
                              SmallVectorImpl<Type *> &Parts,
                              SmallVectorImpl<TypeSize> *Offsets,
                              TypeSize At = TypeSize::getZero()) {
  if (auto *Struct = dyn_cast<StructType>(Ty)) {
    for (auto [Number, Field] : enumerate(Struct->elements()))
      ComputeValueTypes(
          DL, Field, Parts, Offsets,
          At + DL.getStructLayout(Struct)->getElementOffset(Number));
  } else if (auto *Array = dyn_cast<ArrayType>(Ty)) {
    Type *Element = Array->getElementType();
    for (uint64_t Number = 0; Number < Array->getNumElements(); ++Number)
      ComputeValueTypes(DL, Element, Parts, Offsets,
                        At + DL.getTypeAllocSize(Element) * Number);
  } else if (!Ty->isVoidTy()) {
    Parts.push_back(Ty);
    Offsets->push_back(At);
  }
}

/// Scales \p Weights down until they fit.
inline void setFittedBranchWeights(Instruction &I, ArrayRef<uint64_t> Weights,
                                   bool IsExpected) {
  uint64_t Scale = *max_element(Weights) / UINT32_MAX + 1;
  setBranchWeights(
      I,
      map_to_vector(Weights,
                    [&](uint64_t Each) { return uint32_t(Each / Scale); }),
      IsExpected);
}

namespace PatternMatch {
template <typename Operand> auto m_PtrToIntOrAddr(const Operand &Pointer) {
  return m_PtrToInt(Pointer);
}
} // namespace PatternMatch

namespace sys::path {
using fs::make_absolute;
} // namespace sys::path
#endif

#if LLVM_VERSION_MAJOR < 21
template <typename Problem>
[[noreturn]] void reportFatalUsageError(Problem &&Why) {
  report_fatal_error(std::forward<Problem>(Why), /*gen_crash_diag=*/false);
}

template <typename Problem>
[[noreturn]] void reportFatalInternalError(Problem &&Why) {
  report_fatal_error(std::forward<Problem>(Why), /*gen_crash_diag=*/true);
}

template <typename Range> hash_code hash_combine_range(Range &&All) {
  return hash_combine_range(adl_begin(All), adl_end(All));
}

template <typename Range, typename Element>
void fill(Range &&All, const Element &With) {
  std::fill(adl_begin(All), adl_end(All), With);
}
#endif

#if LLVM_VERSION_MAJOR < 20
using CmpPredicate = CmpInst::Predicate;

template <typename First, typename Second>
auto mismatch(First &&A, Second &&B) {
  return std::mismatch(adl_begin(A), adl_end(A), adl_begin(B), adl_end(B));
}

inline Type *toVectorTy(Type *Element, unsigned Lanes) {
  return ToVectorTy(Element, Lanes);
}

inline Type *getLoadStoreType(const Value *Access) {
  return getLoadStoreType(const_cast<Value *>(Access));
}

inline Align getLoadStoreAlignment(const Value *Access) {
  return getLoadStoreAlignment(const_cast<Value *>(Access));
}

inline void setLoadStoreAlignment(Value *Access, Align To) {
  if (auto *Load = dyn_cast<LoadInst>(Access))
    Load->setAlignment(To);
  else
    cast<StoreInst>(Access)->setAlignment(To);
}

inline bool isVectorIntrinsicWithScalarOpAtArg(Intrinsic::ID Which,
                                               unsigned Operand,
                                               std::nullptr_t) {
  return isVectorIntrinsicWithScalarOpAtArg(Which, Operand);
}

namespace Intrinsic {
inline ID lookupIntrinsicID(StringRef Name) {
  return Function::lookupIntrinsicID(Name);
}
} // namespace Intrinsic
#endif

} // namespace llvm
// NOLINTEND(readability-identifier-naming)

#endif
