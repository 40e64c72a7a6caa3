// On a 32-bit target, copies that shift a double word by different amounts are rolled, and call no routine.
//
// RUN: for target in thumbv6m-none-eabi thumbv7m-none-eabi 'riscv32 -march=rv32ic'; do \
// RUN:   %clang --target=$target -Oz -DNO_MAIN -c %s -o %t.o -Rpass=nestfold-roll 2>&1 | FileCheck %s && \
// RUN:   llvm-nm -u %t.o | count 0 || exit 1; done
// CHECK-COUNT-5: rolled 63 copies into a loop

// Every amount gives what it gave.
// DEFINE: %{arm} = --target=armv7-linux-gnueabihf -mthumb -Oz -static -fuse-ld=lld %s
// RUN: clang %{arm} -o %t.stock && %clang %{arm} -o %t.rolled
// RUN: qemu-arm %t.stock > %t.expected && qemu-arm %t.rolled | diff %t.expected -

// The shifts are split before link-time optimisation, which may lack the plugin.
// DEFINE: %{m3} = --target=thumbv7m-none-eabi -Oz -DNO_MAIN -c
// RUN: for mode in thin full 'thin -mllvm -nestfold-before-thinlto=false'; do \
// RUN:   %clang %{m3} -flto=$mode %s -o %t.bc && clang %{m3} -x ir %t.bc -o %t.o && \
// RUN:   llvm-nm -u %t.o | count 0 || exit 1; done

// By name, the pass counts on no other of ours.
// RUN: clang %{m3} -Xclang -disable-llvm-passes -emit-llvm %s -o %t.bc
// RUN: %opt -passes='nestfold-roll<source>' %t.bc -o - | clang %{m3} -x ir - -o %t.o
// RUN: llvm-nm -u %t.o | count 0

typedef unsigned long long Wide;
#define KERNEL __attribute__((noinline)) void
#define SEVEN(F, I) F(I) F(I + 9) F(I + 18) F(I + 27) F(I + 36) F(I + 45) F(I + 54)
#define EACH(F) SEVEN(F, 1) SEVEN(F, 2) SEVEN(F, 3) SEVEN(F, 4) SEVEN(F, 5) SEVEN(F, 6) SEVEN(F, 7) SEVEN(F, 8) SEVEN(F, 9)

#define LEFT(I) Out[I] ^= In[I] << (I);
KERNEL left(Wide *Out, const Wide *In) { EACH(LEFT) }

#define RIGHT(I) Out[I] ^= In[I] >> (I);
KERNEL right(Wide *Out, const Wide *In) { EACH(RIGHT) }

#define SIGNED(I) Out[I] ^= (long long)In[I] >> (I);
KERNEL signed_right(Wide *Out, const Wide *In) { EACH(SIGNED) }

#define ROTATE(I) Word = In[I]; Out[I] ^= Word << (I) | Word >> (64 - (I));
KERNEL rotate(Wide *Out, const Wide *In) { Wide Word; EACH(ROTATE) }

// The shift enters the loop only when this is inlined.
static inline Wide turn(Wide Word, unsigned Amount) { return Word << Amount | Word >> (64 - Amount); }
#define TURN(I) Out[I] ^= turn(In[I], I);
KERNEL rotate_inline(Wide *Out, const Wide *In) { EACH(TURN) }

#ifndef NO_MAIN
int printf(const char *, ...);

int main(void) {
  void (*volatile Kernels[])(Wide *, const Wide *) = {left, right, signed_right, rotate, rotate_inline};
  Wide Seed = 1;
  for (int Round = 0; Round < 20; Round++) {
    Wide In[64], Out[64] = {0};
    for (int I = 0; I < 64; I++)
      In[I] = Seed = Seed * 6364136223846793005 + 1442695040888963407;
    Kernels[Round % 5](Out, In);
    for (int I = 0; I < 64; I++)
      printf("%016llx\n", Out[I]);
  }
}
#endif
