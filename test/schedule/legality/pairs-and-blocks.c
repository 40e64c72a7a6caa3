// RUN: %same-output %s -O2 -march=x86-64-v3 -fno-math-errno -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s

#include "Inputs/data.h"

static float X[Length], Y[Length], Z[Length];

KERNEL void scattered(float *Sums, const float *Signal, const float *Taps, long N, long M) {
  // REMARK: blocks.c:[[@LINE+1]]:{{.*}} gathered the sums
  for (long I = 0; I < N; I++)
    for (long J = 0; J < M; J++)
      Sums[I + J] += Signal[I] * Taps[J];
}

KERNEL void pairs(float *Force, const float *Place, int N) {
  // REMARK: blocks.c:[[@LINE+1]]:{{.*}} split the diagonal off
  for (int I = 0; I < N; I++) {
    float Across = 0, Down = 0;
    for (int J = 0; J < N; J++)
      if (J != I) {
        float U = Place[2 * J] - Place[2 * I], V = Place[2 * J + 1] - Place[2 * I + 1];
        float Square = U * U + V * V + 0.25f, Pull = 1 / (Square * __builtin_sqrtf(Square));
        Across += U * Pull, Down += V * Pull;
      }
    Force[2 * I] = Across, Force[2 * I + 1] = Down;
  }
}

KERNEL void blocks(float *Out, const float *Weights, const float *Scales, int Rows, int N, int Block) {
  // REMARK: blocks.c:[[@LINE+1]]:{{.*}} tiled
  for (int I = 0; I < Rows; I++) {
    float Sum = 0;
    for (int J = 0; J < N; J++)
      Sum += Weights[I * N + J] * Scales[(I * N + J) / Block];
    Out[I] = Sum;
  }
}

KERNEL void bothWays(double *Down, double *Across, const double *Table, const double *V, long M, long N) {
  // REMARK: blocks.c:[[@LINE+1]]:{{.*}} rejoined the strips
  for (long I = 0; I < M; I++) {
    double Sum = 0;
    for (long J = 0; J < N; J++)
      Sum += Table[I * N + J] * V[J];
    Down[I] = Sum;
    for (long J = 0; J < N; J++)
      Across[J] += Table[I * N + J] * Down[I];
  }
}

// Each cell's neighbours lie inside its array, so an array may begin where another ends.
KERNEL void clamped(float *To, const float *From, int M, int N) {
  // REMARK: blocks.c:[[@LINE+1]]:{{.*}} split the borders off
  for (int I = 0; I < M; I++)
    for (int J = 0; J < N; J++) {
      int At = I * N + J;
      To[At] = From[J == N - 1 ? At : At + 1] + 0.3f * From[I == M - 1 ? At : At + N] + 0.2f * From[At];
    }
}

DRIVER static void load(void) {
  for (int I = 0; I < Length; I++)
    X[I] = (A[I] % 701) / 700.f, Y[I] = (B[I] % 701) / 700.f, Z[I] = (C[I] % 701) / 700.f;
}
#define ON_FLOATS(Name, ...) TRY(Name, load(), __VA_ARGS__, memcpy(A, X, sizeof X), memcpy(B, Y, sizeof Y))

DRIVER int main(void) {
  // CHECK: long sums: restructured
  ON_FLOATS("long sums", scattered(X, Y, Z, 9001, 4001));
  // CHECK: sums of themselves: original
  ON_FLOATS("sums of themselves", scattered(X, X + 13000, Z, 9001, 4001));

  // CHECK: pairs: restructured
  ON_FLOATS("pairs", pairs(X, Y, 1003));
  // CHECK: pairs in place: original
  ON_FLOATS("pairs in place", pairs(X, X, 1003));

  // CHECK: whole blocks: restructured
  ON_FLOATS("whole blocks", blocks(X, Y, Z, 101, 320, 32));
  // CHECK: blocks across rows: original
  ON_FLOATS("blocks across rows", blocks(X, Y, Z, 101, 321, 32));

  static double Table[203 * 301], V[301], Down[203], Across[301];
  for (int I = 0; I < 203 * 301; I++)
    Table[I] = V[I % 301] = I % 97 / 7.;
  // CHECK: both ways: restructured
  TRY("both ways", bothWays(Down, Across, Table, V, 203, 301), memcpy(A, Across, sizeof Across));

  // CHECK: next door: restructured
  ON_FLOATS("next door", clamped(X + 60 * 250, X, 60, 250));
  // CHECK: one cell shared: original
  ON_FLOATS("one cell shared", clamped(X + 60 * 250 - 1, X, 60, 250));
}
