// The fast version would take every input that suits what a later pass did to the original nest.
// REQUIRES: avx2
// RUN: %nestfold check %s -- -O3 -march=x86-64-v3 | FileCheck %s

// CHECK: skinny: agrees: nestfold-roll-for-scheduler: {{.*}} nestfold-schedule: {{.*}} nestfold-roll-for-vectorizer:
void skinny(float *C, float *A, float *B, int N) {
  for (int I = 0; I < N; I++)
    for (int K = 0; K < N; K++)
      for (int J = 0; J < 8; J++)
        C[I * 8 + J] += A[I * N + K] * B[K * 8 + J];
}
