#ifndef NESTFOLD_ANALYSIS_EFFECTS_H
#define NESTFOLD_ANALYSIS_EFFECTS_H

namespace llvm {
class Instruction;
class TargetLibraryInfo;
} // namespace llvm

/// The effects of an instruction that LLVM's memory effects leave out.
namespace nestfold {

/// Whether \p I may free memory, or synchronise with another thread. That
/// thread may then write or free whatever it can reach, so a call that touches
/// only its arguments can still be a barrier.
bool isBarrier(const llvm::Instruction &I, const llvm::TargetLibraryInfo &TLI);

/// Whether \p I may raise a floating-point exception, which sets a flag or
/// traps. LLVM counts such an instruction as safe to speculate.
bool mayRaiseFPException(const llvm::Instruction &I);

/// Whether \p I may run where the program would not have run it.
bool isSpeculatable(const llvm::Instruction &I);

} // namespace nestfold

#endif
