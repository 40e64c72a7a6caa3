#ifndef NESTFOLD_REPORT_ROLES_H
#define NESTFOLD_REPORT_ROLES_H

#include "llvm/ADT/StringRef.h"

/// The marks by which `nestfold check` knows what the plugin writes.
namespace nestfold {

/// On a function that speaks to the machine, and for which a check stands in:
/// "processor", "threads" or "fork".
constexpr llvm::StringLiteral RoleAttribute = "nestfold-role";

/// On a version of a nest: what it needs beyond the build's own processor, such
/// as "AVX2" or "AVX2 and threads". It may be empty.
constexpr llvm::StringLiteral HostAttribute = "nestfold-host";

/// On an access that is volatile only so that LLVM leaves it in its place.
constexpr llvm::StringLiteral PinnedMetadata = "nestfold.pinned";

} // namespace nestfold

#endif
