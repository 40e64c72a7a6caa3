// RUN: %clang -O2 -g1 -mllvm -nestfold-count-guards -mllvm -nestfold-dispatch=false %s -o %t
// RUN: %t 2> %t.counts && FileCheck %s < %t.counts && not grep 'in unused' %t.counts
// RUN: %clang -O2 %s -o %t && %t 2>&1 | count 0

#define KERNEL __attribute__((noinline))

KERNEL void multiply(double *C, const double *A, const double *B, int N) {
  // CHECK-DAG: guard-counts.c:[[@LINE+3]]: in multiply: nestfold-schedule: the guard passed 1 of 6 times
  // CHECK-DAG: failed on arrays not overlapping: 2 of 6 times
  // CHECK-DAG: failed on trip counts that gain: 3 of 6 times
  for (int I = 0; I < N; I++)
    for (int J = 0; J < N; J++)
      for (int K = 0; K < N; K++)
        C[I * N + J] += A[I * N + K] * B[K * N + J];
}

KERNEL void brighten(unsigned char *Pixels, int Rows, int Columns, int Stride) {
  // CHECK-DAG: guard-counts.c:[[@LINE+2]]: in brighten: nestfold-flatten: the guard passed 3 of 4 times
  // CHECK-DAG: failed on rows without gaps: 1 of 4 times
  for (int I = 0; I < Rows; I++)
    for (int J = 0; J < Columns; J++)
      Pixels[I * Stride + J] += 1;
}

KERNEL void columns(double **To, double **From, int N) {
  // CHECK-DAG: guard-counts.c:[[@LINE+2]]: in columns: nestfold-schedule: the guard passed 0 of 1 times
  // CHECK-DAG: failed on the entries of its tables: 1 of 1 times
  for (int J = 0; J < N; J++)
    for (int I = 0; I < N; I++)
      To[I][J] += From[I][J];
}

void unused(unsigned char *Pixels, int Rows, int Columns, int Stride) {
  for (int I = 0; I < Rows; I++)
    for (int J = 0; J < Columns; J++)
      Pixels[I * Stride + J] *= 2;
}

static double A[1 << 14], C[1 << 14], *Table[1000];
static unsigned char Pixels[4000];

__attribute__((optnone)) int main(void) {
  multiply(C, A, A, 100);
  for (int Turn = 0; Turn < 2; Turn++)
    multiply(C, C, A, 100);
  for (int Turn = 0; Turn < 3; Turn++) {
    multiply(C, A, A, 1);
    brighten(Pixels, 1000, 3, 3);
  }
  brighten(Pixels, 1000, 3, 4);
  for (int I = 0; I < 1000; I++)
    Table[I] = C;
  columns(Table, Table, 1000);
}
