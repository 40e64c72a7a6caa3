// Forced, a panel has 4 steps. Otherwise it has 32, and the guard wants 128 rows.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-trace -mllvm -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s --check-prefixes=CHECK,FORCED
// RUN: %same-output %s -O2 -fno-strict-aliasing
// RUN: %same-output %s -O3 -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s --check-prefixes=CHECK,DEFAULT

#define TRACED "delay"
#include "../legality/Inputs/data.h"

enum { Side = 150 };

KERNEL int byCells(unsigned *M, int N, int Pitch, unsigned *Order, int Stop) {
  // REMARK: exchanges.c:[[@LINE+1]]:{{.*}} delayed the updates of
  for (int K = 0; K < N; K++) {
    int P = K;
    for (int I = K + 1; I < N; I++)
      if (M[I * Pitch + K] > M[P * Pitch + K])
        P = I;
    if (K >= Stop && M[P * Pitch + K] & 8)
      return K;
    Order[K] = P;
    for (int J = K; J < N; J++) {
      unsigned Held = M[K * Pitch + J];
      M[K * Pitch + J] = M[P * Pitch + J];
      M[P * Pitch + J] = Held;
    }
    for (int I = K + 1; I < N; I++) {
      unsigned Factor = M[I * Pitch + K] ^ M[K * Pitch + K] >> 3;
      for (int J = K; J < N; J++)
        M[I * Pitch + J] -= Factor * M[K * Pitch + J];
    }
  }
  return N;
}

KERNEL void byColumns(unsigned *M, long Rows, long Columns) {
  // REMARK: exchanges.c:[[@LINE+1]]:{{.*}} delayed the updates of
  for (long K = 0; K < Rows && K < Columns; K++) {
    long P = K;
    for (long I = K + 1; I < Rows; I++)
      if (M[I + K * Rows] > M[P + K * Rows])
        P = I;
    if (P != K)
      for (long J = 0; J < Columns; J++) {
        unsigned Held = M[K + J * Rows];
        M[K + J * Rows] = M[P + J * Rows];
        M[P + J * Rows] = Held;
      }
    // Some steps have no update.
    if (K && M[K + K * Rows] % 11 == 0)
      continue;
    for (long J = K + 1; J < Columns; J++)
      for (long I = K + 1; I < Rows; I++)
        M[I + J * Rows] -= M[I + K * Rows] * M[K + J * Rows];
  }
}

// The search starts at row From, which need not be pending.
KERNEL void byPointers(unsigned **M, int N, int From, int Copies) {
  // REMARK: exchanges.c:[[@LINE+1]]:{{.*}} delayed the updates of {{.*}} no two rows overlapping
  for (int K = 0; K < N; K++) {
    int P = K;
    for (int I = K < From ? K : From; I < N; I++)
      if (M[I][K] > M[P][K])
        P = I;
    unsigned *Pivots = M[P];
    M[P] = M[K];
    M[K] = Pivots;
    if (K == Copies)
      M[N - 2] = M[N - 1];
    for (int I = K + 1; I < N; I++) {
      unsigned Factor = M[I][K] += 5;
      for (int J = K + 1; J < N; J++)
        M[I][J] -= Factor * Pivots[J];
    }
  }
}

static unsigned *Watched;
static int Calls;
DRIVER static void report(void) { printf("%u\n", Watched[Side * Side - ++Calls]); }
DRIVER __attribute__((noreturn)) static void fail(void) { _exit(1); }

KERNEL void skips(unsigned *M, int N, unsigned Mask, int ReportAt, int Limit) {
  // REMARK: exchanges.c:[[@LINE+1]]:{{.*}} delayed the updates of
  for (int K = 0; K < N; K++) {
    if (K == ReportAt)
      report();
    for (int I = K + 1; I < N; I++) {
      unsigned Factor = M[I * N + K];
      if (Factor & Mask)
        for (int J = K + 1; J < N; J++) {
          if (J >= Limit)
            fail();
          M[I * N + J] += Factor * M[K * N + J] + 1;
        }
    }
  }
}

KERNEL void readsAhead(unsigned *M, int N) {
  // REMARK: exchanges.c:[[@LINE+1]]:{{.*}} updates not delayed: {{.*}} may touch the same part of one array
  for (int K = 0; K < N; K++) {
    if (K + 2 < N && M[(N - 1) * N + K + 2] == 7)
      return;
    for (int I = K + 1; I < N; I++)
      for (int J = K + 1; J < N; J++)
        M[I * N + J] -= M[I * N + K] * M[K * N + J];
  }
}

KERNEL unsigned sumsExchanged(unsigned *M, int N) {
  unsigned Sum = 0;
  for (int K = 0; K < N; K++) {
    for (int J = 0; J < N; J++) {
      unsigned Held = M[(N - 1) * N + J];
      M[(N - 1) * N + J] = M[K * N + J];
      M[K * N + J] = Held;
      Sum += Held;
    }
    for (int I = K + 1; I < N; I++)
      for (int J = K + 1; J < N; J++)
        M[I * N + J] -= M[I * N + K] * M[K * N + J];
  }
  return Sum;
}

// In one step, the pivots come from two different rows.
KERNEL void readsTwice(unsigned *M[], int N) {
  for (int K = 0; K < N; K++) {
    unsigned *Pivots = M[K];
    if (K == 9)
      M[K] = M[2];
    for (int I = K + 1; I < N; I++) {
      unsigned Factor = M[I][K];
      for (int J = K + 1; J < N; J++)
        M[I][J] -= Factor * (Pivots[J] + 3 * M[K][J]);
    }
  }
}

// The table has no entries for the rows that are skipped.
KERNEL void skipsEntries(unsigned **M, int N, const unsigned *IsLive) {
  for (int K = 0; K < N; K++) {
    if (!IsLive[K])
      return;
    const unsigned *Pivots = M[K];
    for (int I = K + 1; I < N; I++)
      if (IsLive[I])
        for (int J = K + 1; J < N; J++)
          M[I][J] -= M[I][K] * Pivots[J];
  }
}

// It must not be taken for an update.
KERNEL void writesDevice(volatile unsigned *M, const unsigned *From, int N) {
  for (int K = 0; K < N; K++)
    for (int I = 0; I < N; I++)
      for (int J = 0; J < N; J++)
        M[I * N + J] -= From[K * N + J];
}

// The table ends at a page without access. Its rows are in no order.
DRIVER static unsigned **rowsOf(unsigned *Cells, int Pitch) {
  unsigned **Table = beforeGuardPage(Side * sizeof *Table);
  for (int I = 0; I < Side; I++)
    Table[I] = Cells + I * 7 % Side * Pitch;
  return Table;
}

DRIVER int main(void) {
  // CHECK: cells: restructured
  TRY("cells", printf("%d\n", byCells(A, Side, Side + 3, B, Side)));
  // CHECK: left inside a panel: restructured
  TRY("left inside a panel", printf("%d\n", byCells(A, Side, Side, B, 37)));
  // FORCED: small: restructured
  // DEFAULT: small: original
  TRY("small", byCells(A, 40, 40, B, 40));
  // CHECK: tiny: original
  TRY("tiny", byCells(A, 3, 3, B, 3), byCells(A, 0, 0, B, 0));
  // CHECK: rows overlap: original
  TRY("rows overlap", byCells(A, Side, Side - 1, B, Side));
  // CHECK: the order lies in the matrix: original
  TRY("the order lies in the matrix", byCells(A, Side, Side, A + 9000, Side));

  // CHECK: tall: restructured
  TRY("tall", byColumns(A, 200, 140));
  // CHECK: wide: restructured
  TRY("wide", byColumns(A, 131, 230));

  // CHECK: pointers: restructured
  TRY("pointers", byPointers(rowsOf(A, Side), Side, Side, -1));
  // CHECK: an earlier row returns: restructured
  TRY("an earlier row returns", byPointers(rowsOf(A, Side), Side, 9, -1));
  // CHECK: a row comes to stand twice: restructured
  TRY("a row comes to stand twice", byPointers(rowsOf(A, Side), Side, Side, 41));
  // CHECK: rows of a table overlap: original
  TRY("rows of a table overlap", byPointers(rowsOf(A, Side - 2), Side, Side, -1));

  Watched = A;
  // CHECK: few rows are skipped: restructured
  TRY("few rows are skipped", skips(A, Side, 0x3fff, -1, Side), skips(B, Side, 0x7ff, -1, Side));
  // CHECK: many rows are skipped: restructured
  TRY("many rows are skipped", skips(A, Side, 1, -1, Side));
  // CHECK: a call reads the matrix: restructured
  TRY("a call reads the matrix", skips(A, Side, -1, 43, Side));
  // CHECK: a call comes first: original
  TRY("a call comes first", skips(A, Side, -1, 0, Side));
  // CHECK: a check could fail: original
  TRY("a check could fail", skips(A, Side, 0, -1, Side - 1));

  // CHECK: a short table: original
  TRY("a short table", memset(B + Side, 0, 4 * Side), skipsEntries(rowsOf(A, Side + 9), Side + 9, B));
  // CHECK: sums what it exchanges: original
  TRY("sums what it exchanges", printf("%u\n", sumsExchanged(A, Side)));
  // CHECK: two rows of pivots:
  TRY("two rows of pivots", readsTwice(rowsOf(A, Side), Side));
  // CHECK: reads ahead: original
  TRY("reads ahead", readsAhead(A, Side));
}
