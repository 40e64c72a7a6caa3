// RUN: %clang -Oz -mllvm -nestfold-force -S %s -o - | FileCheck %s --implicit-check-not=__truncsfbf2
// CHECK: spread:
//
// RUN: %clang -O2 -Rpass=nestfold-schedule -S %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=WIDER

struct Line {
  __bf16 *Cells;
  long Length;
};

// In a loop of its own, the one value would be kept as a float.
void spread(struct Line *L) {
  for (long I = 0; I < L->Length; I += 4) {
    L->Cells[I + 1] = L->Cells[I];
    L->Cells[I + 2] = L->Cells[I + 1];
    L->Cells[I + 3] = L->Cells[I + 2];
    L->Cells[I + 4] = L->Cells[I + 3];
  }
}

#define PRODUCT                                        \
  for (int I = 0; I < N; I++)                          \
    for (int J = 0; J < N; J++)                        \
      for (int K = 0; K < N; K++)                      \
        C[I * N + J] += A[I * N + K] * B[K * N + J];

// WIDER-NOT: short-floats.c:[[@LINE+1]]:{{.*}} with code for
void halves(int N, _Float16 *C, const _Float16 *A, const _Float16 *B) { PRODUCT }
// WIDER: short-floats.c:[[@LINE+1]]:{{.*}} with code for
void floats(int N, float *C, const float *A, const float *B) { PRODUCT }
