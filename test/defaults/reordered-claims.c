// What a restructured nest tells LLVM's later passes is true.
//
// RUN: %same-output %s -O2 | FileCheck %s
// RUN: %t.same-output/rewritten | FileCheck %s --check-prefix=VALUE
// RUN: %same-output %s -O3 -march=native | FileCheck %s

#include <stdio.h>

typedef struct { float X, Y; } Pair;
Pair Grid[100 * 100];
float Steps[100 * 100];

// The loop is parallel, but the load of X must stay behind the store to it.
__attribute__((noinline)) void step(int N, int M, Pair *A, float *B) {
  // CHECK: claims.c:[[@LINE+1]]:{{.*}} interchanged
  for (int J = 0; J < M; J++)
    for (int I = 0; I < N; I++) {
      A[I * M + J].X += B[I * M + J];
      B[I * M + J] *= 0.5f;
      A[I * M + J].Y += A[I * M + J].X;
    }
}

struct Cell { double Value; };
struct Row { double Left; struct Cell Cells[128]; } Rows[128];
double Out[128];

// The version reads Left as the cell before the first, and it is no Cell.
__attribute__((noinline)) void sweep(double X) {
  while (X < 1000) {
    Rows[5].Left = X;
    // CHECK: claims.c:[[@LINE+1]]:{{.*}} tiled
    for (int I = 0; I < 128; I++) {
      double Before = Rows[I].Left, Sum = 0;
      for (int J = 0; J < 128; J++) {
        double Now = Rows[I].Cells[J].Value;
        Sum += Before - Now * 0.5;
        Before = Now;
      }
      Out[I] = Sum;
    }
    X += Out[5] + 1;
  }
}

__attribute__((optnone)) int main(void) {
  for (int I = 0; I < 100 * 100; I++)
    Steps[I] = 1;
  step(100, 100, Grid, Steps);
  double Sum = 0;
  for (int I = 0; I < 100 * 100; I++)
    Sum += Grid[I].Y;
  // VALUE: 10000
  printf("%g\n", Sum);
  sweep(1);
  // VALUE: 511 511
  printf("%g %g\n", Rows[5].Left, Out[5]);
}
