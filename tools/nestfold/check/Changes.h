#ifndef NESTFOLD_CHECK_CHANGES_H
#define NESTFOLD_CHECK_CHANGES_H

#include <vector>

namespace llvm {
class BasicBlock;
class Function;
} // namespace llvm

namespace nestfold::check {

/// The blocks of \p After that must have run before anyone may say that the
/// rewritten code ran: in each new or changed loop, those that every iteration
/// passes and those that write. A guard is not among them, and neither is a
/// copy of the original nest.
std::vector<llvm::BasicBlock *> rewrittenBlocks(llvm::Function &Before,
                                                llvm::Function &After);

/// Groups \p Rewritten by the largest loop around each block that holds only
/// rewritten work. Two versions of one nest are two groups.
std::vector<std::vector<llvm::BasicBlock *>>
nestsAmong(const std::vector<llvm::BasicBlock *> &Rewritten);

} // namespace nestfold::check

#endif
