#ifndef NESTFOLD_REPORT_REMARKS_H
#define NESTFOLD_REPORT_REMARKS_H

#include "report/Refusal.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/Twine.h"

namespace llvm {
class BasicBlock;
class DiagnosticInfoOptimizationBase;
class DILocation;
class Function;
class Loop;
class LoopInfo;
} // namespace llvm

namespace nestfold {

/// What a cost model expects of a rewrite.
struct Payoff {
  /// How many times as fast the nest becomes.
  double Gain;
  double CodeBytes;
};

/// Tells the user what one pass did, at the loop's source line.
///
/// A remark has the argument `Message`, then `Guard` or `Remedy` where there is
/// one, and `Gain` and `CodeBytes` where they are known.
class Remarks {
public:
  /// Unless \p RecordFile is empty, everything also goes to that record.
  Remarks(const llvm::Function &F, const char *PassName,
          llvm::StringRef RefusalPrefix, llvm::StringRef RecordFile)
      : F(F), PassName(PassName), RefusalPrefix(RefusalPrefix),
        RecordFile(RecordFile) {}
  /// Reports nothing, for code that the user did not write.
  explicit Remarks(const llvm::Function &F) : F(F) {}

  /// Notes each loop's count in the profile, before rewrites make it stale.
  void measureHotness(const llvm::LoopInfo &Loops);

  /// Call it before the rewrite, while \p L exists. \p Guard completes
  /// "guarded on", and is empty if nothing is checked at run time.
  void applied(const llvm::Loop &L, llvm::StringRef Name,
               const llvm::Twine &Message, llvm::StringRef Guard = "",
               std::optional<Payoff> Expected = std::nullopt);
  void refused(const llvm::Loop &L, const Refusal &Why);
  /// The same for code that is no loop. \p At may be null.
  void applied(const llvm::DILocation *At, llvm::StringRef Name,
               llvm::StringRef Message, llvm::StringRef Guard = "");
  void refused(const llvm::DILocation *At, const Refusal &Why);
  /// Whether anyone listens, for reasons that take work to find.
  bool areWanted() const;
  /// The name of the last rewrite. Empty if there was none.
  llvm::StringRef lastApplied() const { return LastApplied; }

private:
  void emit(llvm::DiagnosticInfoOptimizationBase &Remark, const llvm::Loop *L);

  const llvm::Function &F;
  const char *PassName = nullptr;
  llvm::StringRef RefusalPrefix, RecordFile;
  /// By the loop's header, the count of the hottest block in it.
  llvm::DenseMap<const llvm::BasicBlock *, uint64_t> Hotness;
  std::string LastApplied;
};

} // namespace nestfold

#endif
