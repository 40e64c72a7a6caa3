// RUN: %clang --target=x86_64-linux-gnu -O2 -S -emit-llvm %s -o %t.ll \
// RUN:   -Rpass='nestfold-reroll|loop-vectorize' -Rpass-missed=nestfold-reroll 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SPEED
// RUN: %if llvm-22-or-later %{ FileCheck %s --check-prefix=NARROW < %t.ll %}
// RUN: %clang --target=thumbv7m-none-eabi -Oz -c %s -o /dev/null \
// RUN:   -Rpass=nestfold-reroll -Rpass-missed=nestfold-reroll 2>&1 | FileCheck %s --check-prefix=SIZE
// RUN: %clang --target=x86_64-linux-gnu -Oz -c %s -o /dev/null \
// RUN:   -Rpass-missed=nestfold-reroll 2>&1 | FileCheck %s --check-prefix=PACKED
// RUN: %clang --target=x86_64-linux-gnu -O2 -fno-vectorize -c %s -o /dev/null -Rpass=nestfold-reroll 2>&1 | count 0

#define X4(Code) Code Code Code Code

// NARROW-LABEL: define {{.*}} @blend(
// NARROW: mul {{.*}} x i16>
void blend(unsigned char *D, unsigned char *A, unsigned char Alpha, unsigned N) {
  // SPEED: costs.c:[[@LINE+3]]:{{.*}} rerolled 4 copies into one
  // SPEED: costs.c:[[@LINE+2]]:{{.*}} vectorized loop
  // SIZE: costs.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one
  for (N /= 4; N > 0; N--) {
    X4(*D = (*A++ * Alpha + *D * (256 - Alpha)) >> 8; D++;)
  }
}

// NARROW-LABEL: define {{.*}} @checksum(
unsigned checksum(unsigned char *A, unsigned N) {
  unsigned Low = 1, High = 0;
  // SPEED: costs.c:[[@LINE+2]]:{{.*}} each copy needs the result of the one before
  // SIZE: costs.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one
  for (N /= 4; N > 0; N--) {
    X4(High += Low += *A++;)
  }
  return High ^ Low;
}

void look_up(int *D, unsigned char *A, int *Table, unsigned N) {
  // SPEED: costs.c:[[@LINE+1]]:{{.*}} would not be vectorised
  for (N /= 4; N > 0; N--) {
    X4(*D++ = Table[*A++];)
  }
}

void divide(int *D, int *A, unsigned N) {
  // SPEED: costs.c:[[@LINE+1]]:{{.*}} vector instructions for it are slow
  for (N /= 4; N > 0; N--) {
    X4(*D++ /= *A++;)
  }
}

void tiny(int *D, int *End) {
  // SIZE: costs.c:[[@LINE+1]]:{{.*}} the code would grow
  for (; D < End; D += 2)
    D[0] = 1, D[1] = 1;
}

void packs(int *restrict D, int *restrict A, unsigned N) {
  // SIZE: costs.c:[[@LINE+2]]:{{.*}} rerolled 4 copies into one
  // PACKED: costs.c:[[@LINE+1]]:{{.*}} the code would grow
  for (; N > 0; N--) {
    X4(*D++ += *A++;)
  }
}

// A check of the stride is the only way to one loop.
int rows(unsigned char *A, long Pitch, long Height) {
  int Sum = 0;
  // SPEED: costs.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one; guarded on {{.*}}the strides
  for (; Height > 0; Height--, A += Pitch)
    Sum += A[0] + A[1] + A[2] + A[3];
  return Sum;
}

// The back end makes two loads of these.
void words(unsigned long long *D, unsigned char *A, unsigned N) {
  // SIZE: costs.c:[[@LINE+1]]:{{.*}} not rerolled
  for (; N > 0; N--, A += 8) {
    typedef unsigned long long Wide;
    *D++ = (Wide)A[0] << 56 | (Wide)A[1] << 48 | (Wide)A[2] << 40 | (Wide)A[3] << 32 |
           (Wide)A[4] << 24 | (Wide)A[5] << 16 | (Wide)A[6] << 8 | A[7];
  }
}
