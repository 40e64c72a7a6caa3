#ifndef NESTFOLD_ANALYSIS_ACCESSES_H
#define NESTFOLD_ANALYSIS_ACCESSES_H

#include "analysis/Counters.h"

#include "llvm/Analysis/MemoryLocation.h"

#include <deque>

namespace nestfold {

/// How a pointer goes from one array to another as a loop runs.
struct PointerCycle {
  static constexpr unsigned MaxPhases = 3;

  const llvm::Loop *L;
  /// Iteration k is in phase k.
  unsigned Phases;
  /// Whether the first phase follows the last. If not, the last one stays.
  bool Repeats;

  bool operator==(const PointerCycle &) const = default;
};

/// A range of bytes that a plain load or store, a memset or one side of a
/// memcpy touches.
struct Access {
  llvm::Instruction *I;
  llvm::Value *Pointer;
  bool Writes;
  /// Missing if the address or the size is no polynomial.
  std::optional<Polynomial> Address = {};
  Polynomial Size = {};
  /// What `Address` and `Size` take for granted.
  Assumptions Needs = {};
  /// If its pointer has phases, there is one access for each.
  std::optional<PointerCycle> Cycle = {};
  const Access *NextPhase = nullptr;

  /// The pointer that `Address` starts from, or null.
  const Symbol *base() const { return Address ? baseOf(*Address) : nullptr; }
  /// Itself, and then its later phases.
  llvm::SmallVector<const Access *, PointerCycle::MaxPhases> phases() const;
};

/// The bytes from Begin up to End, as invariants.
struct Footprint {
  Polynomial Begin;
  Polynomial End;
  bool operator==(const Footprint &) const = default;
};

/// Whether \p I only informs the optimizer, so that a rewrite may drop it.
bool isHint(const llvm::Instruction &I);

/// Whether \p I calls the compiler's own routine for a complex product or
/// quotient. They have no effects, though clang does not say so.
bool isComplexArithmetic(const llvm::Value &I);

/// Whether \p I is a call that returns, and that writes nothing but errno.
bool onlyComputes(const llvm::Instruction &I);

/// If \p I calls through a pointer: a few functions of its module that only
/// compute, that have its type, and whose address is taken.
llvm::SmallVector<llvm::Function *, 2>
likelyCallees(const llvm::Instruction &I);

/// What a scope does to memory.
class Accesses {
public:
  explicit Accesses(Counters &Values);

  Counters &counters() const { return Values; }
  /// In the order of the scope's blocks.
  const std::deque<Access> &all() const { return All; }
  /// The access of a plain load or store, the write of a memcpy, or null.
  const Access *of(const llvm::Instruction &I) const {
    return Index.lookup(&I);
  }

  /// Everything else that touches memory, may throw or may not return: calls,
  /// and volatile, atomic and convergent operations.
  llvm::ArrayRef<llvm::Instruction *> effects() const { return Effects; }

  /// For one of the effects that calls through a pointer: the functions of the
  /// module that it may call, and that only compute. What else is said about
  /// that call holds only if the pointer is one of them, and so there are none
  /// unless checks are taken to pass.
  llvm::ArrayRef<llvm::Function *>
  calleesOf(const llvm::Instruction &Effect) const {
    auto Found = Callees.find(&Effect);
    return Found == Callees.end() ? llvm::ArrayRef<llvm::Function *>()
                                  : Found->second;
  }

  /// Whether they may meet, in any two iterations. Their types do not count.
  bool mayAlias(const Access &A, const Access &B) const;
  /// Whether one of the effects may change what \p A touches, in any iteration.
  /// A barrier may change all that another thread can reach.
  bool mayWrite(const llvm::Instruction &Effect, const Access &A) const;

  /// Covers all that \p A touches while the scope runs.
  std::optional<Footprint> footprintOf(const Access &A,
                                       Assumptions &Into) const;

private:
  void record(llvm::Instruction &I, llvm::Value &Pointer, llvm::Value &Size,
              bool Writes);
  void splitPhases(Access &A, const Symbol &Turns);
  bool isAmongRows(const Polynomial &Entry) const;
  void joinFixedRows();
  void visit(llvm::Instruction &I);
  llvm::MemoryLocation locationOf(const Access &A) const;

  Counters &Values;
  std::deque<Access> All;
  llvm::DenseMap<const llvm::Instruction *, const Access *> Index;
  llvm::SmallVector<llvm::Instruction *> Effects;
  llvm::DenseMap<const llvm::Instruction *,
                 llvm::SmallVector<llvm::Function *, 2>>
      Callees;
  bool DeclaresAliasScopes = false;
};

/// Why \p Effect, one of `Accesses::effects`, must keep its place.
Refusal refuseEffect(const llvm::Instruction &Effect);

} // namespace nestfold

#endif
