// Scratch arrays in different scopes still share their stack space.
//
// RUN: %same-output %s -O2 | FileCheck %s
// RUN: %clang -O2 -c -o /dev/null -Werror -Wframe-larger-than=1100000 %s
// RUN: %same-output %s -O2 -fsanitize=address

#include <stdio.h>

#define STAGE(To, From)                                                        \
  for (int I = 0; I < N; I++) {                                                \
    double Row[1 << 17];                                                       \
    for (int J = 0; J < N; J++) {                                              \
      double Sum = 0;                                                          \
      for (int K = 0; K < N; K++)                                              \
        Sum += From[I * N + K] * W[K * N + J];                                 \
      Row[J] = Sum;                                                            \
    }                                                                          \
    for (int J = 0; J < N; J++)                                                \
      To[I * N + J] = Row[J] / N;                                              \
  }

__attribute__((noinline)) void chain(int N, double *X, double *Y, double *W) {
  // CHECK: stack.c:[[@LINE+1]]:{{.*}} tiled
  STAGE(Y, X)
  // CHECK: stack.c:[[@LINE+1]]:{{.*}} tiled
  STAGE(X, Y)
}

// As one nest, this would need both rows at once.
__attribute__((noinline)) void repeat(int N, double *X, double *Y, double *W) {
  for (int Time = 0; Time < N / 16; Time++) {
    // CHECK: stack.c:[[@LINE+1]]:{{.*}} tiled
    STAGE(Y, X)
    STAGE(X, Y)
  }
}

double X[64 * 64], Y[64 * 64], W[64 * 64];

__attribute__((optnone)) int main(void) {
  for (int I = 0; I < 64 * 64; I++)
    X[I] = I % 5, W[I] = I % 3;
  chain(64, X, Y, W);
  repeat(64, X, Y, W);
  printf("%a\n", X[7]);
}
