// RUN: %same-output %s -O2
// RUN: %same-output %s -passes=nestfold-load-pre -nestfold-force
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-load-pre)' -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %count-accesses | FileCheck %s

#include "Inputs/data.h"

struct Writer {
  unsigned char *Buffer;
  size_t Used, Capacity;
};

DRIVER void flush(struct Writer *W) {
  printf("flush %zu\n", W->Used);
  W->Used = 0;
}

// The other fields are reloaded, since flush might free them.
// CHECK: append: loads=3 stores=1
// CHECK: append: loads=5 stores=2
KERNEL void append(struct Writer *W, const unsigned char *Text, int N) {
  // REMARK: deferred-stores.c:[[@LINE+1]]:{{.*}} when a store hits them, and deferred their stores
  for (int I = 0; I < N; I++) {
    if (W->Used >= W->Capacity)
      flush(W);
    W->Buffer[W->Used++] = Text[I] % 8;
  }
}

// CHECK: filter_state: loads=1 stores=1
// CHECK: filter_state: loads=2 stores=2
KERNEL void filter_state(unsigned *State, unsigned *X, int N) {
  // REMARK: deferred-stores.c:[[@LINE+1]]:{{.*}} deferred their stores; guarded on
  for (int I = 0; I < N; I++)
    X[I] = *State = *State / 2 + X[I];
}

DRIVER void look(const unsigned *P) { printf("%u\n", *P); }

// The original may leave before it stores, and then nothing may be written.
// CHECK: leaves_first: loads=1 stores=0
KERNEL void leaves_first(unsigned *restrict Total, unsigned *restrict X, int N) {
  // REMARK: deferred-stores.c:[[@LINE+1]]:{{.*}} deferred their stores{{$}}
  for (int I = 0; I < N; I++) {
    if (*Total == 0)
      break;
    *Total += X[I];
  }
}

// CHECK: leaves_two_loops: loads=1 stores=0
KERNEL int leaves_two_loops(unsigned *restrict Totals, unsigned *restrict X, int N) {
  for (int Row = 0; Row < N; Row++) {
    unsigned *Total = Totals + X[Row] % 8;
    // REMARK: deferred-stores.c:[[@LINE+1]]:{{.*}} deferred their stores
    for (int I = 0; I < N; I++)
      if ((*Total += X[I]) % 64 == 0)
        return Row;
  }
  return -1;
}

// CHECK: read_every_time: loads=2 stores=1
KERNEL void read_every_time(unsigned *Total, unsigned *X, unsigned char *Where, int N) {
  // REMARK: deferred-stores.c:[[@LINE+1]]:{{.*}} replaced 1 load with values kept in registers{{$}}
  for (int I = 0; I < N; I++)
    *Total += X[Where[I] % 8];
}

KERNEL void read_by_inner_loop(unsigned *Total, unsigned *X, int N) {
  // REMARK: deferred-stores.c:[[@LINE+1]]:{{.*}} deferred their stores
  for (int I = 0; I < N; I++)
    if (++*Total % 4 == 0)
      for (int J = 0; J < N; J++)
        look(X + J % 2);
}

static const unsigned ReadOnlyZero[1] = {0};

DRIVER int main(void) {
  for (int N = 0; N < 40; N += 1 + N / 4) {
    struct Writer W = {(unsigned char *)A, 5, 5};
    TRY(append(&W, (unsigned char *)B, N), C[0] = W.Used);
    // The text is the count itself.
    TRY(append(&W, (unsigned char *)&W.Used - N / 8, N / 4), C[0] = W.Used);
    // The buffer is the count itself.
    W = (struct Writer){(unsigned char *)&W.Used, 0, 1};
    TRY(append(&W, (unsigned char *)B, N), C[0] = W.Used);

    TRY(filter_state(A, B, N), filter_state(C + 3, C, N));
    TRY(leaves_first(A, B, N), leaves_first((unsigned *)ReadOnlyZero, B, N));
    TRY(C[0] = leaves_two_loops(A, B, N));
    TRY(read_every_time(A + 3, A, (unsigned char *)B, N));
    TRY(read_by_inner_loop(A + 1, A, N));
  }
}
