/* Dopant diffusing through a block of silicon: a 3-D seven-point scheme between two buffers that trade places. */
#include "bench.h"

KERNEL void anneal(int nx, int ny, int nz, int steps, float *from, float *to, float side, float deep) {
  float keep = 1 - 4 * side - 2 * deep;
  int plane = nx * ny;
  for (int step = 0; step < steps; step++) {
    for (int z = 1; z < nz - 1; z++)
      for (int y = 1; y < ny - 1; y++)
        for (int x = 1; x < nx - 1; x++) {
          int at = z * plane + y * nx + x;
          to[at] = keep * from[at] + side * (from[at - 1] + from[at + 1] + from[at - nx] + from[at + nx]) +
                   deep * (from[at - plane] + from[at + plane]);
        }
    float *done = to;
    to = from;
    from = done;
  }
}

int main(void) {
  int nx = opaque(260), ny = SIZE(240, 18), nz = SIZE(220, 18), cells = nx * ny * nz;
  float *a = rand_floats(cells), *b = zeros(cells * sizeof *b);
  memcpy(b, a, cells * sizeof *b);
  BENCH_RUN(1, anneal(nx, ny, nz, SIZE(60, 12160), a, b, 0.12f, 0.07f));
  bench_hash(a, cells * sizeof *a);
  bench_hash(b, cells * sizeof *b);
  return bench_report();
}
