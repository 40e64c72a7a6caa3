// Older versions merge the two arms of `settle` into one.
// REQUIRES: llvm-22-or-later
// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-trace \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s

#include "Inputs/data.h"

#include <fenv.h>
#include <math.h>

enum { Count = 5000 };

KERNEL int largest(const float *X, int N, float *Value) {
  int Place = 0;
  float Best = X[0];
  // REMARK: single-loops.c:[[@LINE+1]]:{{.*}} skipped the strips of loop
  for (int I = 1; I < N; I++)
    if (X[I] > Best) {
      Best = X[I];
      Place = I;
    }
  *Value = Best;
  return Place;
}

KERNEL float harmonic(const float *X, const float *Y, int N) {
  float Sum = 0;
  // REMARK: single-loops.c:[[@LINE+1]]:{{.*}} distributed loop
  for (int I = 0; I < N; I++)
    Sum += (X[I] / (Y[I] + 2) + 1) / (X[I] * X[I] + 3) / (Y[I] * Y[I] + 5);
  return Sum;
}

KERNEL void settle(float *Level, float *Carry, const float *Sign, int N) {
  // REMARK: single-loops.c:[[@LINE+1]]:{{.*}} distributed loop
  for (int I = 0; I < N; I++)
    if (Sign[I] < 0)
      Carry[I + 1] = Level[I] / Sign[I];
    else
      Level[I] = Carry[I] / (Sign[I] + 1);
}

static float X[Count + 1], Y[Count + 1], Z[Count + 1];

DRIVER static void start(void) {
  for (int I = 0; I <= Count; I++) {
    X[I] = -1 - (float)(A[I] % 1000);
    Y[I] = (float)(B[I] % 1000);
    Z[I] = (float)(C[I] % 5) - 2;
  }
  feclearexcept(FE_ALL_EXCEPT);
}

DRIVER static void search(int N) {
  float Value;
  int Place = largest(X, N, &Value);
  printf("%d %a\n", Place, Value);
}

DRIVER static void report(void) {
  printf("%d\n", !!fetestexcept(FE_DIVBYZERO | FE_INVALID));
  memcpy(A, X, sizeof X), memcpy(B, Y, sizeof Y);
}

DRIVER int main(void) {
  // CHECK: zeros of both signs: restructured
  TRY("zeros of both signs", start(), X[3000] = -0.0f, X[3001] = X[4000] = 0, search(Count));
  // CHECK: NaNs: restructured
  TRY("NaNs", start(), X[700] = NAN, X[701] = 5, X[900] = NAN, search(Count));
  // CHECK: the last element: restructured
  TRY("the last element", start(), X[Count - 1] = 1, search(Count));
  // CHECK: a short search: original
  TRY("a short search", start(), search(100));

  // CHECK: a sum in order: restructured
  TRY("a sum in order", start(), printf("%a\n", harmonic(X, Y, Count)));

  // No lane divides by the zeros.
  // CHECK: arms: restructured
  TRY("arms", start(), settle(X, Y, Z, Count), report());
  // CHECK: arms on one array: original
  TRY("arms on one array", start(), settle(X, X, Z, Count), report());
}
