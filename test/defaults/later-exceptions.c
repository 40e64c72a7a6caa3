// LLVM's later passes must not make a version compute on what the program left alone.
//
// RUN: %same-output %s -O2 -march=x86-64-v3 -lm | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten | FileCheck %s
// RUN: %same-output %s -O2 -march=native -lm
// RUN: %clang -O2 -march=x86-64-v3 -S -emit-llvm %s -o - | FileCheck %s --check-prefix=PAIRS
// REQUIRES: avx2
// CHECK: invalid 0

// PAIRS: define internal {{.*}}.nestfold
// PAIRS-NOT: fdiv <2 x float>

#include <fenv.h>
#include <stdio.h>

struct Cell {
  float Value;
  unsigned Tag;
};

__attribute__((noinline)) void relax(long Rows, long Columns, struct Cell *Cells, const float *Source) {
  // REMARK: later-exceptions.c:[[@LINE+1]]:{{.*}} interchanged
  for (long J = 0; J < Columns; J++)
    for (long I = 0; I < Rows; I++) {
      struct Cell *At = &Cells[I * Columns + J];
      At->Value *= 0.5f;
      At->Value = (At->Value + Source[I * Columns + J]) * 0.25f;
    }
}

__attribute__((noinline)) void weigh(int Rows, int Columns, float **Out, const float *In, const float *Weights) {
  for (int J = 0; J < Columns; J++)
    for (int I = 0; I < Rows; I++) {
      float Sum = 0;
      for (int K = 0; K < 5; K++)
        Sum += In[I * Columns + J + K] / Weights[J * 5 + K];
      Out[I][J] *= Sum;
    }
}

// The tags are signalling NaNs, if they are taken for floats.
__attribute__((optnone)) int main(void) {
  static struct Cell Cells[200 * 200];
  static float Source[200 * 200];
  for (int I = 0; I < 200 * 200; I++)
    Cells[I] = (struct Cell){I, 0x7f800001};
  feclearexcept(FE_ALL_EXCEPT);
  relax(200, 200, Cells, Source);
  printf("invalid %d\n", fetestexcept(FE_INVALID));
}
