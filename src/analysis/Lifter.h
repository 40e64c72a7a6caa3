#ifndef NESTFOLD_ANALYSIS_LIFTER_H
#define NESTFOLD_ANALYSIS_LIFTER_H

#include "analysis/Counters.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

namespace nestfold {

/// A polynomial that equals a value of N bits modulo 2^N.
struct Lifted {
  Polynomial Value;
  /// Whether it is the value itself, read in that way, unless that is poison.
  bool IsSigned = false;
  bool IsUnsigned = false;
  Assumptions Needs = {};
};

/// Whether \p P may change while \p L runs.
bool movesWithin(const Polynomial &P, const llvm::Loop &L);

/// The engine behind `Counters`: it lifts values from bits to integers.
///
/// Soundness is by induction on the order of execution. Each assumption is tied
/// to the block where the program evaluates it, and is proved only from what
/// held before that point.
class Lifter {
public:
  using MaybeLifted = std::optional<Lifted>;
  using Block = const llvm::BasicBlock;

  explicit Lifter(Counters &Values);

  MaybeLifted read(llvm::Value &V, Block &User, Reading As);
  std::optional<Comparison> compare(llvm::Value &Condition, Block &User,
                                    Assumptions &Into);
  Result<Lifted> backedgeCount(const llvm::Loop &L);
  llvm::SmallVector<Fact, 0> factsAt(Block &Where);
  // LiftOpaque.cpp: bounds, where data decides the values.
  MaybeLifted lastOfSeveralExits(const llvm::Loop &L, Block &Where);
  std::optional<Polynomial> extremeOf(const Symbol &Picked, bool Highest,
                                      Assumptions &Into);

private:
  // Lifter.cpp: operations.
  MaybeLifted definition(llvm::Value &V);
  MaybeLifted compute(llvm::Value &V);
  Lifted parameter(llvm::Value &V, bool Unsigned);
  MaybeLifted operation(llvm::Operator &Op, Block &Where);
  MaybeLifted arithmetic(llvm::Operator &Op, Block &Where);
  MaybeLifted shiftByParameter(Lifted L, llvm::Value &Amount);
  MaybeLifted mask(llvm::Operator &Op, Block &Where);
  MaybeLifted narrowed(MaybeLifted L, unsigned Bits, Reading As, Block &Where);
  MaybeLifted conversion(llvm::Operator &Op, Block &Where);
  MaybeLifted address(llvm::GEPOperator &GEP, Block &Where);
  void makeExact(Lifted &L, unsigned Bits, Reading As, Block &Where);
  void postponeNeeds(Lifted &L, Block &User);
  unsigned bitsOf(llvm::Type *Ty) const;
  Interval rangeOfType(llvm::Type *Ty, bool Unsigned) const;

  // LiftDivisions.cpp
  MaybeLifted division(llvm::Operator &Op, Block &Where);
  MaybeLifted ratio(llvm::Operator &Op, Block &Where);
  MaybeLifted remainder(llvm::Operator &Op, Block &Where);

  // LiftChoices.cpp
  MaybeLifted extremum(llvm::CallInst &Call, Block &Where);
  MaybeLifted choose(llvm::Value &Condition, Block &Where, MaybeLifted IfTrue,
                     MaybeLifted IfFalse, llvm::Type *Ty);

  // LiftLoads.cpp
  MaybeLifted load(llvm::LoadInst &Load, bool Unsigned);
  MaybeLifted hoistedField(llvm::LoadInst &Load);

  // LiftFreeze.cpp
  MaybeLifted frozen(llvm::FreezeInst &Freeze);
  bool assumeNotPoison(llvm::FreezeInst &Freeze, Assumptions &Into);
  bool assumeFlagsHold(llvm::Instruction &I, Assumptions &Into);
  bool assumeNoWrap(llvm::Instruction &I, Reading As, Assumptions &Into);

  // LiftPhis.cpp: recurrences and merges.
  MaybeLifted phi(llvm::PHINode &Phi);
  MaybeLifted reloadedPhi(llvm::PHINode &Phi);
  MaybeLifted recurrence(llvm::PHINode &Phi, const llvm::Loop &L);
  MaybeLifted readGiven(llvm::PHINode &Phi, const Lifted &Guess, llvm::Value &V,
                        Block &User);
  MaybeLifted earlierRow(llvm::PHINode &Phi, const llvm::Loop &L);
  MaybeLifted outerCounter(llvm::PHINode &Phi);
  bool isOuterCounter(const Symbol &S) const;
  MaybeLifted merge(llvm::PHINode &Phi);
  MaybeLifted afterLoop(llvm::PHINode &Phi);
  bool assume(llvm::Value &Condition, bool Holds, Block &Where,
              Assumptions &Into);
  bool finishLoops(Lifted &L, Block &Definition, Block &User);
  void forgetSince(size_t Mark);

  // LiftLengths.cpp
  llvm::LoadInst *pointerBefore(const Polynomial &Address);
  MaybeLifted lengthOfFirstRow(llvm::LoadInst &Load, Lifted From);

  // LiftOpaque.cpp
  Lifted opaque(llvm::Instruction &I);

  // LiftCycles.cpp. The value is from 0 to 127.
  std::optional<Polynomial> cycle(llvm::PHINode &Phi, const llvm::Loop &L);

  // LiftControl.cpp: comparisons, trip counts and dominating conditions.
  std::optional<Comparison> compareRange(llvm::ICmpInst &Compare, Block &User,
                                         Assumptions &Into);
  std::optional<Comparison> compareSides(llvm::ICmpInst &Compare, Block &User,
                                         Assumptions &Into);
  std::optional<Comparison> toggle(llvm::PHINode &Flag, Block &User);
  Result<Lifted> countBackedges(const llvm::Loop &L);
  Result<Lifted> countUntil(const llvm::Loop &L, llvm::BasicBlock &Exiting);
  MaybeLifted solveExit(const llvm::Loop &L, const Comparison &Stays,
                        unsigned Bits);
  void addFacts(llvm::Value &Condition, bool Holds, Block &Branch,
                llvm::SmallVector<Fact, 0> &Into, unsigned Depth);

  Counters &Values;
  const Scope &Here;
  const Facts &Known;
  SymbolTable &Symbols;

  llvm::DenseMap<const llvm::Value *, MaybeLifted> Definitions;
  llvm::DenseMap<const llvm::Loop *, Result<Lifted>> Counts;
  llvm::DenseMap<Block *, llvm::SmallVector<Fact, 0>> BlockFacts;
  /// The keys of the three caches in the order of insertion, so that what was
  /// derived from a guess about a phi can be taken back.
  llvm::SmallVector<
      std::variant<const llvm::Value *, const llvm::Loop *, Block *>>
      Journal;
  /// The keys being worked out under the present guess. To meet one again is a
  /// cycle, and gives no answer.
  llvm::SmallPtrSet<const void *, 16> Open;
  llvm::SmallPtrSet<const llvm::Value *, 16> StoredTo;
  /// The first load of a pointer that was met, by its operand.
  llvm::DenseMap<const llvm::Value *, llvm::LoadInst *> PointerReloads;
  unsigned Steps = 0;
  unsigned Recursion = 0;
  bool IsBoundingOpaque = false;
};

} // namespace nestfold

#endif
