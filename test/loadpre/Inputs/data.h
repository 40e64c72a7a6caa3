// Inputs and digests for the tests of nestfold-load-pre.

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline))
// nestfold leaves these alone, so they add no remarks.
#define DRIVER __attribute__((noinline, optnone))

enum { Length = 256 };
static unsigned A[Length], B[Length], C[Length];

DRIVER static void fill(void *Data, size_t Bytes) {
  static unsigned Seed = 1;
  for (size_t I = 0; I < Bytes; I++)
    ((unsigned char *)Data)[I] = (Seed = Seed * 1664525 + 1013904223) >> 24;
}

DRIVER static void show(const void *Data, size_t Bytes) {
  unsigned Digest = 0;
  for (size_t I = 0; I < Bytes; I++)
    Digest = Digest * 16777619 ^ ((const unsigned char *)Data)[I];
  printf("%08x\n", Digest);
}

// Runs a statement on fresh arrays, and prints what it made of them.
#define TRY(...)                                                               \
  do {                                                                         \
    fill(A, sizeof A), fill(B, sizeof B), fill(C, sizeof C);                   \
    __VA_ARGS__;                                                               \
    show(A, sizeof A), show(B, sizeof B), show(C, sizeof C);                   \
  } while (0)

// `Count` words that end where a page without access begins.
DRIVER static unsigned *beforeGuardPage(int Count) {
  size_t Page = getpagesize();
  char *Start = (char *)mmap(NULL, 2 * Page, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fill(Start, Page);
  mprotect(Start + Page, Page, PROT_NONE);
  return (unsigned *)(Start + Page) - Count;
}

DRIVER static void takeAway(void *Address) {
  size_t Page = getpagesize();
  mprotect((void *)((size_t)Address / Page * Page), Page, PROT_NONE);
}
