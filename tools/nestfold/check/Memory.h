#ifndef NESTFOLD_CHECK_MEMORY_H
#define NESTFOLD_CHECK_MEMORY_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

#include <array>
#include <cstdint>
#include <vector>

/// The memory that a function under test sees. Its addresses are made up: every
/// access goes through `Memory`, so none can reach the checker's own.
namespace nestfold::check {

/// Names a value of the input by the way to it from the parameters. It means
/// the same in both versions of a function, and in every run.
using Place = uint64_t;

inline uint64_t mix(uint64_t A, uint64_t B) {
  uint64_t Bits = (A ^ (A >> 29)) * 0x9fb21c651e98df25 + B + 1;
  Bits = (Bits ^ (Bits >> 32)) * 0xd6e8feb86659fd93;
  // The topmost values are a DenseMap's own.
  return (Bits ^ (Bits >> 32)) >> 1;
}

/// The last step of the way to a value.
struct Origin {
  enum Step : uint8_t { Parameter, Global, CallResult, Cell } Kind = Parameter;
  /// For a cell, the input object that holds it.
  unsigned Holder = 0;
  /// The number of the parameter, global or call, or the cell's offset.
  int64_t Index = 0;
};

/// What is known about a byte.
enum Mark : uint8_t {
  Known = 1,
  Written = 2,
  Poisoned = 4,
  /// Starts a value that an external function may change.
  Changeable = 8,
  /// Was stored as part of a float or a double.
  InReal = 16,
  /// Two bits for the logarithm of the size of the scalar that it was stored
  /// in.
  SizeBits = 32,
};

inline unsigned scalarSize(uint8_t Marks) { return 1 << Marks / SizeBits % 4; }

/// Offsets from `Low` up to, and without, `High`.
struct Extent {
  int64_t Low = 0, High = 0;

  bool covers(int64_t Offset, int64_t Size) const {
    return Offset >= Low && Offset + Size <= High;
  }
  void include(int64_t Offset, int64_t Size) {
    Low = std::min(Low, Offset);
    High = std::max(High, Offset + Size);
  }
};

struct Object {
  static constexpr int64_t Reach = int64_t(1) << 32;
  /// What a byte holds that nothing has given a value.
  static constexpr uint8_t Filler = 0xa5;

  Place Key = 0;
  Origin From;
  /// A buffer of the input is as large as the original needs it to be.
  Extent Allowed{-Reach, Reach};
  /// What a run has accessed, or has been promised by an attribute.
  Extent Used;
  /// The part that `Bytes` and `Marks` hold.
  Extent Stored;
  std::vector<uint8_t> Bytes, Marks;
  /// The contents of a constant.
  const uint8_t *Constant = nullptr;
  bool HasFixedSize = false;
  bool IsCode = false;
  /// External functions can reach it without being handed it.
  bool IsShared = false;
  /// The caller can read it afterwards.
  bool IsResult = true;
  bool IsFreed = false;
  bool IsDirty = false;
  /// A hash of what has been written to it, unless `IsDirty`.
  uint64_t Digest = 0;

  uint8_t byteAt(int64_t Offset) const {
    return Stored.covers(Offset, 1) ? Bytes[Offset - Stored.Low] : Filler;
  }
  uint8_t marksAt(int64_t Offset) const {
    return Stored.covers(Offset, 1) ? Marks[Offset - Stored.Low] : 0;
  }
  uint64_t wordAt(int64_t Offset, unsigned Size = 8) const {
    uint64_t Word = 0;
    for (unsigned Byte = 0; Byte < Size; ++Byte)
      Word |= uint64_t(byteAt(Offset + Byte)) << 8 * Byte;
    return Word;
  }

  /// What `Stored` must grow to for an access.
  Extent grownFor(int64_t Offset, int64_t Size) const {
    Extent Grown = Stored;
    int64_t Slack = std::max<int64_t>(64, (Stored.High - Stored.Low) / 2);
    if (Offset < Stored.Low)
      Grown.Low = (Offset - Slack) & -8;
    if (Offset + Size > Stored.High)
      Grown.High = (Offset + Size + Slack) & -8;
    return Grown;
  }
  void growTo(Extent Grown) {
    auto Grow = [&](std::vector<uint8_t> &Array, uint8_t Value) {
      Array.insert(Array.begin(), Stored.Low - Grown.Low, Value);
      Array.resize(Grown.High - Grown.Low, Value);
    };
    Grow(Bytes, Filler);
    Grow(Marks, 0);
    Stored = Grown;
  }
};

enum Region : uint8_t { Inputs, Heap, Stack };

/// An address taken apart. Objects lie so far from each other that no index
/// leads from one into the next.
struct Location {
  static constexpr unsigned OffsetBits = 40, NumberBits = 16;
  static constexpr uint64_t FirstRegion = 0x11;
  static constexpr int64_t Middle = int64_t(1) << (OffsetBits - 1);

  uint64_t Where;
  unsigned Number;
  int64_t Offset = 0;

  static Location of(uint64_t Address) {
    return {(Address >> (OffsetBits + NumberBits)) - FirstRegion,
            uint16_t(Address >> OffsetBits),
            int64_t(Address % (2 * Middle)) - Middle};
  }
  uint64_t address() const {
    return (((Where + FirstRegion) << NumberBits | Number) << OffsetBits) +
           Middle + Offset;
  }
};

struct Memory {
  std::array<std::vector<Object>, 3> Regions;
  /// The input object that each place points to.
  llvm::DenseMap<Place, unsigned> Numbers;
  /// The parameters and results of calls that have been made up, word by word.
  llvm::DenseMap<Place, uint64_t> Given;

  const Object *find(Location At) const {
    return At.Where <= Stack && At.Number < Regions[At.Where].size()
               ? &Regions[At.Where][At.Number]
               : nullptr;
  }
  Object *find(Location At) {
    return const_cast<Object *>(std::as_const(*this).find(At));
  }

  /// The object that the function itself made and that \p Word points into.
  const Object *localAt(uint64_t Word) const {
    Location At = Location::of(Word);
    const Object *Found = At.Where == Inputs ? nullptr : find(At);
    return Found && Found->Allowed.covers(At.Offset, 0) ? Found : nullptr;
  }
  /// The two versions number their own objects differently, so only the offset
  /// of a pointer into one can be compared.
  uint64_t comparable(uint64_t Word) const {
    return localAt(Word)
               ? Location{Heap, 0, Location::of(Word).Offset}.address()
               : Word;
  }
};

} // namespace nestfold::check

#endif
