#ifndef NESTFOLD_CHECK_SEARCH_H
#define NESTFOLD_CHECK_SEARCH_H

#include <cstdint>
#include <string>

namespace llvm {
class Function;
} // namespace llvm

namespace nestfold::check {

struct Verdict {
  /// From the best news to the worst.
  enum Finding : uint8_t { Agrees, AgreesInPart, Unchecked, Differs } Kind;
  std::string Detail;
};

/// Looks for an input on which two versions of a function differ. The same seed
/// and effort give the same verdict. An effort of 1 is about a second's work.
///
/// It ruins both modules, and is meant for a process of its own.
Verdict search(llvm::Function &Before, llvm::Function &After, uint64_t Seed,
               double Effort);

} // namespace nestfold::check

#endif
