// All tiles are full here, so the two conditions of the body are no test for an edge.
//
// RUN: %same-output %s -O2 | FileCheck %s
// RUN: %t.same-output/rewritten | FileCheck %s --check-prefix=VALUE
// VALUE: 1.99998 1.5

#include <stdio.h>

float Early[400][128], Late[400][128];

__attribute__((noinline)) void decay(int Rows, float (*restrict A)[128], float (*restrict B)[128]) {
  // CHECK: full-tiles.c:[[@LINE+1]]:{{.*}}[-Rpass=nestfold-schedule]
  for (int J = 0; J < 64; J++)
    for (int I = 1; I < Rows; I++) {
      if (J + I >= 30)
        A[I][J] += A[I - 1][J] * .5f;
      if (J + I < 120)
        B[I][J] += B[I - 1][J] * .5f;
    }
}

__attribute__((optnone)) int main(void) {
  for (int I = 0; I < 400; I++)
    for (int J = 0; J < 128; J++)
      Early[I][J] = Late[I][J] = 1;
  decay(400, Late, Early);
  printf("%g %g\n", Late[40][5], Early[1][5]);
}
