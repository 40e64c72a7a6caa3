// The nest can be flattened only once `width` is inlined from another file.
#if defined WIDTH || defined WHOLE
int width(const int *shape) { return shape[1]; }
#endif
#ifndef WIDTH
#include <stdio.h>
int width(const int *shape);

__attribute__((noinline)) void halve(float *a, const int *shape) {
  for (int i = 0; i < shape[0]; i++)
    for (int j = 0; j < width(shape); j++)
      a[i * width(shape) + j] *= 0.5f;
}

int main(int argc, char **argv) {
  static float a[300] = {[299] = 8};
  int shape[] = {99 + argc, 2 + argc};
  halve(a, shape);
  printf("last %g\n", a[299]);
}
#endif
