/* Waves in a harbour: water level at cell centres, two flows on cell faces, and a paddle that forces one cell. */
#include "bench.h"

KERNEL void slosh(int rows, int cols, int steps, float level[rows][cols], float east[rows][cols + 1],
                  float north[rows + 1][cols], const float *paddle, int paddle_row, int paddle_col) {
  const float drag = 0.9995f, pull = 0.45f, depth = 0.6f;
  for (int step = 0; step < steps; step++) {
    for (int r = 0; r < rows; r++)
      for (int c = 1; c < cols; c++)
        east[r][c] = drag * east[r][c] - pull * (level[r][c] - level[r][c - 1]);
    for (int r = 1; r < rows; r++)
      for (int c = 0; c < cols; c++)
        north[r][c] = drag * north[r][c] - pull * (level[r][c] - level[r - 1][c]);
    for (int r = 0; r < rows; r++)
      for (int c = 0; c < cols; c++)
        level[r][c] -= depth * (east[r][c + 1] - east[r][c] + north[r + 1][c] - north[r][c]);
    level[paddle_row][paddle_col] += paddle[step];
  }
}

int main(void) {
  int rows = SIZE(1500, 40), cols = opaque(1350), steps = SIZE(180, 6750);
  void *level = rand_floats(rows * cols), *east = zeros(rows * (cols + 1) * sizeof(float));
  void *north = zeros((rows + 1) * cols * sizeof(float));
  float *paddle = rand_floats(steps);
  BENCH_RUN(1, slosh(rows, cols, steps, level, east, north, paddle, rows / 3, cols / 2));
  bench_hash(level, rows * cols * sizeof(float));
  bench_hash(east, rows * (cols + 1) * sizeof(float));
  bench_hash(north, (rows + 1) * cols * sizeof(float));
  return bench_report();
}
