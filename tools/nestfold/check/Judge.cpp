#include "check/Judge.h"

#include "compat/IR.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ScopedNoAliasAA.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace nestfold::check {

constexpr double RoundingTolerance = 1e-3;

/// Whether \p Analysis, which looks only at the tags, tells two accesses apart.
template <typename Result>
static bool tagsExclude(Result Analysis, const AAMDNodes &First,
                        const AAMDNodes &Second) {
  static const TargetLibraryInfoImpl Names{Triple()};
  static const TargetLibraryInfo Library(Names);
  static AAResults Nothing(Library);
  static SimpleAAQueryInfo Query(Nothing);
  return Analysis.alias(MemoryLocation::getAfter(nullptr, First),
                        MemoryLocation::getAfter(nullptr, Second), Query,
                        nullptr) == AliasResult::NoAlias;
}

bool AliasAudit::conflicts(const Access &Earlier, const Access &Later) {
  if (!(Earlier.Bytes & Later.Bytes) || (!Earlier.Writes && !Later.Writes))
    return false;
  if (Earlier.IsInvariant || Later.IsInvariant)
    return true;
  if (Rules == Reading::Strict && Earlier.Tags.TBAA != Later.Tags.TBAA &&
      tagsExclude(typeBasedAliases(), Earlier.Tags, Later.Tags))
    return true;
  auto Excludes = [&](MDNode *Scopes, MDNode *NoAlias) {
    AAMDNodes In, Outside;
    In.Scope = Scopes;
    Outside.NoAlias = NoAlias;
    return Scopes && NoAlias &&
           tagsExclude(ScopedNoAliasAAResult(), In, Outside) &&
           any_of(Scopes->operands(), [&](const Metadata *Scope) {
             return is_contained(NoAlias->operands(), Scope) &&
                    (Rules == Reading::Strict || Declared.contains(Scope)) &&
                    Declared.lookup(Scope) < Earlier.Time;
           });
  };
  return Excludes(Earlier.Tags.Scope, Later.Tags.NoAlias) ||
         Excludes(Later.Tags.Scope, Earlier.Tags.NoAlias);
}

bool AliasAudit::allows(const Site &At, uint64_t Address, uint64_t Size,
                        bool Writes) {
  const auto *I = cast<Instruction>(At.Source);
  Access Now{I->getAAMetadata(), I->hasMetadata(LLVMContext::MD_invariant_load),
             Writes, 0, ++Clock};
  for (uint64_t End = Address + Size; Address < End;) {
    uint64_t Next = std::min(End, (Address | 7) + 1);
    Now.Bytes = maskTrailingOnes<unsigned>(Next - Address) << Address % 8;
    SmallVector<Access, 1> &History = Words[Address / 8];
    if (any_of(History, [&](const Access &A) { return conflicts(A, Now); }))
      return false;
    erase_if(History, [&](const Access &A) {
      return A.Tags == Now.Tags && A.IsInvariant == Now.IsInvariant &&
             A.Writes == Now.Writes && A.Bytes == Now.Bytes;
    });
    History.push_back(Now);
    Address = Next;
  }
  return true;
}

void AliasAudit::declareScope(const Site &At) {
  for (const Metadata *Scope :
       cast<NoAliasScopeDeclInst>(At.Source)->getScopeList()->operands())
    Declared[Scope] = ++Clock;
}

std::string Narrator::origin(const Memory &M, Origin From) const {
  // The upper half of the index is an offset within an aggregate.
  uint32_t Number = From.Index;
  switch (From.Kind) {
  case Origin::Parameter:
    return Number < Root.arg_size() && Root.getArg(Number)->hasName()
               ? Root.getArg(Number)->getName().str()
               : formatv("argument{0}", Number + 1).str();
  case Origin::Global:
    return demangle(Globals[Number].Name);
  case Origin::CallResult:
    return formatv("result{0}", Number);
  case Origin::Cell:
    return "[" +
           address(M, Location{Inputs, From.Holder, From.Index}.address()) +
           "]";
  }
  llvm_unreachable("every origin has a name");
}

std::string Narrator::address(const Memory &M, uint64_t Address) const {
  Location At = Location::of(Address);
  const Object *O = M.find(At);
  if (!O)
    return Address ? formatv("{0:x}", Address).str() : "null";
  return formatv("{0}{1}{2}",
                 At.Where == Inputs ? origin(M, O->From)
                 : At.Where == Heap ? "an allocation"
                                    : "a local variable",
                 At.Offset < 0 ? "" : "+", At.Offset);
}

static std::string whereIs(const Site &At) {
  const auto *I = dyn_cast<Instruction>(At.Source);
  if (const DILocation *Line = I ? I->getDebugLoc().get() : nullptr;
      Line && Line->getLine())
    return formatv("{0}:{1}", Line->getFilename(), Line->getLine());
  std::string Text = formatv("{0}", *At.Source);
  return StringRef(Text).split(", !").first.trim().str();
}

std::string Narrator::ending(const Run &Stopped) const {
  if (Stopped.End == Ending::OutOfSteps)
    return "does not finish";
  if (Stopped.End == Ending::OutOfMemory)
    return "needs too much memory";
  std::string Text = Stopped.Trouble.str();
  if (Stopped.Address)
    Text += " at " + address(Stopped.Final, *Stopped.Address);
  return Text + " (" + whereIs(*Stopped.At) + ")";
}

std::string Narrator::input(const Run &Discovery) const {
  constexpr size_t MostShown = 24;
  const Memory &M = Discovery.Final;
  std::vector<std::string> Parts;
  for (const Choice &Made : Discovery.Choices) {
    Demand::Role Kind = Made.Wanted->Kind;
    if (Made.From.Kind != Origin::Parameter &&
        (Kind == Demand::Data || Kind == Demand::Real))
      continue;
    std::string Name = origin(M, Made.From), Value;
    if (Kind == Demand::Real)
      Value = formatv("{0}", format("%g", bit_cast<double>(Made.Bits)));
    else if (Kind == Demand::Limit)
      Value = formatv("the end of {0} elements", int64_t(Made.Bits));
    else if (Kind != Demand::Pointer)
      Value = std::to_string(int64_t(Made.Bits));
    else if (Value = address(M, Made.Bits);
             StringRef(Value).starts_with(Name + "+"))
      Value = Value == Name + "+0" ? "buffer"
                                   : "buffer" + Value.substr(Name.size());
    Parts.push_back(Name + " = " + Value);
  }
  if (Parts.size() > MostShown) {
    Parts.resize(MostShown);
    Parts.emplace_back("and more");
  }
  return Parts.empty() ? "only data" : join(Parts, ", ");
}

std::string Narrator::event(const Run &Of, size_t Index) const {
  const Event &Happened = Of.Events[Index];
  const auto *Call = dyn_cast<CallBase>(Happened.At->Source);
  if (!Call)
    return formatv("the {0} at {1}",
                   cast<Instruction>(Happened.At->Source)->getOpcodeName(),
                   whereIs(*Happened.At));
  SmallVector<std::string> Operands;
  for (uint64_t Word : Happened.Operands)
    Operands.push_back(Location::of(Word).Where == Heap ? "a pointer"
                       : Word >> 32 ? address(Of.Final, Word)
                                    : std::to_string(Word));
  const Function *Callee = Call->getCalledFunction();
  return formatv("the call {0}({1})", Callee ? Callee->getName() : "*",
                 join(Operands, ", "));
}

static std::optional<Difference> compareEvents(const Run &Old, const Run &New,
                                               const Narrator &Words) {
  for (size_t Index = 0; Index < std::max(Old.Events.size(), New.Events.size());
       ++Index) {
    if (Index == New.Events.size())
      return Difference{"the new version leaves out " +
                        Words.event(Old, Index)};
    const Event &Now = New.Events[Index];
    if (Index == Old.Events.size())
      return Difference{"the new version adds " + Words.event(New, Index)};
    const Event &Was = Old.Events[Index];
    if (Was.Kind != Now.Kind || Was.Operands != Now.Operands)
      return Difference{formatv("effect {0} is {1}, and was {2}", Index + 1,
                                Words.event(New, Index),
                                Words.event(Old, Index)),
                        /*IsOfValue=*/Was.Kind == Now.Kind};
    if (Was.View != Now.View)
      return Difference{Words.event(New, Index) +
                            " finds other values in memory",
                        /*IsOfValue=*/true};
  }
  return std::nullopt;
}

namespace {

/// Compares the memory that the caller can see afterwards.
class MemoryComparison {
public:
  MemoryComparison(const Run &Old, const Run &New, bool MayRound,
                   const Narrator &Words)
      : Old(Old), New(New), MayRound(MayRound), Words(Words) {}

  std::optional<Difference> run() {
    Pending.push_back({&Old.Result, &New.Result, 0});
    for (auto [Number, Was, Now] :
         zip(seq<unsigned>(0, 1 << Location::NumberBits),
             Old.Final.Regions[Inputs], New.Final.Regions[Inputs]))
      if (Was.IsResult && !Was.IsFreed)
        Pending.push_back({&Was, &Now, Location{Inputs, Number}.address()});
    for (size_t Next = 0; Next < Pending.size(); ++Next)
      if (auto Found = compareObjects(Pending[Next]))
        return Found;
    return std::nullopt;
  }

private:
  struct Pair {
    const Object *Was, *Now;
    /// In the original; 0 for the returned value.
    uint64_t Address;
  };

  std::string nameOf(Pair Both, int64_t Offset) const {
    return Both.Address ? "the value at " +
                              Words.address(Old.Final, Both.Address + Offset)
                        : "the returned value";
  }

  static double realAt(const Object &O, int64_t Offset, unsigned Size) {
    return Size == 4 ? bit_cast<float>(uint32_t(O.wordAt(Offset, 4)))
                     : bit_cast<double>(O.wordAt(Offset));
  }

  /// A scalar that the original wrote, as text.
  std::string show(const Run &Of, const Object &O, int64_t Offset,
                   uint8_t Marks) const {
    unsigned Size = scalarSize(Marks);
    if (Marks & InReal)
      return formatv(
          "{0}", format("%.*g", Size == 4 ? 9 : 17, realAt(O, Offset, Size)));
    uint64_t Bits = O.wordAt(Offset, Size);
    return Of.Final.find(Location::of(Bits))
               ? Words.address(Of.Final, Bits)
               : std::to_string(SignExtend64(Bits, 8 * Size));
  }

  /// Both words point into objects that the function made: compare those.
  bool followsPointer(Pair Both, int64_t Offset) {
    uint64_t Was = Both.Was->wordAt(Offset), Now = Both.Now->wordAt(Offset);
    const Object *OldTarget = Old.Final.localAt(Was);
    const Object *NewTarget = New.Final.localAt(Now);
    if (!OldTarget)
      return Location::of(Was).Where == Stack &&
             Location::of(Now).Where == Stack;
    if (!NewTarget || Location::of(Was).Offset != Location::of(Now).Offset)
      return false;
    if (!OldTarget->IsFreed && Followed.insert(OldTarget).second)
      Pending.push_back({OldTarget, NewTarget, Was - Location::of(Was).Offset});
    return true;
  }

  std::optional<Difference> compareByte(Pair Both, int64_t Offset) const {
    uint8_t OldMarks = Both.Was->marksAt(Offset);
    uint8_t NewMarks = Both.Now->marksAt(Offset);
    bool IsInput = Both.Was->Key;
    if (!(OldMarks & Written)) {
      // Even the same value again may race, or fault in read-only memory.
      if (IsInput && NewMarks & Written)
        return Difference{"the new version writes " + nameOf(Both, Offset) +
                          ", which the original leaves alone"};
      return std::nullopt;
    }
    if (OldMarks & Poisoned)
      return std::nullopt;
    if (NewMarks & Poisoned)
      return Difference{nameOf(Both, Offset) + " is poison"};
    if (Both.Was->byteAt(Offset) == Both.Now->byteAt(Offset))
      return std::nullopt;

    unsigned Size = scalarSize(OldMarks);
    Offset &= -int64_t(Size);
    if (!(NewMarks & Written))
      return Difference{"the new version does not write " +
                        nameOf(Both, Offset)};
    if (MayRound && OldMarks & InReal) {
      double Was = realAt(*Both.Was, Offset, Size);
      if (std::abs(Was - realAt(*Both.Now, Offset, Size)) <=
          RoundingTolerance * (1 + std::abs(Was)))
        return std::nullopt;
    }
    return Difference{formatv("{0} is {1}, and was {2}", nameOf(Both, Offset),
                              show(New, *Both.Now, Offset, OldMarks),
                              show(Old, *Both.Was, Offset, OldMarks)),
                      /*IsOfValue=*/true};
  }

  std::optional<Difference> compareObjects(Pair Both) {
    if (Both.Now->IsFreed)
      return Difference{"the new version frees " + nameOf(Both, 0)};
    if (Old.Final.Regions[Heap].empty() && Both.Was->Bytes == Both.Now->Bytes &&
        Both.Was->Marks == Both.Now->Marks &&
        Both.Was->Stored.Low == Both.Now->Stored.Low)
      return std::nullopt;
    int64_t Low = std::min(Both.Was->Stored.Low, Both.Now->Stored.Low);
    int64_t High = std::max(Both.Was->Stored.High, Both.Now->Stored.High);
    for (int64_t Word = Low; Word < High; Word += 8) {
      if (Both.Was->marksAt(Word) & Written && followsPointer(Both, Word))
        continue;
      for (int64_t Offset = Word; Offset < Word + 8; ++Offset)
        if (auto Found = compareByte(Both, Offset))
          return Found;
    }
    return std::nullopt;
  }

  const Run &Old, &New;
  bool MayRound;
  const Narrator &Words;
  std::vector<Pair> Pending;
  DenseSet<const Object *> Followed;
};

} // namespace

static size_t liveAllocations(const Run &Finished) {
  return count_if(Finished.Final.Regions[Heap],
                  [](const Object &O) { return !O.IsFreed; });
}

std::optional<Difference> compare(const Run &Old, const Run &New, bool MayRound,
                                  const Narrator &Words) {
  if (!New.isComplete())
    return Difference{"the new version " + Words.ending(New)};
  if (auto Found = compareEvents(Old, New, Words))
    return Found;
  // The last call has seen all the memory that matters.
  if (Old.End == Ending::Exited)
    return std::nullopt;
  if (liveAllocations(New) > liveAllocations(Old))
    return Difference{"the new version does not free what it allocates"};
  return MemoryComparison(Old, New, MayRound, Words).run();
}

} // namespace nestfold::check
