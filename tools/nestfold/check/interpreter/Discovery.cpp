// Makes up the input as the original reads it.

#include "check/interpreter/Interpreter.h"

#include "compat/Containers.h"
#include "compat/IR.h"

using namespace llvm;

namespace nestfold::check {

/// Pointers that lead further than this are null, so that lists end.
constexpr unsigned ChainBudget = 6;

static Place placeOf(const Memory &M, Origin From) {
  return mix(From.Kind == Origin::Cell ? M.Regions[Inputs][From.Holder].Key
                                       : uint64_t(From.Kind),
             From.Index);
}

Location Interpreter::objectOf(Place Owner, Origin From, bool IsExclusive) {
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

uint64_t Interpreter::pointerAt(Place Where, Origin From,
                                const Demand &Wanted) {
  unsigned Links = 0;
  for (Origin Step = From; Step.Kind == Origin::Cell; ++Links)
    Step = Live.Regions[Inputs][Step.Holder].From;
  Aim Target = lookupOr(In.Pointers, Where, Aim{Where});
  if (!Target.Owner || Links > ChainBudget)
    return 0;
  return objectOf(Target.Owner, From, Wanted.IsExclusive).address() +
         Target.Offset;
}

void Interpreter::makeUp(const Site &At, const Demand &Wanted, Origin From,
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
void Interpreter::discover(const Site &At, const Demand &Wanted,
                           Location Cell) {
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
void Interpreter::deliver(const Site &At, Origin From) {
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

void hooks::parameter(const Site *At) {
  const auto *Parameter = cast<Argument>(At->Source);
  Current->deliver(*At, {Origin::Parameter, 0, Parameter->getArgNo()});
  if (isDeadOnReturn(*Parameter))
    if (Object *O = Current->Live.find(Location::of(Current->exchanged())))
      O->IsResult = false;
}

} // namespace nestfold::check
