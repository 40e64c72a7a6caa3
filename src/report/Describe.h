#ifndef NESTFOLD_REPORT_DESCRIBE_H
#define NESTFOLD_REPORT_DESCRIBE_H

#include "llvm/ADT/StringRef.h"

#include <string>

namespace llvm {
class Instruction;
class Loop;
class Value;
} // namespace llvm

/// Names for parts of the IR in the user's terms. They use debug information
/// where there is some, and must never steer a decision.
namespace nestfold {

/// \p Symbol demangled, without the hash that Rust adds.
std::string readableName(llvm::StringRef Symbol);

/// "a", "the result of f", or without debug information "argument 2".
std::string nameOf(const llvm::Value &V);

/// The variable that \p Pointer points into.
std::string arrayNameOf(const llvm::Value &Pointer);

/// "the store to a at line 12", "the call to f at line 3".
std::string describe(const llvm::Instruction &I);

/// "line 12", or the name of the header in IR without locations.
std::string placeOf(const llvm::Loop &L);

/// The name of the loop's counter, such as "j", or else "at line 12".
std::string labelOf(const llvm::Loop &L);

/// The functions above write "line 12 of util.h" for a line that is not in the
/// file of its function. This rewrites \p Text for a reader who looks at \p L,
/// which may have been inlined from another file.
std::string seenFrom(const llvm::Loop &L, llvm::StringRef Text);

} // namespace nestfold

#endif
