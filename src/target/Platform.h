#ifndef NESTFOLD_TARGET_PLATFORM_H
#define NESTFOLD_TARGET_PLATFORM_H

#include "target/Machine.h"

#include "llvm/ADT/SmallVector.h"

/// Where a function will run, beyond the processor that it is compiled for.
namespace nestfold {

/// \p Feature has its sign, as in "+lse".
bool hasFeature(const llvm::Function &F, llvm::StringRef Feature);
/// All that \p F turns on or off, each with its sign.
llvm::SmallVector<llvm::StringRef> featuresOf(const llvm::Function &F);

/// Whether \p F runs in a process, and not in a kernel or on bare metal.
bool isHosted(const llvm::Function &F);

/// Whether a sanitizer would report a load that the program did not make.
bool isSanitized(const llvm::Function &F);

/// The values of `Machine::DispatchLevel`, as the processor is asked for them.
enum DispatchLevel : unsigned { Baseline = 1, AVX2 = 2, AVX512 = 3 };

inline llvm::StringRef nameOf(DispatchLevel Level) {
  return Level == AVX512 ? "AVX-512" : Level == AVX2 ? "AVX2" : "";
}

/// The processors with wider vectors than \p Own that a portable build of \p F
/// may find itself on, from the narrowest. There are none if the user has said
/// anything about the processor.
llvm::SmallVector<Machine, 2> widerMachines(const llvm::Function &F,
                                            const Machine &Own);

} // namespace nestfold

#endif
