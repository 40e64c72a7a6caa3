#ifndef NESTFOLD_REPORT_REMEDY_H
#define NESTFOLD_REPORT_REMEDY_H

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Loop;
} // namespace llvm

namespace nestfold {

struct Refusal;

/// A change that the user can make to lift a refusal.
enum class Remedy {
  None,
  AddRestrict,
  HoistCall,
  AllowReassociation,
  WidenCounter,
  OptimizeForSpeed,
};

/// The advice as a sentence without a full stop; empty for `None`.
llvm::StringRef adviceOf(Remedy R);

/// The advice for \p Why, if it can be followed in \p L and in its language.
llvm::StringRef adviceFor(const Refusal &Why, const llvm::Loop &L);

} // namespace nestfold

#endif
