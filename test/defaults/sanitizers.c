// Guards and early loads touch nothing that a sanitizer would report.
//
// RUN: for sanitizer in address memory; do \
// RUN:   %clang -O2 -fsanitize=$sanitizer -Xclang -mllvm -Xclang -nestfold-force -Rpass=nestfold %s -o %t 2>&1 \
// RUN:     | FileCheck %s --check-prefix=REMARK && %t | FileCheck %s || exit 1; \
// RUN: done
// CHECK: {{^}}0 36{{$}}

#include <stdio.h>
#include <stdlib.h>

struct grid {
  int height, width, pitch;
  int *cells;
};

// With no columns, the nest reads neither the pitch nor the cells.
// REMARK-DAG: guarded on the reloaded fields
__attribute__((noinline)) void bump(struct grid *g) {
  for (int i = 0; i < g->height; i++)
    for (int j = 0; j < g->width; j++)
      g->cells[i * g->pitch + j] += 1;
}

// The cells between the two loads of a short loop are never read.
// REMARK-DAG: with values kept in registers
__attribute__((noinline)) void pairs(int *out, const int *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = in[i] * in[i + 3];
}

int main(void) {
  volatile int zero = 0, one = 1;
  struct grid *g = malloc(sizeof *g);
  g->height = 3, g->width = zero;
  bump(g);

  int *in = malloc(4 * sizeof *in), out = 0;
  in[0] = 4, in[3] = 9;
  pairs(&out, in, one);
  printf("%d %d\n", g->width, out);
  free(g);
  free(in);
}
