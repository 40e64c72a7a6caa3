#include "schedule/codegen/RowGuard.h"

using namespace llvm;

namespace nestfold {
namespace {

struct ByteRange {
  /// Where the table holds the row; null for a plain array.
  Value *Entry;
  Value *Begin, *End;
};

} // namespace

Polynomial countOf(Model &M, const RowRanges &Rows) {
  if (!Rows.Row)
    return 1;
  return M.symbols().quotient(Rows.Entries.End - Rows.Entries.Begin, Rows.EntryStep) + 1;
}

static void forEachRow(CodeBuilder &B, Expander &Expand, const RowRanges &Rows,
                       function_ref<void(ByteRange)> Each) {
  Type *Word = B.getInt64Ty();
  Value *Begin = Expand.integer(B, Rows.Bytes.Begin, Word);
  Value *End = Expand.integer(B, Rows.Bytes.End, Word);
  if (!Rows.Row)
    return Each({nullptr, Begin, End});
  Value *Table = Expand.pointer(B, Rows.Entries.Begin);
  Value *Last = Expand.integer(B, Rows.Entries.End - Rows.Entries.Begin, Word);
  B.loop(B.getInt64(0), Last, B.getInt64(Rows.EntryStep), "guard.rows", [&](Value *Offset) {
    Value *Entry = B.CreatePtrAdd(Table, Offset);
    Value *Row = B.CreatePtrToInt(
        B.CreateFreeze(B.CreateAlignedLoad(Rows.Row->V->getType(), Entry, Align(1))), Word);
    Value *From = B.CreateAdd(Row, Begin);
    Each({Entry, From, B.CreateAdd(Row, End)});
  });
}

static Value *overlap(CodeBuilder &B, ByteRange X, ByteRange Y) {
  Value *StartsInside = B.CreateICmpSLT(X.Begin, Y.End);
  return B.CreateAnd(StartsInside, B.CreateICmpSLT(Y.Begin, X.End));
}

Value *emitRowsAreDisjoint(CodeBuilder &B, Expander &Expand, const RowRanges &First,
                           const RowRanges &Second) {
  // Rows tend to lie together, so most miss the hull of the others.
  CodeBuilder::Variable Lowest = B.declare(B.getInt64Ty());
  CodeBuilder::Variable Highest = B.declare(B.getInt64Ty());
  B[Lowest] = B.getInt64(INT64_MAX);
  B[Highest] = B.getInt64(INT64_MIN);
  forEachRow(B, Expand, Second, [&](ByteRange Row) {
    B[Lowest] = B.min(B[Lowest], Row.Begin);
    B[Highest] = B.max(B[Highest], Row.End);
  });

  bool OneTable = First.Row && Second.Row &&
                  baseOf(First.Entries.Begin) == baseOf(Second.Entries.Begin);
  CodeBuilder::Variable Found = B.declare(B.getInt1Ty());
  forEachRow(B, Expand, First, [&](ByteRange Row) {
    B.when(overlap(B, Row, {nullptr, B[Lowest], B[Highest]}), [&] {
      forEachRow(B, Expand, Second, [&](ByteRange Other) {
        Value *Meets = overlap(B, Row, Other);
        if (OneTable)
          Meets = B.CreateAnd(Meets, B.CreateICmpNE(Row.Entry, Other.Entry));
        B[Found] = B.CreateOr(B[Found], Meets);
      });
    });
  });
  return B.CreateNot(B[Found]);
}

} // namespace nestfold
