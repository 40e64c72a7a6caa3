// Brightens an interleaved image. The compiler cannot know that a pixel has
// only three channels, so it vectorises the one loop that is too short to gain.
//
// Prints a checksum of the result, and the seconds taken on standard error.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) void brighten(uint8_t *out, const uint8_t *in,
                                        int pixels, int channels, int amount) {
  for (int p = 0; p < pixels; p++)
    for (int c = 0; c < channels; c++) {
      int value = in[p * channels + c] * amount >> 8;
      out[p * channels + c] = value > 255 ? 255 : value;
    }
}

int main(void) {
  volatile int pixels = 640 * 480, channels = 3;
  size_t bytes = (size_t)pixels * channels;
  uint8_t *in = malloc(bytes), *out = malloc(bytes);
  if (!in || !out)
    return 1;
  for (size_t i = 0; i < bytes; i++)
    in[i] = rand();

  clock_t start = clock();
  for (int amount = 0; amount < 400; amount++)
    brighten(out, in, pixels, channels, amount);
  fprintf(stderr, "%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);

  uint32_t checksum = 0;
  for (size_t i = 0; i < bytes; i++)
    checksum = checksum * 31 + out[i];
  printf("%08x\n", checksum);
}
