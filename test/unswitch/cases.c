// RUN: %same-output %s -O2 | FileCheck %s
// RUN: %clang -O2 -Rpass=loop-vectorize -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=VECTORS
// RUN: %clang -Os -Rpass=nestfold-unswitch -c %s -o %t.o 2>&1 | count 0

#include <stdio.h>

__attribute__((noinline)) int noisy(int Value) { return printf("%d\n", Value); }

__attribute__((noinline)) int bend(int *restrict To, const int *From, int N, int Curve) {
  int Sum = 0;
  // CHECK: cases.c:[[@LINE+2]]:{{.*}} gave 3 cases of its condition a loop
  // VECTORS-COUNT-3: cases.c:[[@LINE+1]]:{{.*}} vectorized loop
  for (int I = 0; I < N; I++) {
    int Value = From[I];
    switch (Curve) {
    case 0:
      Value *= 3;
      // It goes on into the next case.
    case 1:
      Value ^= 5;
      break;
    case 7:
      Value = Value > 9 ? 9 : Value;
      break;
    case 2:
      Value = noisy(Value);
      break;
    default:
      Value = noisy(-Value);
    }
    Sum += To[I] = Value;
  }
  return Sum;
}

// CHECK: same output
__attribute__((optnone, noinline)) int main(void) {
  int From[70], To[70];
  for (int I = 0; I < 70; I++)
    From[I] = I * 37 % 23;
  for (int Curve = -1; Curve < 9; Curve++)
    for (int N = 0; N <= 70; N += 35)
      printf("%d\n", bend(To, From, N, Curve));
}
