#ifndef NESTFOLD_PLUGIN_SNAPSHOT_H
#define NESTFOLD_PLUGIN_SNAPSHOT_H

#include "llvm/IR/Module.h"

/// Under -nestfold-snapshots=DIR, each pass leaves in DIR every function that
/// it rewrites, as it was before and after. `nestfold check` reads them.
namespace nestfold {

/// The two bitcode files of one snapshot. Numbers count from 0.
struct SnapshotFiles {
  SnapshotFiles(llvm::StringRef Directory, unsigned Number)
      : Before((Directory + "/" + llvm::Twine(Number) + ".before.bc").str()),
        After((Directory + "/" + llvm::Twine(Number) + ".after.bc").str()) {}
  std::string Before, After;
};

/// What a snapshot shows. It is kept as the source name of the module after.
struct SnapshotLabel {
  static SnapshotLabel of(const llvm::Module &After) {
    auto [Pass, Function] =
        llvm::StringRef(After.getSourceFileName()).split(' ');
    return {Pass, Function};
  }
  void attachTo(llvm::Module &After) const {
    After.setSourceFileName((Pass + " " + Function).str());
  }
  llvm::StringRef Pass, Function;
};

/// A copy of \p F's module with the bodies of only \p F and what it calls.
std::unique_ptr<llvm::Module> copyForSnapshot(const llvm::Function &F);

void writeSnapshot(llvm::StringRef Directory, llvm::StringRef Pass,
                   const llvm::Module &Before, const llvm::Function &After);

} // namespace nestfold

#endif
