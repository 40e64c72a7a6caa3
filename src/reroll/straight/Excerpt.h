#ifndef NESTFOLD_REROLL_STRAIGHT_EXCERPT_H
#define NESTFOLD_REROLL_STRAIGHT_EXCERPT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>

namespace llvm {
class Function;
class GlobalValue;
class Module;
} // namespace llvm

namespace nestfold::straight {

/// A module with \p Functions and the variables that they use, and with no
/// debug information. It declares all else that they name, so it takes no
/// longer to make in a large module.
///
/// The first function gets \p Body, which is itself or a draft of it. A
/// definition that \p MustStay is emitted even if nothing here uses it.
std::unique_ptr<llvm::Module>
makeExcerpt(llvm::ArrayRef<const llvm::Function *> Functions,
            const llvm::Function &Body,
            llvm::function_ref<bool(const llvm::GlobalValue &)> MustStay);

} // namespace nestfold::straight

#endif
