// Each kind of remedy is offered for a nest, and the nest is rewritten once
// the remedy is applied.
//
// RUN: %nestfold explain --sort file %s -- -O2 -DBEFORE | FileCheck %s --check-prefixes=CHECK,BEFORE
// RUN: %nestfold explain --sort file %s -- -O2 | FileCheck %s --check-prefixes=CHECK,AFTER
//
// No kind is missing here.
// RUN: diff <(%nestfold reasons | awk -F" *[|] *" '/^[|] `/ && $4 { print $4 }' | tr -d '\\' | sort -u) \
// RUN:   <(%nestfold explain %s -- -O2 -DBEFORE | sed -n 's/^ *remedy: //p' | sort -u)

#include <stddef.h>

#ifdef BEFORE
#define RESTRICT
#define COUNTER unsigned short
#define BUILT_FOR __attribute__((minsize))
#else
#define RESTRICT restrict
#define COUNTER size_t
#define BUILT_FOR
#endif

struct Image {
  int height, width;
};

// CHECK-LABEL: in histogram:
// BEFORE-SAME: unchanged, with a remedy
// BEFORE: the store to counts {{.*}} and the load from image
// BEFORE-NEXT: remedy: declare the pointers restrict
// AFTER-SAME: rewritten
void histogram(int *RESTRICT counts, const int *pixels, const struct Image *image) {
  for (int y = 0; y < image->height; y++)
    for (int x = 0; x < image->width; x++)
      counts[pixels[y * image->width + x]]++;
}

int width(void);

// CHECK-LABEL: in fade:
// BEFORE-SAME: unchanged, with a remedy
// BEFORE: the call to width {{.*}} has effects
// BEFORE-NEXT: remedy: move the call out of the loop
// AFTER-SAME: rewritten
void fade(float *a, int n) {
#ifndef BEFORE
  int m = width();
#define width() m
#endif
  for (int i = 0; i < n; i++)
    for (int j = 0; j < width(); j++)
      a[i * width() + j] *= 0.5f;
}

// CHECK-LABEL: in total:
// BEFORE-SAME: unchanged, with a remedy
// BEFORE: remedy: allow reassociation
// AFTER-SAME: rewritten
float total(const float *a, long n) {
#ifndef BEFORE
#pragma clang fp reassociate(on)
#endif
  float sum = 0;
  for (long i = 0; i < 4 * n; i += 4)
    sum += a[i] + a[i + 1] + a[i + 2] + a[i + 3];
  return sum;
}

// CHECK-LABEL: in fill:
// BEFORE-SAME: unchanged, with a remedy
// BEFORE: remedy: give the counter a wider type
// AFTER-SAME: rewritten
void fill(int *a) {
  COUNTER at = 0;
  for (int i = 0; i < 1000; i++)
    for (int j = 0; j < 99; j++)
      a[at++] += 1;
}

// CHECK-LABEL: in brighten:
// BEFORE-SAME: unchanged, with a remedy
// BEFORE: remedy: build this function with -O2
// AFTER-SAME: rewritten
BUILT_FOR void brighten(int *a, int n, int m, int stride) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * stride + j] += 1;
}
