// Guards, tiles and buffers give the sanitizers nothing to report.
//
// RUN: %same-output %s -O2 -fsanitize=address,pointer-compare,pointer-subtract
// RUN: %same-output %s -O2 -march=native -fsanitize=memory | FileCheck %s
// RUN: %same-output %s -O2 -fsanitize=thread | FileCheck %s

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

const char *__asan_default_options(void) {
  return "detect_invalid_pointer_pairs=2:detect_leaks=0";
}

enum { Size = 67 };

// The rows are given by their ends.
__attribute__((noinline)) void product(long N, double **restrict C,
                                       double **restrict A, double **restrict B) {
  // CHECK: sanitizers.c:[[@LINE+1]]:{{.*}} tiled
  for (long I = 0; I < N; I++)
    for (long J = -N; J < 0; J++) {
      double Sum = 0;
      for (long K = 0; K < N; K++)
        Sum += A[I][K - N] * B[K][J];
      C[I][J] = Sum;
    }
}

__attribute__((optnone)) static void *work(void *Result) {
  double *A[Size], *B[Size], *C[Size];
  for (int I = 0; I < Size; I++) {
    A[I] = (double *)malloc(8 * Size) + Size;
    B[I] = (double *)malloc(8 * Size) + Size;
    C[I] = (double *)malloc(8 * Size) + Size;
    for (int J = -Size; J < 0; J++)
      A[I][J] = I + J, B[I][J] = I * J;
  }
  product(Size, C, A, B);
  *(double *)Result = C[Size - 1][-1];
  return NULL;
}

int main(void) {
  double Mine, Theirs;
  pthread_t Other;
  pthread_create(&Other, NULL, work, &Theirs);
  work(&Mine);
  pthread_join(Other, NULL);
  printf("%g %g\n", Mine, Theirs);
}
