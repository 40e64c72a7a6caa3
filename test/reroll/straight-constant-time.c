// Tables, and variables that move to the stack, bring no branch and no address that depends on a secret.
//
// RUN: %clang --target=x86_64-linux-gnu -Oz -S %s -o - -Rpass=nestfold-roll 2> %t.remarks | FileCheck %s --check-prefix=X86
// RUN: grep -c 'move to the stack' %t.remarks | grep -x 3
// RUN: %clang --target=thumbv7m-none-eabi -Oz -flto=thin -S %s -o - | FileCheck %s --check-prefix=IR

typedef unsigned Word;
#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11)

// A selection of addresses would be as wide as a pointer.
// X86-LABEL: reduce:
// X86-NOT: cmov{{[a-z]+}}q
// X86: cmov{{[a-z]+}}l
// X86-NOT: cmov{{[a-z]+}}q
// IR-LABEL: @reduce(
// IR: load volatile i32
// IR: select {{.*}} !unpredictable
void reduce(Word *Out, const Word *A, const Word *B, const Word *Modulus) {
  Word Carry = 0;
#define ADD(I) Word Sum##I = A[I] + B[I] + Carry; Carry = Sum##I >> 26; Sum##I &= 0x3ffffff;
  EACH(ADD)
  Carry = 0;
#define SUBTRACT(I) Word Less##I = Sum##I - Modulus[I] - Carry; Carry = Less##I >> 31; Less##I &= 0x3ffffff;
  EACH(SUBTRACT)
  Word Mask = -Carry;
#define CHOOSE(I) Out[I] = (Sum##I & Mask) | (Less##I & ~Mask);
  EACH(CHOOSE)
}

// X86-LABEL: after_the_loops:
// X86: cmpl $77,
// X86-NOT: {{j[a-z]+}} .LBB
// X86: cmov
Word after_the_loops(Word *Out, const Word *In, Word Secret) {
#define READ(I) Word X##I = In[I];
#define MIX(A, B, C) X##A += X##B ^ X##C; X##C = (X##C << 5 | X##C >> 27) - X##A; X##B ^= X##A * X##C;
#define STIR MIX(0, 4, 9) MIX(1, 7, 10) MIX(2, 5, 8) MIX(3, 6, 11) MIX(9, 2, 7) MIX(8, 0, 6) \
  MIX(11, 1, 4) MIX(10, 3, 5) MIX(6, 9, 1) MIX(5, 11, 0) MIX(4, 8, 3) MIX(7, 10, 2)
#define WRITE(I) Out[I] = X##I;
  EACH(READ) STIR STIR EACH(WRITE)
  Word Mask = -(Word)(Secret == 77);
  return (Secret ^ (Mask & (X4 ^ Secret))) * 3;
}

// The back end would load just the halves.
// X86-LABEL: halves:
// X86-NOT: cmov{{[a-z]+}}q
// X86: cmov{{[a-z]+}}l
Word halves(Word *Out, const Word *In, Word Secret) {
  EACH(READ) STIR STIR EACH(WRITE)
  Word Mask = -(Word)(Secret == 77);
  return (Mask & X4 >> 16) | (~Mask & X7 & 0xffff);
}

// X86-LABEL: conditional_reads:
// X86: cmpl $77,
// X86-NOT: {{j[a-z]+}} .LBB
// X86: cmov
Word conditional_reads(Word *Out, const Word *In, Word Secret) {
  EACH(READ)
#define FURTHER(I) Word Y##I = In[12 + I];
#define BLEND(I) Out[I] = (X##I ^ Y##I) * Y##I + (Y##I >> 3);
  EACH(FURTHER) EACH(BLEND)
  return Secret == 77 ? X11 + X10 : X10 ^ X9;
}

// X86-LABEL: constants:
// X86-NOT: cmov{{[a-z]+}}q
// X86: cmov{{[a-z]+}}l
// X86: .Lrolled
void constants(Word *Out, Word Secret) {
  Word Mask = -(Word)(Secret == 77);
#define EITHER(I) Out[I] += (Mask & 0x9e3779b9u * (I + 1) * (I + 3)) | (~Mask & 0x85ebca6bu * (I + 7) * (I + 2));
  EACH(EITHER)
}
