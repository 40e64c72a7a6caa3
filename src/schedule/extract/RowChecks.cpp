// A check that fails ends the nest, whose tables need then be no longer than it
// got. So the guard reads entries in the order in which the nest first does:
//
//   for i: check a[i]                 check a[0]
//     for k: check b[k]       =>      for k: check b[k]
//                                     for i from 1: check a[i]

#include "schedule/extract/RowChecks.h"

#include "analysis/Bounds.h"
#include "report/Describe.h"
#include "schedule/extract/Entries.h"
#include "schedule/extract/Lengths.h"

#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

namespace nestfold::extract {

namespace {

/// The entries at one moving address, on which some assumptions rest.
struct Checked {
  Polynomial Address;
  EntryRange Entries;
  const Instruction *Load;
  /// The block in which the nest may end because of an entry, if any.
  const BasicBlock *Exit;
};

class RowCheckPlanner {
public:
  RowCheckPlanner(Draft &M, const Accesses &Memory, const Control &Flow)
      : M(M), Memory(Memory), Flow(Flow) {}

  bool add(const Inequality &Need, const Symbol &First);
  /// Returns a load for which there is no safe order, or null.
  const Instruction *order();

private:
  std::optional<RowWalk> follow(unsigned Number, const BasicBlock &Block,
                                const Loop *&Along);
  RowWalk whole(unsigned Number) const;

  Draft &M;
  const Accesses &Memory;
  const Control &Flow;
  /// One for each of `M.RowChecks`.
  SmallVector<Checked, 0> All;
};

} // namespace

/// Makes \p Need a check on each entry. It takes each loop at its worst.
bool RowCheckPlanner::add(const Inequality &Need, const Symbol &First) {
  const auto &Load = *cast<Instruction>(First.V);
  const BasicBlock &Block =
      Need.Where && Flow.runs(*Need.Where) ? *Need.Where : *Load.getParent();
  std::optional<EntryRange> Entries =
      Flow.runs(Block) ? entriesOf(M, Memory, Flow, First, Block)
                       : std::nullopt;
  const Polynomial &Address = First.Operands[0];
  // One entry alone has no step.
  if (Entries && Address.isInvariant())
    Entries->Step =
        int64_t(Load.getDataLayout().getTypeStoreSize(Load.getType()));
  if (!Entries || !Entries->Step)
    return false;
  const BasicBlock *Exit = Need.Why == Purpose::ChecksPass ? &Block : nullptr;
  size_t Number = find_if(All,
                          [&](const Checked &Other) {
                            return Other.Address == Address &&
                                   Other.Exit == Exit &&
                                   Other.Entries.Ends == Entries->Ends &&
                                   Other.Entries.Step == Entries->Step;
                          }) -
                  All.begin();
  if (Number == All.size()) {
    All.push_back({Address, *Entries, &Load, Exit});
    M.RowChecks.push_back({Entries->Ends.Begin, Entries->Step});
  }

  RowCheck &Check = M.RowChecks[Number];
  Polynomial Test = M.symbols().substitute(
      Need.Value, [&](const Symbol &S) -> std::optional<Polynomial> {
        if (S.Kind != Symbol::Row)
          return std::nullopt;
        std::optional<int64_t> Offset = (S.Operands[0] - Address).asConstant();
        if (!Offset || *Offset < 0 || *Offset >= Entries->Step ||
            !entriesOf(M, Memory, Flow, S, Block))
          return Polynomial::invalid();
        for (const RowCheck::Field &Known : Check.Fields)
          if (Known.Offset == *Offset && Known.Load->Unsigned == S.Unsigned &&
              Known.Load->V->getType() == S.V->getType())
            return Polynomial(*Known.Variable);
        Check.Fields.push_back(
            {&M.symbols().variable(0, S.Range), &S, *Offset});
        return Polynomial(*Check.Fields.back().Variable);
      });
  std::optional<Polynomial> Least =
      Bounds(M.Values, &Block).lowest(Test, M.Needs);
  if (Least && !is_contained(Check.Holds, *Least))
    Check.Holds.push_back(*Least);
  return Least.has_value();
}

RowWalk RowCheckPlanner::whole(unsigned Number) const {
  const auto &[Ends, Step] = All[Number].Entries;
  return {0, M.symbols().quotient(Ends.End - Ends.Begin, Step), {Number}};
}

/// If the first run of one loop is sure to take \p Block through all the
/// entries in turn, turns the check that way, and returns the walk after its
/// first entry.
std::optional<RowWalk> RowCheckPlanner::follow(unsigned Number,
                                               const BasicBlock &Block,
                                               const Loop *&Along) {
  const Checked &Table = All[Number];
  const Reach &Way = Flow.reachOf(Block);
  if (Way.Where != Condition{{}} || !Way.Tests.empty())
    return std::nullopt;
  auto Path = Flow.pathOf(Block);
  while (!Path.empty() &&
         !Table.Address.mentions(M.Values.counter(*Path.back()->Source)))
    Path.pop_back();
  if (Path.empty())
    return std::nullopt;
  const CountedLoop &Moving = *Path.pop_back_val();
  Polynomial Address = Table.Address, Last = Moving.Last;
  for (const CountedLoop *Outer : Path)
    for (Polynomial *P : {&Address, &Last})
      *P = M.symbols().substitute(*P, M.Values.counter(*Outer->Source), 0);
  auto Line = Address.along(M.Values.counter(*Moving.Source));
  std::optional<int64_t> Step = Line ? Line->Slope.asConstant() : std::nullopt;
  if (!Step || std::abs(*Step) != Table.Entries.Step)
    return std::nullopt;
  Footprint Ends{Line->Rest, Line->Rest + Last * *Step};
  if (*Step < 0)
    std::swap(Ends.Begin, Ends.End);
  if (Ends != Table.Entries.Ends)
    return std::nullopt;
  M.RowChecks[Number].Start = Line->Rest;
  M.RowChecks[Number].EntryStep = *Step;
  Along = Moving.Source;
  return RowWalk{1, Last, {Number}};
}

const Instruction *RowCheckPlanner::order() {
  SmallVector<RowWalk, 0> Bounded, InTurn;
  // The walks that wait for the first iteration of their loop to end.
  SmallMapVector<const Loop *, RowWalk, 4> Waiting;
  auto Leave = [&](const BasicBlock *For) {
    auto Ended = to_vector(
        make_filter_range(make_first_range(Waiting), [&](const Loop *L) {
          return !For || !L->contains(For);
        }));
    sort(Ended, [](const Loop *A, const Loop *B) {
      return A->getLoopDepth() > B->getLoopDepth();
    });
    for (const Loop *L : Ended) {
      InTurn.push_back(Waiting[L]);
      Waiting.erase(L);
    }
  };
  for (const BasicBlock *Block : Flow.blocks()) {
    Leave(Block);
    for (unsigned Number : seq<unsigned>(All.size())) {
      const Checked &Table = All[Number];
      if (Table.Exit != Block)
        continue;
      const Loop *Along = nullptr;
      if (std::optional<RowWalk> Rest = follow(Number, *Block, Along)) {
        InTurn.push_back({0, 0, {Number}});
        if (auto [Known, IsNew] = Waiting.insert({Along, *Rest}); !IsNew)
          Known->second.Checks.push_back(Number);
      } else if (assumeInsideVector(M, Table.Address, *Block)) {
        Bounded.push_back(whole(Number));
      } else {
        return Table.Load;
      }
    }
  }
  Leave(nullptr);
  M.RowWalks = Bounded;
  append_range(M.RowWalks, InTurn);
  // By now, the nest is sure to run its course.
  for (unsigned Number : seq<unsigned>(All.size()))
    if (!All[Number].Exit)
      M.RowWalks.push_back(whole(Number));
  return nullptr;
}

std::optional<Refusal> planRowChecks(Draft &M, const Accesses &Memory,
                                     const Control &Flow) {
  RowCheckPlanner Planner(M, Memory, Flow);
  for (size_t Next = 0; Next < M.Needs.Inequalities.size();) {
    Inequality Need = M.Needs.Inequalities[Next];
    // The field that comes first in its entry.
    const Symbol *First = nullptr;
    Need.Value.mentions([&](const Symbol &S) {
      if (S.Kind == Symbol::Row &&
          (!First ||
           (S.Operands[0] - First->Operands[0]).asConstant().value_or(0) < 0))
        First = &S;
      return false;
    });
    if (!First) {
      ++Next;
      continue;
    }
    if (!Planner.add(Need, *First))
      return refuse(Reason::Uncheckable,
                    describe(*cast<Instruction>(First->V)));
    if (M.RowChecks.size() > Draft::MaxRowChecks)
      return overBudget("the number of checks on rows", Draft::MaxRowChecks);
    // Every use of a trip count assumes these again.
    if (Need.Why == Purpose::RowLengths)
      M.Needs.checkedByCaller(Need.Value);
    M.Needs.Inequalities.erase(M.Needs.Inequalities.begin() + Next);
  }
  if (const Instruction *Unsafe = Planner.order())
    return refuse(Reason::Uncheckable, describe(*Unsafe));
  return std::nullopt;
}

} // namespace nestfold::extract
