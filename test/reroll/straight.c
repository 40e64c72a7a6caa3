// Straight-line code of each kind becomes a loop, and computes the same.
//
// RUN: %same-output %s -Oz | FileCheck %s
// RUN: %same-output %s -Os -g -fno-pic -no-pie -mllvm -nestfold-force
// RUN: %same-output %s -passes=nestfold-roll -nestfold-force

#include "Inputs/straight.h"

int printf(const char *, ...);

static Word Digest;
__attribute__((noinline)) void send(Word A, Word B) {
  Digest = ((Digest ^ A) * 16777619 ^ B) * 16777619;
}

// CHECK-DAG: rolled 12 copies into a loop; the function is {{[0-9]+}} bytes smaller
// CHECK-DAG: rolled 8 copies into a loop
// CHECK-DAG: rolled 20 copies into a loop
// CHECK-DAG: rolled 17 copies into a loop
// CHECK-DAG: rolled 13 copies into a loop
// CHECK-DAG: rolled 14 copies into a loop
// CHECK-DAG: rolled 18 copies into a loop
// The columns of the product, and then the loop over them.
// CHECK-DAG: rolled 5 copies into a loop
// CHECK-DAG: rolled 7 copies into a loop

int main(void) {
  void (*volatile Kernels[])(Word *, const Word *) = {
      settings, checksum, rounds, addition, flags, limits, registers, product};
  static Word Memory[256];
  Word Seed = 1;
  for (int Kernel = 0; Kernel < 8; Kernel++) {
    // The input is apart from the output at first, and then overlaps it.
    for (int Gap = 128; Gap > 0; Gap /= 2) {
      for (int I = 0; I < 256; I++)
        Memory[I] = Seed = Seed * 1664525 + 1013904223;
      Kernels[Kernel](Memory, Memory + Gap);
      for (int I = 0; I < 256; I++)
        send(Memory[I], 0);
    }
    printf("%08x\n", Digest);
  }
}
