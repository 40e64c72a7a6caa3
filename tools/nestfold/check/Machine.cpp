#include "check/Machine.h"

#include "check/Judge.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/Endian.h"

#include <cfenv>
#include <csetjmp>

using namespace llvm;

namespace nestfold::check {

constexpr int64_t MemoryBudget = 96 << 20;
constexpr size_t ObjectBudget = 1 << Location::NumberBits;
constexpr size_t DepthBudget = 200, ObstacleBudget = 64;
/// Pointers that lead further than this are null, so that lists end.
constexpr unsigned ChainBudget = 6;

namespace {

/// Only `execute` and the hooks use it. A run ends by longjmp, so nothing that
/// needs a destructor may be alive across a call that can stop.
struct Machine {
  Machine(Program &P, const Input &In, RunOptions Options, Run &Out)
      : P(P), In(In), Options(Options), Out(Out), Live(Out.Final),
        Visits(P.Sites.size()) {}

  [[noreturn]] void stop(Ending End, const Site *At, StringRef Trouble = "",
                         std::optional<uint64_t> Address = std::nullopt) {
    Out.End = End;
    Out.At = At;
    Out.Trouble = Trouble;
    Out.Address = Address;
    std::longjmp(Escape, 1);
  }
  void spend(uint64_t Steps) {
    if ((Out.Steps += Steps) > Options.StepLimit)
      stop(Ending::OutOfSteps, nullptr);
  }
  /// A steered run does what no real one would, and is forgiven.
  void undefined(const Site *At, StringRef Trouble) {
    if (!Options.Steering)
      stop(Ending::Undefined, At, Trouble);
  }

  uint64_t exchanged(unsigned Offset = 0) const {
    return support::endian::read64le(&P.Exchange[Offset]);
  }

  /// A stretch of an object. It is valid until the next access.
  struct Span {
    Object *Whole;
    uint8_t *Bytes, *Marks;
  };
  Span reach(Object &O, int64_t Offset, int64_t Size);
  Span access(const Site *At, uint64_t Address, uint64_t Size, bool Writes);

  Location objectOf(Place Owner, Origin From, bool IsExclusive);
  uint64_t pointerAt(Place Where, Origin From, const Demand &Wanted);
  void makeUp(const Site &At, const Demand &Wanted, Origin From, uint8_t *Into);
  void discover(const Site &At, const Demand &Wanted, Location Cell);
  void deliver(const Site &At, Origin From);

  uint64_t allocate(Region Where, uint64_t Size);
  uint64_t digestOf(Object &O);
  void disturb(Object &O);
  void record(const Site &At, uint64_t Target);
  void release(const Site &At);
  void noteObstacles(const Condition &Test, bool Wanted);

  Program &P;
  const Input &In;
  RunOptions Options;
  Run &Out;
  Memory &Live;
  std::vector<uint8_t> Visits;
  int64_t BytesHeld = 0;
  /// The size of the stack when each active function was entered.
  std::vector<size_t> Frames;
  SmallVector<uint64_t, 4> Arguments;
  std::jmp_buf Escape;
};

Machine *Current;

} // namespace

Machine::Span Machine::reach(Object &O, int64_t Offset, int64_t Size) {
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

Machine::Span Machine::access(const Site *At, uint64_t Address, uint64_t Size,
                              bool Writes) {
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

static Place placeOf(const Memory &M, Origin From) {
  return mix(From.Kind == Origin::Cell ? M.Regions[Inputs][From.Holder].Key
                                       : uint64_t(From.Kind),
             From.Index);
}

Location Machine::objectOf(Place Owner, Origin From, bool IsExclusive) {
  std::vector<Object> &Objects = Live.Regions[Inputs];
  auto [Entry, IsNew] = Live.Numbers.try_emplace(Owner, Objects.size());
  if (!IsNew)
    return {Inputs, Entry->second};
  if (Objects.size() == ObjectBudget)
    stop(Ending::OutOfMemory, nullptr);
  spend(200);
  Object &Made = Objects.emplace_back();
  Made.Key = Owner;
  Made.From = From;
  Made.IsShared = !IsExclusive;
  if (Options.Discovered) {
    Options.Discovered->Regions[Inputs].push_back(Made);
    Options.Discovered->Numbers.insert(*Entry);
  }
  return {Inputs, Entry->second};
}

uint64_t Machine::pointerAt(Place Where, Origin From, const Demand &Wanted) {
  unsigned Links = 0;
  for (Origin Step = From; Step.Kind == Origin::Cell; ++Links)
    Step = Live.Regions[Inputs][Step.Holder].From;
  Aim Target = In.Pointers.lookup_or(Where, Aim{Where});
  if (!Target.Owner || Links > ChainBudget)
    return 0;
  return objectOf(Target.Owner, From, Wanted.IsExclusive).address() +
         Target.Offset;
}

void Machine::makeUp(const Site &At, const Demand &Wanted, Origin From,
                     uint8_t *Into) {
  const DataLayout &Layout = P.Root.getDataLayout();
  unsigned Size = Layout.getTypeStoreSize(Wanted.Type);
  Place Where = placeOf(Live, From);
  uint64_t Bits, Chosen;
  if (Wanted.Kind == Demand::Real) {
    double Real = In.realAt(Where);
    APFloat Rounded(Real);
    bool LosesInfo;
    Rounded.convert(Wanted.Type->getFltSemantics(),
                    APFloat::rmNearestTiesToEven, &LosesInfo);
    StoreIntToMemory(Rounded.bitcastToAPInt(), Into, Size);
    Chosen = bit_cast<uint64_t>(Real);
  } else {
    Chosen = Bits = Wanted.Kind == Demand::Pointer
                        ? pointerAt(Where, From, Wanted)
                        : In.integerAt(Where, Wanted);
    if (Wanted.Kind == Demand::Limit) {
      Origin Begin = From;
      Begin.Index -= From.Kind == Origin::Cell ? Layout.getPointerSize() : 1;
      Bits =
          pointerAt(placeOf(Live, Begin), Begin, Wanted) + Bits * Wanted.Unit;
    }
    std::memset(Into, int64_t(Bits) < 0 ? -1 : 0, Size);
    std::memcpy(Into, &Bits, std::min(Size, 8U));
  }
  spend(10);
  // An instruction that goes on reading new cells is walking an array.
  if (Visits[At.Number] < std::min<size_t>(At.Scalars.size() + 1, 9)) {
    ++Visits[At.Number];
    Out.Choices.push_back({Where, From, &Wanted, Chosen});
  }
}

/// Gives a value to those bytes of one scalar that have none yet.
void Machine::discover(const Site &At, const Demand &Wanted, Location Cell) {
  unsigned Size = P.Root.getDataLayout().getTypeStoreSize(Wanted.Type);
  if (all_of(ArrayRef(reach(*Live.find(Cell), Cell.Offset, Size).Marks, Size),
             [](uint8_t Marks) { return Marks & Known; }))
    return;
  uint8_t *Value = P.Exchange.data();
  makeUp(At, Wanted, {Origin::Cell, Cell.Number, Cell.Offset}, Value);
  Span Now = reach(*Live.find(Cell), Cell.Offset, Size);
  Span Start = reach(*Options.Discovered->find(Cell), Cell.Offset, Size);
  bool MayChange =
      (Wanted.Kind == Demand::Data || Wanted.Kind == Demand::Real) &&
      !cast<Instruction>(At.Source)->hasMetadata(
          LLVMContext::MD_invariant_load);
  for (unsigned Byte = 0; Byte < Size; ++Byte)
    if (!(Now.Marks[Byte] & Known)) {
      Now.Bytes[Byte] = Start.Bytes[Byte] = Value[Byte];
      Now.Marks[Byte] = Start.Marks[Byte] =
          Known | (MayChange && Byte == 0 ? Changeable : 0);
    }
}

/// Makes up a parameter or the result of a call, once: the other version may
/// seem to want something else of it.
void Machine::deliver(const Site &At, Origin From) {
  Place Where = placeOf(Live, From);
  if (!Live.Given.contains(mix(Where, 0)))
    for (const auto &[Offset, Wanted] : At.Scalars) {
      Origin Part = From;
      Part.Index += int64_t(Offset) << 32;
      makeUp(At, Wanted, Part, &P.Exchange[Offset]);
    }
  for (unsigned Offset = 0; Offset < At.Size; Offset += 8) {
    auto Entry =
        Live.Given.try_emplace(mix(Where, Offset), exchanged(Offset)).first;
    std::memcpy(&P.Exchange[Offset], &Entry->second, 8);
    if (Options.Discovered)
      Options.Discovered->Given.insert(*Entry);
  }
  if (At.Dereferenceable)
    hooks::promise(&At, exchanged(), At.Dereferenceable);
}

uint64_t Machine::allocate(Region Where, uint64_t Size) {
  std::vector<Object> &Objects = Live.Regions[Where];
  if (Objects.size() == ObjectBudget || Size > Object::Reach)
    stop(Ending::OutOfMemory, nullptr);
  spend(50);
  Objects.emplace_back().Allowed = {0, int64_t(Size)};
  return Location{Where, unsigned(Objects.size() - 1)}.address();
}

uint64_t Machine::digestOf(Object &O) {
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
void Machine::disturb(Object &O) {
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

void Machine::record(const Site &At, uint64_t Target) {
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

void Machine::release(const Site &At) {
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

static unsigned obstacleCount(const Condition &Test, bool Wanted) {
  if (Test.Kind == Condition::Comparison)
    return ICmpInst::compare(APInt(64, Test.Left), APInt(64, Test.Right),
                             Test.Predicate) != Wanted;
  unsigned First = obstacleCount(*Test.Parts[0], Wanted);
  unsigned Second = obstacleCount(*Test.Parts[1], Wanted);
  return (Test.Kind == Condition::All) == Wanted ? First + Second
                                                 : std::min(First, Second);
}

void Machine::noteObstacles(const Condition &Test, bool Wanted) {
  if (!obstacleCount(Test, Wanted) || Out.Obstacles.size() == ObstacleBudget)
    return;
  if (Test.Kind == Condition::Comparison) {
    Out.Obstacles.push_back(
        {&Test,
         Wanted ? Test.Predicate : CmpInst::getInversePredicate(Test.Predicate),
         Test.Left, Test.Right});
  } else if ((Test.Kind == Condition::All) == Wanted) {
    for (const Condition *Part : Test.Parts)
      noteObstacles(*Part, Wanted);
  } else {
    // Either part would do: take the nearer, and on a tie let the seed choose.
    unsigned First = obstacleCount(*Test.Parts[0], Wanted);
    unsigned Second = obstacleCount(*Test.Parts[1], Wanted);
    noteObstacles(*Test.Parts[First == Second ? In.Seed % 2 : First > Second],
                  Wanted);
  }
}

void hooks::enterBlock(Word Number, Word Instructions) {
  Machine &M = *Current;
  M.Out.Visited.set(Number);
  M.spend(Instructions);
  if (M.Options.Steering && M.Options.Steering->Target == Number)
    M.stop(Ending::Arrived, nullptr);
}

hooks::Word hooks::branch(const Site *At, Word Taken, Word Mask) {
  Machine &M = *Current;
  if (Mask)
    M.undefined(At, "branches on poison");
  const Course *Steering = M.Options.Steering;
  if (!Steering || !Steering->Leads[At->Block])
    return Taken;
  unsigned Chosen = At->Successors[!Taken], Other = At->Successors[Taken];
  if (!Steering->Leads[Other])
    return Taken;
  if (!Steering->Leads[Chosen]) {
    M.noteObstacles(*At->Test, !Taken);
    return !Taken;
  }
  if (!Steering->Exits.contains({At->Block, Other}))
    return Taken;
  uint8_t &Repeats = M.Visits[At->Number];
  Repeats += Repeats < 3;
  return Repeats < 3 ? Taken : !Taken;
}

void hooks::require(const Site *At, Word Mask) {
  if (Mask && At->IsFatal)
    Current->stop(Ending::Undefined, At, At->Trouble);
  if (Mask)
    Current->undefined(At, At->Trouble);
}

void hooks::refuse(const Site *At) {
  Current->stop(Ending::Unsupported, At,
                "uses an intrinsic whose effect on memory is not known");
}

hooks::Word hooks::load(const Site *At, Word Address, Word AddressMask) {
  Machine &M = *Current;
  if (AddressMask)
    M.undefined(At, "uses poison as an address");
  if (!At->Size)
    return 0;
  Machine::Span Cell = M.access(At, Address, At->Size, /*Writes=*/false);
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
  Machine &M = *Current;
  if (AddressMask)
    M.undefined(At, "uses poison as an address");
  if (!At->Size)
    return;
  Machine::Span Cell = M.access(At, Address, At->Size, /*Writes=*/true);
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
  Machine &M = *Current;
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
  Machine::Span Target = M.access(At, To, Size, /*Writes=*/true);
  Machine::Span Origin = M.reach(*M.Live.find(Source), Source.Offset, Size);
  std::memmove(Target.Bytes, Origin.Bytes, Size);
  std::memmove(Target.Marks, Origin.Marks, Size);
  for (uint8_t &Marks : MutableArrayRef(Target.Marks, Size))
    Marks = (Marks & ~Changeable) | Written | Known |
            (!(Marks & Known) && M.P.Rules == Reading::Strict ? Poisoned : 0);
}

void hooks::fill(const Site *At, Word To, Word Byte, Word Size) {
  if (!Size)
    return;
  Machine::Span Target = Current->access(At, To, Size, /*Writes=*/true);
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

void hooks::enterFunction() {
  if (Current->Frames.size() == DepthBudget)
    Current->stop(Ending::OutOfMemory, nullptr);
  Current->Frames.push_back(Current->Live.Regions[Stack].size());
}

void hooks::leaveFunction() {
  Machine &M = *Current;
  std::vector<Object> &Objects = M.Live.Regions[Stack];
  for (; Objects.size() > M.Frames.back(); Objects.pop_back())
    M.BytesHeld -= Objects.back().Bytes.size();
  M.Frames.pop_back();
}

void hooks::declareScope(const Site *At) {
  if (Current->Options.Audit)
    Current->Options.Audit->declareScope(*At);
}

void hooks::parameter(const Site *At) {
  const auto *Parameter = cast<Argument>(At->Source);
  Current->deliver(*At, {Origin::Parameter, 0, Parameter->getArgNo()});
  if (Parameter->hasAttribute(Attribute::DeadOnReturn))
    if (Object *O = Current->Live.find(Location::of(Current->exchanged())))
      O->IsResult = false;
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
  Machine &M = *Current;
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

void hooks::result(const Site *At) {
  Object &Result = Current->Out.Result;
  Result.growTo({0, int64_t(alignTo(At->Size, 8))});
  std::memcpy(Result.Bytes.data(), Current->P.Exchange.data(), At->Size);
  std::memset(Result.Marks.data(), Known | Written | At->Marks, At->Size);
}

static void enter(Machine &M) {
  if (!setjmp(M.Escape))
    M.P.Entry();
}

Run execute(Program &P, const Input &In, Memory Start, RunOptions Options) {
  Run Out;
  Out.Final = std::move(Start);
  Out.Visited.resize(P.BlockNumbers.size());
  for (auto [O, Contents] : zip(Out.Final.Regions[Inputs], P.Constants))
    O.Constant = Contents;
  // The padding in an aggregate must not remember the run before.
  fill(P.Exchange, 0);
  Machine M(P, In, Options, Out);
  Current = &M;
  std::feclearexcept(FE_INEXACT);
  enter(M);
  Out.Rounded = std::fetestexcept(FE_INEXACT);
  Current = nullptr;
  return Out;
}

} // namespace nestfold::check
