#ifndef NESTFOLD_SCHEDULE_CODEGEN_PLACEMENT_H
#define NESTFOLD_SCHEDULE_CODEGEN_PLACEMENT_H

#include "schedule/codegen/Emitter.h"

namespace nestfold {

struct Range {
  llvm::Value *First = nullptr;
  llvm::Value *Last = nullptr;
  bool operator==(const Range &) const = default;
};

/// Which iterations one run of a tile's body stands for.
struct Placement {
  struct Row {
    /// Null in a tile without rows. Two rows may have the same.
    llvm::Value *Index = nullptr;
    /// The lanes that it has in this block.
    Range Lanes = {};
  };
  llvm::SmallVector<Row> Rows = {};
  /// The rows, each once.
  Range RowRange = {};
  std::optional<Range> Block = {};
  /// The first lane.
  llvm::Value *Column = nullptr;
  /// The packed operands, and the lane with which they start.
  llvm::Value *Panel = nullptr;
  llvm::Value *PanelColumn = nullptr;

  bool isRectangle() const {
    return llvm::all_of(Rows,
                        [&](const Row &R) { return R.Lanes == Rows[0].Lanes; });
  }
};

/// The lanes that the row \p Index has in the present block.
Range lanesOfRow(Emitter &E, Code Body, const Tile &T, const Placement &At,
                 llvm::Value *Index);

/// Loops over the iterations that lie in the \p Width lanes from the column on.
/// \p Each gets the place of one, counted row by row.
void forEachIteration(Emitter &E, Code Body, const Tile &T, const Placement &At,
                      unsigned Width, CodeBuilder::LoopBody Each);

} // namespace nestfold

#endif
