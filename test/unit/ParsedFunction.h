#ifndef NESTFOLD_TEST_UNIT_PARSEDFUNCTION_H
#define NESTFOLD_TEST_UNIT_PARSEDFUNCTION_H

#include "analysis/Facts.h"

#include "llvm/ADT/StringRef.h"

#include <memory>

namespace llvm {
class BasicBlock;
class Instruction;
class Loop;
class MemorySSA;
class Value;
} // namespace llvm

namespace nestfold {

/// The first function that a piece of IR defines, with LLVM's analyses of it.
/// Invalid IR or an unknown name stops the test program with a message.
class ParsedFunction {
public:
  explicit ParsedFunction(llvm::StringRef IR);
  ~ParsedFunction();

  const Facts &facts() const;
  llvm::MemorySSA &memorySSA() const;

  llvm::Value &value(llvm::StringRef Name) const;
  llvm::Instruction &instruction(llvm::StringRef Name) const;
  llvm::BasicBlock &block(llvm::StringRef Name) const;
  /// The innermost loop round the block \p Name.
  llvm::Loop &loop(llvm::StringRef Name) const;

private:
  struct State;
  std::unique_ptr<State> Owned;
};

} // namespace nestfold

#endif
