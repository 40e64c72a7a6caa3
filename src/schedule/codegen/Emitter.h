#ifndef NESTFOLD_SCHEDULE_CODEGEN_EMITTER_H
#define NESTFOLD_SCHEDULE_CODEGEN_EMITTER_H

#include "form/Expander.h"
#include "schedule/Search.h"
#include "schedule/codegen/CodeBuilder.h"

#include "llvm/ADT/MapVector.h"

namespace nestfold {

/// Writes the loops and statements of one version as scalar IR.
class Emitter {
public:
  /// \p Buffers says where those of the version are.
  Emitter(const Model &M, const Version &Plan, CodeBuilder &B, Expander &Expand,
          llvm::DenseMap<const Array *, llvm::Value *> Buffers,
          llvm::AllocaInst *&Scratch);

  void emitBody(Code Body, unsigned Depth);
  /// The loop alone: its `When` has been tested, and it is not a tile's.
  void emitPlainLoop(Code Loop, const Level &L, CodeBuilder::Action Body);
  /// Statements in no further loop, that have one `Where`.
  void emitStatements(Code Run);

  /// \name For the code of tiles
  /// @{
  void bind(unsigned Depth, llvm::Value *Index) {
    Expand.bind(M.dim(Depth), *Index);
  }
  llvm::Value *index(const Polynomial &P) {
    return Expand.integer(B, P, B.getInt64Ty());
  }
  llvm::Value *holds(const Constraints &All);
  llvm::Value *holds(const Condition &Any);
  llvm::Value *addressOf(const Reference &Ref);
  llvm::Value *buffer(const Array &Of) const { return Buffers.lookup(&Of); }
  llvm::Value *&scalar(const Array &Of) { return B[Scalars.lookup(&Of)]; }
  llvm::Value *read(const Reference &Ref);
  /// \p N, which is no read, on scalar \p Operands.
  llvm::Value *compute(const Node &N, llvm::ArrayRef<llvm::Value *> Operands);
  /// Says what is known of \p Ref on an instruction that accesses it.
  llvm::Instruction *annotate(llvm::Instruction *Access, const Reference &Ref);
  /// Stack space of at least \p Bytes, which all nests of the function share.
  llvm::Value *scratch(uint64_t Bytes);
  /// Keeps LLVM's loop passes and ours away from a loop that is in its final
  /// shape.
  void markFinal(llvm::Loop *L);
  /// @}

  const Model &M;
  CodeBuilder &B;

private:
  void declareAliasScopes();
  void emitLoop(Code Loop, const Level &L);
  void emitPassing(Code Run, size_t Passed);
  void underPredicate(const Reference &Flag, bool Wanted,
                      CodeBuilder::Action Body);
  void assign(const Statement &S);

  const Version &Plan;
  Expander &Expand;
  llvm::DenseMap<const Array *, llvm::Value *> Buffers;
  llvm::AllocaInst *&Scratch;
  llvm::DenseMap<const Array *, CodeBuilder::Variable> Scalars;
  llvm::DenseMap<const Array *, llvm::AAMDNodes> AliasScopes;
  /// The accesses of the parallel loop being written.
  llvm::MDNode *AccessGroup = nullptr;
  /// Conditions that a branch around the present loop has tested.
  llvm::SmallVector<std::pair<const Array *, bool>, 2> Tested;
};

} // namespace nestfold

#endif
