/* A pollutant carried down a long river: a 1-D three-point scheme whose two time levels are picked by the step's parity. */
#include "bench.h"

KERNEL void carry(long n, int steps, double *level[2], double courant, double mixing) {
  double behind = mixing + 0.5 * courant * (courant + 1), ahead = mixing + 0.5 * courant * (courant - 1);
  double here = 1 - behind - ahead;
  for (int step = 0; step < steps; step++) {
    const double *old = level[step % 2];
    double *new = level[(step + 1) % 2];
    for (long i = 1; i < n - 1; i++)
      new[i] = behind * old[i - 1] + here * old[i] + ahead * old[i + 1];
  }
}

int main(void) {
  long n = SIZE(5000000, 40000);
  double *level[2] = {rand_doubles(n), zeros(n * sizeof(double))};
  level[1][0] = level[0][0];
  level[1][n - 1] = level[0][n - 1];
  BENCH_RUN(1, carry(n, SIZE(120, 15000), level, 0.4, 0.05));
  bench_hash(level[0], n * sizeof(double));
  bench_hash(level[1], n * sizeof(double));
  return bench_report();
}
