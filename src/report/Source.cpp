#include "report/Source.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace nestfold {

bool isLibraryFile(StringRef Path) {
  static constexpr StringLiteral Roots[] = {"/usr/include/", "/usr/lib/",
                                            "/usr/local/include/", "/rustc/",
                                            "/rust/deps/"};
  static constexpr StringLiteral Folders[] = {
      "/include/c++/", "/lib/clang/", "/lib/rustlib/", "/registry/src/index.",
      "/.cargo/git/checkouts/"};
  return any_of(Roots, [&](StringRef R) { return Path.starts_with(R); }) ||
         any_of(Folders, [&](StringRef F) { return Path.contains(F); });
}

std::string pathOf(const DIScope &Scope) {
  SmallString<256> Path(Scope.getFilename());
  if (!Scope.getDirectory().empty())
    sys::path::make_absolute(Scope.getDirectory(), Path);
  return std::string(Path);
}

const DILocation *userLocation(const DILocation *At) {
  for (const DILocation *Frame = At; Frame; Frame = Frame->getInlinedAt())
    if (!isLibraryFile(pathOf(*Frame->getScope())))
      return Frame;
  return At;
}

/// rustc gives a loop no location. The `for` is where the test of the iterator
/// was inlined.
static const DILocation *iteratorTestOf(const Loop &L) {
  const BasicBlock *Blocks[] = {L.getLoopLatch(), L.getHeader()};
  for (const BasicBlock *Block : Blocks) {
    if (!Block || !L.isLoopExiting(Block))
      continue;
    const DILocation *Test = Block->getTerminator()->getDebugLoc();
    if (const DILocation *Own = userLocation(Test);
        Own != Test && Own->getLine() != 0)
      return Own;
  }
  return nullptr;
}

unsigned inliningDepthOf(const DILocation *At) {
  return At ? 1 + inliningDepthOf(At->getInlinedAt()) : 0;
}

/// The earliest line of a branch in \p L, apart from those of inlined callees.
static const DILocation *firstBranchOf(const Loop &L) {
  auto Order = [](const DILocation *At) {
    return std::tuple(inliningDepthOf(At), At->getLine(), At->getColumn());
  };
  const DILocation *First = nullptr;
  for (const BasicBlock *Block : L.blocks())
    if (const DILocation *At =
            userLocation(Block->getTerminator()->getDebugLoc());
        At && At->getLine() != 0 && (!First || Order(At) < Order(First)))
      First = At;
  return First;
}

const DILocation *startOf(const Loop &L) {
  if (const MDNode *ID = L.getLoopID())
    for (const MDOperand &Property : ID->operands())
      if (const auto *Start = dyn_cast_if_present<DILocation>(Property.get()))
        return userLocation(Start);
  // LLVM would answer with whichever statement comes before the loop.
  if (const DILocation *Test = iteratorTestOf(L))
    return Test;
  if (const DILocation *Branch = firstBranchOf(L))
    return Branch;
  return userLocation(L.getStartLoc());
}

} // namespace nestfold
