#ifndef NESTFOLD_FORM_LOOPMARKS_H
#define NESTFOLD_FORM_LOOPMARKS_H

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
class Loop;
class Module;
} // namespace llvm

/// What the user, or an earlier run of a pass, has said about a loop.
namespace nestfold {

/// Whether \p F has `__attribute__((annotate("nestfold_off")))` or the IR
/// attribute "nestfold-off", or was written inside a function that opted out.
bool isOptedOut(const llvm::Function &F);

/// If \p F has opted out, records that in ways that outlast inlining and
/// importing into another module. Returns whether it had.
bool pinOptOut(llvm::Function &F);

/// Code bears no mark once it is inlined or unrolled. So if \p F has opted out,
/// or has a loop with a pragma, this marks its module. Returns whether it did.
bool noteUnmarkedOptOut(llvm::Function &F);
bool holdsUnmarkedOptOut(const llvm::Module &M);

/// Records that LLVM's loop vectoriser is off, as under -fno-vectorize.
void markVectorizerOff(llvm::Function &F);
bool isVectorizerOff(const llvm::Function &F);

/// Whether \p L must stay as written: its function has opted out, or it has
/// `#pragma clang loop vectorize(disable)` or `distribute(disable)`, or
/// `llvm.loop.disable_nonforced`. Ask for each loop that a rewrite changes.
///
/// `llvm.loop.unroll.disable` does not count, since -O1 and -fno-unroll-loops
/// put it on every loop.
bool isOptedOut(const llvm::Loop &L);

/// Whether the user asked for \p L to be unrolled, vectorised, interleaved,
/// distributed or pipelined. Restructuring the loop would lose the request.
bool hasTransformPragma(const llvm::Loop &L);

/// The loops that are done for this pass are fallbacks, which seldom run long.
inline constexpr llvm::StringLiteral SchedulePass = "nestfold-schedule";

/// Full LTO runs the pipeline twice; this mark keeps \p Pass from rewriting its
/// own result, or a fallback, again.
void markDone(llvm::Loop &L, llvm::StringRef Pass);
bool isDone(const llvm::Loop &L, llvm::StringRef Pass);
/// Whether some loop of \p F is done for any pass.
bool hasRewrittenLoop(const llvm::Function &F);

/// Marks a loop that was rolled only to show the scheduler a deeper nest. Where
/// it is still there afterwards, it is unrolled again.
void markProvisional(llvm::Loop &L);
bool isProvisional(const llvm::Loop &L);
bool hasProvisionalLoop(llvm::Function &F);

/// Marks a function that a pass has written, and that all passes leave alone.
void markGenerated(llvm::Function &F);
bool isGenerated(const llvm::Function &F);

/// Keeps LLVM's loop vectoriser from \p L.
void keepScalar(llvm::Loop &L);

/// Gives a copied loop an identity of its own, with the same properties.
void giveFreshID(llvm::Loop &L);

} // namespace nestfold

#endif
