#ifndef NESTFOLD_FORTRAN_SECTION_H
#define NESTFOLD_FORTRAN_SECTION_H

#include "llvm/IR/IRBuilder.h"

namespace nestfold::fortran {

struct Axis {
  llvm::Value *Extent;
  /// In bytes.
  llvm::Value *Stride;
};

/// The places of an array's elements, as values of the running program.
struct Section {
  llvm::Value *Base;
  /// The size of an element.
  llvm::Value *Bytes;
  /// The fastest comes first.
  llvm::SmallVector<Axis, 4> Axes;
};

/// Elements of \p Bytes each that follow each other without gaps.
Section denseSection(llvm::IRBuilderBase &B, llvm::Value *Base,
                     llvm::Value *Bytes, llvm::ArrayRef<llvm::Value *> Extents);
llvm::SmallVector<llvm::Value *, 4> extentsOf(const Section &S);
/// The bytes that all elements take.
llvm::Value *sizeOf(llvm::IRBuilderBase &B, const Section &S);

// Each of these emits a test.

llvm::Value *isDense(llvm::IRBuilderBase &B, const Section &S);
/// Each element lies wholly above the one before it.
llvm::Value *isAscending(llvm::IRBuilderBase &B, const Section &S);
llvm::Value *haveSameExtents(llvm::IRBuilderBase &B, const Section &X,
                             const Section &Y);
llvm::Value *haveSameStrides(llvm::IRBuilderBase &B, const Section &X,
                             const Section &Y);
/// One lies wholly below the other. The answer is arbitrary if one is empty.
llvm::Value *haveDisjointHulls(llvm::IRBuilderBase &B, const Section &X,
                               const Section &Y);
/// Two sections of one rank share no byte, though they may interleave, as two
/// rows of a matrix do.
llvm::Value *areDisjoint(llvm::IRBuilderBase &B, const Section &X,
                         const Section &Y);

} // namespace nestfold::fortran

#endif
