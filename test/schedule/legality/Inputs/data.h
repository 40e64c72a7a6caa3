// Inputs, digests and a trace for the tests of what nestfold-schedule may do.

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline))
// nestfold leaves these alone, so they add no remarks.
#define DRIVER __attribute__((noinline, optnone))

#ifndef TRACED
#define TRACED "schedule"
#endif

enum { Length = 1 << 15 };
static unsigned A[Length], B[Length], C[Length];
static const char *Path;

DRIVER void __nestfold_trace(const char *What) {
  if (!strcmp(What, TRACED))
    Path = "restructured";
}

DRIVER static void fill(unsigned *Data, size_t Count) {
  static unsigned Seed = 1;
  for (size_t I = 0; I < Count; I++)
    Data[I] = (Seed = Seed * 1664525 + 1013904223) >> 8;
}

DRIVER static void show(const unsigned *Data) {
  unsigned Digest = 0;
  for (size_t I = 0; I < Length; I++)
    Digest = Digest * 16777619 ^ Data[I];
  printf("%08x\n", Digest);
}

// Runs a statement on fresh arrays. What it made of them goes to the standard
// output, and the path that it took to the standard error.
#define TRY(Name, ...)                                                         \
  do {                                                                         \
    fill(A, Length), fill(B, Length), fill(C, Length);                         \
    Path = "original";                                                         \
    __VA_ARGS__;                                                               \
    show(A), show(B), show(C);                                                 \
    fprintf(stderr, "%s: %s\n", Name, Path);                                   \
  } while (0)

// So many bytes, which end where a page without access begins.
DRIVER static void *beforeGuardPage(size_t Bytes) {
  size_t Page = getpagesize();
  char *Start = mmap(NULL, 2 * Page, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(Start + Page, Page, PROT_NONE);
  return Start + Page - Bytes;
}
