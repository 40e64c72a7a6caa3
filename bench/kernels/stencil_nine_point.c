/* Smoothing in place: each cell becomes the mean of its block of nine. */
#include "bench.h"

KERNEL void smooth(int rows, int cols, int sweeps, double grid[rows][cols]) {
  for (int sweep = 0; sweep < sweeps; sweep++)
    for (int r = 1; r < rows - 1; r++)
      for (int c = 1; c < cols - 1; c++)
        grid[r][c] = (grid[r - 1][c - 1] + grid[r - 1][c] + grid[r - 1][c + 1] + grid[r][c - 1] + grid[r][c] +
                      grid[r][c + 1] + grid[r + 1][c - 1] + grid[r + 1][c] + grid[r + 1][c + 1]) / 9;
}

int main(void) {
  int rows = SIZE(1500, 52), cols = opaque(1700);
  void *grid = rand_doubles(rows * cols);
  BENCH_RUN(1, smooth(rows, cols, SIZE(12, 360), grid));
  bench_hash(grid, rows * cols * sizeof(double));
  return bench_report();
}
