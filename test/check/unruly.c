// Functions that cannot be run to their end are unchecked, have no effect
// outside, and do not keep the others from being checked.
//
// DEFINE: %{ir} = clang -O1 -Xclang -disable-llvm-passes -S -emit-llvm %s -w
// RUN: rm -rf %t && mkdir %t && touch %t/precious
// RUN: %{ir} -DTWICE='x+x' -o %t/before.ll
// RUN: %{ir} -DTWICE='2*x' -o %t/after.ll
// RUN: cd %t && %nestfold check --effort 0.3 before.ll after.ll 2>&1 \
// RUN:   | FileCheck %s --match-full-lines --implicit-check-not=leaked
// RUN: ls %t | tr '\n' ' ' | grep -x 'after.ll before.ll precious '

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// CHECK: spins: unchecked: no input is usable: the original does not finish
void spins(unsigned *a, unsigned x) {
  while (1)
    *a += TWICE;
}

// CHECK-NEXT: hoards: unchecked: no input is usable: the original {{needs too much memory|does not finish}}
void hoards(unsigned x) {
  for (long i = 0; i < 1L << 20; i++)
    memset(malloc(1L << 30), TWICE, 1L << 30);
}

// CHECK-NEXT: recurses: unchecked: no input is usable: the original needs too much memory
unsigned recurses(unsigned x) { return recurses(TWICE) + 1; }

// CHECK-NEXT: crashes: unchecked: no input is usable: the original writes out of bounds at null {{.*}}
void crashes(unsigned x) { *(volatile unsigned *)0 = TWICE; }

// CHECK-NEXT: needs_a_password: unchecked: no input reaches {{.*}}
void needs_a_password(unsigned *a, unsigned long key) {
  if (key * key * 0x9e3779b97f4a7c15 == 0x1234567887654325)
    for (unsigned x = 0; x < 9; x++)
      a[x] = TWICE;
}

// CHECK-NEXT: meddles: agrees: {{.*}}
void meddles(unsigned x) {
  printf("leaked %u\n", TWICE);
  remove("precious");
  fclose(fopen("litter", "w"));
  __asm__ volatile(".word 0");
  exit(3);
}

// CHECK-NEXT: behaves: agrees: {{.*}}
unsigned behaves(unsigned x) { return TWICE; }
