/* A matrix times 8 vectors at once. LLVM unrolls the loop over the vectors. */
#include "bench.h"

KERNEL void apply(double *c, const double *a, const double *b, int rows, int depth) {
  for (int i = 0; i < rows; i++)
    for (int k = 0; k < depth; k++)
      for (int j = 0; j < 8; j++)
        c[i * 8 + j] += a[i * depth + k] * b[k * 8 + j];
}

int main(void) {
  int rows = opaque(203), depth = opaque(157);
  double *a = rand_doubles(rows * depth), *b = rand_doubles(depth * 8), *c = rand_doubles(rows * 8);
  BENCH_RUN(2000, apply(c, a, b, rows, depth));
  bench_hash(c, rows * 8 * sizeof *c);
  return bench_report();
}
