#ifndef NESTFOLD_SCHEDULE_DELAY_MATRIX_H
#define NESTFOLD_SCHEDULE_DELAY_MATRIX_H

#include "analysis/Accesses.h"

namespace nestfold::delay {

/// The place of an access in a matrix.
struct Cell {
  /// Invalid if only `Pointer` says which row it is.
  Polynomial Row;
  Polynomial Column;
  /// In a table of rows, the pointer to the row.
  llvm::Instruction *Pointer = nullptr;

  bool isInRowOf(const Cell &Other) const {
    return Row.isValid() ? Row == Other.Row : Pointer == Other.Pointer;
  }
  bool operator==(const Cell &Other) const {
    return isInRowOf(Other) && Column == Other.Column;
  }
};

/// The array that an elimination works on. Step k has its pivots in row k, and
/// updates the rows below it from column k on.
class Matrix {
public:
  /// The matrix in which \p Store writes the cell \p At, if there is one.
  static std::optional<Matrix> around(const Accesses &Memory,
                                      const Access &Store, const Cell &At,
                                      const Symbol &RowCounter,
                                      const Symbol &ColumnCounter);

  bool hasTable() const { return EntryLoad; }
  /// Whether \p A goes through the matrix's pointer, or one of its rows'.
  bool holds(const Access &A) const;
  /// Missing unless \p A is one cell of the matrix. No write to the table may
  /// happen in \p Steady, so that the rows loaded there have known numbers.
  std::optional<Cell> cellOf(const Access &A, const llvm::Loop &Steady) const;
  /// In a table, this mentions the entry as it stands when it is expanded.
  Polynomial addressOf(const Polynomial &Row, const Polynomial &Column) const;

  /// Whether \p A goes through the table's own pointer.
  bool isInTable(const Access &A) const;
  /// The number of the row whose pointer \p A reads or writes.
  std::optional<Polynomial> entryOf(const Access &A) const;
  /// Whether \p A is in the table, and between the pointers to the rows.
  bool missesEntries(const Access &A) const;
  /// Whether \p V can only have come from an entry of the table.
  bool isRowPointer(llvm::Value &V) const;

  llvm::Type *Element = nullptr;
  /// The address of cell (0, 0), or else that of the entry of row 0.
  Polynomial Origin;
  /// The bytes from one row, or its entry, to the next.
  Polynomial RowStride;
  Polynomial ColumnStride;
  /// Whether the cells of a row lie side by side. If not, those of a column do.
  bool IsRowMajor = true;
  /// In a table, the bytes from a row's pointer to its column 0.
  Polynomial Offset;
  /// In a table, one load of an entry.
  const Access *EntryLoad = nullptr;

private:
  explicit Matrix(const Accesses &Memory) : Memory(&Memory) {}

  const Accesses *Memory;
};

} // namespace nestfold::delay

#endif
