#ifndef NESTFOLD_SCHEDULE_CODEGEN_KERNEL_H
#define NESTFOLD_SCHEDULE_CODEGEN_KERNEL_H

#include "schedule/codegen/Lanes.h"

#include <map>

namespace nestfold {

/// Writes the body of a tile once, for all the iterations of a shape in step.
/// Each scalar that is private to an iteration becomes a block of registers.
class Kernel {
public:
  Kernel(Emitter &E, Code Whole, const Tile &T, const Shape &In,
         const Placement &At);

  void emit() { emitBody(Whole, T.LaneDepth + 1); }

private:
  /// What one statement has computed so far.
  struct Evaluation {
    const Statement &S;
    /// The registers that it runs in: those of the tile, or of one row.
    llvm::ArrayRef<Slot> Slots;
    /// Whether a row may not load the lanes of the others.
    bool RowsApart;
    llvm::SmallVector<Spread> Spreads;
    /// By node and slot.
    llvm::SmallVector<llvm::Value *> Values, Splats;
    /// For each slot, the lanes that pass the predicates, or null.
    llvm::ArrayRef<llvm::Value *> Passing;
    /// Whether some lane took the root of a negative number.
    llvm::Value *DomainError = nullptr;
    llvm::SmallVector<std::optional<SelectArm>> Arms = armsOf(S);
    /// Results that were computed in a whole register, and that register.
    llvm::SmallDenseMap<llvm::Value *, llvm::Value *> Filled =
        llvm::SmallDenseMap<llvm::Value *, llvm::Value *>();
  };

  unsigned numberOf(Slot Of) const { return Of.Row * In.Vectors + Of.Vector; }
  llvm::Value *&registerOf(const Reference &Scalar, Slot Of) {
    return B[Registers[Scalar.Of][numberOf(Of.within(spreadOf(M, T, Scalar)))]];
  }
  llvm::ArrayRef<Slot> slotsOf(unsigned Row) const {
    return llvm::ArrayRef(Slots).slice(size_t(Row) * In.Vectors, In.Vectors);
  }

  void emitBody(Code Body, unsigned Depth);
  void emitLoop(Code Loop, const Level &L);
  void emitInStep(const Statement &S);
  llvm::Value *whereInLanes(const Statement &S, Slot Of);
  llvm::Value *flagOf(const Statement &S, Predicate P, Slot Of);
  llvm::SmallVector<llvm::Value *> masksOf(const Statement &S,
                                           const Testing &Tests);
  llvm::Value *rowPasses(const Statement &S, const Testing &Tests,
                         llvm::ArrayRef<llvm::Value *> Passing, unsigned Row);
  llvm::Value *mayRun(Code Loop, const Level &L);
  void evaluate(const Statement &S, llvm::ArrayRef<Slot> Some,
                llvm::ArrayRef<llvm::Value *> Passing);
  void write(Evaluation &Ev);
  void writeTransposed(Evaluation &Ev);
  void emitOneByOne(const Statement &S);
  void emitRare(const Statement &S);
  llvm::Value *valueOf(Evaluation &Ev, unsigned Index, Slot Of);
  llvm::Value *lanesOf(Evaluation &Ev, unsigned Index, Slot Of);
  llvm::Value *read(Evaluation &Ev, const Reference &Ref, Slot Of);
  llvm::Value *counterInLanes(const Node &N, Slot Of);
  llvm::Value *operateInLanes(Evaluation &Ev, unsigned Number, Slot Of);
  llvm::Value *wantedLanes(Evaluation &Ev, unsigned Number, Slot Of);
  void tame(Evaluation &Ev, unsigned Number, Slot Of,
            llvm::MutableArrayRef<llvm::Value *> Operands);
  unsigned fillRegisters(Evaluation &Ev, const Node &N,
                         llvm::MutableArrayRef<llvm::Value *> Operands);
  llvm::Value *maskOf(llvm::ArrayRef<llvm::Value *> Passing, Slot Of,
                      bool ByRow);

  Emitter &E;
  CodeBuilder &B;
  const Model &M;
  Code Whole;
  const Tile &T;
  const Shape &In;
  const Placement &At;
  Lanes Memory;
  /// How the lanes beyond an edge are kept from raising floating-point
  /// exceptions. They repeat a live lane, unless conditions would part them
  /// from it; then they are tamed as those that fail a condition are.
  enum { Harmless, Repeat, Tamed } Beyond = Harmless;
  llvm::SmallVector<Slot> Slots;
  llvm::DenseMap<const Array *, llvm::SmallVector<CodeBuilder::Variable>>
      Registers;
  /// Operands that a transpose has loaded ahead, by their slot.
  std::map<std::pair<const Reference *, unsigned>, llvm::Value *> Loaded;
};

} // namespace nestfold

#endif
