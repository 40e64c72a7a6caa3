#ifndef NESTFOLD_REROLL_STRAIGHT_BACKEND_H
#define NESTFOLD_REROLL_STRAIGHT_BACKEND_H

#include "llvm/ADT/StringRef.h"

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace nestfold::straight {

struct Footprint {
  /// Code and initialised data.
  int Bytes = 0;
  /// The undefined symbols.
  std::set<std::string> Needs;
};

/// The passes that are yet to run before the back end.
struct Pipeline {
  enum { Whole, FromVectorizer, Last } Part;
  /// Whether they include those of ours that work on rolled and unrolled loops.
  bool HasPlugin = false;
};

/// Whether the host can write an object file for the target of \p F.
bool hasBackEnd(const llvm::Function &F);

/// Compiles modules in memory. It keeps the target's machines, which take
/// longer to set up than a small function takes to compile.
class BackEnd {
public:
  /// Takes the processor and the level of \p Like. It has a context of its own,
  /// so the user sees none of its diagnostics. Fails if one is an error.
  std::optional<Footprint> compile(llvm::StringRef Bitcode,
                                   const llvm::Function &Like, Pipeline Ahead);

private:
  llvm::TargetMachine *machineFor(const llvm::Function &F);

  /// By all that `machineFor` reads. A pipeline may run on several modules.
  std::map<std::string, std::shared_ptr<llvm::TargetMachine>> Machines;
};

} // namespace nestfold::straight

#endif
