// Rows such as M[0] belong to their table, and a table's rows may lie in any order.
//
// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-trace -mllvm -nestfold-force
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// REQUIRES: avx2

#include "Inputs/data.h"

enum { Rows = 300, Columns = 100 };

KERNEL void cumulate(unsigned **Sums, unsigned **Terms, int M, int N) {
  for (int J = 0; J < N; J++) {
    Sums[0][J] = Terms[0][J];
    for (int I = 1; I < M; I++)
      Sums[I][J] = 3 * Sums[I - 1][J] + Terms[I][J];
  }
}

// The last row is loaded before the table may change.
KERNEL void fromLast(unsigned **Cells, unsigned **Entry, unsigned *Other, int M, int N) {
  const unsigned *Last = Cells[M - 1];
  *Entry = Other;
  for (int J = 0; J < N; J++)
    for (int I = 0; I < M; I++)
      Cells[I][J] = 5 * Cells[I][J] + Last[J];
}

// The row keeps its old place, though its entry changes.
KERNEL void keepsRow(unsigned **Cells, unsigned *Other, int M, int N, int Steps) {
  const unsigned *Kept = Cells[200];
  for (int T = 0; T < Steps; T++) {
    if (T == 1)
      Cells[200] = Other;
    for (int J = 0; J < N; J++)
      for (int I = 0; I < M; I++)
        Cells[I][J] = 3 * Cells[I][J] + Kept[J];
  }
}

// The table ends at a page without access.
DRIVER static unsigned **rowsOf(unsigned *Cells, int Pitch, int Jump) {
  unsigned **Table = beforeGuardPage(Rows * sizeof *Table);
  for (int I = 0; I < Rows; I++)
    Table[I] = Cells + I * Jump % Rows * Pitch;
  return Table;
}

DRIVER int main(void) {
  // CHECK: in order: restructured
  TRY("in order", cumulate(rowsOf(A, Columns, 1), rowsOf(B, Columns, 1), Rows, Columns));
  // CHECK: shuffled: restructured
  TRY("shuffled", cumulate(rowsOf(A, Columns, 7), rowsOf(B, Columns, 11), Rows, Columns));
  // CHECK: interleaved: restructured
  TRY("interleaved", cumulate(rowsOf(A, Columns, 7), rowsOf(A + 50, Columns, 11), Rows, 50));
  // CHECK: one cell of the other table: original
  TRY("one cell of the other table", cumulate(rowsOf(A, Columns, 7), rowsOf(A + 51, Columns, 11), Rows, 50));
  // CHECK: one cell of its own: original
  TRY("one cell of its own", cumulate(rowsOf(A, Columns - 1, 7), rowsOf(B, Columns, 11), Rows, Columns));
  // CHECK: equal rows: original
  TRY("equal rows", cumulate(rowsOf(A, Columns, 2), rowsOf(B, Columns, 11), Rows, Columns));

  unsigned **Table = rowsOf(A, Columns, 7), *Elsewhere;
  // CHECK: the last row: restructured
  TRY("the last row", fromLast(Table, &Elsewhere, B, Rows, Columns));
  // CHECK: an entry changes:
  TRY("an entry changes", keepsRow(rowsOf(A, Columns, 1), B, 150, Columns, 3));
  // CHECK: the last row is replaced: original
  TRY("the last row is replaced", fromLast(Table, Table + Rows - 1, B, Rows, Columns));
}
