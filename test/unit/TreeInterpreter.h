#ifndef NESTFOLD_TEST_UNIT_TREEINTERPRETER_H
#define NESTFOLD_TEST_UNIT_TREEINTERPRETER_H

#include "schedule/ir/Kernel.h"

#include <set>

namespace nestfold::schedule {

using Bindings = llvm::SmallDenseMap<const Symbol *, int64_t, 16>;
int64_t evaluate(const Polynomial &P, const Bindings &Values);

/// The memory behind an argument or a buffer.
struct Storage {
  /// Where an argument points, so that subscripts may be a little negative.
  static constexpr int64_t Origin = 2048;
  enum Use : uint8_t { Unused, Read, Written };

  std::vector<uint8_t> Bytes;
  std::vector<Use> Uses;
};

/// All that can be seen of one run of a tree.
struct Execution {
  /// Fills the arguments with small numbers, the same ones every time.
  explicit Execution(const Kernel &K);

  std::vector<Storage> Arguments;
  std::vector<double> Results;
  /// The operands of its divisions and square roots, which can raise flags.
  std::set<std::pair<uint64_t, uint64_t>> Divisions;
  /// Empty unless it left its memory, or met an unknown operation.
  std::string Fault;
};

/// Runs \p Root, lowered or not, with every loop in order. Integers must stay
/// below 2 to the 53.
Execution interpret(const Kernel &K, BlockRef Root,
                    llvm::ArrayRef<int64_t> Parameters);

/// Empty if \p New ends as \p Old does, and has touched and divided nothing
/// that \p Old has not. It may read a gap of one element between two others.
std::string differenceOf(const Execution &Old, const Execution &New);

} // namespace nestfold::schedule

#endif
