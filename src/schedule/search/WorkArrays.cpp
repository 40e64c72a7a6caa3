// An array that each iteration fills anew ties the iterations together for no
// reason.

#include "schedule/search/Isolate.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold::schedule {

/// The arrays that \p L writes before it reads them, in the same cells each
/// time.
static SmallVector<const Array *> workArraysOf(const For &L) {
  SmallVector<const Array *> Found;
  SmallPtrSet<const Array *, 8> Seen;
  bool HasResults = false;
  for (const Statement &S : statementsOf(L.Body)) {
    const Access &To = S.target();
    HasResults |= To.mentions(*L.Variable);
    if (!Seen.contains(To.Of) && To.Of->Kind == Array::Argument &&
        isLaneType(To.Ty) && !To.mentions(*L.Variable) &&
        !is_contained(make_pointee_range(S.Reads), To))
      Found.push_back(To.Of);
    for (const Access *A : S.accesses())
      Seen.insert(A->Of);
  }
  // In a loop over time, where no result moves, every array would look like
  // one.
  return HasResults ? Found : SmallVector<const Array *>();
}

void separateWorkArrays(const Site &At) {
  constexpr int64_t VectorsPerStrip = 2, MinStrip = 16;
  for (const For *L : drop_end(At.Loops)) {
    SmallVector<const Array *> Work = workArraysOf(*L);
    if (Work.empty())
      continue;
    Plan P = At.From;
    int64_t Size = std::max(MinStrip, VectorsPerStrip * At.lanesFor(L->Body));
    Variable Strips = stripMine(P, L->Variable, Size, L->First);
    SmallVector<std::string> Names;
    for (const Array *Of : Work) {
      Plan Tried = P;
      privatize(Tried, Strips, *Of);
      if (!Tried)
        continue;
      P = std::move(Tried);
      Names.push_back(labelOf(*Of));
    }
    if (!Names.empty())
      At.offer(
          std::move(P),
          formatv("gave {0} iterations of loop {1} their own copies of {2}",
                  Size, labelOf(*L->Variable), join(Names, " and ")));
  }
}

} // namespace nestfold::schedule
