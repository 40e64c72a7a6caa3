#ifndef NESTFOLD_REPORT_REMEDY_H
#define NESTFOLD_REPORT_REMEDY_H

#include "llvm/ADT/StringRef.h"

namespace nestfold {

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

} // namespace nestfold

#endif
