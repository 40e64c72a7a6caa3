#ifndef NESTFOLD_REROLL_STRAIGHT_GATHER_H
#define NESTFOLD_REROLL_STRAIGHT_GATHER_H

namespace llvm {
class Function;
} // namespace llvm

namespace nestfold::straight {

/// Where copies each work on variables of their own, makes those the elements
/// of an array, which a loop can index. Returns the bytes of those arrays.
///
///   h0 += c0; h1 += c1; ...   =>   h[0] += c[0]; h[1] += c[1]; ...
///
/// \p F is as the front end wrote it. LLVM takes an array apart again if no
/// loop comes to index it.
unsigned gatherVariables(llvm::Function &F);

} // namespace nestfold::straight

#endif
