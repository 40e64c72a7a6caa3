#ifndef NESTFOLD_LOADPRE_WINDOWS_H
#define NESTFOLD_LOADPRE_WINDOWS_H

#include "analysis/Accesses.h"
#include "loadpre/Body.h"

#include "llvm/ADT/bit.h"

namespace nestfold {

/// A set of a window's slots, one bit each.
using Slots = uint64_t;

inline Slots only(unsigned Slot) { return Slots(1) << Slot; }

/// The members of \p Set, in rising order.
llvm::SmallVector<unsigned, 8> slotsIn(Slots Set);

/// Cells that move through memory together, so that each iteration finds in
/// slot k the cell that the last one had in slot k + 1.
///
///   s[i-1] + s[i+2]      =>   slots 0 and 3 of a window with a step of 4
///
/// A window with no step has one slot, which always holds the same cell.
struct Window {
  /// How many iterations a value may wait in registers for its next use.
  static constexpr unsigned MaxDistance = 8;
  static constexpr unsigned MaxWidth = 63;

  /// A plain load or store of exactly one slot, outside any subloop.
  struct Member {
    const Access *A;
    unsigned Slot;
  };

  llvm::Type *Ty;
  int64_t Size;
  /// The address of slot 0 in the first iteration.
  Polynomial Origin;
  Polynomial Step;
  unsigned Width = 1;
  /// In the order of the body.
  llvm::SmallVector<Member, 4> Members = {};

  bool moves() const { return !Step.isZero(); }
  Slots all() const { return only(Width) - 1; }
  Polynomial addressOf(unsigned Slot, const Polynomial &Iteration) const {
    return Origin + Step * (Iteration + Slot);
  }
  /// Where the cells in \p Set are one iteration later, and earlier.
  Slots later(Slots Set) const { return moves() ? Set >> 1 : Set; }
  Slots earlier(Slots Set) const { return moves() ? (Set << 1) & all() : Set; }

  auto loads() const {
    return llvm::make_filter_range(
        Members, [](const Member &M) { return !M.A->Writes; });
  }
  const Access &firstLoad() const { return *loads().begin()->A; }
};

/// More than any processor has registers for.
inline constexpr unsigned MaxWindows = 64;

/// The windows in which a load might find a known value. Past `MaxWindows`,
/// those with the fewest members are left out.
llvm::SmallVector<Window, 0> findWindows(const BodyGraph &Graph,
                                         const Accesses &Memory);

} // namespace nestfold

#endif
