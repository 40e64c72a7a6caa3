// RUN: %clang -O2 -pthread %s -o %t && %t | FileCheck %s
//
// LLVM's whole pipeline may follow the rewrite, as it does in a linker.
// RUN: clang -O2 -Xclang -disable-llvm-passes -emit-llvm -c %s -o %t.bc
// RUN: %opt -passes='sroa,simplifycfg,loop-rotate,nestfold-load-pre' -S %t.bc -o %t.ll
// RUN: clang -O2 -pthread %t.ll -o %t && %t | FileCheck %s
//
// CHECK: {{^}}1 4{{$}}
// CHECK: {{^}}0 1 4{{$}}

// A recurrence runs along an array, and now and then lends the array to a second thread through a small function
// that uses release and acquire atomics. Afterwards the loop must see what that thread wrote.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { STEPS = 1024, EVERY = 256 };
atomic_int turn;
double cell[STEPS + 2], copies[STEPS];
volatile int steps = STEPS;

__attribute__((noinline)) void lend(atomic_int *t) {
  atomic_store_explicit(t, 1, memory_order_release);
  while (atomic_load_explicit(t, memory_order_acquire) != 0)
    ;
}

static void *borrower(void *unused) {
  for (int round = 0; round < 2 * STEPS / EVERY; round++) {
    while (atomic_load_explicit(&turn, memory_order_acquire) != 1)
      ;
    for (int k = 0; k < STEPS + 2; k++)
      cell[k] += 1;
    atomic_store_explicit(&turn, 0, memory_order_release);
  }
  return unused;
}

__attribute__((noinline)) void smooth(double *out, int n) {
  for (int i = 0; i < n; i++) {
    double next = (cell[i] + cell[i + 1]) / 2;
    cell[i + 2] = next;
    out[i] = next;
    if (__builtin_expect(i % EVERY == 0, 0))
      lend(&turn);
  }
}

// The store of the total waits for the call, and LLVM must not forward it to the load behind the call.
__attribute__((noinline)) void tally(double *total, double *out, int n) {
  for (int i = 0; i < n; i++) {
    double before = *total, term = out[i];
    *total = before + term;
    out[i] = before;
    if (__builtin_expect(i % EVERY == 0, 0))
      lend(&turn);
  }
}

int main(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, borrower, NULL))
    return 1;
  smooth(copies, steps);
  printf("%g %g\n", copies[1], copies[STEPS - 1]);

  static double totals[STEPS];
  double *volatile total = cell, *volatile out = totals;
  *total = 0;
  tally(total, out, steps);
  pthread_join(thread, NULL);
  printf("%g %g %g\n", totals[0], totals[1], totals[STEPS - 1]);
  return 0;
}
