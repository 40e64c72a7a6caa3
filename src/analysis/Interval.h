#ifndef NESTFOLD_ANALYSIS_INTERVAL_H
#define NESTFOLD_ANALYSIS_INTERVAL_H

#include <algorithm>
#include <cstdint>

namespace nestfold {

/// The integers from Low to High. An end at `Infinity` is no bound at all.
struct Interval {
  using Wide = __int128;
  static constexpr Wide Infinity = Wide(1) << 100;

  Wide Low = -Infinity;
  Wide High = Infinity;

  static Interval of(Wide Value) { return {Value, Value}; }
  /// The values of an integer type of up to 64 bits.
  static Interval ofType(unsigned Bits, bool Unsigned) {
    Wide Count = Wide(1) << Bits;
    return Unsigned ? Interval{0, Count - 1}
                    : Interval{-Count / 2, Count / 2 - 1};
  }

  bool within(Interval Other) const {
    return Low >= Other.Low && High <= Other.High;
  }
  bool fitsInt64() const { return within(ofType(64, false)); }

  friend Interval operator+(Interval A, Interval B) {
    bool NoLow = A.Low <= -Infinity || B.Low <= -Infinity;
    bool NoHigh = A.High >= Infinity || B.High >= Infinity;
    return widened(NoLow ? -Infinity : A.Low + B.Low,
                   NoHigh ? Infinity : A.High + B.High);
  }

  friend Interval operator*(Interval A, Interval B) {
    // Nearly every product is of a coefficient and a symbol.
    if (A.Low == A.High) {
      Wide First = times(A.Low, B.Low), Last = times(A.Low, B.High);
      return widened(std::min(First, Last), std::max(First, Last));
    }
    auto [Low, High] =
        std::minmax({times(A.Low, B.Low), times(A.Low, B.High),
                     times(A.High, B.Low), times(A.High, B.High)});
    return widened(Low, High);
  }

private:
  static unsigned __int128 magnitude(Wide A) { return A < 0 ? -A : A; }

  static Wide times(Wide A, Wide B) {
    if (A == 0 || B == 0)
      return 0;
    unsigned __int128 Size = 0;
    if (__builtin_mul_overflow(magnitude(A), magnitude(B), &Size) ||
        Size > magnitude(Infinity))
      Size = Infinity;
    return (A < 0) == (B < 0) ? Wide(Size) : -Wide(Size);
  }

  static Interval widened(Wide Low, Wide High) {
    return {std::clamp(Low, -Infinity, Infinity / 2),
            std::clamp(High, -Infinity / 2, Infinity)};
  }
};

} // namespace nestfold

#endif
