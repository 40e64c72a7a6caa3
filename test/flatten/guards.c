// Each check of the guard, on an input that passes it and on one that does not.

// RUN: %rotated | FileCheck %s
// RUN: %widened | FileCheck %s
// RUN: %pipeline | FileCheck %s
// The check of the paths can fail.
// RUN: not %t.same-output/reference paths

#include "Inputs/harness.h"

KERNEL int stride(int *a, int n, int m, int s) {
  // CHECK: guards.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on {{.*}}rows without gaps
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * s + j] += 1;
  return 0;
}

KERNEL int descriptor(int *a, long n, long m, long s, long t) {
  // CHECK: guards.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on {{.*}}rows without gaps
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++)
      a[i * s + j * t] += 1;
  return 0;
}

// With a pitch, each row of pixels is still one loop.
KERNEL int pitch(int *a, int h, int w, int c, int s) {
  // CHECK: guards.c:[[@LINE+2]]:{{.*}} flattened 3 loops into one; guarded on {{.*}}rows without gaps
  // CHECK: guards.c:[[@LINE+2]]:{{.*}} flattened 2 loops into one, for when the outer loop leaves gaps
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      for (int k = 0; k < c; k++)
        a[y * s + x * c + k] += 1;
  return 0;
}

KERNEL int wraps(int *a, unsigned first, unsigned n, unsigned m) {
  // CHECK: guards.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on {{.*}}no index wrapping
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < m; j++)
      a[i * m + j] = ((uint64_t)(first + i * m) + j) >> 16;
  return 0;
}

struct Image {
  int rows, columns;
  unsigned char *bytes;
};

KERNEL int fields(struct Image *image) {
  // CHECK: guards.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on the reloaded fields staying unchanged
  for (int i = 0; i < image->rows; i++)
    for (int j = 0; j < image->columns; j++)
      image->bytes[i * image->columns + j] /= 2;
  return image->rows * 100 + image->columns;
}

// The guard must not read the width unless the nest would.
KERNEL int late_field(unsigned char *bytes, const int *rows, const int *columns) {
  // CHECK: guards.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one; guarded on the reloaded fields staying unchanged
  for (int i = 0; i < *rows; i++)
    for (int j = 0; j < *columns; j++)
      bytes[i * *columns + j] += 1;
  return 0;
}

PLAIN int on_itself(int rows, int columns) {
  struct Image image = {rows, columns};
  image.bytes = (unsigned char *)&image;
  return fields(&image);
}

// The bytes end where the struct begins, or one further.
PLAIN int just_before(int overlap) {
  struct { unsigned char bytes[16]; struct Image image; } both = {{9}, {4, 4}};
  both.image.bytes = (unsigned char *)&both + overlap;
  return fields(&both.image);
}

MAIN {
  FLAT(stride(A, 5, 3, 3)), NEST(stride(A, 5, 3, 4)), NEST(stride(A, 5, 3, 2));
  NEST(stride(A, 5, 3, -3)), NEST(stride(A, 5, 3, 0));
  FLAT(descriptor(A, 5, 3, 3, 1)), NEST(descriptor(A, 5, 3, 4, 1)), NEST(descriptor(A, 5, 3, 6, 2));
  FLAT(pitch(A, 4, 5, 3, 15)), RUN(4, pitch(A, 4, 5, 3, 16));
  FLAT(wraps(A, 7, 5, 3)), NEST(wraps(A, -7u, 5, 3));
  FLAT(fields(&(struct Image){5, 3, (unsigned char *)A})), NEST(on_itself(2, 4));
  FLAT(just_before(0)), NEST(just_before(1));
  FLAT(late_field((unsigned char *)A, &(int){5}, &(int){3}));
  NEST(late_field(0, &(int){0}, 0));
  return WrongPaths;
}
