#include "schedule/emit/RowGuard.h"

using namespace llvm;

namespace nestfold::schedule {
namespace {

struct ByteRange {
  /// Where the table holds the row; null for a plain array.
  Value *Entry;
  Value *Begin, *End;
};

} // namespace

static Value *loadRow(CodeBuilder &B, const RowRanges &Rows, Value *Entry) {
  LoadInst *Row = B.CreateAlignedLoad(Rows.Row->V->getType(), Entry, Align(1));
  // The program may skip this entry.
  Row->setNoSanitizeMetadata();
  return B.CreatePtrToInt(B.CreateFreeze(Row), B.getInt64Ty());
}

static ByteRange expandBytes(CodeBuilder &B, Expander &Expand,
                             const RowRanges &Rows) {
  return {nullptr, Expand.integer(B, Rows.Bytes.Begin, B.getInt64Ty()),
          Expand.integer(B, Rows.Bytes.End, B.getInt64Ty())};
}

static void forEachRow(CodeBuilder &B, Expander &Expand, const RowRanges &Rows,
                       function_ref<void(ByteRange)> Each) {
  ByteRange Bytes = expandBytes(B, Expand, Rows);
  if (!Rows.Row)
    return Each(Bytes);
  Value *Table = Expand.pointer(B, Rows.Entries.Begin);
  Value *Last =
      Expand.integer(B, Rows.Entries.End - Rows.Entries.Begin, B.getInt64Ty());
  B.loop(B.getInt64(0), Last, Rows.EntryStep, "guard.rows", {},
         [&](Value *Offset) {
           Value *Entry = B.CreatePtrAdd(Table, Offset);
           Value *Row = loadRow(B, Rows, Entry);
           Each({Entry, B.CreateAdd(Row, Bytes.Begin),
                 B.CreateAdd(Row, Bytes.End)});
         });
}

static Value *overlap(CodeBuilder &B, ByteRange X, ByteRange Y) {
  Value *StartsInside = B.CreateICmpSLT(X.Begin, Y.End);
  return B.CreateAnd(StartsInside, B.CreateICmpSLT(Y.Begin, X.End));
}

Value *emitRowsMissFields(CodeBuilder &B, Expander &Expand,
                          const extract::Draft &M) {
  SmallVector<std::pair<ByteRange, ByteRange>> Pairs;
  for (const auto &[Rows, Field] : M.RowsAndFields)
    Pairs.push_back(
        {expandBytes(B, Expand, Rows), expandBytes(B, Expand, Field)});
  const RowRanges &Rows = M.RowsAndFields.front().first;
  const Footprint &Entries = Rows.Entries;
  Value *Start = Expand.pointer(B, M.RowsDescend ? Entries.End : Entries.Begin);
  Value *Last = Expand.integer(B, Entries.End - Entries.Begin, B.getInt64Ty());

  AllocaInst *Found = B.variable(B.getFalse());
  B.loop(
      B.getInt64(0), Last, Rows.EntryStep, "guard.fields", {},
      [&](Value *Offset) {
        B.when(B.CreateNot(B.get(Found)), [&] {
          Value *Row =
              loadRow(B, Rows,
                      B.CreatePtrAdd(Start, M.RowsDescend ? B.CreateNeg(Offset)
                                                          : Offset));
          for (auto [Bytes, Field] : Pairs) {
            ByteRange Written{nullptr, B.CreateAdd(Row, Bytes.Begin),
                              B.CreateAdd(Row, Bytes.End)};
            B.set(Found, B.CreateOr(B.get(Found), overlap(B, Written, Field)));
          }
        });
      });
  return B.CreateNot(B.get(Found));
}

Value *emitRowsAreDisjoint(CodeBuilder &B, Expander &Expand,
                           const RowRanges &First, const RowRanges &Second) {
  // Rows tend to lie together, so most miss the hull of the others.
  AllocaInst *Lowest = B.variable(B.getInt64(INT64_MAX));
  AllocaInst *Highest = B.variable(B.getInt64(INT64_MIN));
  forEachRow(B, Expand, Second, [&](ByteRange Row) {
    B.set(Lowest,
          B.CreateBinaryIntrinsic(Intrinsic::smin, B.get(Lowest), Row.Begin));
    B.set(Highest,
          B.CreateBinaryIntrinsic(Intrinsic::smax, B.get(Highest), Row.End));
  });

  bool OneTable = First.Row && Second.Row &&
                  baseOf(First.Entries.Begin) == baseOf(Second.Entries.Begin);
  AllocaInst *Found = B.variable(B.getFalse());
  forEachRow(B, Expand, First, [&](ByteRange Row) {
    B.when(overlap(B, Row, {nullptr, B.get(Lowest), B.get(Highest)}), [&] {
      forEachRow(B, Expand, Second, [&](ByteRange Other) {
        Value *Meets = overlap(B, Row, Other);
        if (OneTable)
          Meets = B.CreateAnd(Meets, B.CreateICmpNE(Row.Entry, Other.Entry));
        B.set(Found, B.CreateOr(B.get(Found), Meets));
      });
    });
  });
  return B.CreateNot(B.get(Found));
}

} // namespace nestfold::schedule
