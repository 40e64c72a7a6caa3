/* Conduction in a block, on a grid of 20 MB and a second for the half steps. */
#include "bench.h"

static inline void sweep(int n, double to[n][n][n], double from[n][n][n]) {
  for (int z = 1; z < n - 1; z++)
    for (int y = 1; y < n - 1; y++)
      for (int x = 1; x < n - 1; x++)
        to[z][y][x] = 0.4 * from[z][y][x] + 0.1 * (from[z - 1][y][x] + from[z + 1][y][x] + from[z][y - 1][x] +
                                                   from[z][y + 1][x] + from[z][y][x - 1] + from[z][y][x + 1]);
}

KERNEL void conduct(int n, int steps, double heat[n][n][n], double half[n][n][n]) {
  for (int step = 0; step < steps; step++) {
    sweep(n, half, heat);
    sweep(n, heat, half);
  }
}

int main(void) {
  int n = SIZE(136, 34), cells = n * n * n;
  void *heat = rand_doubles(cells), *half = rand_doubles(cells);
  BENCH_RUN(1, conduct(n, SIZE(36, 2643), heat, half));
  bench_hash(heat, cells * sizeof(double));
  bench_hash(half, cells * sizeof(double));
  return bench_report();
}
