#ifndef NESTFOLD_REROLL_STRAIGHT_RUNSIZE_H
#define NESTFOLD_REROLL_STRAIGHT_RUNSIZE_H

#include "reroll/straight/Run.h"

/// A rough size for instruction sets of 2 to 4 bytes. It ranks runs, and spares
/// the back end those that cannot pay.
namespace nestfold::straight {

/// The start of a counter, its step, its test and the branch.
constexpr int LoopBytes = 8;

/// How sure it is that a run shrinks the code.
enum class Gain { Any, Likely, Clear };

struct Candidate {
  Window Where;
  int Saved;
  Gain Rating;
  /// Whether its series are linear, and it carries nothing past the next copy.
  bool IsPlain;
};

int bytesOfSteps(const Listing &Code, unsigned Begin, unsigned End);
/// The same for all of \p F, once LLVM has put in registers what it can.
int bytesOfFunction(const llvm::Function &F);
int bytesSaved(const Run &R, const Listing &Code);
/// Rates a saving on the steps in this range.
Gain rate(int Saved, const Listing &Code, unsigned Begin, unsigned End);

} // namespace nestfold::straight

#endif
