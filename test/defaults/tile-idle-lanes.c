// A restructured nest raises no floating-point exception, and sets no errno,
// that the program does not: not beyond an edge, and not under a condition.
//
// DEFINE: %{run} = %same-output %s -O2 -Wno-pass-failed
// RUN: %{run} | FileCheck %s
// RUN: %t.same-output/rewritten | FileCheck %s --check-prefix=QUIET
// RUN: %{run} -march=native | FileCheck %s
// RUN: %{run} -march=native -mllvm -nestfold-force | FileCheck %s
// RUN: llvm-nm -u %t.same-output/rewritten | not grep sqrtf

// QUIET-NOT: {{raised [^0]|errno [^0]}}

#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline)) void
#define DRIVER __attribute__((noinline, optnone))
#define FOR(I) for (long I = 0; I < N; I++)

enum { Most = 101 };
double A[Most * Most], B[Most * Most], C[Most * Most];
float X[Most * Most], Y[Most * Most];

// CHECK: lanes.c:[[@LINE+2]]:{{.*}} tiled
KERNEL ratios(long N) {
  FOR(I) FOR(J) FOR(K) C[I * N + J] += A[I * N + K] / B[K * N + J];
}

// CHECK: lanes.c:[[@LINE+2]]:{{.*}} tiled
KERNEL product(long N) {
  FOR(I) FOR(J) FOR(K) C[I * N + J] += A[I * N + K] * B[K * N + J];
}

KERNEL triangle(long N) {
  FOR(I) for (long J = 0; J <= I; J++) {
    double Sum = 0;
    FOR(K) Sum += A[I * N + K] * B[K * N + J];
    C[I * N + J] = Sum;
  }
}

KERNEL byCounter(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) Sum += A[K * N + J] / (int)(N - J);
    C[J] = Sum;
  }
}

KERNEL byStridedScale(long N) {
  FOR(J) {
    double Sum = 0, Scale = B[J * N];
    FOR(K) Sum += A[K * N + J] / Scale;
    C[J] = Sum;
  }
}

KERNEL mixedWidths(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) Sum += X[K * N + J] / Y[K * N + J];
    C[J] = Sum;
  }
}

KERNEL roots(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) Sum += sqrt(A[K * N + J] - 1);
    C[J] = Sum;
  }
}

KERNEL guardedRatios(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) if (B[K * N + J] != 0) Sum += A[K * N + J] / B[K * N + J];
    C[J] = Sum;
  }
}

KERNEL chosenRatios(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) {
      double Above = A[K * N + J], Below = B[K * N + J];
      Sum += Below != 0 ? Above / Below : 0;
    }
    C[J] = Sum;
  }
}

KERNEL guardedProduct(long N) {
  FOR(I) FOR(J) {
    double Sum = 0;
    FOR(K) if (B[K * N + J] != 0) Sum += A[I * N + K] * B[K * N + J];
    C[I * N + J] = Sum;
  }
}

KERNEL guardedColumns(long N) {
  FOR(J) FOR(I) if (B[I * N + J] != 0) C[I * N + J] = A[I * N + J] / B[I * N + J];
}

KERNEL guardedRemainders(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) if (B[K * N + J] > 1) Sum += fmod((int)X[K * N + J], B[K * N + J]);
    C[J] = Sum;
  }
}

KERNEL aboveDiagonal(long N) {
  FOR(J) {
    double Sum = 0;
    FOR(K) if (K != J) Sum += A[K * N + J] / (int)(K - J);
    C[J] = Sum;
  }
}

DRIVER static void run(const char *Name, void Kernel(long), long N) {
  feclearexcept(FE_ALL_EXCEPT);
  errno = 0;
  Kernel(N);
  int Error = errno, Raised = fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT);
  double Sum = 0;
  FOR(I) FOR(J) Sum += isfinite(C[I * N + J]) ? C[I * N + J] : 1;
  printf("%s %ld: raised %d, errno %d, %a\n", Name, N, Raised, Error, Sum);
  FOR(I) FOR(J) {
    long At = I * N + J;
    X[At] = A[At] = 1 + At % 9, Y[At] = B[At] = 1 + At % 7, C[At] = 0;
  }
}
#define RUN(Kernel) run(#Kernel, Kernel, N)

DRIVER static void makeHoles(long N) {
  FOR(I) FOR(J) if ((I + J) % 3 == 0) B[I * N + J] = 0;
}

DRIVER int main(void) {
  for (long N = Most; N > 10; N -= 26) {
    RUN(product), RUN(ratios), RUN(byCounter), RUN(byStridedScale);
    RUN(mixedWidths), RUN(aboveDiagonal);
    A[3] = INFINITY, RUN(product);
    A[3] = NAN, RUN(roots);
    // These two would overflow, but meet only above the diagonal.
    A[5 * N] = B[6] = 1e200, RUN(triangle);
    makeHoles(N), RUN(guardedRatios);
    makeHoles(N), RUN(chosenRatios);
    makeHoles(N), RUN(guardedColumns);
    makeHoles(N), RUN(guardedRemainders);
    makeHoles(N), A[3] = INFINITY, RUN(guardedProduct);
  }
}
