// RUN: %same-output %s -O2 -mllvm -nestfold-force
// RUN: %same-output %s -passes=nestfold-load-pre -nestfold-force
// RUN: %same-output %s '-passes=function(loop(loop-rotate),nestfold-load-pre)' -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %count-accesses | FileCheck %s

#include "Inputs/data.h"
#include <setjmp.h>

typedef unsigned *restrict Array;

// CHECK: narrower_store: loads=2
KERNEL void narrower_store(Array To, Array X, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} the store to {{.*}} may overwrite what the load
  for (int I = 0; I < N; I++) {
    To[I] = X[I] - X[I + 1];
    ((unsigned char *)&X[I + 1])[3] = I;
  }
}

// One byte further on, the store misses what is kept.
// CHECK: narrower_store_beyond: loads=1
KERNEL void narrower_store_beyond(Array To, Array X, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} replaced 1 load
  for (int I = 0; I < N; I++) {
    To[I] = X[I] - X[I + 1];
    ((unsigned char *)&X[I + 1])[4] = I;
  }
}

// CHECK: store_into_window: loads=1
KERNEL void store_into_window(Array To, Array X, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} replaced 1 load
  for (int I = 0; I < N; I++) {
    To[I] = X[I] - X[I + 3];
    if (To[I] & 1)
      X[I + 2] = I;
  }
}

// Words a byte apart: each store changes part of the one before it.
// CHECK: overlapping_cells: loads=1
KERNEL void overlapping_cells(unsigned char *restrict X, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} may overwrite what the load
  for (int I = 0; I < N; I++) {
    unsigned Word;
    memcpy(&Word, X + I, sizeof Word);
    Word *= 77;
    memcpy(X + I + 2, &Word, sizeof Word);
  }
}

// CHECK: volatile_loads: loads=2
KERNEL void volatile_loads(Array To, volatile unsigned *restrict X, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} loads not reused
  for (int I = 0; I < N; I++)
    To[I] = X[I] - X[I + 1];
}

// Another thread may have written before it released the flag.
// CHECK: acquire: loads=3
KERNEL void acquire(Array To, unsigned *X, unsigned *Flag, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} may overwrite what the load
  for (int I = 0; I < N; I++) {
    To[I] = X[I] - X[I + 1];
    __atomic_load_n(Flag, __ATOMIC_ACQUIRE);
  }
}

DRIVER void poke(unsigned *P) { *P = *P * 3 + 1; }

KERNEL void call_that_writes(Array To, unsigned *X, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} the call to poke {{.*}}may overwrite what the load
  for (int I = 0; I < N; I++) {
    To[I] = X[I] - X[I + 1];
    poke(X + I + 1);
  }
}

static jmp_buf Out;
DRIVER void leave_if(int Condition) {
  if (Condition)
    longjmp(Out, 1);
}

KERNEL void call_that_leaves(Array To, Array X, int Stop, int N) {
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} where the program may never make it
  for (int I = 0; I < N; I++) {
    leave_if(I == Stop);
    To[I] = X[I] - X[I + 1];
  }
}

// The second element would have to be loaded before the loop.
// CHECK: early_exit: loads=2
KERNEL int early_exit(Array X, int N) {
  int I = 0;
  // REMARK: near-misses.c:[[@LINE+1]]:{{.*}} loads not reused
  for (; I < N; I++)
    if (X[I] == 0 || X[I + 2] == 1)
      break;
  return I;
}

// Once inlined, `restrict` speaks of one iteration only.
__attribute__((always_inline)) static inline void step(Array To, Array From) {
  To[0] = From[0] * 3 + From[3];
}

KERNEL void restrict_per_iteration(unsigned *To, unsigned *From, int N) {
  for (int I = 0; I < N; I++)
    step(To + I, From + I);
}

DRIVER int main(void) {
  for (int N = 0; N < 40; N += 1 + N / 4) {
    TRY(narrower_store(A, B, N));
    TRY(narrower_store_beyond(A, B, N));
    TRY(store_into_window(A, B, N), overlapping_cells((unsigned char *)C, N));
    TRY(volatile_loads(A, B, N));
    TRY(acquire(A, B, C, N));
    TRY(call_that_writes(A, B, N));
    TRY(if (!setjmp(Out)) call_that_leaves(A, beforeGuardPage(0), 0, N));
    unsigned *Zero = beforeGuardPage(1);
    *Zero = 0;
    TRY(C[0] = early_exit(Zero, N));
    TRY(restrict_per_iteration(A + 1, A, N));
  }
}
