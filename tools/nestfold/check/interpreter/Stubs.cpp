// Stands in for external functions: records calls, and simulates allocation.

#include "check/interpreter/Interpreter.h"

using namespace llvm;

namespace nestfold::check {

uint64_t Interpreter::digestOf(Object &O) {
  if (!std::exchange(O.IsDirty, false))
    return O.Digest;
  spend(O.Bytes.size() / 8);
  O.Digest = 0;
  for (size_t Offset = 0; Offset < O.Bytes.size(); Offset += 8) {
    uint64_t Word, Marks;
    std::memcpy(&Word, &O.Bytes[Offset], 8);
    std::memcpy(&Marks, &O.Marks[Offset], 8);
    constexpr uint64_t EachByte = 0x0101010101010101;
    uint64_t Counted = Marks / Written & ~(Marks / Poisoned) & EachByte;
    if (Counted)
      O.Digest += mix(mix(O.Key, O.Stored.Low + Offset),
                      Live.comparable(Word & Counted * 0xff));
  }
  return O.Digest;
}

/// Changes an object as a callee might, to expose a load that has crossed the
/// call.
void Interpreter::disturb(Object &O) {
  Out.StubsWrote = true;
  if (O.Constant)
    return;
  // A variable of the caller's that has no value yet is there to receive one.
  bool IsLocal = !O.Key;
  if (IsLocal && O.Allowed.High && O.Allowed.High <= 256) {
    Span All = reach(O, 0, O.Allowed.High);
    for (int64_t Byte = 0; Byte < O.Allowed.High; ++Byte)
      if (!(All.Marks[Byte] & Known)) {
        All.Bytes[Byte] = Byte % 8 ? 0 : In.Size;
        All.Marks[Byte] = Known;
      }
  }
  spend(O.Bytes.size() / 4);
  for (size_t Byte = 0; Byte < O.Bytes.size(); ++Byte)
    O.Bytes[Byte] ^= bool(O.Marks[Byte] & Changeable);
  O.IsDirty = true;
}

void Interpreter::record(const Site &At, uint64_t Target) {
  const auto *Call = dyn_cast<CallBase>(At.Source);
  uint64_t View = 0;
  auto Expose = [&](Object &O, ModRefInfo Effect) {
    if (isRefSet(Effect))
      View += digestOf(O);
  };
  auto Reachable = [&](auto Visit) {
    ModRefInfo Elsewhere = At.Effects.getModRef(IRMemLocation::Other);
    if (isModOrRefSet(Elsewhere))
      for (Object &O : Live.Regions[Inputs])
        if (O.IsShared)
          Visit(O, Elsewhere);
    if (!Call || Call->arg_size() != Arguments.size())
      return;
    for (auto [Index, Word] : enumerate(Arguments))
      if (Object *O = Live.find(Location::of(Word));
          O && !(O->IsShared && isModOrRefSet(Elsewhere)) &&
          !Call->doesNotAccessMemory(Index) &&
          !Call->paramHasAttr(Index, Attribute::Initializes))
        Visit(*O, At.Effects.getModRef(IRMemLocation::ArgMem) &
                      (Call->onlyReadsMemory(Index)    ? ModRefInfo::Ref
                       : Call->onlyWritesMemory(Index) ? ModRefInfo::Mod
                                                       : ModRefInfo::ModRef));
  };
  spend(30 + Live.Regions[Inputs].size());
  Reachable(Expose);

  uint64_t Answer = mix(At.Callee + Target, View);
  for (uint64_t Word : Arguments)
    Answer = mix(Answer, Live.comparable(Word));
  // A call without effects may be moved, merged or dropped.
  if (!Call || Call->mayHaveSideEffects()) {
    Out.Events.push_back({&At, At.Callee + Target, Arguments, View});
    for (uint64_t &Word : Out.Events.back().Operands)
      Word = Live.comparable(Word);
    Answer = Out.Events.size();
    if (Call && (Call->doesNotReturn() ||
                 (Answer == In.LastCall && !Call->willReturn())))
      stop(Ending::Exited, &At);
    Reachable([&](Object &O, ModRefInfo Effect) {
      if (isModSet(Effect))
        disturb(O);
    });
  }
  deliver(At, {Origin::CallResult, 0, int64_t(Answer % (1 << 30))});
}

void Interpreter::release(const Site &At) {
  Location Where = Location::of(Arguments.front());
  Object *O = Live.find(Where);
  if (!Arguments.front())
    return;
  if (!O || O->IsFreed || O->HasFixedSize || Where.Where == Stack ||
      Where.Offset)
    stop(Ending::Undefined, &At, "frees what it must not", Arguments.front());
  O->IsFreed = true;
  if (Where.Where == Inputs)
    Out.Events.push_back({&At, At.Callee, Arguments});
}

void hooks::argument(const Site *At) {
  for (unsigned Offset = 0; Offset < At->Size; Offset += 8) {
    Word Part = 0;
    std::memcpy(&Part, &Current->P.Exchange[Offset],
                std::min(At->Size - Offset, 8U));
    Current->Arguments.push_back(Part);
  }
}

void hooks::call(const Site *At, Word Target) {
  Interpreter &M = *Current;
  if (const Object *Callee = M.Live.find(Location::of(Target));
      Callee && Callee->IsCode)
    M.stop(Ending::Unsupported, At, "calls its own module through a pointer");
  if (At->Action == Stub::Record) {
    M.record(*At, Target);
  } else if (At->Action == Stub::Free) {
    M.release(*At);
  } else {
    bool IsZeroed = At->Action == Stub::AllocateZeroed;
    bool SizeIsLast =
        cast<CallBase>(At->Source)->getCalledOperand()->getName() ==
        "aligned_alloc";
    Word Size = IsZeroed
                    ? SaturatingMultiply(M.Arguments[0], M.Arguments.back())
                : SizeIsLast ? M.Arguments.back()
                             : M.Arguments[0];
    Word Address = M.In.AllocationFails ? 0 : M.allocate(Heap, Size);
    if (Address && IsZeroed)
      fill(At, Address, 0, Size);
    std::memcpy(M.P.Exchange.data(), &Address, sizeof Address);
  }
  M.Arguments.clear();
}

} // namespace nestfold::check
