// RUN: clang -O0 %s -o %t.stock && %t.stock > %t.expected
// RUN: for debug in -g0 -g; do \
// RUN:   %clang -O2 $debug -fopenmp -Rpass=nestfold-schedule %s -o %t 2>&1 | FileCheck %s \
// RUN:   && env OMP_NUM_THREADS=3 KMP_BLOCKTIME=0 %t | diff %t.expected - || exit 1; done
// RUN: %clang -O2 -fopenmp -fno-discard-value-names -S -emit-llvm %s -o - | FileCheck %s --check-prefix=IR

#include <stdio.h>

// IR-LABEL: define {{.*}} @multiply.omp_outlined(
// IR-SAME: noalias {{[^,]*}} %Batches
__attribute__((noinline)) void multiply(float *C, const float *A, const float *B, int Batches, int Rows, int N) {
  // CHECK: captures.c:[[@LINE+1]]:{{.*}} tiled loops
#pragma omp parallel for collapse(2)
  for (int Batch = 0; Batch < Batches; Batch++)
    for (int I = 0; I < Rows; I++)
      for (int K = 0; K < N; K++)
        for (int J = 0; J < N; J++)
          C[Batch * Rows * N + I * N + J] += A[Batch * Rows * N + I * N + K] * B[K * N + J];
}

// The region writes one variable by its name, and another through a pointer.
// IR-LABEL: define {{.*}} @changes.omp_outlined(
// IR-SAME: %.bound_tid.
// IR-NOT: noalias {{[^,]*}} %{{Step|Count}}
// IR: entry:
__attribute__((noinline)) int changes(int *Elsewhere, int Pick) {
  int Step = 1, Count = 0;
  int *Where = Pick ? &Step : Elsewhere;
#pragma omp parallel
#pragma omp single
  for (int I = 0; I < 9; I++) {
    Count += Step;
    ++*Where;
  }
  return Count;
}

enum { Side = 70, Cells = Side * Side };
static float A[Cells], B[Cells], C[Cells];

__attribute__((optnone, noinline)) int main(void) {
  for (int I = 0; I < Cells; I++)
    A[I] = I % 13, B[I] = I % 7;
  multiply(C, A, B, 5, 14, Side);
  for (int I = 0; I < Cells; I++)
    printf("%g\n", C[I]);
  int Other = 0;
  printf("%d\n", changes(&Other, 1));
}
