#ifndef NESTFOLD_REPORT_ROLES_H
#define NESTFOLD_REPORT_ROLES_H

#include "llvm/ADT/StringRef.h"

/// The attributes by which `nestfold check` knows the functions that the plugin
/// writes.
namespace nestfold {

/// On a function that speaks to the machine, and for which a check stands in:
/// "processor", "threads" or "fork".
constexpr llvm::StringLiteral RoleAttribute = "nestfold-role";

/// On a version of a nest: what it needs beyond the build's own processor, such
/// as "AVX2" or "AVX2 and threads". It may be empty.
constexpr llvm::StringLiteral HostAttribute = "nestfold-host";

} // namespace nestfold

#endif
