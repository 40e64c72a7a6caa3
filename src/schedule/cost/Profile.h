#ifndef NESTFOLD_SCHEDULE_COST_PROFILE_H
#define NESTFOLD_SCHEDULE_COST_PROFILE_H

#include "schedule/cost/Sizes.h"

namespace nestfold::schedule {

/// The loops and conditions of a tree, in preorder, after the whole as number
/// 0.
class Regions {
public:
  struct Region {
    /// Null for the whole.
    const Node *Owner;
    BlockRef Body;
    unsigned Parent;
    /// The nearest loop around it or itself, or else 0.
    unsigned Loop;
    llvm::SmallVector<unsigned, 2> Children = {};
    /// Whether bounds or conditions inside a loop depend on its variable.
    bool Steers = false;
    /// For a condition on data: how often it holds, if its flags mostly fail,
    /// hold half the time, or mostly hold.
    std::array<double, 3> Chance = {1, 1, 1};

    const For *loop() const { return llvm::dyn_cast_or_null<For>(Owner); }
  };

  /// The three values that `Sizes::Taken` may have.
  static constexpr std::array<double, 3> Odds = {1.0 / 100, 0.5, 0.99};

  explicit Regions(BlockRef Root);
  Regions(const Regions &) = delete;
  Regions &operator=(const Regions &) = delete;

  llvm::ArrayRef<Region> all() const { return All; }
  const Region &operator[](unsigned Number) const { return All[Number]; }

  /// How often each region is reached, and how often its body runs.
  struct Count {
    double Entries = 0;
    double Runs = 0;

    double trips() const { return Entries > 0 ? Runs / Entries : 0; }
  };
  /// Runs a few iterations of each loop, and scales up what they do.
  llvm::SmallVector<Count> count(Sizes In) const;

private:
  void add(unsigned Parent);
  void sample(unsigned Number, double Weight, Sizes &In,
              llvm::MutableArrayRef<Count> Counts) const;

  Block Root;
  llvm::SmallVector<Region, 0> All;
};

} // namespace nestfold::schedule

#endif
