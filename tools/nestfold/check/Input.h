#ifndef NESTFOLD_CHECK_INPUT_H
#define NESTFOLD_CHECK_INPUT_H

#include "check/Memory.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/ConstantRange.h"

#include <optional>

namespace llvm {
class DataLayout;
class Module;
class Type;
class Value;
} // namespace llvm

/// Nobody says what a function's pointers point to. So an input is a recipe
/// that can give a value for any place, and memory is filled in as the original
/// reads it, with what the reading instruction seems to want.
namespace nestfold::check {

/// What a parameter, a load or a call wants its value to be.
struct Demand {
  enum Role : uint8_t {
    Data,
    /// An integer that reaches an address or decides how long a loop runs.
    Count,
    Real,
    Pointer,
    /// The end of the range that the pointer just before it begins.
    Limit,
  } Kind = Data;
  llvm::Type *Type = nullptr;
  /// The size of the elements that a pointer seems to point to.
  unsigned Unit = 1;
  /// Nothing else may point to its object: `noalias`.
  bool IsExclusive = false;
  std::optional<llvm::ConstantRange> Range = std::nullopt;
};

inline bool isCount(const Demand &Wanted) {
  return Wanted.Kind == Demand::Count || Wanted.Kind == Demand::Limit;
}

/// Reads each value's role off the way in which a module uses it.
class Roles {
public:
  explicit Roles(const llvm::Module &M);

  /// One demand for each scalar in \p V, with its offset.
  std::vector<std::pair<unsigned, Demand>>
  demandsOf(const llvm::Value &V) const;

  /// The integers that the module compares with.
  std::vector<int64_t> Constants;

private:
  void markCounts(const llvm::Value *Seed);
  void markDereferenced(const llvm::Value *Address, unsigned Unit);
  void markLimits(const llvm::Value &V);

  const llvm::DataLayout &Layout;
  llvm::DenseSet<const llvm::Value *> Counts, Starts, CertainLimits;
  llvm::DenseMap<const llvm::Value *, unsigned> Units, Limits;
};

/// Where a pointer of the input points.
struct Aim {
  /// The place whose own object it points into, or 0 for null.
  Place Owner;
  int64_t Offset = 0;
};

struct Input {
  /// Counts all equal to `Size` make strides equal to widths.
  enum class CountStyle : uint8_t { Equal, UpToSize, Boundaries };
  enum class DataStyle : uint8_t {
    Small,
    Signed,
    Wide,
    /// The module's own constants, infinities and NaN.
    Special,
  };

  uint64_t Seed = 0;
  int64_t Size = 0;
  CountStyle Counts = CountStyle::Equal;
  DataStyle Data = DataStyle::Small;
  /// Exceptions to the styles.
  llvm::DenseMap<Place, int64_t> Integers;
  llvm::DenseMap<Place, Aim> Pointers;
  /// The call, counted from 1, that does not return if it is allowed not to.
  unsigned LastCall = 0;
  bool AllocationFails = false;
  llvm::ArrayRef<int64_t> Constants;

  int64_t integerAt(Place Where, const Demand &Wanted) const;
  double realAt(Place Where) const;
};

/// Counts at which loops change behaviour, picked by \p Random, up to \p Most.
int64_t boundaryCount(uint64_t Random, int64_t Most);

} // namespace nestfold::check

#endif
