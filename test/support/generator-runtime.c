// The generator's runtime sees each kind of wrong rewrite, and discards inputs
// on which the reference has undefined behaviour.
//
// DEFINE: %{cc} = clang -w -I%root/test/generator/runtime
// RUN: %{cc} -c %s -o %t.reference.o -DREFERENCE -fsanitize-trap=all \
// RUN:   -fsanitize=signed-integer-overflow,kernel-address -mllvm -asan-stack=0 \
// RUN:   -mllvm -asan-instrumentation-with-call-threshold=0 -mllvm -asan-globals=0 -mllvm -asan-recover
// RUN: %{cc} %s %t.reference.o %root/test/generator/runtime/*.c -lm -o %t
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

// CHECK-DAG: "seed": 1, "compared": 40, "discarded": 0, "ran": ["flatten"], "raised": []}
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

// CHECK-DAG: "seed": 8, "compared": 40, "discarded": 0, "ran": [], "raised": []}
PROGRAM(8, (APART(n) ? backwards : reference)(n, a, b))

// CHECK-DAG: "seed": 10,{{.*}} wrong errno
PROGRAM(10, reference(n, a, b); errno = EDOM)

// CHECK-DAG: "seed": 11,{{.*}} "raised": ["divide-by-zero on input 0", {{.*}} input 39"]}
PROGRAM(11, reference(n, a, b); volatile float zero = 0; zero = 1 / zero)

// CHECK-DAG: "seed": 12,{{.*}} fault at a[0]
PROGRAM(12, reference(n, a, b); release(a); *(volatile u32 *)a)

#ifndef REFERENCE
struct {
  char *memory;
  int taken[8];
} __nestfold_pool_v1;
#define TAKEN __nestfold_pool_v1.taken[0]
#endif

// CHECK-DAG: "seed": 13,{{.*}} with the pool taken, wrong value in a[8]
PROGRAM(13, reference(n - TAKEN, a, b))

// CHECK-DAG: "seed": 14,{{.*}} kept a slot of the pool
PROGRAM(14, reference(n, a, b); TAKEN = 1)

// CHECK-DAG: "seed": 15,{{.*}} released another's slot of the pool
PROGRAM(15, reference(n, a, b); TAKEN = 0)

#ifdef REFERENCE
static void overflows(int n, u32 *a, u32 *b) { *a = n + __INT_MAX__; }
#define reference overflows
#endif
// CHECK-DAG: "seed": 9, "compared": 0, "discarded": 40, "ran": [], "raised": []}
PROGRAM(9, (void)0)
