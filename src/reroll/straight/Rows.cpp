#include "reroll/straight/Rows.h"

#include "llvm/ADT/MapVector.h"

using namespace llvm;

namespace nestfold::straight {

/// The most steps between two rows.
constexpr unsigned WidestGap = 64;
/// A row's length and its starts, in tables, and the code that reads those.
constexpr int BytesPerRow = 3, TableBytes = 16;

static void credit(ArrayRef<Candidate *> Rows, const Listing &Code) {
  const Window &First = Rows.front()->Where;
  // Rows of one length are a run as they stand. Any two copies are linear, and
  // three often are by chance.
  auto IsUsual = [&](auto *Row) { return Row->Where.Copies == First.Copies; };
  if (Rows.size() < 3 ||
      3 * size_t(count_if(Rows, IsUsual)) > 2 * Rows.size() ||
      all_of(Rows, [](auto *Row) { return Row->Where.Copies < 4; }))
    return;
  unsigned End = Rows.back()->Where.end();
  int Saved = bytesOfSteps(Code, First.position(1, 0), First.end()) +
              bytesOfSteps(Code, Rows[1]->Where.Begin, End) - 2 * LoopBytes -
              TableBytes - BytesPerRow * int(Rows.size());
  Gain Rating = rate(Saved, Code, First.Begin, End);
  for (Candidate *Row : Rows)
    if (Saved > Row->Saved) {
      Row->Saved = Saved;
      Row->Rating = Rating;
    }
}

/// \p Alike have copies of the same kinds.
static void creditChains(MutableArrayRef<Candidate *> Alike,
                         const Listing &Code) {
  sort(Alike, [](const Candidate *A, const Candidate *B) {
    return std::tie(A->Where.Begin, B->Where.Copies) <
           std::tie(B->Where.Begin, A->Where.Copies);
  });
  SmallVector<Candidate *> Rows = {Alike.front()};
  for (Candidate *Next : Alike.drop_front()) {
    unsigned From = Rows.back()->Where.end(), To = Next->Where.Begin;
    if (To < From)
      continue;
    bool IsNear = To > From && To - From <= WidestGap;
    if (!IsNear ||
        (Rows.size() > 1 &&
         Code.kindsOf(From, To) !=
             Code.kindsOf(Rows[0]->Where.end(), Rows[1]->Where.Begin))) {
      credit(Rows, Code);
      // After one odd gap, the chain may start with the row before this.
      Rows.erase(Rows.begin(), Rows.end() - (IsNear && Rows.size() == 2));
    }
    Rows.push_back(Next);
  }
  credit(Rows, Code);
}

void creditRows(MutableArrayRef<Candidate> Candidates, const Listing &Code) {
  MapVector<size_t, SmallVector<Candidate *>> ByKinds;
  for (Candidate &C : Candidates)
    if (C.IsPlain)
      ByKinds[Code.kindsOf(C.Where.Begin, C.Where.position(1, 0))].push_back(
          &C);
  for (auto &Alike : make_second_range(ByKinds))
    creditChains(Alike, Code);
}

} // namespace nestfold::straight
