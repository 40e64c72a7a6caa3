#ifndef NESTFOLD_REROLL_SEGMENT_H
#define NESTFOLD_REROLL_SEGMENT_H

#include "reroll/Pattern.h"

namespace nestfold {

/// A loop or a block that runs copies of a flat pattern, one after another: the
/// unrolled loop itself, or a remainder.
struct Segment {
  const Body *Code;
  Indices *Index;
  /// In one iteration.
  unsigned Copies;
  llvm::SmallVector<llvm::Instruction *, 0> Work = {};
  /// The value of each node in the first copy. A loop's states start in phis.
  llvm::DenseMap<const PatternNode *, llvm::Value *> First{};
  /// The value of each state after the last copy.
  llvm::DenseMap<const PatternNode *, llvm::Value *> Leaving{};

  /// How many copies run in the last iteration, before the exit test.
  unsigned CopiesBeforeTest = Copies;
  /// Null for a block, and where ScalarEvolution does not know.
  const llvm::SCEV *Backedges = nullptr;

  /// Sets the last two. Fails if the exit test stands inside a copy.
  bool locateExit(const Pattern &Found);
  bool mayBeEmpty() const { return CopiesBeforeTest == 0; }
  /// What \p Phi, of the header, has become when the loop is left. Between
  /// two copies, only states have such a value.
  llvm::Value *leaving(llvm::PHINode &Phi) const;

  /// The block itself, or the loop's preheader.
  llvm::BasicBlock &entry() const;
  /// How many copies run, modulo the size of \p Ty.
  const llvm::SCEV *count(llvm::Type *Ty) const;
  /// A bound on that number.
  llvm::APInt mostCopies() const;
  /// The index \p V in the first iteration, and in the last.
  const llvm::SCEV *firstValue(llvm::Value &V) const;
  const llvm::SCEV *lastValue(const llvm::SCEV *S) const;
  /// Whether \p S may be computed at the end of `entry()`.
  bool canCompute(const llvm::SCEV *S) const;

  bool alwaysFinishes() const { return !Code->mayStop(); }
  /// Whether it may stop before it has tested a count that is poison.
  bool countMayBePoison() const;
};

/// An integer type that holds the number of copies that \p Segments run
/// together, or null if the target has none. The unrolled loop comes first.
llvm::IntegerType *countingType(const Pattern &Found,
                                llvm::ArrayRef<const Segment *> Segments);

} // namespace nestfold

#endif
