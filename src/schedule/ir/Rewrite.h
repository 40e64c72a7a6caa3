#ifndef NESTFOLD_SCHEDULE_IR_REWRITE_H
#define NESTFOLD_SCHEDULE_IR_REWRITE_H

#include "schedule/ir/Walk.h"

/// Ways to derive one tree from another.
namespace nestfold::schedule {

/// \p Root with \p With in the place of the last node of \p To.
Block replace(Kernel &K, BlockRef Root, PathRef To, BlockRef With);

/// Rebuilds \p Nodes from the leaves up. \p Change gets each node, whose body
/// has been rebuilt already, and returns what takes its place.
Block rebuild(Kernel &K, BlockRef Nodes,
              llvm::function_ref<Block(const Node &)> Change);

using IndexChange = llvm::function_ref<Polynomial(const Polynomial &)>;
/// Returns what replaces a load, or null to keep it.
using LoadChange = llvm::function_ref<const Expr *(const Access &)>;

Access rewriteIndices(Access A, IndexChange Change);
const Expr &rewriteIndices(Kernel &K, const Expr &E, IndexChange Change);
/// Changes every polynomial of \p N itself, and none of its body.
const Node *rewriteOwnIndices(Kernel &K, const Node &N, IndexChange Change);
Block substitute(Kernel &K, BlockRef Nodes, const Symbol &Variable,
                 const Polynomial &With);

const Expr &rewriteLoads(Kernel &K, const Expr &E, LoadChange Change);
/// \p Root with \p New in the place of \p Old.
const Expr &replacePart(Kernel &K, const Expr &Root, const Expr &Old,
                        const Expr &New);
/// Points the loads and stores for which \p Change gives a place to that place.
/// A flag that goes to memory becomes a byte.
Block redirect(
    Kernel &K, BlockRef Nodes,
    llvm::function_ref<std::optional<Access>(const Access &)> Change);
/// The type in which a buffer holds a value of \p Ty.
llvm::Type *storedType(llvm::Type *Ty);

/// Gives each loop that \p Nodes hold a variable from \p Fresh.
Block renameLoops(Kernel &K, BlockRef Nodes,
                  llvm::function_ref<const Symbol &(const Symbol &)> Fresh);

/// \p Nodes with only those assignments that \p Keeps. It is asked in the order
/// of the text.
Block filter(Kernel &K, BlockRef Nodes,
             llvm::function_ref<bool(const Assign &)> Keeps);

/// \p Body under \p Where, or alone if that is empty.
Block under(Kernel &K, Constraints Where, BlockRef Body);

/// Sets each statement's original time to the time at which it runs now.
Block stampTimes(Kernel &K, BlockRef Root);

} // namespace nestfold::schedule

#endif
