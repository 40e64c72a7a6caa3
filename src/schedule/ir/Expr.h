#ifndef NESTFOLD_SCHEDULE_IR_EXPR_H
#define NESTFOLD_SCHEDULE_IR_EXPR_H

#include "analysis/Symbols.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstrTypes.h"

/// The values of the tree: arrays, accesses to them, and expressions.
namespace nestfold::schedule {

/// Somewhere that values are kept. Two arrays share no byte that is written.
struct Array {
  enum KindType {
    /// The program's memory, behind a pointer that the kernel is given.
    Argument,
    /// Memory of our own, which an `Alloc` declares.
    Buffer,
    /// A register, which an `Alloc` declares. It has no subscripts.
    Scalar,
  };

  KindType Kind;
  std::string Name;
  /// What most accesses to it move.
  llvm::Type *Element;
  /// The layout: the bytes from one value of each subscript to the next.
  llvm::SmallVector<Polynomial, 0> Strides = {};
  /// If not zero, so many subscripts pick a pointer from a table of rows, and
  /// the others count from that pointer.
  unsigned TableRank = 0;
  /// The size of a buffer, in terms of parameters.
  Polynomial Bytes = {};
  /// Whether the first subscript is always a constant, which picks one of a few
  /// levels or fields.
  bool HasLevels = false;
  /// The bytes of the variable that holds it, if known. Only estimates use
  /// this.
  uint64_t Room = 0;

  bool isScalar() const { return Kind == Scalar; }
};

/// A place in an array. Where the array is written, two accesses overlap only
/// if all subscripts but the last are equal.
struct Access {
  const Array *Of = nullptr;
  llvm::Type *Ty = nullptr;
  llvm::SmallVector<Polynomial, 0> Subscripts = {};
  llvm::Align Alignment = {};
  /// The program's instruction, for remarks and debug locations.
  const llvm::Instruction *Origin = nullptr;

  bool isScalar() const { return Of->isScalar(); }
  bool mentions(const Symbol &Variable) const;
  /// Whether its address is itself read from a table, in whole or in part.
  bool isIndirect() const;
  /// By how many bytes it moves when \p Variable rises by 1. Missing if that
  /// varies, or if it moves to another row of a table.
  std::optional<Polynomial> strideAlong(const Symbol &Variable) const;

  bool operator==(const Access &Other) const {
    return Of == Other.Of && Ty == Other.Ty && Subscripts == Other.Subscripts;
  }
};

/// One of LLVM's instructions, without its operands and its type.
struct Operation {
  unsigned Opcode = 0;
  llvm::CmpInst::Predicate Predicate = llvm::CmpInst::BAD_ICMP_PREDICATE;
  /// What a call computes. A library's `sqrt` has this and a `Callee`. With
  /// neither, the last operand is called.
  llvm::Intrinsic::ID Intrinsic = 0;
  llvm::Function *Callee = nullptr;
  bool SetsErrno = false;
  /// Whether it keeps its place among the calls that have this too, and
  /// whether it may also read whatever the nest writes.
  bool KeepsOrder = false, ReadsMemory = false;
  /// Set on a partial sum, which may overflow once its terms are reordered.
  bool MayWrap = false;
  /// The program's instruction, which has the flags and all other details.
  const llvm::Instruction *Origin = nullptr;

  bool callsFunction() const {
    return Opcode == llvm::Instruction::Call && (Callee || !Intrinsic);
  }
  bool operator==(const Operation &) const = default;
};

/// A value. Equal expressions are one object, and none ever changes.
struct Expr {
  enum KindType {
    Constant,
    /// The kernel's input number `Number`, which never changes.
    Input,
    /// The polynomial `Value`, modulo the size of the type.
    Index,
    /// What `From` holds. Under a mask, the operands are the mask and the
    /// values of the lanes that it leaves out.
    Load,
    /// `Op` on the operands, lane by lane.
    Apply,

    // Only lowering makes the rest.

    /// The operand in every lane.
    Broadcast,
    /// The operands, scalars or vectors, side by side.
    Concat,
    /// The lanes `Lanes` of one or two operands. A single lane is a scalar.
    Shuffle,
    /// Whether any lane of the operand is set.
    Any,
    /// The first operand, in which each lane that the second leaves out has
    /// been replaced by one that it includes, or else by a third operand.
    FillIdle,
  };

  KindType Kind;
  llvm::Type *Ty;
  llvm::SmallVector<const Expr *, 3> Operands = {};
  llvm::Constant *Literal = nullptr;
  unsigned Number = 0;
  Polynomial Value = {};
  Access From = {};
  Operation Op = {};
  llvm::SmallVector<int, 0> Lanes = {};

  bool is(unsigned Opcode) const {
    return Kind == Apply && Op.Opcode == Opcode;
  }
  bool operator==(const Expr &) const = default;
};

/// Each expression under \p Roots once, with operands before their users.
llvm::SmallVector<const Expr *> postOrder(llvm::ArrayRef<const Expr *> Roots);

/// One for a scalar type.
unsigned laneCount(const llvm::Type *Ty);
/// \p Element itself for one lane.
llvm::Type *withLanes(llvm::Type *Element, unsigned Lanes);

} // namespace nestfold::schedule

#endif
