#ifndef NESTFOLD_SCHEDULE_EXTRACT_ENTRIES_H
#define NESTFOLD_SCHEDULE_EXTRACT_ENTRIES_H

#include "schedule/extract/Control.h"

namespace nestfold::extract {

/// The entries of a table that the guard goes through.
struct EntryRange {
  /// The addresses of the first and the last.
  Footprint Ends;
  int64_t Step;
};

/// Covers the entries at which \p Block finds the symbol \p Row, and assumes
/// that the guard can read them. It can if the nest is sure to read two entries
/// of the table that enclose them.
std::optional<EntryRange> entriesOf(Draft &M, const Accesses &Memory,
                                    const Control &Flow, const Symbol &Row,
                                    const llvm::BasicBlock &Block);

/// Covers both, which lie in one table.
EntryRange join(SymbolTable &Symbols, const EntryRange &A, const EntryRange &B);

} // namespace nestfold::extract

#endif
