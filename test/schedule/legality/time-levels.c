// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-trace -mllvm -nestfold-force \
// RUN:   -mllvm -nestfold-enable-reroll=false \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// REQUIRES: avx2

#include "Inputs/data.h"

enum { Side = 40, Pitch = 1500 };

KERNEL unsigned *swapped(unsigned *Old, unsigned *New, int N, int Steps) {
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    for (int I = 1; I < N - 1; I++)
      for (int J = 1; J < N - 1; J++)
        New[I * N + J] = Old[(I - 1) * N + J] + 3 * Old[(I + 1) * N + J] + Old[I * N + J + 1];
    unsigned *Done = New;
    New = Old;
    Old = Done;
  }
  return Old;
}

KERNEL void byParity(unsigned *Level[2], long N, int Steps) {
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    const unsigned *Old = Level[T % 2];
    unsigned *New = Level[(T + 1) % 2];
    for (long I = 1; I < N - 1; I++)
      New[I] = Old[I - 1] + 5 * Old[I + 1];
  }
}

KERNEL void redBlack(unsigned *Grid, int M, int N, int Steps) {
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++)
    for (int Colour = 0; Colour < 2; Colour++)
      for (int R = 1; R < M - 1; R++)
        for (int C = 1 + (R + Colour) % 2; C < N - 1; C += 2) {
          unsigned *V = Grid + R * N + C;
          *V += V[-N] + 3 * V[N] + V[-1] + 7 * V[1];
        }
}

KERNEL void copiedBack(unsigned *Grid, unsigned *Next, long N, int Steps) {
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    for (long I = 1; I < N - 1; I++)
      for (long J = 1; J < N - 1; J++)
        Next[I * N + J] = Grid[(I - 1) * N + J] + 3 * Grid[(I + 1) * N + J + 1];
    memcpy(Grid, Next, N * N * sizeof *Grid);
  }
}

KERNEL unsigned walled(unsigned Level[2][Pitch][Pitch], int N, int Steps) {
  unsigned Clock = 1;
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    for (int J = 0; J < N; J++) {
      Level[T % 2][0][J] = Level[T % 2][1][J];
      Level[T % 2][N - 1][J] = Level[T % 2][N - 2][J];
    }
    for (int I = 1; I < N - 1; I++)
      for (int J = 1; J < N - 1; J++)
        Level[1 - T % 2][I][J] = Level[T % 2][I - 1][J] + 3 * Level[T % 2][I + 1][J + 1];
    Clock = Clock * 5 + 1;
  }
  return Clock;
}

KERNEL void toggled(unsigned *First, unsigned *Second, long N, int Steps) {
  unsigned *Level[] = {First, Second};
  int Now = 0;
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    for (long I = 1; I < N - 1; I++)
      Level[1 - Now][I] = Level[Now][I - 1] + 5 * Level[Now][I + 1];
    Now = 1 - Now;
  }
}

KERNEL void tables(unsigned **Old, unsigned **New, int N, int Steps) {
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++) {
    for (int I = 1; I < N - 1; I++)
      for (int J = 1; J < N - 1; J++)
        New[I][J] = Old[I - 1][J] + 3 * Old[I + 1][J] + Old[I][J + 1];
    unsigned **Done = New;
    New = Old;
    Old = Done;
  }
}

// Every other step reads the entry that this changes.
KERNEL void movesBorder(unsigned **Old, unsigned **New, unsigned *Borders, int N, int Steps) {
  unsigned **Second = New;
  for (int T = 0; T < Steps; T++) {
    for (int I = 1; I < N - 1; I++)
      for (int J = 1; J < N - 1; J++)
        New[I][J] = Old[I - 1][J] + 3 * Old[I + 1][J] + Old[I][J + 1];
    Second[0] = Borders + T * N;
    unsigned **Done = New;
    New = Old;
    Old = Done;
  }
}

KERNEL void testsColour(unsigned *Grid, int M, int N, int Steps) {
  // REMARK: time-levels.c:[[@LINE+1]]:{{.*}} skewed in time
  for (int T = 0; T < Steps; T++)
    for (int Colour = 0; Colour < 2; Colour++)
      for (int R = 1; R < M - 1; R++)
        for (int C = 1; C < N - 1; C++)
          if ((R + C) % 2 == Colour)
            Grid[R * N + C] += Grid[(R - 1) * N + C] + 3 * Grid[(R + 1) * N + C] + Grid[R * N + C + 1];
}

// The table ends at a page without access.
DRIVER static unsigned **rowsOf(unsigned *Cells, int Count) {
  unsigned **Table = beforeGuardPage(Count * sizeof *Table);
  for (int I = 0; I < Count; I++)
    Table[I] = Cells + I * Side;
  return Table;
}

DRIVER int main(void) {
  // CHECK: an even number: restructured
  TRY("an even number", printf("%d\n", swapped(A, B, Side, 22) == A));
  // CHECK: an odd number: restructured
  TRY("an odd number", printf("%d\n", swapped(A, B, Side, 23) == A));
  // CHECK: one step: restructured
  TRY("one step", swapped(A, B, Side, 1));
  // CHECK: one grid: original
  TRY("one grid", swapped(A, A + Side, Side, 6));

  // CHECK: parity: restructured
  TRY("parity", byParity((unsigned *[]){A, B}, 5000, 131));
  // CHECK: levels overlap: original
  TRY("levels overlap", byParity((unsigned *[]){A, A + 4000}, 5000, 9));

  // CHECK: odd rows: restructured
  TRY("odd rows", redBlack(A, Side, 101, 19));
  // CHECK: even rows: restructured
  TRY("even rows", redBlack(A, Side + 1, 100, 3));

  // CHECK: copied back: restructured
  TRY("copied back", copiedBack(A, B, Side, 21));
  // CHECK: copied from next door: restructured
  TRY("copied from next door", copiedBack(A, A + Side * Side, Side, 3));
  // CHECK: walls and a clock: restructured
  static unsigned Levels[2][Pitch][Pitch];
  Levels[0][1][5] = 1, Levels[0][Side - 2][7] = 9;
  TRY("walls and a clock", printf("%u\n", walled(Levels, Side, 37)), memcpy(A, Levels[1][9], Side * sizeof *A));

  // CHECK: toggled: restructured
  TRY("toggled", toggled(A, B, 5000, 131));
  // CHECK: toggled levels overlap: original
  TRY("toggled levels overlap", toggled(A, A + 4000, 5000, 9));

  // CHECK: tables: restructured
  TRY("tables", tables(rowsOf(A, Side), rowsOf(B, Side), Side, 23));
  // CHECK: a border row moves:
  TRY("a border row moves", movesBorder(rowsOf(A, Side), rowsOf(B, Side), C, Side, 23));
  // CHECK: tables share a row: original
  TRY("tables share a row", tables(rowsOf(A, Side), rowsOf(A + (Side - 2) * Side, Side), Side, 6));
  // CHECK: a short table gets no turn: original
  TRY("a short table gets no turn", tables(rowsOf(A, Side), rowsOf(B, Side - 1), Side, 1));

  // CHECK: a test of the colour: restructured
  TRY("a test of the colour", testsColour(A, Side, 101, 19), testsColour(B, Side + 1, 100, 3));
}
