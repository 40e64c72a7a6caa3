#ifndef NESTFOLD_FORTRAN_STATEMENT_H
#define NESTFOLD_FORTRAN_STATEMENT_H

#include "analysis/Facts.h"
#include "report/Refusal.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

namespace nestfold::fortran {

/// A loop as flang writes it: the header counts `Left` down from `Count`, and
/// leaves once it is no longer positive.
struct CountedLoop {
  llvm::Loop *L;
  llvm::PHINode *Left;
  llvm::Value *Count;
  llvm::BasicBlock *Exit;

  /// The operand through which a phi of the header gets its first value.
  llvm::Use &startOf(llvm::PHINode &Phi) const;
  /// Whether code after the loop uses a value that it computes.
  bool hasResults() const;
};

std::optional<CountedLoop> asCounted(llvm::Loop &L);
/// What each iteration of \p L adds to \p Phi, if that is a constant.
std::optional<int64_t> stepOf(const llvm::PHINode &Phi, const llvm::Loop &L);

/// The code of an array statement, from where it starts on a temporary up to a
/// later instruction, and what can be known of it beforehand.
///
/// flang writes some loops twice, for operands without gaps and with them. The
/// guard assumes the first, and "runs" means under that assumption.
class Statement {
public:
  static Result<Statement> between(llvm::Instruction &First,
                                   llvm::Instruction &End,
                                   llvm::Instruction &Temporary,
                                   const Facts &Known);

  llvm::Instruction &first() const { return *First; }
  /// A call of `malloc`, or an `alloca`.
  llvm::Instruction &temporary() const { return *Temporary; }
  bool contains(const llvm::Value &V) const { return Inside.contains(&V); }
  /// Its loads, stores, copies and fills that may run. Those that are certain
  /// are in the order of their nests.
  llvm::ArrayRef<llvm::Instruction *> accesses() const { return Accesses; }
  /// The branches that are assumed to go their first way.
  llvm::ArrayRef<llvm::BranchInst *> assumed() const { return Assumed; }

  /// Whether \p I runs in every iteration of loops that are all counted, with
  /// invariant counts.
  bool isCertain(const llvm::Instruction &I);
  /// The statement's loops around a certain instruction, from the inside out.
  llvm::SmallVector<CountedLoop, 4>
  loopsAround(const llvm::Instruction &I) const;

  /// Its calls of `free` that may run before the block of \p Later has ended.
  llvm::SmallVector<llvm::CallInst *>
  freesBefore(llvm::Instruction &Later) const;

  /// Whether a guard can compute \p V before the statement starts.
  bool isInvariant(llvm::Value &V) { return degreeOf(V) == Degree::Invariant; }
  /// Whether \p V is such a value plus such multiples of the loops' iterations.
  bool isAffine(llvm::Value &V) { return degreeOf(V) != Degree::Other; }

  /// Whether \p Address is in memory that no variable of the program has: a
  /// block that the statement allocates, or a descriptor that it only fills.
  bool isPrivate(const llvm::Value &Address) const;

private:
  enum class Degree { Invariant, Affine, Other };

  Statement(llvm::Instruction &First, llvm::Instruction &Temporary,
            const Facts &Known)
      : First(&First), Temporary(&Temporary), Known(&Known) {}

  std::optional<Refusal> collect(llvm::Instruction &End);
  void follow(llvm::BasicBlock &Block);
  bool hasForkIn(const llvm::Loop *L) const;
  bool isOwn(const llvm::Loop *L) const;
  bool isUnchanged(llvm::LoadInst &Load);
  Degree degreeOf(llvm::Value &V);
  Degree computeDegree(llvm::Instruction &I);

  llvm::Instruction *First, *Temporary;
  llvm::BasicBlock *Last = nullptr;
  const Facts *Known;
  llvm::DenseSet<const llvm::Value *> Inside;
  /// What writes outside private memory, whichever way the branches go.
  llvm::SmallVector<llvm::Instruction *> Writers;
  llvm::SmallPtrSet<const llvm::BasicBlock *, 16> Followed;
  llvm::SmallVector<llvm::Instruction *> Accesses;
  llvm::SmallVector<llvm::BranchInst *, 2> Assumed, Forks;
  llvm::DenseMap<const llvm::Value *, Degree> Degrees;
};

/// Whether \p I turns bytes into elements, by a shift of so many \p Bits.
bool isDivision(llvm::Instruction &I, uint64_t &Bits);
/// Null if \p I is no store, copy or fill.
llvm::Value *addressWrittenBy(llvm::Instruction &I);
/// Null if \p I is no load or copy.
llvm::Value *addressReadBy(llvm::Instruction &I);
/// The pointer that \p Address is computed from, however many steps that takes.
const llvm::Value &rootOf(const llvm::Value &Address);
llvm::Value &rootOf(llvm::Value &Address);
/// The instructions that use \p Pointer, or an address computed from it.
llvm::SmallVector<llvm::Use *> finalUsesOf(llvm::Value &Pointer);

} // namespace nestfold::fortran

#endif
