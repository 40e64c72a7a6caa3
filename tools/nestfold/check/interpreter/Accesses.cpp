// The interpreter's memory: each access is checked, and then carried out.

#include "check/interpreter/Interpreter.h"

#include "check/Judge.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace nestfold::check {

constexpr int64_t MemoryBudget = 96 << 20;

Interpreter::Span Interpreter::reach(Object &O, int64_t Offset, int64_t Size) {
  if (!O.Stored.covers(Offset, Size)) {
    Extent Grown = O.grownFor(Offset, Size);
    int64_t Growth = Grown.High - Grown.Low - int64_t(O.Bytes.size());
    if ((BytesHeld += Growth) > MemoryBudget)
      stop(Ending::OutOfMemory, nullptr);
    spend(Growth / 2);
    O.growTo(Grown);
  }
  return {&O, &O.Bytes[Offset - O.Stored.Low], &O.Marks[Offset - O.Stored.Low]};
}

Interpreter::Span Interpreter::access(const Site *At, uint64_t Address,
                                      uint64_t Size, bool Writes) {
  Location Where = Location::of(Address);
  Object *O = Live.find(Where);
  if (!O || Size > Object::Reach || !O->Allowed.covers(Where.Offset, Size))
    stop(Ending::Undefined, At,
         Writes ? "writes out of bounds" : "reads out of bounds", Address);
  if (O->IsFreed || (Writes && O->Constant))
    stop(Ending::Undefined, At,
         O->IsFreed ? "uses freed memory" : "writes to a constant", Address);
  if (Address & (At->Alignment - 1))
    undefined(At, "makes a misaligned access");
  // The frames of callees share their addresses with each other.
  if (Options.Audit && (Where.Where != Stack || Frames.size() == 1) &&
      !Options.Audit->allows(*At, Address, Size, Writes))
    undefined(At, "breaks the rules of aliasing");

  O->Used.include(Where.Offset, Size);
  O->IsDirty |= Writes;
  Span Found = reach(*O, Where.Offset, Size);
  if (O->Constant) {
    std::memcpy(Found.Bytes, O->Constant + Where.Offset, Size);
    std::memset(Found.Marks, Known, Size);
  }
  return Found;
}

uint64_t Interpreter::allocate(Region Where, uint64_t Size) {
  std::vector<Object> &Objects = Live.Regions[Where];
  if (Objects.size() == ObjectBudget || Size > Object::Reach)
    stop(Ending::OutOfMemory, nullptr);
  spend(50);
  Objects.emplace_back().Allowed = {0, int64_t(Size)};
  return Location{Where, unsigned(Objects.size() - 1)}.address();
}

hooks::Word hooks::load(const Site *At, Word Address, Word AddressMask) {
  Interpreter &M = *Current;
  if (AddressMask)
    M.undefined(At, "uses poison as an address");
  if (!At->Size)
    return 0;
  Interpreter::Span Cell = M.access(At, Address, At->Size, /*Writes=*/false);
  if (At->IsOrdered)
    M.Out.Events.push_back(
        {At, Instruction::Load, {M.Live.comparable(Address)}});
  uint8_t Unusual = 0;
  for (unsigned Byte = 0; Byte < At->Size; ++Byte)
    Unusual |= Cell.Marks[Byte] ^ Known;

  Word Mask = 0;
  if (Unusual & (Known | Poisoned)) {
    Location Where = Location::of(Address);
    if (Where.Where == Inputs && M.Options.Discovered) {
      for (const auto &[Offset, Wanted] : At->Scalars)
        M.discover(*At, Wanted, {Inputs, Where.Number, Where.Offset + Offset});
      Cell = M.reach(*M.Live.find(Where), Where.Offset, At->Size);
    }
    bool NeedsValue = Where.Where != Inputs && M.P.Rules == Reading::Strict;
    for (unsigned Byte = 0; Byte < At->Size; ++Byte)
      if (Cell.Marks[Byte] & Poisoned ||
          (NeedsValue && !(Cell.Marks[Byte] & Known)))
        Mask |= Word(1) << Byte / At->LaneSize;
  }
  std::memcpy(M.P.Exchange.data(), Cell.Bytes, At->Size);
  return Mask;
}

void hooks::store(const Site *At, Word Address, Word AddressMask, Word Mask) {
  Interpreter &M = *Current;
  if (AddressMask)
    M.undefined(At, "uses poison as an address");
  if (!At->Size)
    return;
  Interpreter::Span Cell = M.access(At, Address, At->Size, /*Writes=*/true);
  std::memcpy(Cell.Bytes, M.P.Exchange.data(), At->Size);
  std::memset(Cell.Marks, Known | Written | At->Marks, At->Size);
  for (unsigned Byte = 0; Mask && Byte < At->Size; ++Byte)
    if (Mask >> Byte / At->LaneSize & 1)
      Cell.Marks[Byte] |= Poisoned;
  if (At->IsOrdered) {
    Word Value = Cell.Whole->wordAt(Location::of(Address).Offset,
                                    std::min(At->Size, 8U));
    M.Out.Events.push_back(
        {At,
         Instruction::Store,
         {M.Live.comparable(Address), M.Live.comparable(Value)}});
  }
}

void hooks::copy(const Site *At, Word To, Word From, Word Size) {
  Interpreter &M = *Current;
  if (!Size)
    return;
  M.access(At, From, Size, /*Writes=*/false);
  M.spend(Size / 8);
  if (!isa<MemMoveInst>(At->Source) && To != From &&
      std::max(To, From) - std::min(To, From) < Size)
    M.undefined(At, "calls memcpy on ranges that overlap");
  Location Source = Location::of(From);
  if (Source.Where == Inputs && M.Options.Discovered) {
    // Nothing tells what the bytes are; as small integers they do least harm.
    static const Demand Bytes{Demand::Data,
                              Type::getInt8Ty(At->Source->getContext())};
    for (Word Byte = 0; Byte < Size; ++Byte)
      M.discover(*At, Bytes,
                 {Inputs, Source.Number, Source.Offset + int64_t(Byte)});
  }
  Interpreter::Span Target = M.access(At, To, Size, /*Writes=*/true);
  Interpreter::Span Origin = M.reach(*M.Live.find(Source), Source.Offset, Size);
  std::memmove(Target.Bytes, Origin.Bytes, Size);
  std::memmove(Target.Marks, Origin.Marks, Size);
  for (uint8_t &Marks : MutableArrayRef(Target.Marks, Size))
    Marks = (Marks & ~Changeable) | Written | Known |
            (!(Marks & Known) && M.P.Rules == Reading::Strict ? Poisoned : 0);
}

void hooks::fill(const Site *At, Word To, Word Byte, Word Size) {
  if (!Size)
    return;
  Interpreter::Span Target = Current->access(At, To, Size, /*Writes=*/true);
  Current->spend(Size / 8);
  std::memset(Target.Bytes, int(Byte), Size);
  std::memset(Target.Marks, Known | Written, Size);
}

void hooks::promise(const Site *At, Word Address, Word Size) {
  Location Where = Location::of(Address);
  Object *O = Current->Live.find(Where);
  if (O && Size <= Object::Reach && O->Allowed.covers(Where.Offset, Size))
    O->Used.include(Where.Offset, Size);
  else if (Address && Current->P.Rules == Reading::Strict)
    Current->undefined(At, "has a pointer to less than is promised");
}

hooks::Word hooks::allocateOnStack(const Site *, Word Size) {
  return Current->allocate(Stack, Size);
}

void hooks::declareScope(const Site *At) {
  if (Current->Options.Audit)
    Current->Options.Audit->declareScope(*At);
}

} // namespace nestfold::check
