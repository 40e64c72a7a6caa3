/* Electric potential around a charge distribution, by red-black over-relaxation in place. */
#include "bench.h"

KERNEL void relax(int rows, int cols, int sweeps, double *volts, const double *charge, double omega) {
  for (int sweep = 0; sweep < sweeps; sweep++)
    for (int colour = 0; colour < 2; colour++)
      for (int r = 1; r < rows - 1; r++)
        for (int c = 1 + (r + colour) % 2; c < cols - 1; c += 2) {
          double *v = volts + r * cols + c;
          *v += omega * (0.25 * (v[-cols] + v[cols] + v[-1] + v[1] + charge[r * cols + c]) - *v);
        }
}

int main(void) {
  int rows = SIZE(1201, 39), cols = opaque(1025);
  double *volts = zeros(rows * cols * sizeof *volts), *charge = rand_doubles(rows * cols);
  BENCH_RUN(1, relax(rows, cols, SIZE(216, 7000), volts, charge, 1.8));
  bench_hash(volts, rows * cols * sizeof *volts);
  return bench_report();
}
