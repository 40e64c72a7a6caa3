#include <stdio.h>

void brighten(int *pixels, int count, int channels, int amount);
void amplify(int *pixels, int count, int channels);
int total(int *pixels, int count, int channels);

static int pixels[3000];
static volatile int count = 1000, channels = 3;

int main(void) {
  for (int i = 0; i < 3000; i++)
    pixels[i] = i;
  brighten(pixels, count, channels, 5);
  amplify(pixels, count, channels);
  printf("total %d\n", total(pixels, count, channels));
}
