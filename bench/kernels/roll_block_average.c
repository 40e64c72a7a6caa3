/* The rounded mean of two blocks of 16 by 16 pixels, as in motion compensation. */
#include "bench.h"

KERNEL void average(uint8_t *dst, const uint8_t *a, const uint8_t *b, int pitch, int rows) {
  for (int y = 0; y < rows; y++, dst += pitch, a += pitch, b += pitch)
    for (int x = 0; x < 16; x++)
      dst[x] = (uint8_t)((a[x] + b[x] + 1) >> 1);
}

int main(void) {
  int pitch = opaque(352), rows = opaque(16), bytes = pitch * (rows + 2);
  uint8_t *a = rand_bytes(bytes), *b = rand_bytes(bytes), *dst = zeros(bytes);
  BENCH_RUN(2000000, average(dst + rep % 22 * 16, a + rep % 331, b + rep % 97, pitch, rows));
  bench_hash(dst, bytes);
  return bench_report();
}
