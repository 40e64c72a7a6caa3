// One change away from a loop of copies.
// RUN: %same-output %s -passes=nestfold-reroll -nestfold-force \
// RUN:   | FileCheck %s --implicit-check-not='copies into one'
// RUN: %same-output %s -Oz -mllvm -nestfold-force

#define DISTANCES Room, 1, -1
#include "Inputs/trial.h"

int stray_counter(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the store to {{.*}} line [[@LINE+3]] belongs to none of the 3 copies
  for (int I = 0; I < N; I += 3) {
    D[I] = 1, D[I + 1] = 1, D[I + 2] = 1;
    A[I] = 9;
  }
  return 0;
}

int stray_next_counter(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the store to {{.*}} line [[@LINE+3]] belongs to none of the 3 copies
  for (int I = 0; I < N;) {
    D[I] = 1, D[I + 1] = 1, D[I + 2] = 1;
    *A = I += 3;
  }
  return 0;
}

int stray_call(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the call to show at line [[@LINE+3]] belongs to none of the 2 copies
  for (int I = 0; I < N; I += 2) {
    D[I] = 1, D[I + 1] = 1;
    show(0);
  }
  return 0;
}

int odd_copy(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the copies differ at {{.*}} line [[@LINE+3]]
  for (int I = 0; I < N; I += 3) {
    D[I] = A[I] + N;
    D[I + 1] = A[I + 1] ^ N;
    D[I + 2] = A[I + 2] + N;
  }
  return 0;
}

int first_copy_escapes(int *D, int *A, int N) {
  int I = 0, Kept;
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} is needed afterwards, but is not the last copy's result
  do
    D[I] = Kept = A[I] * 3, D[I + 1] = A[I + 1] * 3;
  while ((I += 2) < N);
  return Kept;
}

int exit_inside_a_copy(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the exit test stands inside one of the copies
  for (int I = 0;; I += 2) {
    D[I] = 1;
    if (I >= N)
      return 0;
    show(I), D[I + 1] = 1, show(I + 1);
  }
}

int calls_out_of_order(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the call to show {{.*}} has effects that must keep their order
  for (int I = 0; I < N; I += 2)
    D[I] = 1, D[I + 1] = 1, show(I), show(I + 1);
  return 0;
}

int volatile_out_of_order(int *D, int *A, int N) {
  volatile int *Port = D;
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} is volatile or atomic
  for (int I = 0; I < N; I += 3)
    Port[I + 1] = 1, Port[I] = 1, Port[I + 2] = 1;
  return 0;
}

int loads_overtaken(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} may touch the same memory
  for (int I = 0; I < N; I += 2) {
    int X = D[I], Y = D[I + 1];
    D[I + 1] = X + 1, D[I + 2] = Y + 1;
  }
  return 0;
}

int pragma(int *D, int *A, int N) {
#pragma clang loop distribute(disable)
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} a pragma or attribute rules it out
  for (int I = 0; I < N; I += 2)
    D[I] = 1, D[I + 1] = 1;
  return 0;
}

int too_many(int *D, int *A, int N) {
  // CHECK: refusals.c:[[@LINE+1]]:{{.*}} the number of copies is past the budget of 64
  for (N /= 8; N > 0; N--) {
    X4(X4(X4(*D++ = 7;))) *D++ = 7; *D++ = 7; *D++ = 7;
  }
  return 0;
}

TRIALS(stray_counter, stray_next_counter, stray_call, odd_copy, first_copy_escapes,
       exit_inside_a_copy, calls_out_of_order, volatile_out_of_order, loads_overtaken, pragma,
       too_many)
