/* Soil creep on a terrain model: a 2-D nine-point scheme into a work array, copied back after each step. */
#include "bench.h"

KERNEL void erode(int rows, int cols, int steps, double *height, double *work, double creep) {
  for (int step = 0; step < steps; step++) {
    for (int r = 1; r < rows - 1; r++) {
      const double *mid = height + r * cols, *up = mid - cols, *down = mid + cols;
      for (int c = 1; c < cols - 1; c++) {
        double sides = up[c] + down[c] + mid[c - 1] + mid[c + 1];
        double corners = up[c - 1] + up[c + 1] + down[c - 1] + down[c + 1];
        work[r * cols + c] = mid[c] + creep * (4 * sides + corners - 20 * mid[c]);
      }
    }
    for (int r = 1; r < rows - 1; r++)
      for (int c = 1; c < cols - 1; c++)
        height[r * cols + c] = work[r * cols + c];
  }
}

int main(void) {
  int rows = SIZE(1400, 34), cols = opaque(1150);
  double *height = rand_doubles(rows * cols), *work = zeros(rows * cols * sizeof *work);
  BENCH_RUN(1, erode(rows, cols, SIZE(156, 6815), height, work, 0.03));
  bench_hash(height, rows * cols * sizeof *height);
  bench_hash(work, rows * cols * sizeof *work);
  return bench_report();
}
