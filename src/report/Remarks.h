#ifndef NESTFOLD_REPORT_REMARKS_H
#define NESTFOLD_REPORT_REMARKS_H

#include "report/Refusal.h"

#include "llvm/ADT/Twine.h"

namespace llvm {
class Loop;
class OptimizationRemarkEmitter;
} // namespace llvm

namespace nestfold {

/// Tells the user what one pass did, at the loop's source line.
///
/// A remark has the argument `Message`, then `Guard` or `Remedy` where there is
/// one; `nestfold explain` reads them by these names.
class Remarks {
public:
  Remarks(llvm::OptimizationRemarkEmitter &Emitter, const char *PassName,
          llvm::StringRef RefusalPrefix)
      : Emitter(Emitter), PassName(PassName), RefusalPrefix(RefusalPrefix) {}

  /// Call it before the rewrite, while \p L exists. \p Guard completes
  /// "guarded on", and is empty if nothing is checked at run time.
  void applied(const llvm::Loop &L, llvm::StringRef Name,
               const llvm::Twine &Message, llvm::StringRef Guard = "");
  void refused(const llvm::Loop &L, const Refusal &Why);
  /// Whether anyone listens, for reasons that take work to find.
  bool areWanted() const;
  bool anyApplied() const { return AnyApplied; }

private:
  llvm::OptimizationRemarkEmitter &Emitter;
  const char *PassName;
  llvm::StringRef RefusalPrefix;
  bool AnyApplied = false;
};

} // namespace nestfold

#endif
