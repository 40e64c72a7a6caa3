// timer N ROUNDS ROWS...
//
// Times OpenBLAS and each of BUILDS on so many rows of an N by N product.
// Prints OpenBLAS's kernel, then a line of GFLOP/s for each round.

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void Gemm(int rows, int n, const REAL *a, const REAL *b, REAL *c);
Gemm BUILDS;

static void openblas(int rows, int n, const REAL *a, const REAL *b, REAL *c) {
  CBLAS(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, n, n, 1, a, n, b, n, 1,
        c, n);
}

static Gemm *const builds[] = {openblas, BUILDS};
enum { COUNT = sizeof builds / sizeof *builds };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// Small whole numbers, whose products and sums are exact in any order.
static REAL *matrix(int n) {
  REAL *values = malloc(sizeof(REAL) * n * n);
  if (!values)
    abort();
  for (int i = 0; i < n * n; i++)
    values[i] = rand() % 9 - 4;
  return values;
}

static double gflops(Gemm *gemm, int rows, int n, const REAL *a, const REAL *b,
                     REAL *c) {
#ifdef THREADS
  // The idle threads of the last build spin for a while, and so take a core.
  for (double begin = now(); now() - begin < 0.25;)
    gemm(rows, n, a, b, c);
#endif
  double start = now(), seconds;
  long calls = 0;
  do {
    for (long left = calls + 1; left > 0; left--, calls++)
      gemm(rows, n, a, b, c);
  } while ((seconds = now() - start) < 0.01);
  return 2e-9 * calls * rows * n * n / seconds;
}

int main(int argc, char **argv) {
  if (argc != 3 + COUNT)
    return fputs("usage: timer N ROUNDS ROWS...\n", stderr), 2;
  int n = atoi(argv[1]), rounds = atoi(argv[2]);
  REAL *a = matrix(n), *b = matrix(n), *c = matrix(n), *expected = matrix(n);
  size_t row_bytes = sizeof(REAL) * n;
  memset(expected, 0, row_bytes * n);
  openblas(n, n, a, b, expected);

  for (int build = 1; build < COUNT; build++) {
    int rows = atoi(argv[3 + build]);
    memset(c, 0, row_bytes * n);
    builds[build](rows, n, a, b, c);
    for (int i = 0; i < rows * n; i++)
      if (c[i] != expected[i])
        return fprintf(stderr, "build %d differs from OpenBLAS\n", build), 1;
  }

  puts(openblas_get_corename());
  for (int round = 0; round < rounds; round++)
    for (int build = 0; build < COUNT; build++)
      printf("%f%c", gflops(builds[build], atoi(argv[3 + build]), n, a, b, c),
             build + 1 < COUNT ? ' ' : '\n');
}
