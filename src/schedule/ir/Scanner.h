#ifndef NESTFOLD_SCHEDULE_IR_SCANNER_H
#define NESTFOLD_SCHEDULE_IR_SCANNER_H

#include "schedule/ir/Kernel.h"

#include "llvm/Support/Error.h"

namespace nestfold::schedule {

/// Reads the words, numbers and polynomials of one line. It keeps the first
/// error, after which the line looks empty and what is read means nothing.
class Scanner {
public:
  Scanner(Kernel &K, llvm::StringRef Line) : K(&K), Rest(Line.trim()) {}

  /// Whether there has been no error.
  explicit operator bool() const { return Problem.empty(); }
  /// Returns null, for a reader to return.
  std::nullptr_t fail(const llvm::Twine &Cause);
  /// The first error. Text that is left over is one too.
  llvm::Error finish();

  bool isAt(llvm::StringRef Token) const;
  /// Passes \p Token if it comes next.
  bool take(llvm::StringRef Token);
  void expect(llvm::StringRef Token);

  /// Letters, digits, underscores and single dots.
  llvm::StringRef word();
  Interval::Wide integer(Interval Allowed);
  /// From an opening bracket to the one that closes it.
  llvm::StringRef bracketed();
  /// A parameter or a loop variable of the kernel.
  const Symbol *symbol();
  Polynomial polynomial();

  /// Calls \p Read for each item of a list with commas.
  void list(llvm::StringRef Open, llvm::StringRef Close,
            llvm::function_ref<void()> Read);

private:
  void failToFind(const llvm::Twine &Wanted);
  llvm::StringRef advance(size_t Length);
  Polynomial factor();

  Kernel *K;
  llvm::StringRef Rest;
  std::string Problem;
};

} // namespace nestfold::schedule

#endif
