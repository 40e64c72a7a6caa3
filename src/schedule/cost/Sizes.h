#ifndef NESTFOLD_SCHEDULE_COST_SIZES_H
#define NESTFOLD_SCHEDULE_COST_SIZES_H

#include "schedule/ir/Walk.h"

namespace nestfold::schedule {

/// One input for which a time is estimated.
struct Sizes {
  /// The value of each parameter and loop variable, by its symbol's number.
  llvm::SmallVector<double, 0> Values;
  /// How often a condition on data holds.
  double Taken = 0.5;
  /// Whether the strides that are known only at run time are taken to be
  /// multiples of as large a power of two as they might be.
  bool Aliased = false;

  double operator()(const Polynomial &P) const;
  double operator()(const Symbol &S) const;
  void set(const Symbol &S, double Value);
  bool holds(const Condition &Any) const;
};

/// The inputs of a kernel, as far as its time depends on them.
///
/// An axis is the trip count of some loops. A parameter that only a stride
/// mentions is made large enough for rows not to overlap.
class SizeSpace {
public:
  struct Axis {
    /// The most trips that the loops take.
    Polynomial Trips;
    /// The variable of one of them.
    const Symbol *Loop;
    /// It is set by giving these one value.
    llvm::SmallVector<const Symbol *, 1> Parameters = {};
    /// Whether it counts the taps of a filter, which tend to be few.
    bool IsWindow = false;
    /// Whether it counts steps in time, which tend to be some dozens or more.
    bool IsTime = false;
    /// The most trips that fit in rows of fixed length.
    int64_t Room = INT64_MAX;
  };
  /// The value of each axis.
  using Point = llvm::SmallVector<int64_t, 4>;

  explicit SizeSpace(Kernel &K);

  llvm::ArrayRef<Axis> axes() const { return Axes; }
  /// The parameters that only strides mention, each with the value at which it
  /// makes a stride of one element.
  llvm::ArrayRef<std::pair<const Symbol *, int64_t>> strides() const {
    return Strides;
  }
  /// The product of the trip counts around the deepest statement, without those
  /// of loops over time.
  const Polynomial &volume() const { return Volume; }

  /// Whether the deepest statement is in a loop over time.
  bool hasTime() const { return HasTime; }

  /// Each axis has \p Trips, within its range; a window and time have fewer.
  Point uniform(int64_t Trips) const;
  Sizes at(const Point &Where) const;

private:
  void findAxes(Kernel &K);
  void findStrides(const Kernel &K);

  llvm::SmallVector<Axis, 0> Axes;
  llvm::SmallVector<std::pair<const Symbol *, int64_t>> Strides;
  Polynomial Volume = 1;
  bool HasTime = false;
  Sizes Base;
};

} // namespace nestfold::schedule

#endif
