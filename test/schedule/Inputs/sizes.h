// Runs a kernel on many sizes, with arrays that touch pages without access.
//
// A digest of the arrays goes to the standard output. The standard error says
// which paths ran, if the program was built with -nestfold-trace.

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline))
// nestfold leaves these alone, so they add no remarks.
#define DRIVER __attribute__((noinline, optnone))

static struct {
  char *Mapping, *Data;
  size_t Mapped, Bytes;
} Arrays[8];
static int Count, Restructured, Flip;
static unsigned Seed, Digest;

DRIVER void __nestfold_trace(const char *What) { Restructured |= !strcmp(What, "schedule"); }

DRIVER static void *allocate(size_t Bytes) {
  size_t Page = getpagesize(), Room = (Bytes + Page - 1) / Page * Page;
  char *Mapping = mmap(NULL, Room + 2 * Page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(Mapping + Page, Room, PROT_READ | PROT_WRITE);
  char *Data = Mapping + Page + (Flip ? Room - Bytes : 0);
  Arrays[Count++] = (__typeof__(*Arrays)){Mapping, Data, Room + 2 * Page, Bytes};
  return Data;
}

// Sevenths are inexact, so a sum in another order has other bits.
#define MAKER(Name, Type, Value)                                               \
  DRIVER static Type *Name(size_t Length) {                                    \
    Type *Data = allocate(Length * sizeof(Type));                              \
    for (size_t I = 0; I < Length; I++)                                        \
      Seed = Seed * 1664525 + 1013904223, Data[I] = Value;                     \
    return Data;                                                               \
  }
MAKER(floats, float, (int)(Seed >> 24) / 700.f - 0.1f)
MAKER(doubles, double, (int)(Seed >> 24) / 700. - 0.1)
MAKER(ints, int, Seed >> 22)
MAKER(bytes, int8_t, Seed >> 24)

DRIVER static void release(void) {
  while (Count--) {
    for (size_t I = 0; I < Arrays[Count].Bytes; I++)
      Digest = Digest * 16777619 ^ Arrays[Count].Data[I];
    munmap(Arrays[Count].Mapping, Arrays[Count].Mapped);
  }
  Count = 0;
}

// Each size is M, N and K in turn, beside large ones and beside itself, with
// the pages before the arrays and then behind them.
#define SWEEP(Name, Large, Sizes, ...)                                         \
  do {                                                                         \
    int Ran[2] = {0, 0};                                                       \
    for (const int *Size = Sizes; *Size >= 0; Size++)                          \
      for (int Turn = 0; Turn < 8; Turn++) {                                   \
        int Which = Turn / 2, All = Which == 3;                                \
        int M = All || Which == 0 ? *Size : Large;                             \
        int N = All || Which == 1 ? *Size : Large + 2;                         \
        int K = All || Which == 2 ? *Size : Large - 4;                         \
        Flip = Turn % 2, Restructured = 0;                                     \
        __VA_ARGS__;                                                           \
        release();                                                             \
        Ran[Restructured] = 1;                                                 \
      }                                                                        \
    printf("%s %08x\n", Name, Digest);                                         \
    fprintf(stderr, "%s:%s%s\n", Name, Ran[0] ? " original" : "",              \
            Ran[1] ? " restructured" : "");                                    \
  } while (0)

// Primes, and both sides of every number of rows and every width of a tile.
static const int AroundTiles[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  11, 12, 13, 15,
                                  16, 17, 23, 31, 32, 33, 47, 48, 49, 63, 64, 65, -1};
