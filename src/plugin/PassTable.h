#ifndef NESTFOLD_PLUGIN_PASSTABLE_H
#define NESTFOLD_PLUGIN_PASSTABLE_H

#include "form/Workspace.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

#include <functional>

namespace nestfold {

/// Where a pass stands in LLVM's default pipelines.
enum class Stage {
  OnRequest,
  AfterFrontEnd,
  BeforeVectorizer,
  AfterVectorizer
};

/// A transformation with its parameters read.
struct Configured {
  std::function<void(Workspace &)> Run;
  /// The text between the angle brackets that gives this configuration.
  std::string Parameters = "";
  bool KeepsBackedges = false;
};

struct PassEntry {
  llvm::StringLiteral Name;
  /// How its refusals begin: "not flattened".
  llvm::StringLiteral RefusalPrefix;
  Stage When;
  /// Turns it off in the default pipelines.
  const llvm::cl::opt<bool> *Enabled;
  llvm::Expected<Configured> (*Configure)(llvm::StringRef Parameters);
  /// Only for a pass that works on statements and not on loops: the functions
  /// that it wants. After the front end, it gets them as they are, and keeps no
  /// analysis.
  bool (*Wants)(llvm::Function &) = nullptr;
  /// Whether it is left out where the loop vectoriser does not come next.
  bool NeedsVectorizer = false;
};

/// Every transformation, in the order in which the default pipelines run them.
llvm::ArrayRef<PassEntry> passTable();

/// Null if \p Name is not ours.
const PassEntry *findPass(llvm::StringRef Name);

} // namespace nestfold

#endif
