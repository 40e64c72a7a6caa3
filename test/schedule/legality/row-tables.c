// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-force -mllvm -nestfold-trace \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// REQUIRES: avx2

#include "Inputs/data.h"

enum { Side = 16 };

KERNEL void update(unsigned **To, unsigned **From, const unsigned *Weights, int N) {
  // REMARK: row-tables.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}no two rows overlapping
  for (int J = 0; J < N; J++)
    for (int I = 0; I < N; I++)
      To[I][J] = 3 * To[I][J] + From[I][J] * Weights[I];
}

// The bounds of I / 2 need not fall on an entry of the table.
KERNEL void halves(unsigned **To, unsigned **From, size_t N) {
  for (size_t J = 0; J < N; J++)
    for (size_t I = 0; I < N; I++)
      To[I][J] = 3 * From[I / 2 + 1][J] + (From[I] != From[I + 2]);
}

// The table is only as long as the conditions need it to be.
KERNEL void chosen(unsigned *restrict To, unsigned *restrict *restrict From,
                   const unsigned *restrict Wanted, int N, int M) {
  for (int J = 0; J < N; J++) {
    unsigned Sum = 0;
    for (int K = 0; K < M; K++)
      if (Wanted[K * N + J])
        Sum += From[K][J];
    To[J] = Sum;
  }
}

struct Image {
  unsigned char **Rows;
  int Height, Width;
};

// A store of a byte may change anything, the table and the fields too.
KERNEL void bytes(struct Image *Of) {
  // REMARK: row-tables.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}no two rows overlapping
  for (int J = 0; J < Of->Width; J++)
    for (int I = 0; I < Of->Height; I++)
      Of->Rows[I][J] /= 2;
}

KERNEL void upwards(unsigned char **Rows, const long *Height) {
  // REMARK: row-tables.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}no two rows overlapping
  for (int J = 0; J < Side; J++)
    for (long I = 0; I < *Height; I++)
      Rows[-I][J] /= 2;
}

// Two rows of one table are written, and either might hold the table.
KERNEL void symmetric(unsigned **To, const unsigned *X, long N) {
  // REMARK: row-tables.c:[[@LINE+1]]:{{.*}} guarded on {{.*}}no two rows overlapping
  for (long I = 0; I < N; I++)
    for (long J = 0; J <= I; J++) {
      unsigned Sum = 0;
      for (long K = 0; K < N; K++)
        Sum += X[K * N + I] * X[K * N + J];
      To[I][J] = To[J][I] = Sum;
    }
}

static unsigned *To[Side + 2], *From[Side + 2];

DRIVER static void layOut(void) {
  for (int I = 0; I < Side + 2; I++) {
    To[I] = A + I * 7 % (Side + 2) * 2 * Side;
    From[I] = To[I] + Side;
  }
}

DRIVER int main(void) {
  // CHECK: interleaved: restructured
  TRY("interleaved", layOut(), update(To, From, C, Side));
  // CHECK: a source twice: restructured
  TRY("a source twice", layOut(), From[3] = From[9], update(To, From, C, Side));
  // CHECK: a target twice: original
  TRY("a target twice", layOut(), To[3] = To[9], update(To, From, C, Side));
  // CHECK: first rows share a cell: original
  TRY("first rows share a cell", layOut(), From[0]--, update(To, From, C, Side));
  // CHECK: last rows share a cell: original
  TRY("last rows share a cell", layOut(), To[Side - 1]++, update(To, From, C, Side));
  // CHECK: unused rows overlap: restructured
  TRY("unused rows overlap", layOut(), To[Side] = To[0], update(To, From, C, Side));
  // CHECK: a row holds the weights: original
  TRY("a row holds the weights", layOut(), update(To, From, To[5], Side));

  // CHECK: symmetric: restructured
  TRY("symmetric", layOut(), symmetric(To, C, Side));
  // The very last store goes to the table.
  static unsigned *Table[2 * Side];
  layOut(), memcpy(Table + Side, To, Side * sizeof *To);
  Table[2 * Side - 1] = (unsigned *)(Table + Side) - (Side - 1);
  // CHECK: a row holds the table: original
  TRY("a row holds the table", symmetric(Table + Side, C, Side));

  // CHECK: halves overlap: original
  TRY("halves overlap", layOut(), From[5] = To[2] + 1, halves(To, From, Side));

  unsigned **Short = beforeGuardPage(sizeof *Short);
  *Short = B;
  // CHECK: short table:
  TRY("short table", memset(C + 200, 0, 4000 * sizeof *C), chosen(A, Short, C, 200, 20));

  struct Image Picture = {(unsigned char **)To, Side, Side};
  // CHECK: bytes: restructured
  TRY("bytes", layOut(), bytes(&Picture));
  // The first store halves the height, and the table is no longer than that.
  Picture = (struct Image){(unsigned char **)Short, 2, 1};
  // CHECK: a row holds the height: original
  TRY("a row holds the height", *Short = (unsigned *)&Picture.Height, bytes(&Picture));

  static long Height[Side] = {Side};
  unsigned char **End = (unsigned char **)To + Side - 1;
  // CHECK: upwards: restructured
  TRY("upwards", layOut(), upwards(End, Height));
  // CHECK: the last row holds the height: original
  TRY("the last row holds the height", layOut(), To[0] = (unsigned *)Height, upwards(End, Height));
}
