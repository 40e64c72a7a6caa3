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

/// How long to search. An effort of 1 is about a second's work.
struct Effort {
  double Whole;
  /// The steps of one function share the ordinary work. Each may take the whole
  /// for the few inputs that a guard admits nothing below.
  double Share;
};

/// Looks for an input on which two versions of a function differ. The same seed
/// and effort give the same verdict.
///
/// It ruins both modules, and is meant for a process of its own.
Verdict search(llvm::Function &Before, llvm::Function &After, uint64_t Seed,
               Effort Given);

} // namespace nestfold::check

#endif
