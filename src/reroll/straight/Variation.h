#ifndef NESTFOLD_REROLL_STRAIGHT_VARIATION_H
#define NESTFOLD_REROLL_STRAIGHT_VARIATION_H

#include "analysis/Facts.h"

namespace llvm {
class Constant;
class Instruction;
class Use;
} // namespace llvm

/// What may differ between the instructions that one instruction replaces.
namespace nestfold::straight {

/// Whether \p A and \p B do the same with the same operands.
bool areOneOperation(const llvm::Instruction &A, const llvm::Instruction &B);

/// Whether the operand \p U may become a variable, with no new library call and
/// no instruction whose time depends on data.
bool mayVary(const llvm::Use &U);

/// Whether \p C may be read from a table in constant data.
bool mayBeTabulated(llvm::Constant &C, const Facts &Known);

} // namespace nestfold::straight

#endif
