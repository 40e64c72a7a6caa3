// RUN: %same-output %s -O2 -march=x86-64-v3 -mllvm -nestfold-trace -mllvm -funcspec-max-clones=0 \
// RUN:   | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s
// REQUIRES: avx2

#include "Inputs/data.h"

#include <errno.h>
#include <math.h>

enum { Side = 120 };
typedef double (*Link)(double *Context, double Sum);

static double half(double *Context, double Sum) { return Sum / 2; }
static double scaled(double *Context, double Sum) { return Sum * *Context; }
static double stores(double *Context, double Sum) { return *Context = Sum / 1024; }

KERNEL void score(double *To, const double *Weights, const double *Given, Link After, double *Context, int N) {
  // REMARK: calls.c:[[@LINE+1]]:{{.*}} tiled {{.*}} guarded on {{.*}}the function that it calls
  for (int I = 0; I < N; I++) {
    double Sum = 0;
    for (int J = 0; J < N; J++)
      Sum += Weights[I * N + J] * Given[J];
    To[I] = After(Context, Sum);
  }
}

// errno shows which call failed last.
KERNEL void logarithms(double *To, const double *Weights, const double *Given, int N) {
  // REMARK: calls.c:[[@LINE+1]]:{{.*}} tiled
  for (int I = 0; I < N; I++) {
    double Sum = 0;
    for (int J = 0; J < N; J++)
      Sum += Weights[I * N + J] * Given[J];
    To[I] = log(Sum);
  }
}

static double To[Side], Weights[Side * Side], Given[Side];

DRIVER static void start(void) {
  for (int I = 0; I < Side * Side; I++)
    Weights[I] = B[I] % 9 + 1;
  for (int I = 0; I < Side; I++)
    To[I] = Given[I] = 1.0 / (C[I] % 7 + 1);
  errno = 0;
}

DRIVER static void report(void) {
  printf("errno %d\n", errno);
  for (int I = 0; I < Side; I++)
    printf("%a\n", fabs(To[I]));
}

DRIVER static void scaleRow(int Row, double By) {
  for (int J = 0; J < Side; J++)
    Weights[Row * Side + J] *= By;
}

DRIVER int main(void) {
  // CHECK: it computes: restructured
  TRY("it computes", start(), score(To, Weights, Given, half, 0, Side), report());
  // CHECK: it reads a result: restructured
  TRY("it reads a result", start(), score(To, Weights, Given, scaled, To + 5, Side), report());
  // CHECK: it writes an operand: original
  TRY("it writes an operand", start(), score(To, Weights, Given, stores, Given, Side), report());

  // CHECK: a pole last: restructured
  TRY("a pole last", start(), scaleRow(3, -1), scaleRow(4, 0), logarithms(To, Weights, Given, Side), report());
  // CHECK: a domain error last: restructured
  TRY("a domain error last", start(), scaleRow(3, 0), scaleRow(4, -1), logarithms(To, Weights, Given, Side), report());
}
