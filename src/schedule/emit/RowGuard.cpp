#include "schedule/emit/RowGuard.h"

#include "schedule/emit/Pool.h"
#include "schedule/emit/RowHash.h"

#include <deque>

using namespace llvm;

namespace nestfold::schedule {

using extract::RowCheck;
using extract::RowRanges;

namespace {

struct ByteRange {
  Value *Begin, *End;
};

/// A table as the guard has found it. A plain array is its hull alone.
struct Survey {
  RowRanges Rows;
  ByteRange Hull;
  /// The first entry, and the offset of the last from it.
  Value *Start = nullptr, *Last = nullptr;
  /// What is touched of each row, from its pointer.
  ByteRange Part = {};
  /// Whether each row ends before the next begins, and the reverse.
  Value *Ascends = nullptr, *Descends = nullptr;
};

class RowGuard {
public:
  RowGuard(CodeBuilder &B, Expander &Expand, const Outliner &Out,
           BasicBlock &Away)
      : B(B), Expand(Expand), Out(Out), Away(Away) {}

  void walk(const extract::RowWalk &Walk, ArrayRef<RowCheck> Checks);
  void survey(const extract::IndexTable &Table);
  void require(ArrayRef<Polynomial> NonNegative);
  void separate(const RowRanges &First, const RowRanges &Second,
                const Polynomial &Volume);

private:
  Value *index(const Polynomial &P) {
    return Expand.integer(B, P, B.getInt64Ty());
  }
  void leaveIf(Value *Fails) { B.leaveUnless(*B.CreateNot(Fails), Away); }
  void loop(Value *Last, int64_t Step, function_ref<void(Value *)> Body) {
    B.loop(B.getInt64(0), Last, Step, "rows", B.finalProperties(), Body);
  }
  Value *load(Type *Ty, Value *Start, Value *Offset, bool IsUnsigned = true);
  ByteRange rowAt(Value *Start, Value *Offset, ByteRange Part);
  ByteRange rowAt(const Survey &Of, Value *Offset) {
    return rowAt(Of.Start, Offset, Of.Part);
  }
  Value *overlap(ByteRange X, ByteRange Y);
  const Survey &survey(const RowRanges &Rows);
  void merge(const Survey &X, const Survey &Y);
  void compareUnordered(const Survey &X, const Survey &Y,
                        const Polynomial &Volume);
  void comparePairs(const Survey &X, const Survey &Y, const Polynomial &Volume);

  CodeBuilder &B;
  Expander &Expand;
  const Outliner &Out;
  Function *RowsApart = nullptr;
  BasicBlock &Away;
  std::deque<Survey> Surveys;
};

} // namespace

Value *RowGuard::load(Type *Ty, Value *Start, Value *Offset, bool IsUnsigned) {
  Value *Frozen = B.peek(Ty, B.CreatePtrAdd(Start, Offset));
  return Ty->isPointerTy()
             ? B.CreatePtrToInt(Frozen, B.getInt64Ty())
             : B.CreateIntCast(Frozen, B.getInt64Ty(), !IsUnsigned);
}

ByteRange RowGuard::rowAt(Value *Start, Value *Offset, ByteRange Part) {
  Value *Row = load(B.getPtrTy(), Start, Offset);
  return {B.CreateAdd(Row, Part.Begin), B.CreateAdd(Row, Part.End)};
}

Value *RowGuard::overlap(ByteRange X, ByteRange Y) {
  Value *StartsInside = B.CreateICmpSLT(X.Begin, Y.End);
  return B.CreateAnd(StartsInside, B.CreateICmpSLT(Y.Begin, X.End));
}

/// It reads no entry past the first that fails.
void RowGuard::walk(const extract::RowWalk &Walk, ArrayRef<RowCheck> Checks) {
  B.loop(
      B.getInt64(Walk.First), index(Walk.Last), 1, "rows", B.finalProperties(),
      [&](Value *Number) {
        for (unsigned Position : Walk.Checks) {
          const RowCheck &Each = Checks[Position];
          Value *Entry =
              B.CreatePtrAdd(Expand.pointer(B, Each.Start),
                             B.CreateMul(Number, B.getInt64(Each.EntryStep)));
          for (const auto &[Variable, Load, Within] : Each.Fields)
            Expand.bind(*Variable, *load(Load->V->getType(), Entry,
                                         B.getInt64(Within), Load->Unsigned));
          require(Each.Holds);
        }
      });
}

void RowGuard::require(ArrayRef<Polynomial> NonNegative) {
  Value *Fails = B.getFalse(), *Wrapped = nullptr;
  for (const Polynomial &P : NonNegative)
    Fails = B.CreateOr(B.CreateIsNeg(Expand.checked(B, P, Wrapped)), Fails);
  leaveIf(Wrapped ? B.CreateOr(Fails, Wrapped) : Fails);
}

void RowGuard::survey(const extract::IndexTable &Table) {
  using extract::IndexTable;
  Value *Start = Expand.pointer(B, Table.Entries.Begin);
  Value *Last = index(Table.Entries.End - Table.Entries.Begin);
  auto EntryAt = [&](Value *Offset) {
    return load(Table.Load->V->getType(), Start, Offset, Table.Load->Unsigned);
  };
  AllocaInst *Lowest = B.variable(B.getInt64(INT64_MAX)),
             *Highest = B.variable(B.getInt64(INT64_MIN));
  loop(Last, Table.EntryStep, [&](Value *Offset) {
    Value *Entry = EntryAt(Offset);
    B.set(Lowest,
          B.CreateBinaryIntrinsic(Intrinsic::smin, B.get(Lowest), Entry));
    B.set(Highest,
          B.CreateBinaryIntrinsic(Intrinsic::smax, B.get(Highest), Entry));
  });
  leaveIf(B.CreateIsNeg(Last));
  Expand.bind(*Table.Lowest, *B.get(Lowest));
  Expand.bind(*Table.Highest, *B.get(Highest));
  if (!Table.Shift)
    return;

  Value *Margin = B.getInt64(IndexTable::Margin * Table.EntryStep),
        *Inner = B.CreateSub(Last, Margin);
  leaveIf(B.CreateICmpSLT(Inner, Margin));
  Value *First = EntryAt(Margin),
        *Shift = B.CreateSub(First, B.getInt64(IndexTable::Margin));
  leaveIf(B.CreateICmpUGT(B.CreateAdd(Shift, B.getInt64(IndexTable::MaxShift)),
                          B.getInt64(2 * IndexTable::MaxShift)));
  AllocaInst *Expected = B.variable(First);
  B.loop(Margin, Inner, Table.EntryStep, "indices", B.finalProperties(),
         [&](Value *Offset) {
           Value *Entry = EntryAt(Offset);
           leaveIf(B.CreateICmpNE(Entry, B.get(Expected)));
           B.set(Expected, B.CreateAdd(Entry, B.getInt64(1)));
         });
  Expand.bind(*Table.Shift, *Shift);
}

const Survey &RowGuard::survey(const RowRanges &Rows) {
  for (const Survey &Known : Surveys)
    if (Known.Rows == Rows)
      return Known;
  ByteRange Bytes{index(Rows.Bytes.Begin), index(Rows.Bytes.End)};
  Survey &Made = Surveys.emplace_back(Survey{Rows, Bytes});
  if (!Rows.isTable())
    return Made;
  Made.Start = Expand.pointer(B, Rows.Entries.Begin);
  Made.Last = index(Rows.Entries.End - Rows.Entries.Begin);
  Made.Part = Bytes;
  AllocaInst *Lowest = B.variable(B.getInt64(INT64_MAX)),
             *Highest = B.variable(B.getInt64(INT64_MIN)),
             *Ascends = B.variable(B.getTrue()),
             *Descends = B.variable(B.getTrue());
  loop(Made.Last, Rows.EntryStep, [&](Value *Offset) {
    auto [Begin, End] = rowAt(Made, Offset);
    Value *Low = B.get(Lowest), *High = B.get(Highest);
    Value *IsAbove = B.CreateICmpSGE(Begin, High),
          *IsBelow = B.CreateICmpSLE(End, Low);
    B.set(Ascends, B.CreateAnd(B.get(Ascends), IsAbove));
    B.set(Descends, B.CreateAnd(B.get(Descends), IsBelow));
    B.set(Lowest, B.CreateBinaryIntrinsic(Intrinsic::smin, Low, Begin));
    B.set(Highest, B.CreateBinaryIntrinsic(Intrinsic::smax, High, End));
  });
  Made.Hull = {B.get(Lowest), B.get(Highest)};
  Made.Ascends = B.get(Ascends);
  Made.Descends = B.get(Descends);
  return Made;
}

/// Walks up two tables whose rows ascend, always in the one that is behind.
void RowGuard::merge(const Survey &X, const Survey &Y) {
  AllocaInst *InX = B.variable(B.getInt64(0)), *InY = B.variable(B.getInt64(0));
  auto BothGoOn = [&] {
    Value *First = B.CreateICmpSLE(B.get(InX), X.Last);
    return B.CreateAnd(First, B.CreateICmpSLE(B.get(InY), Y.Last));
  };
  B.loopWhile("merge", BothGoOn, [&] {
    Value *I = B.get(InX), *J = B.get(InY);
    ByteRange Own = rowAt(X, I), Other = rowAt(Y, J);
    leaveIf(overlap(Own, Other));
    Value *IsBehind = B.CreateICmpSLE(Own.End, Other.End);
    B.set(InX, B.CreateSelect(IsBehind,
                              B.CreateAdd(I, B.getInt64(X.Rows.EntryStep)), I));
    B.set(InY, B.CreateSelect(IsBehind, J,
                              B.CreateAdd(J, B.getInt64(Y.Rows.EntryStep))));
  });
}

/// In one table, a row is not compared with itself: the dependences speak for
/// that.
void RowGuard::comparePairs(const Survey &X, const Survey &Y,
                            const Polynomial &Volume) {
  constexpr int64_t FewPairs = 256;
  Value *Pairs = B.CreateMul(B.CreateAShr(X.Last, Log2_64(X.Rows.EntryStep)),
                             B.CreateAShr(Y.Last, Log2_64(Y.Rows.EntryStep)));
  leaveIf(B.CreateICmpSGT(Pairs, B.CreateAdd(B.CreateAShr(index(Volume), 2),
                                             B.getInt64(FewPairs))));
  loop(X.Last, X.Rows.EntryStep, [&](Value *I) {
    ByteRange Own = rowAt(X, I);
    loop(&X == &Y ? B.CreateSub(I, B.getInt64(1)) : Y.Last, Y.Rows.EntryStep,
         [&](Value *J) { leaveIf(overlap(Own, rowAt(Y, J))); });
  });
}

/// The rows of \p X are written, and so must not overlap each other either.
void RowGuard::compareUnordered(const Survey &X, const Survey &Y,
                                const Polynomial &Volume) {
  if (!poolCapacity(B.function()))
    return comparePairs(X, Y, Volume);
  // For one table alone, the second is empty.
  SmallVector<Value *> Arguments;
  for (const Survey *Of : {&X, &Y})
    Arguments.append(
        {Of->Start, Arguments.empty() || &X != &Y ? Of->Last : B.getInt64(-1),
         B.getInt64(Of->Rows.EntryStep), Of->Part.Begin, Of->Part.End});
  Arguments.push_back(index(Volume));
  if (!RowsApart)
    RowsApart = &emitRowsApart(Out);
  B.leaveUnless(*B.CreateCall(RowsApart, Arguments), Away);
}

void RowGuard::separate(const RowRanges &First, const RowRanges &Second,
                        const Polynomial &Volume) {
  const Survey &X = survey(First.isTable() ? First : Second);
  const Survey &Y = survey(First.isTable() ? Second : First);
  if (!X.Rows.isTable())
    return leaveIf(overlap(X.Hull, Y.Hull));
  if (&X == &Y)
    return void(B.when(B.CreateNot(B.CreateOr(X.Ascends, X.Descends)),
                       [&] { compareUnordered(X, X, Volume); }));
  // Rows tend to lie together, and so to miss the hull of the others.
  B.when(overlap(X.Hull, Y.Hull), [&] {
    if (!Y.Rows.isTable())
      return loop(X.Last, X.Rows.EntryStep,
                  [&](Value *I) { leaveIf(overlap(rowAt(X, I), Y.Hull)); });
    Value *AreSorted = B.CreateAnd(X.Ascends, Y.Ascends);
    B.when(AreSorted, [&] { merge(X, Y); });
    B.when(B.CreateNot(AreSorted), [&] { compareUnordered(X, Y, Volume); });
  });
}

void emitRowGuard(CodeBuilder &B, Expander &Expand, const Outliner &Out,
                  const extract::Draft &M, const Polynomial &Volume,
                  BasicBlock &Away) {
  RowGuard Guard(B, Expand, Out, Away);
  for (const extract::RowWalk &Walk : M.RowWalks)
    Guard.walk(Walk, M.RowChecks);
  for (const extract::IndexTable &Table : M.IndexTables)
    Guard.survey(Table);
  if (!M.IndexChecks.empty())
    Guard.require(M.IndexChecks);
  emitRowGuard(B, Expand, Out, M.DisjointRows, Volume, Away);
}

void emitRowGuard(CodeBuilder &B, Expander &Expand, const Outliner &Out,
                  ArrayRef<std::pair<RowRanges, RowRanges>> Disjoint,
                  const Polynomial &Volume, BasicBlock &Away) {
  RowGuard Guard(B, Expand, Out, Away);
  for (const auto &[First, Second] : Disjoint)
    Guard.separate(First, Second, Volume);
}

} // namespace nestfold::schedule
