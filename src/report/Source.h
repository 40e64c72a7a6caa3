#ifndef NESTFOLD_REPORT_SOURCE_H
#define NESTFOLD_REPORT_SOURCE_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace llvm {
class DILocation;
class DIScope;
class Loop;
} // namespace llvm

/// Finds the line that the user wrote, behind what was inlined from libraries.
namespace nestfold {

/// Whether \p Path is a system header, Rust's standard library or a crate that
/// Cargo has downloaded.
bool isLibraryFile(llvm::StringRef Path);

/// The file of \p Scope, with the directory of the compilation.
std::string pathOf(const llvm::DIScope &Scope);

/// \p At, or the call through which it was inlined if it lies in a library.
/// It stays as it is in a function that belongs to the library.
const llvm::DILocation *userLocation(const llvm::DILocation *At);

/// 1 for a location that was not inlined, and 0 for null.
unsigned inliningDepthOf(const llvm::DILocation *At);

/// Where the user would say that \p L starts. Null without debug locations.
const llvm::DILocation *startOf(const llvm::Loop &L);

} // namespace nestfold

#endif
