// The generator's runtime sees each kind of wrong rewrite, and discards inputs
// on which the reference has undefined behaviour.
//
// DEFINE: %{cc} = clang -w -I%root/test/generator/runtime
// RUN: %{cc} -c %s -o %t.reference.o -DREFERENCE -fsanitize-trap=all \
// RUN:   -fsanitize=signed-integer-overflow \
// RUN:   -fsanitize-coverage=func,trace-pc,trace-loads,trace-stores
// RUN: %{cc} %s %t.reference.o %root/test/generator/runtime/*.c -o %t \
// RUN:   -Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=free
// RUN: not %t | FileCheck %s

#include "prelude.h"

#include <errno.h>

#ifdef REFERENCE
static const struct Buffer buffers[] = {{"a", 4, WIDE, 1}, {"b", 4, WIDE, 1}};
static const struct Input inputs[] = {[0 ... 39] = {1, {9}}};

#define PROGRAM(seed, ...)                                                     \
  void kernel_##seed(int n, u32 *a, u32 *b);                                   \
  static void call_##seed(int rewritten, const i64 *v, void *const *p) {       \
    (rewritten ? kernel_##seed : reference)(v[0], p[0], p[1]);                 \
  }                                                                            \
  __attribute__((used, section("programs"))) static const struct Program       \
      *const program_##seed = &(const struct Program){                         \
          seed, call_##seed, buffers, COUNT(buffers), inputs, COUNT(inputs)};
#else
#define PROGRAM(seed, ...)                                                     \
  void kernel_##seed(int n, u32 *a, u32 *b) { __VA_ARGS__; }
#endif

static void reference(int n, u32 *a, u32 *b) {
  for (int i = 0; i < n; i++)
    a[i] = b[i] + 1;
}

void __nestfold_trace(const char *);

// CHECK-DAG: "seed": 1, "compared": 40, "discarded": 0, "ran": ["flatten"]}
PROGRAM(1, __nestfold_trace("flatten"); reference(n, a, b))

// CHECK-DAG: "seed": 2,{{.*}} wrong value in a[8]
PROGRAM(2, reference(n - 1, a, b))

// CHECK-DAG: "seed": 3,{{.*}} fault at b[9]
PROGRAM(3, reference(n, a, b); ((volatile u32 *)b)[n])

// CHECK-DAG: "seed": 4,{{.*}} fault at {{.}}[-1]
PROGRAM(4, reference(n, a, b); ((volatile u32 *)b)[-1])

// CHECK-DAG: "seed": 5,{{.*}} fault at b[0]
PROGRAM(5, reference(n, a, b); *(volatile u32 *)b = *b)

// CHECK-DAG: "seed": 6,{{.*}} wrong calls
PROGRAM(6, reference(n, a, b); note(0))

static void backwards(int n, u32 *a, u32 *b) {
  while (n--)
    a[n] = b[n] + 1;
}

// A guard that is off by one element.
// CHECK-DAG: "seed": 7,{{.*[+-]}}32 bytes: wrong value
#define APART(n) (a + n <= b || b + n <= a)
PROGRAM(7, (APART(n - 1) ? backwards : reference)(n, a, b))

// CHECK-DAG: "seed": 8, "compared": 40, "discarded": 0, "ran": []}
PROGRAM(8, (APART(n) ? backwards : reference)(n, a, b))

void *malloc(size_t);
void free(void *);

static void through(u32 *buffer, int n, u32 *a, u32 *b) {
  if (!APART(n))
    return reference(n, a, b);
  reference(n, buffer, b);
  while (n--)
    a[n] = buffer[n];
}

static void or_without(u32 *buffer, int n, u32 *a, u32 *b) {
  buffer ? through(buffer, n, a, b) : reference(n, a, b);
}

// CHECK-DAG: "seed": 10, "compared": 40, "discarded": 0, "ran": ["heap"]}
PROGRAM(10, u32 *t = malloc(4 * n); errno = 0; or_without(t, n, a, b); free(t))

// CHECK-DAG: "seed": 11,{{.*}} after a failed allocation, fault
PROGRAM(11, u32 *t = malloc(4 * n); through(t, n, a, b); free(t))

// CHECK-DAG: "seed": 12,{{.*}} leaked a heap block
PROGRAM(12, or_without(malloc(4 * n), n, a, b))

// CHECK-DAG: "seed": 13,{{.*}} fault
PROGRAM(13, u32 *t = malloc(4 * n - 4); errno = 0; or_without(t, n, a, b); free(t))

// CHECK-DAG: "seed": 14,{{.*}} wrote past a heap block
PROGRAM(14, u32 *t = malloc(4 * n - 1); or_without(t, n, a, b); free(t))

// CHECK-DAG: "seed": 15,{{.*}} freed what is no heap block
PROGRAM(15, u32 *t = malloc(4 * n); or_without(t, n, a, b); free(t); free(t))

// CHECK-DAG: "seed": 16,{{.*}} after a failed allocation, wrong errno
PROGRAM(16, u32 *t = malloc(4 * n); or_without(t, n, a, b); free(t))

#ifdef REFERENCE
static void overflows(int n, u32 *a, u32 *b) { *a = n + __INT_MAX__; }
#define reference overflows
#endif
// CHECK-DAG: "seed": 9, "compared": 0, "discarded": 40, "ran": []}
PROGRAM(9, (void)0)
