// With a profile, a nest that hardly runs is left alone.
//
// RUN: clang -O2 -fprofile-instr-generate=%t.raw %s -o %t && %t
// RUN: llvm-profdata merge %t.raw -o %t.data
// RUN: %clang -O2 -fprofile-instr-use=%t.data -Rpass=nestfold-schedule -Rpass-missed=nestfold-schedule \
// RUN:   -c -o /dev/null %s 2>&1 | FileCheck %s

__attribute__((noinline)) void hot(float *A, int M, int N) {
  // CHECK-DAG: profile.c:[[@LINE+1]]:{{.*}} interchanged loops
  for (int J = 0; J < N; J++)
    for (int I = 0; I < M; I++)
      A[I * N + J] += 1;
}

__attribute__((noinline)) void cold(float *A, int M, int N) {
  // CHECK-DAG: profile.c:[[@LINE+1]]:{{.*}} the profile shows that it hardly runs
  for (int J = 0; J < N; J++)
    for (int I = 0; I < M; I++)
      A[I * N + J] *= 3;
}

float Cells[1500 * 1500];

int main(void) {
  volatile int Large = 1500, Small = 1;
  hot(Cells, Large, Large);
  cold(Cells, Small, Small);
}
