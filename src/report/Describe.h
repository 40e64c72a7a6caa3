#ifndef NESTFOLD_REPORT_DESCRIBE_H
#define NESTFOLD_REPORT_DESCRIBE_H

#include <string>

namespace llvm {
class Instruction;
class Loop;
class Value;
} // namespace llvm

/// Names for parts of the IR in the user's terms. They use debug information
/// where there is some, and must never steer a decision.
namespace nestfold {

/// "a", "argument 2" or "a value".
std::string nameOf(const llvm::Value &V);

/// The variable that \p Pointer points into.
std::string arrayNameOf(const llvm::Value &Pointer);

/// "the store to a at line 12", "the call to f at line 3".
std::string describe(const llvm::Instruction &I);

/// "line 12", or the name of the header in IR without locations.
std::string placeOf(const llvm::Loop &L);

/// The name of the loop's counter, such as "j", or else "at line 12".
std::string labelOf(const llvm::Loop &L);

} // namespace nestfold

#endif
