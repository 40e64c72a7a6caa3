#ifndef NESTFOLD_FORM_FORMQUERIES_H
#define NESTFOLD_FORM_FORMQUERIES_H

#include "report/Refusal.h"

#include <optional>

namespace llvm {
class BasicBlock;
class Loop;
} // namespace llvm

/// Questions about the control flow of a loop. None changes the IR.
namespace nestfold {

/// Whether \p L has a preheader, one backedge and dedicated exits. Inside a
/// pass, such a loop is in LCSSA form too. Its subloops are not examined.
bool hasCanonicalForm(const llvm::Loop &L);

/// Whether every edge that keeps \p L from the form can be split.
bool canHaveCanonicalForm(const llvm::Loop &L);

bool canSplitEdge(const llvm::BasicBlock &From, const llvm::BasicBlock &To);

/// Whether \p Exit is reached from inside \p L alone.
bool isDedicatedExit(const llvm::BasicBlock &Exit, const llvm::Loop &L);

/// What forbids a second copy of \p Nest, if anything does.
std::optional<Refusal> whyNotCopyable(const llvm::Loop &Nest);

} // namespace nestfold

#endif
