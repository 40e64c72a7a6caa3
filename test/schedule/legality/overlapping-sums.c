// Sums commute, but not into words that share some of their bytes.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-force

#include "Inputs/data.h"

typedef unsigned Word __attribute__((aligned(1), may_alias));

KERNEL void mix(char *restrict To, const unsigned *restrict From, long N) {
  for (long J = 0; J < N; J++)
    for (long I = 0; I < N; I++)
      *(Word *)(To + I + J) += From[I * N + J] << 8;
}

DRIVER int main(void) { TRY("mix", mix((char *)A, B, 100)); }
