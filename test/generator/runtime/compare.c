// Runs both builds of every linked program on each of its inputs, and prints
// one line of JSON for each program. Arguments name the seeds to run.
//
// The reference traps on undefined behaviour and reports its accesses. An input
// on which it traps, strays from its buffers or runs too long is discarded.

#include "arena.h"
#include "elements.h"

#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

enum { ACCESSES = 1000000, LARGE_ACCESSES = 30000000 };
enum { SECONDS = 3, STACK = 4 << 20, MAX_INPUTS = 64 };
enum Ending { RETURNED, LEFT, INVALID, FAULTED, HUNG };

struct Outcome {
  enum Ending ending;
  u64 calls;
  int error;
  int flags; // of floating point
};

extern const struct Program *const __start_programs[], *const __stop_programs[];
extern char __executable_start[], _end[];

static sigjmp_buf escape;
static bool in_reference;
static long accesses_left;
static uintptr_t stack_top;
static u64 calls;
static void *fault_address;
static const char *paths[16];
static int path_count;

static void touch(const void *address, size_t bytes, bool writes) {
  if (!in_reference)
    return;
  if (--accesses_left < 0)
    siglongjmp(escape, INVALID);
  if (stack_top - (uintptr_t)address < STACK ||
      arena_touch(address, bytes, writes))
    return;
  // The caller of a kernel reads its arguments from our own variables.
  if (writes || (char *)address < __executable_start || (char *)address >= _end)
    siglongjmp(escape, INVALID);
}

// The reference is built with AddressSanitizer's calls, but not its library.
#define REPORT_ACCESSES(bytes)                                                 \
  void __asan_load##bytes##_noabort(void *at) { touch(at, bytes, false); }     \
  void __asan_store##bytes##_noabort(void *at) { touch(at, bytes, true); }
REPORT_ACCESSES(1)
REPORT_ACCESSES(2)
REPORT_ACCESSES(4)
REPORT_ACCESSES(8)
REPORT_ACCESSES(16)
void __asan_loadN_noabort(void *at, size_t bytes) { touch(at, bytes, false); }
void __asan_storeN_noabort(void *at, size_t bytes) { touch(at, bytes, true); }
void __asan_handle_no_return(void) {}

void claim(void *first, size_t bytes) {
  if (bytes)
    touch(first, bytes, true);
}

void *__asan_memset(void *to, int byte, size_t bytes) {
  claim(to, bytes);
  return memset(to, byte, bytes);
}

/// The assignment of a struct, which may be to itself.
void *__asan_memcpy(void *to, const void *from, size_t bytes) {
  touch(from, bytes, false);
  touch(to, bytes, true);
  return memmove(to, from, bytes);
}

void(clear)(void *to, size_t bytes) { __asan_memset(to, 0, bytes); }

#undef copy
void copy(void *to, const void *from, size_t bytes) {
  if (!bytes)
    return;
  touch(from, bytes, false);
  touch(to, bytes, true);
  if ((char *)to < (char *)from + bytes && (char *)from < (char *)to + bytes)
    siglongjmp(escape, INVALID);
  memcpy(to, from, bytes);
}

void note(u64 value) { calls = hash(calls, value); }
u32 scramble(u32 value) { return (u32)hash(value, 0); }

void note_real(double value) {
  u64 bits = 0;
  if (!isnan(value))
    memcpy(&bits, &value, sizeof bits);
  note(bits);
}

void watch(const void *byte) {
  touch(byte, 1, false);
  note(*(const u8 *)byte);
}

void poke(void *byte) {
  touch(byte, 1, true);
  *(u8 *)byte ^= 1;
}

void leave_if(int condition) {
  if (condition)
    siglongjmp(escape, LEFT);
}

void release(void *block) { arena_release(block); }

static struct Loan {
  char *first;
  size_t step;
} loans[MAX_BUFFERS + 1];
static int loan_count;

void lend(int *turn, void *first, size_t step) {
  loans[loan_count++] = (struct Loan){first, step};
}

void __wrap_hand_over(int *turn, int index) {
  for (struct Loan *loan = loans; loan < loans + loan_count; loan++) {
    poke(loan->first);
    for (int near = index; loan->step && near < index + 3; near++) {
      watch(loan->first + near * loan->step);
      poke(loan->first + near * loan->step);
    }
  }
}

/// Called at the start of each rewritten path, under -nestfold-trace.
void __nestfold_trace(const char *what) {
  for (int i = 0; i < path_count; i++)
    if (paths[i] == what || !strcmp(paths[i], what))
      return;
  paths[path_count++] = what;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  fault_address = info->si_addr;
  siglongjmp(escape, in_reference          ? INVALID
                     : number == SIGVTALRM ? HUNG
                                           : FAULTED);
}

static void catch_signals(void) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
  struct sigaction action = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGVTALRM};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    sigaction(numbers[i], &action, 0);
}

#if defined __i386__ && !defined __SSE2__
// The x87 keeps more digits in a register than in memory, unless it is told to
// round to those of a float. It keeps a wider exponent even then.
enum { UNREPEATABLE = FE_OVERFLOW | FE_UNDERFLOW };
static void reset_floating_point(void) {
  __asm__ volatile("fninit; fldcw %0" : : "m"((u16){0x7f}));
}
#else
enum { UNREPEATABLE = 0 };
static void reset_floating_point(void) { fesetenv(FE_DFL_ENV); }
#endif

static struct Outcome run(const struct Program *program, int input,
                          bool rewritten) {
  in_reference = !rewritten;
  stack_top = (uintptr_t)__builtin_frame_address(0);
  accesses_left = program->inputs[input].large ? LARGE_ACCESSES : ACCESSES;
  calls = loan_count = 0;
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {SECONDS}}, 0);
  errno = 0;
  reset_floating_point();
  enum Ending ending = sigsetjmp(escape, false);
  if (ending == RETURNED)
    program->call(rewritten, program->inputs[input].values, arena_pointers);
  return (struct Outcome){ending, calls, program->ignores_errno ? 0 : errno,
                          fetestexcept(FE_ALL_EXCEPT)};
}

static const char *difference(struct Outcome want, struct Outcome got) {
  static char text[200];
  const char *element = arena_difference();
  if (got.ending == FAULTED)
    snprintf(text, sizeof text, "fault at %s", arena_describe(fault_address));
  else if (got.ending == HUNG)
    return "runaway loop";
  else if (element)
    snprintf(text, sizeof text, "wrong value in %s", element);
  else if (got.ending != want.ending || got.calls != want.calls)
    return "wrong calls, or wrong values after the loop";
  else if (got.error != want.error)
    return "wrong errno";
  else
    return 0;
  return text;
}

/// For each input, the flags that only the rewritten kernel raised.
static int raised[MAX_INPUTS];

static void print_raised(int inputs) {
  static const struct {
    int flag;
    const char *name;
  } flags[] = {{FE_INVALID, "invalid"},
               {FE_DIVBYZERO, "divide-by-zero"},
               {FE_OVERFLOW, "overflow"},
               {FE_UNDERFLOW, "underflow"},
               {FE_INEXACT, "inexact"}};
  const char *comma = "";
  for (int input = 0; input < inputs; input++)
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
      if (raised[input] & flags[i].flag) {
        printf("%s\"%s on input %d\"", comma, flags[i].name, input);
        comma = ", ";
      }
}

/// The working memory of rewritten kernels, as in schedule/codegen/Pool.cpp.
/// It is linked in only if one of them may use it.
extern struct Pool {
  char *memory;
  int taken[8];
} __nestfold_pool_v1 __attribute__((weak));

/// Runs the rewritten kernel, with every slot of the pool free or taken.
static const char *replay(const struct Program *program, int input,
                          struct Outcome want, int taken) {
  struct Pool *pool = &__nestfold_pool_v1;
  int slots = pool ? sizeof pool->taken / sizeof *pool->taken : 0;
  for (int slot = 0; slot < slots; slot++)
    pool->taken[slot] = taken;
  arena_rewind();
  struct Outcome got = run(program, input, true);
  raised[input] |= got.flags & ~want.flags;
  const char *wrong = difference(want, got);
  for (int slot = 0; slot < slots && !wrong; slot++)
    if (pool->taken[slot] != taken)
      wrong = taken ? "released another's slot of the pool"
                    : "kept a slot of the pool";
  return wrong;
}

static const char *judge(const struct Program *program, int input,
                         struct Outcome want) {
  const char *wrong = replay(program, input, want, false);
  if (wrong || !&__nestfold_pool_v1 ||
      !(wrong = replay(program, input, want, true)))
    return wrong;
  static char text[250];
  snprintf(text, sizeof text, "with the pool taken, %s", wrong);
  return text;
}

static bool agrees(const struct Program *program) {
  int input, compared = 0;
  const char *wrong = 0;
  path_count = 0;
  memset(raised, 0, sizeof raised);
  for (input = 0; input < program->input_count && !wrong; input++) {
    arena_begin(program, input);
    if (run(program, input, false).ending == INVALID)
      continue;
    arena_place();
    struct Outcome want = run(program, input, false);
    if (want.ending == INVALID || want.flags & UNREPEATABLE)
      continue;
    arena_keep();
    wrong = judge(program, input, want);
    compared++;
  }
  printf("{\"seed\": %d, \"compared\": %d, \"discarded\": %d, \"ran\": [",
         program->seed, compared, input - compared);
  for (int i = 0; i < path_count; i++)
    printf("%s\"%s\"", i ? ", " : "", paths[i]);
  printf("], \"raised\": [");
  print_raised(input);
  if (wrong)
    printf("], \"wrong\": \"input %d, %s: %s\"}\n", input - 1, arena_layout,
           wrong);
  else
    printf("]}\n");
  fflush(stdout);
  return !wrong;
}

static bool is_chosen(int seed, char **seeds) {
  for (char **chosen = seeds; *chosen; chosen++)
    if (atoi(*chosen) == seed)
      return true;
  return !*seeds;
}

int main(int argc, char **argv) {
  arena_open();
  catch_signals();
  bool all_agree = true;
  for (const struct Program *const *program = __start_programs;
       program != __stop_programs; program++)
    if (is_chosen((*program)->seed, argv + 1))
      all_agree &= agrees(*program);
  return !all_agree;
}
