// Runs calls on fresh data, and prints what each returns and leaves behind.
//
// Built with -nestfold-trace and run with an argument, the program also fails
// unless each FLAT call ran a flat loop, and no NEST call did.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
int printf(const char *, ...);
void *memcpy(void *, const void *, size_t);
void *memmove(void *, const void *, size_t);
void *memset(void *, int, size_t);
void __nestfold_trace(const char *);
#ifdef __cplusplus
}
#endif

#define KERNEL __attribute__((noinline))
#define PLAIN __attribute__((noinline, optnone))

enum { Size = 1024 };
static int Memory[4 * Size];
static int *const A = Memory + Size, *const B = Memory + 3 * Size;
static volatile int FlatLoops, WrongPaths;

PLAIN void __nestfold_trace(const char *What) { FlatLoops = FlatLoops + (*What == 'f'); }

PLAIN static void reset(void) {
  for (int I = 0; I < 4 * Size; I++)
    Memory[I] = I * 7919 % 201 - 100;
  FlatLoops = 0;
}

PLAIN static void report(const char *Call, long Result, int Flat, int Strict) {
  unsigned Hash = 0;
  for (int I = 0; I < 4 * Size; I++)
    Hash = Hash * 31 + Memory[I];
  printf("%s = %ld, memory %x\n", Call, Result, Hash);
  if (Strict && Flat >= 0 && Flat != FlatLoops) {
    printf("WRONG PATH: %d flat loops ran in %s\n", FlatLoops, Call);
    WrongPaths = 1;
  }
}

#define RUN(Loops, ...) (reset(), report(#__VA_ARGS__, (__VA_ARGS__), Loops, Count > 1))
#define FLAT(...) RUN(1, __VA_ARGS__)
#define NEST(...) RUN(0, __VA_ARGS__)
#define EITHER(...) RUN(-1, __VA_ARGS__)
#define MAIN PLAIN int main(int Count, char **Words)
