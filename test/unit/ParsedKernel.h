#ifndef NESTFOLD_TEST_UNIT_PARSEDKERNEL_H
#define NESTFOLD_TEST_UNIT_PARSEDKERNEL_H

#include "schedule/steps/Plan.h"

#include "llvm/IR/Module.h"

#include <memory>

namespace nestfold::schedule {

/// A tree in the text form, with a plan that starts from it. Invalid text stops
/// the test program with a message.
///
/// Every kernel has the parameters `n`, `m` and `p`, from 0 to 40, the tables
/// of floats `A`, `B` and `C`, and the rows of floats `X` and `Y`. The text may
/// declare more.
struct ParsedKernel {
  explicit ParsedKernel(llvm::StringRef Text);

  /// Replays \p Steps, which semicolons part. Returns the first error.
  std::string take(llvm::StringRef Steps);
  /// The plan's tree.
  std::string text() const;

  llvm::LLVMContext Context;
  std::unique_ptr<llvm::Module> M;
  std::unique_ptr<Kernel> K;
  Dependences Order;
  Plan P;
};

/// Starts with a line break and is indented by four, as a test's own text is.
std::string textOf(BlockRef Nodes);

} // namespace nestfold::schedule

#endif
