#ifndef NESTFOLD_REROLL_DEPARTURE_H
#define NESTFOLD_REROLL_DEPARTURE_H

#include "reroll/Pattern.h"

namespace nestfold {

/// Where the copies of an early exit lead, and what they take along.
struct Departure {
  /// The first block that all of them reach. Nothing on the way has an effect.
  llvm::BasicBlock *Join;
  /// For each phi there, its input from each copy.
  llvm::SmallVector<Lanes, 2> Values = {};
};

std::optional<Departure> departureOf(const Lanes &Exits, const Body &Code);

} // namespace nestfold

#endif
