// Nests in a row. A memset between two is a loop of the model, and of no source loop.
//
// RUN: %same-output %s -O2

#include "Inputs/data.h"

enum { Rows = 1024, Columns = 1024 };
static unsigned X[Rows][Columns], Y[Rows][Columns];

KERNEL void sweeps(void) {
  for (long I = 0; I < Rows; I++)
    for (long J = 0; J < Columns; J++)
      X[I][J] += 3 * Y[I][J];
  memset(X[0], 0, sizeof *X);
  for (long I = 0; I < Rows; I++)
    for (long J = 0; J < Columns; J++)
      Y[I][J] ^= X[I][J];
}

// No one way through these passes all their blocks.
KERNEL void branching(void) {
  for (long I = 0; I < Rows; I++)
    for (long J = 0; J < Columns; J++)
      if (Y[I][J] & 1)
        X[I][J] += 3;
      else
        Y[I][J] /= X[I][J] | 1;
  for (long I = 0; I < Rows; I++)
    for (long J = 0; J < Columns; J++)
      Y[I][J] ^= X[I][J];
}

DRIVER int main(void) {
  fill(Y[0], Rows * Columns);
  TRY("sweeps", sweeps(), memcpy(A, Y, sizeof A));
  TRY("branching", branching(), memcpy(A, Y, sizeof A));
}
