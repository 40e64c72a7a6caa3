#include "schedule/extract/Entries.h"

#include "analysis/Bounds.h"

#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <numeric>

using namespace llvm;

namespace nestfold::extract {

namespace {

/// An address that the nest is sure to read, if `Given` holds.
struct Witness {
  Polynomial Address;
  Constraints Given;
};

} // namespace

/// Adds the values of \p Address where each loop around \p Block is in its
/// first or its last iteration.
static void addCorners(Draft &M, const Control &Flow, const Polynomial &Address,
                       const BasicBlock &Block, std::vector<Witness> &Into) {
  const Reach &Way = Flow.reachOf(Block);
  if (!Way.Tests.empty())
    return;
  std::vector<Witness> Corners;
  for (const Constraints &Alternative : Way.Where)
    Corners.push_back({Address, Alternative});
  auto Loops = Flow.pathOf(Block);
  for (const CountedLoop *L : reverse(Loops)) {
    const Symbol &Counter = M.Values.counter(*L->Source);
    for (const Witness &Old : std::exchange(Corners, {})) {
      bool Matters =
          Old.Address.mentions(Counter) ||
          any_of(Old.Given, [&](auto &P) { return P.mentions(Counter); });
      for (const Polynomial &End : {Polynomial(), L->Last}) {
        Witness &New = Corners.emplace_back(Old);
        for (Polynomial &P :
             concat<Polynomial>(MutableArrayRef(New.Address), New.Given))
          P = M.symbols().substitute(P, Counter, End);
        if (!Matters)
          break;
      }
    }
  }
  auto IsInvariant = [](const Polynomial &P) { return P.isInvariant(); };
  for (Witness &Corner : Corners)
    if (Corner.Address.isInvariant() && all_of(Corner.Given, IsInvariant) &&
        all_of(Corner.Given, [](auto &P) { return rangeOf(P).High >= 0; }))
      Into.push_back(std::move(Corner));
}

/// Assumes that the nest reads an entry from which \p Margin is not negative.
static bool assumeWitness(Draft &M, ArrayRef<Witness> All,
                          function_ref<Polynomial(const Polynomial &)> Margin) {
  // The best is the one that is sure to do, and asks the least.
  auto Rank = [&](const Witness &W) {
    Bounds Known(M.Values, nullptr);
    for (const Polynomial &P : W.Given)
      Known.assume(P);
    Assumptions Proof;
    Polynomial Room = Margin(W.Address);
    bool IsSure = Known.provesNonNegative(Room, Proof);
    bool Limits = any_of(W.Given, [](const Polynomial &P) {
      return !P.asConstant() && all_of(P.terms(), [](auto &T) {
        return T.Factors.empty() || T.Coefficient < 0;
      });
    });
    return std::tuple(Limits, rangeOf(Room).High < 0, !IsSure, W.Given.size());
  };
  const Witness *Best = nullptr;
  decltype(Rank(*Best)) Least;
  for (const Witness &W : All)
    if (auto Own = Rank(W); !Best || Own < Least) {
      Best = &W;
      Least = Own;
    }
  if (!Best)
    return false;
  for (const Polynomial &P : Best->Given)
    M.Needs.nonNegative(P, Purpose::Executes);
  // If it is not known which corner goes furthest, any will do.
  constexpr unsigned MaxOthers = 4;
  Polynomial Room = Margin(Best->Address);
  unsigned Others = 0;
  for (const Witness &W : std::get<2>(Least) ? All : ArrayRef<Witness>())
    if (&W != Best && W.Given == Best->Given && Others++ < MaxOthers)
      if (Polynomial Either = M.symbols().max(Room, Margin(W.Address));
          Either.isValid())
        Room = Either;
  M.Needs.nonNegative(Room, Purpose::InsideRow);
  return true;
}

/// A number that divides \p P, whatever its symbols are.
static int64_t granuleOf(const Polynomial &P) {
  int64_t Granule = 0;
  for (const Polynomial::Term &T : P.terms()) {
    int64_t Part = T.Coefficient;
    if (T.Factors.size() == 1 && T.Factors[0]->selects()) {
      auto Arms = ArrayRef(T.Factors[0]->Operands).take_back(2);
      Part = checkedMul(Part, std::gcd(granuleOf(Arms[0]), granuleOf(Arms[1])))
                 .value_or(Part);
    }
    Granule = std::gcd(Granule, Part);
  }
  return Granule;
}

std::optional<EntryRange> entriesOf(Draft &M, const Accesses &Memory,
                                    const Control &Flow, const Symbol &Row,
                                    const BasicBlock &Block) {
  constexpr size_t MaxWitnesses = 64;
  const Polynomial &Entry = Row.Operands[0];
  Bounds Range(M.Values, &Block);
  auto First = Range.lowest(Entry, M.Needs),
       Last = Range.highest(Entry, M.Needs);
  if (!First || !Last || !baseOf(Entry))
    return std::nullopt;

  std::vector<Witness> All;
  // A fixed entry may have been read long before the scope, and be gone by now.
  if (!Entry.isInvariant())
    addCorners(M, Flow, Entry, Block, All);
  for (const Access &A : Memory.all()) {
    const BasicBlock &Where = *A.I->getParent();
    if (!A.Address || !Flow.runs(Where) || All.size() > MaxWitnesses)
      continue;
    const Symbol &Base = *A.base();
    const Polynomial &Read =
        Base.Kind == Symbol::Row ? Base.Operands[0] : *A.Address;
    if (baseOf(Read) == baseOf(Entry) &&
        !(Base.Kind == Symbol::Row && Read.isInvariant()) &&
        isa<LoadInst, StoreInst>(A.I) &&
        (&Read != &*A.Address ||
         A.Size ==
             int64_t(M.Values.facts().DL.getTypeStoreSize(Row.V->getType()))))
      addCorners(M, Flow, Read, Where, All);
  }
  if (!assumeWitness(M, All, [&](auto &Read) { return *First - Read; }) ||
      !assumeWitness(M, All, [&](auto &Read) { return Read - *Last; }))
    return std::nullopt;
  // A bound need not be an entry itself, as for rows[i / 2].
  return EntryRange{{*First, *Last}, granuleOf(Entry - *First)};
}

/// The lesser of two addresses from one base, or else the greater.
static Polynomial extremeOf(SymbolTable &Symbols, const Polynomial &A,
                            const Polynomial &B, bool Greatest) {
  Polynomial Base(*baseOf(A));
  return Base + (Greatest ? Symbols.max(A - Base, B - Base)
                          : Symbols.min(A - Base, B - Base));
}

EntryRange join(SymbolTable &Symbols, const EntryRange &A,
                const EntryRange &B) {
  return {{extremeOf(Symbols, A.Ends.Begin, B.Ends.Begin, false),
           extremeOf(Symbols, A.Ends.End, B.Ends.End, true)},
          std::gcd(std::gcd(A.Step, B.Step),
                   granuleOf(A.Ends.Begin - B.Ends.Begin))};
}

} // namespace nestfold::extract
