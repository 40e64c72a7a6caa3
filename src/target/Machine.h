#ifndef NESTFOLD_TARGET_MACHINE_H
#define NESTFOLD_TARGET_MACHINE_H

#include "llvm/ADT/StringRef.h"

#include <array>

namespace llvm {
class Function;
class TargetTransformInfo;
} // namespace llvm

namespace nestfold {

/// One level of cache. A translation buffer is one whose lines are pages.
struct Cache {
  int64_t Bytes;
  int64_t Line;
  int64_t Ways;
  /// The cycles that a miss adds, if a prefetcher has seen it coming.
  double StreamedMiss;
  /// The same if none has, with as many misses in flight as there can be.
  double ScatteredMiss;

  /// Addresses this far apart compete for one set.
  int64_t bytesPerWay() const { return Bytes / Ways; }
};

/// What one operation on one register takes.
struct Timing {
  /// Micro-operations; for a division, the cycles that the divider is busy.
  double Work;
  double Latency;
};

/// The processor that code is planned for. The figures are those of a typical
/// core of its class, since one build runs on many.
struct Machine {
  llvm::StringRef Name;
  /// Zero for the processor that a function is compiled for. A wider one is
  /// found at run time, by this number, and has these further features.
  unsigned DispatchLevel = 0;
  llvm::StringRef Features = {};

  /// \name Registers
  /// @{
  /// The least that any processor computes on at once, if it has vectors.
  static constexpr unsigned NarrowestVector = 128;
  /// Zero if there are no vectors.
  unsigned VectorBits;
  /// What LLVM's vectoriser uses, which may be less.
  unsigned VectorizerBits;
  /// How many vectors LLVM's vectoriser has side by side in a small loop.
  unsigned VectorizerInterleave;
  unsigned VectorRegisters;
  unsigned ScalarRegisters;
  /// Shuffles that stay within groups of this size are the cheap ones.
  unsigned ShuffleBits = 128;
  /// @}

  /// \name Instructions
  /// @{
  /// The narrowest element that moves under a mask, or zero if none does.
  unsigned MaskedElementBits = 0;
  /// Whether masks have registers of their own, and so cost next to nothing.
  bool HasMaskRegisters = false;
  bool HasFusedMultiplyAdd = false;
  /// Whether a selection, a minimum and a broadcast are one instruction each.
  bool HasBlend = true;
  /// Whether one instruction takes a vector from the middle of two, and is
  /// cheaper than a load, which would straddle two cache lines.
  bool ShiftsAcrossRegisters = false;
  /// Whether vectors flush subnormals to zero, as those of 32-bit Arm do.
  bool VectorsFlushSubnormals = false;
  /// Whether a load may cover the gap between two elements. A sanitizer would
  /// take that for an access.
  bool MayReadGaps = true;
  /// @}

  /// \name Throughput, in each cycle
  /// @{
  double Issues = 4;
  double Loads = 2;
  double Stores = 1;
  double ScalarOperations = 3;
  double VectorOperations = 2;
  double Shuffles = 1;
  /// @}

  /// How many micro-operations it looks ahead for independent work.
  double Window = 320;

  Timing Simple = {1, 1};
  Timing ScalarMultiply = {1, 3};
  /// Of lanes of 32 and of 64 bits.
  Timing VectorMultiply = {2, 10};
  Timing WideVectorMultiply = {6, 15};
  Timing IntegerDivide = {7, 18};
  Timing FloatArithmetic = {1, 4};
  /// Of 128 bits or fewer; wider vectors take longer in proportion.
  Timing FloatDivide = {4, 13};
  Timing LibraryCall = {40, 40};
  /// The instructions around a call of a small function, and inside it.
  double Call = 20;
  /// Starting a team of threads that is waiting, and joining it again.
  double Fork = 5000;
  /// From a store to a load of the same bytes.
  double ForwardingLatency = 5;
  double Misprediction = 15;

  /// From the nearest.
  std::array<Cache, 3> Caches = {{{32 << 10, 64, 8, 1.5, 2.5},
                                  {1 << 20, 64, 16, 4, 9},
                                  {16 << 20, 64, 16, 5, 16}}};
  std::array<Cache, 2> TranslationBuffers = {
      {{64 << 12, 4096, 64, 2, 2}, {1536 << 12, 4096, 1536, 16, 16}}};
  /// How many sequences of lines the prefetchers follow at once.
  unsigned Streams = 32;

  int64_t cacheLine() const { return Caches[0].Line; }
  /// One, if vectors do not hold two such elements.
  unsigned lanesOf(unsigned ElementBits) const {
    return std::max(VectorBits / ElementBits, 1U);
  }
  bool canMask(unsigned ElementBits) const {
    return MaskedElementBits && ElementBits >= MaskedElementBits;
  }
};

/// "sse2", "avx2", "avx512", "aarch64", "arm" or "scalar"; otherwise null.
const Machine *findMachine(llvm::StringRef Name);

/// The class of the processor that \p F is compiled for, with the registers
/// and the instructions that its attributes allow.
Machine machineFor(const llvm::Function &F,
                   const llvm::TargetTransformInfo &TTI);

} // namespace nestfold

#endif
