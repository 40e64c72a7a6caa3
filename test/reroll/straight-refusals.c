// RUN: %clang --target=thumbv7m-none-eabi -Oz -S %s -o %t.s -fno-caret-diagnostics \
// RUN:   -Rpass=nestfold-roll -Rpass-missed=nestfold-roll 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='remark: rolled'
// RUN: clang --target=thumbv7m-none-eabi -Oz -S %s -o - | diff - %t.s

// Inlined code that was turned off, or unrolled on request, stays too.
// RUN: for how in OFF UNROLLED; do \
// RUN:   diff <(%clang --target=thumbv7m-none-eabi -Oz -S %s -D$how -o -) \
// RUN:        <(clang --target=thumbv7m-none-eabi -Oz -S %s -D$how -o -) || exit 1; done
// RUN: %clang --target=thumbv7m-none-eabi -Oz -S %s -DUNROLLED -o /dev/null -Rpass-missed=nestfold-roll 2>&1 \
// RUN:   | grep 'may come from code elsewhere in the file'

#define X4(F, I) F(I) F(I + 1) F(I + 2) F(I + 3)
#define X12(F) X4(F, 0) X4(F, 4) X4(F, 8)
#define SQUARE(I) (3 + (I) * (I))

void send(unsigned, unsigned);

// LLVM merges these into one load.
unsigned long long bytes(const unsigned char *In) {
  unsigned long long Sum = 0;
#define BYTE(I) Sum |= (unsigned long long)In[I] << 8 * (I) % 32;
  X4(BYTE, 0)
  return Sum;
}

// And these into a call.
void clear(char *Out) {
#define CLEAR(I) Out[I] = 0;
  // CHECK-DAG: refusals.c:[[@LINE+1]]:{{.*}} the code would take {{[0-9]+}} bytes instead of
  X12(CLEAR)
}

// The time of a division by a variable depends on the data.
void divide(unsigned *Out) {
#define DIVIDE(I) Out[I] /= SQUARE(I);
  X12(DIVIDE)
}

void delay(void) {
#define PAUSE(I) __asm__ volatile("nop");
  X12(PAUSE) X12(PAUSE)
}

// This may run while the flash cannot be read.
__attribute__((section(".ramfunc"))) void unlock(void) {
#define KEY(I) send(SQUARE(I) * 37 % 251, SQUARE(I) * 11 % 241);
  X12(KEY)
}

// The operand is a constant only once the call is inlined.
static inline __attribute__((always_inline)) void trap(int Number) {
  __asm__ volatile("svc %0" : : "i"(Number));
}
static inline __attribute__((always_inline)) void service(int Number) { trap(Number); }
void traps(void) {
#define TRAP(I) service(I);
  // CHECK-DAG: refusals.c:[[@LINE+1]]:{{.*}} could not be compiled apart
  X12(TRAP)
}

#ifdef OFF
static inline __attribute__((always_inline, annotate("nestfold_off"))) void
off(unsigned *In) {
#define SEND(I) send(I, In[I]);
  X12(SEND)
}
void caller(unsigned *In) { off(In); }
#endif

#ifdef UNROLLED
void unrolled(unsigned *In) {
#pragma unroll
  for (int I = 0; I < 12; I++)
    send(I, In[I]);
}
#endif
