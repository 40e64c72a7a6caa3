// Each function has an original, a wrong rewrite and the nearest right one.
//
// DEFINE: %{ir} = clang -O1 -Xclang -disable-llvm-passes -gline-tables-only \
// DEFINE:   -fno-discard-value-names -S -emit-llvm %s
// RUN: %{ir} -DORIGINAL -o %t.original.ll
// RUN: %{ir} -DWRONG -o %t.wrong.ll
// RUN: %{ir} -o %t.right.ll
// RUN: not %nestfold check %t.original.ll %t.wrong.ll | FileCheck %s \
// RUN:   --implicit-check-not=agrees --implicit-check-not=unchecked
// RUN: %nestfold check --effort 0.2 %t.original.ll %t.right.ll > %t.verdicts
// RUN: grep -c ': agrees' %t.verdicts | grep -x "$(grep -c '^// CHECK.*differs' %s)"

#include <stdlib.h>

#ifdef ORIGINAL
#define OLD 1
#else
#define OLD 0
#endif
#ifdef WRONG
#define RIGHT 0
#else
#define RIGHT 1
#endif
#define FOR(i, n) for (int i = 0; i < (n); i++)

void note(int);
void touch(int *);
int table[64][64];

// A dependence was lost.

// CHECK: interchange: differs: the value at table+
void interchange(int n) {
#if OLD
  FOR(i, n) FOR(j, n) table[i + 1][j] += table[i][j + 1] & 7;
#elif RIGHT
  FOR(i, n) for (int j = n; j--;) table[i + 1][j] += table[i][j + 1] & 7;
#else
  FOR(j, n) FOR(i, n) table[i + 1][j] += table[i][j + 1] & 7;
#endif
}

// CHECK: overlap: differs: the value at
// CHECK-NEXT: input: {{.*}}{{a = b|b = a}}
void overlap(unsigned *a, const unsigned *b, int n) {
#if OLD
  FOR(i, n) a[i] += b[i];
#else
  if (!RIGHT || n <= 0 || (size_t)a + 4 * (size_t)n <= (size_t)b ||
      (size_t)b + 4 * (size_t)n <= (size_t)a)
    for (int i = n; i > 0; i--) a[i - 1] += b[i - 1];
  else
    FOR(i, n) a[i] += b[i];
#endif
}

// The guard takes the last element for the end of the range.
// CHECK: overlap_by_one: differs: the value at
void overlap_by_one(unsigned *a, const unsigned *b, int n) {
#if OLD
  FOR(i, n) a[i] += b[i];
#else
  size_t size = 4 * ((size_t)n - !RIGHT);
  if (n > 2 && ((size_t)a + size <= (size_t)b || (size_t)b + size <= (size_t)a))
    for (int i = n; i > 0; i--) a[i - 1] += b[i - 1];
  else
    FOR(i, n) a[i] += b[i];
#endif
}

struct image { unsigned *pixels; int width, height, stride; };

// CHECK: stride_in_struct: differs: the
void stride_in_struct(struct image *restrict p) {
#if !OLD
  if (p->width > 0 && p->height > 0 && (!RIGHT || p->stride == p->width)) {
    FOR(t, p->width * p->height) p->pixels[t] ^= 5;
    return;
  }
#endif
  FOR(i, p->height) FOR(j, p->width) p->pixels[i * p->stride + j] ^= 5;
}

// CHECK: narrow_store: differs: the returned value
unsigned narrow_store(unsigned *a, char *flags, int n) {
  unsigned sum = 0;
#if OLD
  FOR(i, n) { flags[i] = 77; sum += *a; }
#else
  unsigned kept = n > 0 ? *a : 0;
  FOR(i, n) { flags[i] = 77; sum += RIGHT ? *a : kept; }
#endif
  return sum;
}

// A use was overlooked.

// CHECK: live_out: differs: the returned value is 1, and was 2
int live_out(char *a, int n) {
  int i = 0;
#if OLD
  for (; i < n; i += 2) a[i] = a[i + 1] = 1;
#else
  for (; i < n + (n & 1); i++) a[i] = 1;
  i -= !RIGHT;
#endif
  return i;
}

// CHECK: stray_store: differs: the new version does not write the value at last+0
void stray_store(int *restrict a, int *restrict last, int n) {
#if OLD
  FOR(i, n) a[i] = *last = i + 1;
#else
  FOR(i, n) a[i] = i + 1;
  if (RIGHT && n > 0) *last = n;
#endif
}

// An index or trip count wrapped.

// CHECK: narrow_index: differs: the new version writes out of bounds
void narrow_index(int *a, int n) {
#if OLD
  FOR(i, n) a[(unsigned char)i] = i;
#else
  FOR(i, n) a[RIGHT ? i & 255 : i] = i;
#endif
}

// CHECK: narrow_product: differs: the
unsigned narrow_product(unsigned short n, unsigned short m) {
  unsigned count = 0;
#if OLD
  FOR(i, n) FOR(j, m) count++;
#else
  unsigned total = (unsigned)n * m;
  for (unsigned t = RIGHT ? total : total & 0xffff; t; t--) count++;
#endif
  return count;
}

// Every cache tile but the first starts one element late.
// CHECK: second_tile: differs: the new version does not write
void second_tile(unsigned *a, int n) {
#if OLD
  FOR(i, n) a[i]++;
#else
  for (long tile = 0; tile < n; tile += 4096)
    for (long i = tile + (tile && !RIGHT); i < n && i < tile + 4096; i++) a[i]++;
#endif
}

// A loop ran that should not have.

// CHECK: negative_bounds: differs: the new version writes out of bounds
// CHECK-NEXT: input: a = buffer, n = -1, m = -1
void negative_bounds(int *a, int n, int m) {
#if OLD
  FOR(i, n) FOR(j, m) a[i * m + j] = 1;
#else
  if (!RIGHT || (n > 0 && m > 0)) FOR(t, n * m) a[t] = 1;
#endif
}

// CHECK: no_remainder: differs: the new version does not write the value at a+128
void no_remainder(unsigned *a, int n) {
  int i = 0;
#if !OLD
  for (; i + 32 < n; i += 32) FOR(j, 32) a[i + j]++;
  if (!RIGHT && i) return;
#endif
  for (; i < n; i++) a[i]++;
}

// CHECK: runaway: differs: the new version does not finish
unsigned long runaway(int n) {
  unsigned long sum = 0;
#if OLD
  FOR(i, n) sum += i;
#else
  if (n > 0 || !RIGHT) for (unsigned long i = 0; i != n; i++) sum += i;
#endif
  return sum;
}

// Something was speculated.

// CHECK: load_past_end: differs: the new version reads out of bounds at a+4 ({{.*}}wrong-rewrites.c:[[@LINE+7]])
unsigned load_past_end(const unsigned *a, int n) {
  unsigned sum = 0;
#if OLD
  FOR(i, n) sum += a[i];
#else
  unsigned next = n > 0 ? a[0] : 0;
  FOR(i, n) { sum += next; if (!RIGHT || i + 1 < n) next = a[i + 1]; }
#endif
  return sum;
}

// CHECK: early_division: differs: the new version divides by zero
void early_division(unsigned *a, int n, unsigned d) {
#if OLD
  FOR(i, n) a[i] = 100 / d;
#else
  unsigned quotient = RIGHT && n <= 0 ? 0 : 100 / d;
  FOR(i, n) a[i] = quotient;
#endif
}

// CHECK: invented_store: differs: the new version writes the value at a+{{.*}}, which the original leaves alone
void invented_store(int *a, int n) {
#if OLD
  FOR(i, n) if (a[i] < 0) a[i] = 0;
#else
  FOR(i, n) if (!RIGHT || a[i] >> 31) a[i] &= ~(a[i] >> 31);
#endif
}

// A side effect moved.

// CHECK: call_order: differs: effect 2 is the call note(1), and was the call note(100)
void call_order(int n) {
#if OLD
  FOR(i, n) { note(i); note(100); }
#elif RIGHT
  if (n > 0) FOR(i, 2L * n) note(i % 2 ? 100 : i / 2);
#else
  FOR(i, n) note(i);
  FOR(i, n) note(100);
#endif
}

// CHECK: store_past_call: differs: the call note({{.*}}) finds other values in memory
void store_past_call(int *count, int n) {
#if OLD
  FOR(i, n) { *count = i + 1; note(i); }
#else
  FOR(i, n) { if (RIGHT || i + 1 == n) *count = 1 + i; note(i); }
#endif
}

// CHECK: load_past_call: differs: the returned value
unsigned load_past_call(int *a, int n) {
  unsigned sum = 0;
#if OLD
  FOR(i, n) { sum += *a; touch(a); }
#else
  unsigned kept = n > 0 ? *a : 0;
  FOR(i, n) { sum += RIGHT ? *a : kept; touch(a); }
#endif
  return sum;
}

// CHECK: merged_volatile: differs: the new version leaves out the store
void merged_volatile(volatile int *port, int n) {
#if OLD
  FOR(i, n) *port = 1;
#else
  for (int i = n; i > 0; i = RIGHT ? i - 1 : 0) *port = 1;
#endif
}

// A reduction was reordered.

// CHECK: float_sum: differs: the returned value is
float float_sum(const float *a, int n) {
  float sum = 0;
#if OLD
  FOR(i, n) sum += a[i];
#else
  for (int i = n; i > 0; i--) sum += a[RIGHT ? n - i : i - 1];
#endif
  return sum;
}

// A temporary was mishandled.

// CHECK: failed_malloc: differs: the new version writes out of bounds at null
// CHECK-NEXT: malloc fails
void failed_malloc(unsigned *a, int n) {
#if !OLD
  unsigned *t = n > 0 ? malloc(4L * n) : 0;
  if (RIGHT ? t != 0 : n > 0) {
    FOR(i, n) t[i] = a[i] << 1;
    FOR(i, n) a[i] = t[i];
    return free(t);
  }
#endif
  FOR(i, n) a[i] *= 2;
}

// CHECK: leak: differs: the new version does not free what it allocates
void leak(unsigned *a, int n) {
#if !OLD
  unsigned *t = n > 0 ? malloc(4L * n) : 0;
  if (t) {
    FOR(i, n) t[i] = a[i] << 1;
    FOR(i, n) a[i] = t[i];
    return free(RIGHT ? t : 0);
  }
#endif
  FOR(i, n) a[i] *= 2;
}

// Only inputs that pass a narrow guard show the fault.

// CHECK: behind_guard: differs: the new version does not write the value at c+
void behind_guard(float *restrict c, const float *a, int n, int m, int lda, int ldc) {
#if !OLD
  if (n >= 70 && m >= 50 && lda == m + 3 && ldc == 2 * m) {
    FOR(j, m - !RIGHT) FOR(i, n) c[i * ldc + j] += a[i * lda + j];
    return;
  }
#endif
  FOR(i, n) FOR(j, m) c[i * ldc + j] += a[i * lda + j];
}
