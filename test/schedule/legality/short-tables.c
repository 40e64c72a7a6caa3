// A table need be no longer than the nest gets. Each of these ends at a page
// without access, so a guard or a version that reads further crashes.
//
// RUN: %same-output %s -O2 -mllvm -nestfold-force -mllvm -nestfold-trace | FileCheck %s --check-prefix=REMARK
// RUN: %t.same-output/rewritten 2>&1 > /dev/null | FileCheck %s

#include "Inputs/data.h"

#include <setjmp.h>

enum { Side = 40 };
typedef struct {
  unsigned *Cells;
  long Length;
} Row;

static jmp_buf Caller;
DRIVER _Noreturn static void stop(void) { longjmp(Caller, 1); }
#define AT(Of, Column) (((Column) < (Of).Length ? (void)0 : stop()), (Of).Cells + (Column))[0]

KERNEL void together(unsigned *To, const Row *X, const Row *Y, long N) {
  // REMARK: short-tables.c:[[@LINE+1]]:{{.*}} guarded on
  for (long I = 0; I < N; I++) {
    unsigned Sum = 0;
    for (long J = 0; J < N; J++) {
      unsigned First = AT(X[I], J);
      Sum = Sum * First + AT(Y[I], J);
    }
    To[I] = Sum;
  }
}

KERNEL void nested(unsigned *To, const Row *X, const Row *Y, long N) {
  // REMARK: short-tables.c:[[@LINE+1]]:{{.*}} guarded on
  for (long I = 0; I < N; I++)
    for (long J = 0; J < N; J++) {
      unsigned Sum = 0;
      for (long K = 0; K < N; K++) {
        unsigned First = AT(X[I], J);
        Sum += First * AT(Y[K], J);
      }
      To[I * N + J] = Sum;
    }
}

KERNEL void downwards(Row *Top, const unsigned *X, const long *Height, long N) {
  // REMARK: short-tables.c:[[@LINE+1]]:{{.*}} guarded on
  for (long I = 0; I < *Height; I++)
    for (long J = 0; J < N; J++) {
      unsigned Sum = 0;
      for (long K = 0; K < N; K++)
        Sum += X[K] * X[K * N + J];
      *(char *)&AT(Top[-I], J) = Sum & 1;
    }
}

KERNEL void next(unsigned *restrict To, const unsigned *X, const int *Which, long N) {
  for (long I = 0; I < N; I++) {
    const unsigned *From = I + 1 < N ? X + Which[I + 1] * N : X;
    unsigned Sum = 0;
    for (long J = 0; J < N; J++)
      Sum = 3 * Sum + From[J];
    To[I] = Sum;
  }
}

KERNEL void pairs(unsigned *restrict To, const unsigned *X, const long *Ends, long N) {
  for (long I = 0; I < N; I++) {
    long First = Ends[2 * I];
    if (First >= N)
      stop();
    long Second = Ends[2 * I + 1];
    if (First + Second >= N)
      stop();
    for (long J = 0; J < N; J++) {
      unsigned Sum = 0;
      for (long K = 0; K < N; K++)
        Sum += X[First * N + K] * X[(Second + K) * N + J];
      To[I * N + J] = Sum;
    }
  }
}

// The number that follows Columns is not its length.
KERNEL void beside(unsigned *restrict To, const unsigned *X, const long *Rows, const long *Columns, long Count, long N) {
  for (long I = 0; I < N; I++) {
    if (I >= Count || Rows[I] >= N)
      stop();
    for (long J = 0; J < N; J++) {
      unsigned Sum = 0;
      for (long K = 0; K < N; K++) {
        if (Columns[I * N + K] >= N)
          stop();
        Sum += X[Rows[I] * N + K] * X[Columns[I * N + K] * N + J];
      }
      To[I * N + J] = Sum;
    }
  }
}

KERNEL void overwritten(int **To, const int *X, long Height, const int *Lengths, int N) {
  for (long I = 0; I < Height; I++) {
    if (Lengths[I] < N)
      stop();
    for (long J = 0; J < N; J++) {
      int Sum = 0;
      for (long K = 0; K < N; K++)
        Sum += X[I * N + K] * X[K * N + J];
      To[I][J] = Sum;
    }
  }
}

DRIVER static Row *layOut(Row *Rows, int Count, unsigned *Cells) {
  for (int I = 0; I < Count; I++)
    Rows[I] = (Row){Cells + I * Side, Side};
  return Rows;
}

DRIVER static Row *ending(int Count, unsigned *Cells) {
  return layOut(beforeGuardPage(Count * sizeof(Row)), Count, Cells);
}

DRIVER static Row *starting(int Count, unsigned *Cells) {
  char *Pages = mmap(NULL, 2 * getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(Pages + getpagesize(), getpagesize(), PROT_READ | PROT_WRITE);
  return layOut((Row *)(Pages + getpagesize()), Count, Cells);
}

#define STOPS(Name, ...) TRY(Name, if (setjmp(Caller)) puts("stopped"); else __VA_ARGS__)

DRIVER int main(void) {
  Row *Whole = ending(Side, B), *Broken = ending(3, C);
  Broken[2].Length = 0;
  // CHECK: together: restructured
  STOPS("together", together(A, Whole, Whole, Side));
  // CHECK: the second stops: original
  STOPS("the second stops", together(A, ending(3, B), Broken, Side));
  // CHECK: the first stops: original
  STOPS("the first stops", together(A, Broken, ending(3, B), Side));
  // CHECK: nested: restructured
  STOPS("nested", nested(A, Whole, Whole, Side));
  // CHECK: the inner stops: original
  STOPS("the inner stops", nested(A, ending(1, B), Broken, Side));
  // CHECK: the outer stops: original
  STOPS("the outer stops", nested(A, Broken + 2, ending(1, B), Side));

  static long Words[2 * Side] = {[Side] = Side}, *Height = Words + Side;
  // CHECK: downwards: restructured
  STOPS("downwards", downwards(starting(Side, A) + Side - 1, B, Height, Side));
  Row *Low = starting(3, A);
  Low[0].Length = 0;
  // CHECK: the lowest stops: original
  STOPS("the lowest stops", downwards(Low + 2, B, Height, Side));
  Low[0] = (Row){(unsigned *)Height - (Side - 1), Side};
  // CHECK: a row holds the height: original
  STOPS("a row holds the height", downwards(Low, B, Height, Side));

  long *Ends = beforeGuardPage(5 * sizeof(long));
  Ends[4] = Side;
  // CHECK: half a pair: original
  STOPS("half a pair", pairs(A, B, Ends, Side));
  static long Rows[Side] = {[2] = Side};
  // CHECK: another length:
  STOPS("another length", beside(A, B, Rows, beforeGuardPage(2 * Side * sizeof(long)), Side, Side));
  static int Zeros[2 * Side * Side], *Targets[2 * Side];
  int *Lengths = Targets[0] = beforeGuardPage(Side * sizeof(int));
  for (int I = 0; I < Side; I++)
    Lengths[I] = Side;
  // CHECK: a row holds the lengths: original
  STOPS("a row holds the lengths", overwritten(Targets, Zeros, 2 * Side, Lengths, Side));

  // CHECK: no next index:
  TRY("no next index", next(A, B, beforeGuardPage(Side * sizeof(int)), Side));
}
