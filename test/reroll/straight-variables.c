// Copies that work on variables of their own are rolled, once those are an array.
//
// RUN: %same-output %s -Oz > /dev/null
// RUN: %same-output %s -Os -g -mllvm -nestfold-force > /dev/null
// DEFINE: %{arm} = %clang --target=thumbv7m-none-eabi -Oz -DNO_MAIN -c %s
// RUN: %{arm} -o %t.o -Rpass=nestfold-roll -fno-caret-diagnostics 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='move to the stack'
// RUN: %{arm} -g -o %t.g.o
// RUN: diff <(llvm-objdump -s -j .text - < %t.o) <(llvm-objdump -s -j .text - < %t.g.o)

typedef unsigned Word;
typedef unsigned long long Wide;
#define KERNEL __attribute__((noinline)) void
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11)
#define READ(I) Word X##I = In[I];
#define WRITE(I) Out[I] = X##I;
#define MIX(A, B, C) X##A += X##B ^ X##C; X##C = (X##C << 5 | X##C >> 27) - X##A; X##B ^= X##A * X##C;
#define STIR MIX(0, 4, 9) MIX(1, 7, 10) MIX(2, 5, 8) MIX(3, 6, 11) MIX(9, 2, 7) MIX(8, 0, 6) \
  MIX(11, 1, 4) MIX(10, 3, 5) MIX(6, 9, 1) MIX(5, 11, 0) MIX(4, 8, 3) MIX(7, 10, 2)

// CHECK: [[@LINE+2]]:{{.*}} bytes smaller; up to 48 bytes of variables move to the stack
KERNEL stir(Word *Out, const Word *In) {
  EACH(READ) STIR STIR EACH(WRITE)
}

// The output may overlap the input, so all loads stay before the first store.
// CHECK: [[@LINE+4]]:{{.*}} up to 96 bytes of variables move to the stack
#define OTHER(I) Word Y##I = In[12 + I];
#define BLEND(I) Out[I] = (X##I ^ Y##I) * X##I + (Y##I >> 3);
KERNEL blend(Word *Out, const Word *In) {
  EACH(READ) EACH(OTHER) EACH(BLEND)
}

// Each product is computed where it is added, and takes no room.
// CHECK: [[@LINE+7]]:{{.*}} up to 48 bytes of variables move to the stack
#define PRODUCTS(R, A, B, C, D) \
  Word P##R = X##A * X##B, Q##R = X##B * X##C, S##R = X##C * X##D, T##R = X##D * X##R;
#define ROWS(F) F(0, 3, 7, 1, 9) F(1, 8, 2, 11, 4) F(2, 5, 0, 6, 10) F(3, 9, 4, 2, 7) F(4, 1, 11, 8, 0) F(5, 6, 3, 10, 2) \
  F(6, 0, 9, 5, 1) F(7, 10, 8, 3, 6) F(8, 2, 1, 7, 11) F(9, 11, 5, 0, 3) F(10, 4, 6, 9, 8) F(11, 7, 10, 4, 5)
#define SUM(R, A, B, C, D) Out[R] = P##R + Q##R + S##R + T##R;
KERNEL products(Word *Out, const Word *In) {
  EACH(READ) ROWS(PRODUCTS) ROWS(SUM)
}

// A variable that changes after a product has read it.
KERNEL stale_factor(Word *Out, const Word *In) {
  Word A = In[0], B = In[1], Early = A * B;
  A = In[2];
  Out[0] = Early + A;
#define COPY(I) Out[1 + I] = In[I] * 3 + I * I;
  EACH(COPY)
}

// In memory, these assignments would keep their branches.
#define PICK(I) if (In[12] >> I & 1) X##I = 0;
KERNEL selected(Word *Out, const Word *In) {
  EACH(READ) EACH(PICK) STIR STIR EACH(WRITE)
}

// These variables are past the limit on the stack.
#define FIVE(F, I) F(I##0) F(I##1) F(I##2) F(I##3) F(I##4) F(I##5) F(I##6) F(I##7) F(I##8) F(I##9)
#define SEVENTY(F) FIVE(F, 1) FIVE(F, 2) FIVE(F, 3) FIVE(F, 4) FIVE(F, 5) FIVE(F, 6) FIVE(F, 7)
#define READ_WIDE(I) Wide W##I = In[I];
#define WRITE_WIDE(I) Out[I] = W##I * W##I >> 20;
KERNEL too_many(Word *Out, const Word *In) {
  SEVENTY(READ_WIDE) SEVENTY(WRITE_WIDE)
}

#ifndef NO_MAIN
int printf(const char *, ...);

int main(void) {
  void (*volatile Kernels[])(Word *, const Word *) = {stir, blend, products, stale_factor, selected, too_many};
  static Word Memory[256];
  Word Seed = 1;
  for (int Kernel = 0; Kernel < 6; Kernel++)
    for (int Gap = -100; Gap <= 100; Gap += Gap < -4 || Gap >= 4 ? 48 : 1) {
      Word Digest = 0;
      for (int I = 0; I < 256; I++)
        Memory[I] = Seed = Seed * 1664525 + 1013904223;
      Kernels[Kernel](Memory + (Gap < 0 ? -Gap : 0), Memory + (Gap > 0 ? Gap : 0));
      for (int I = 0; I < 256; I++)
        Digest = (Digest ^ Memory[I]) * 16777619;
      printf("%08x\n", Digest);
    }
}
#endif
