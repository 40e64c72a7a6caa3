// RUN: %same-output %s -O2
// RUN: %same-output %s -passes=nestfold-load-pre -nestfold-force
// RUN: %same-output %s '-passes=function(lower-expect,loop(loop-rotate),nestfold-load-pre)' -nestfold-force \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %count-accesses | FileCheck %s
// RUN: FileCheck %s --check-prefix=IR < %t.same-output/rewritten.ll

#include "Inputs/data.h"

DRIVER void poke(unsigned *P) { *P = *P * 3 + 1; }

// CHECK: rare_call: loads=1
KERNEL unsigned rare_call(unsigned *Scale, unsigned *X, int N) {
  unsigned Sum = 0;
  // REMARK: rare-paths.c:[[@LINE+1]]:{{.*}} replaced 1 load {{.*}} on the paths that lose them{{$}}
  for (int I = 0; I < N; I++) {
    Sum += X[I] * *Scale;
    if (X[I] % 4 == 0)
      poke(Scale);
  }
  return Sum;
}

// CHECK: rare_call_into_window: loads=1
KERNEL unsigned rare_call_into_window(unsigned *X, int N) {
  unsigned Sum = 0;
  // REMARK: rare-paths.c:[[@LINE+1]]:{{.*}} replaced 2 loads {{.*}} on the paths that lose them
  for (int I = 0; I < N; I++) {
    Sum += X[I] ^ X[I + 1] * X[I + 2];
    if (Sum % 4 == 0)
      poke(X + I + 1);
  }
  return Sum;
}

// After the last iteration the original loads nothing, so a reload must wait
// for the exit test.
// CHECK: call_that_unmaps: loads=0
KERNEL unsigned call_that_unmaps(unsigned *Scale, int Last, int N) {
  unsigned Sum = 0;
  // REMARK: rare-paths.c:[[@LINE+1]]:{{.*}} replaced 1 load {{.*}} on the paths that lose them
  for (int I = 0; I < N; I++) {
    Sum = Sum * 3 + *Scale;
    if (I == Last)
      takeAway(Scale);
  }
  return Sum;
}

// CHECK: never_loaded: loads=2
KERNEL unsigned never_loaded(unsigned *Scale, unsigned *X, int N) {
  unsigned Sum = 0;
  // REMARK: rare-paths.c:[[@LINE+1]]:{{.*}} where the program may never make it
  for (int I = 0; I < N; I++)
    if (X[I] == 7)
      Sum += *Scale;
  return Sum;
}

// IR-LABEL: @profile_says_rare(
// IR: %first = load
// IR: = load
// IR-NOT: = load
// IR: store i32
// IR-NEXT: %reload = load
KERNEL void profile_says_rare(unsigned *Limit, unsigned *X, int N) {
  // REMARK: rare-paths.c:[[@LINE+1]]:{{.*}} replaced 1 load {{.*}} on the paths that lose them{{$}}
  for (int I = 0; I < N; I++)
    if (__builtin_expect(X[I] > *Limit, 0))
      X[I] /= 2;
}

// No check before the loop can tell where these stores go.
// CHECK: scattered: loads=1
KERNEL void scattered(unsigned *Counts, unsigned *Step, unsigned char *X, int N) {
  // REMARK: rare-paths.c:[[@LINE+1]]:{{.*}} reloading when a store hits them{{$}}
  for (int I = 0; I < N; I++)
    Counts[X[I] % 8] = *Step + 1;
}

DRIVER int main(void) {
  for (int N = 0; N < 40; N += 1 + N / 4) {
    TRY(C[0] = rare_call(A, B, N), C[1] = rare_call(A + 5, A, N));
    TRY(C[0] = rare_call_into_window(beforeGuardPage(N ? N + 2 : 0), N));
    TRY(C[0] = call_that_unmaps(beforeGuardPage(1), N - 1, N));
    TRY(C[0] = never_loaded(beforeGuardPage(0), A, N));
    TRY(profile_says_rare(A, B, N), profile_says_rare(C + 2, C, N));
    TRY(scattered(A, A + 3, (unsigned char *)B, N));
    TRY(scattered(A, A + 8, (unsigned char *)B, N));
  }
}
