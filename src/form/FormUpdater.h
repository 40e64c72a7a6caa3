#ifndef NESTFOLD_FORM_FORMUPDATER_H
#define NESTFOLD_FORM_FORMUPDATER_H

#include "analysis/Facts.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

namespace llvm {
class BasicBlock;
class Instruction;
class Loop;
class MemorySSA;
class Value;
} // namespace llvm

namespace nestfold {

/// Changes a function's control flow while LCSSA form, dominators, LoopInfo,
/// ScalarEvolution and a cached MemorySSA stay valid. Every update is local.
class FormUpdater {
public:
  FormUpdater(const Facts &Known, llvm::MemorySSA *Cached, bool VerifyEach)
      : Known(Known), Memory(Cached), VerifyEach(VerifyEach) {}

  /// Ends a rewrite. Under -nestfold-verify it checks the IR, the form and
  /// every analysis, and stops the compiler if one is wrong.
  void finishRewrite(llvm::StringRef Name);
  bool changed() const { return Changed; }

  /// Null if none was cached, or if a rewrite gave it up.
  llvm::MemorySSA *memorySSA() const { return Memory; }
  /// For rewrites that add or move accesses wholesale.
  void abandonMemorySSA() { Memory = nullptr; }

private:
  const Facts &Known;
  llvm::MemorySSA *Memory;
  bool VerifyEach;
  bool Changed = false;
};

} // namespace nestfold

#endif
