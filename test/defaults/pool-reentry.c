// A nest with buffers may run in several threads, and in a signal handler that
// interrupts it, or that jumps out of it.
//
// RUN: %same-output %s -O2 -pthread | FileCheck %s

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define DRIVER __attribute__((noinline, optnone)) static

enum { N = 64, Threads = 12 };
typedef float Matrix[N * N];

__attribute__((noinline)) void product(float *To, const float *X, const float *Y, int Size) {
  // CHECK: reentry.c:[[@LINE+1]]:{{.*}} with packed operands
  for (int I = 0; I < Size; I++)
    for (int J = 0; J < Size; J++) {
      float Sum = 0;
      for (int K = 0; K < Size; K++)
        Sum += X[I * Size + K] * Y[J * Size + K];
      To[I * Size + J] = Sum;
    }
}

static _Atomic int Wrong;

DRIVER void multiply(float *To, float Factor) {
  Matrix X, Y;
  for (int I = 0; I < N * N; I++)
    X[I] = 1, Y[I] = Factor;
  product(To, X, Y, N);
  for (int I = 0; I < N * N; I++)
    Wrong += To[I] != N * Factor;
}

DRIVER void *work(void *Number) {
  Matrix To;
  for (int Round = 0; Round < 20; Round++)
    multiply(To, (size_t)Number);
  return NULL;
}

static float *Locked;
static sigjmp_buf Back;
static volatile int Jumps;

// The first store of a product faults, when its operands have been packed.
DRIVER void onFault(int Signal) {
  Matrix To;
  multiply(To, 99);
  if (Jumps)
    siglongjmp(Back, 1);
  mprotect(Locked, sizeof(Matrix), PROT_READ | PROT_WRITE);
}

__attribute__((optnone)) int main(void) {
  pthread_t All[Threads];
  for (size_t I = 0; I < Threads; I++)
    pthread_create(&All[I], NULL, work, (void *)I);
  for (size_t I = 0; I < Threads; I++)
    pthread_join(All[I], NULL);

  signal(SIGSEGV, onFault);
  Locked = mmap(NULL, sizeof(Matrix), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  multiply(Locked, 7);

  // Each jump leaves a slot taken, until there is none.
  mprotect(Locked, sizeof(Matrix), PROT_READ);
  for (Jumps = 20; Jumps; Jumps--)
    if (!sigsetjmp(Back, 1))
      multiply(Locked, 7);
  multiply(Locked, 7);
  printf("%d wrong\n", Wrong);
  return Wrong;
}
