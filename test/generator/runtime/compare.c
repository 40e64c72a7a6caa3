// Runs both builds of every linked program on each of its inputs, and prints
// one line of JSON for each program.
//
// The reference traps on undefined behaviour and reports its accesses. An input
// on which it traps, strays from its buffers or runs too long is discarded.

#include "arena.h"
#include "heap.h"

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>

enum { ACCESSES = 5000000, LARGE_ACCESSES = 100000000 };
enum { SECONDS = 3, STACK = 1 << 20 };
enum Ending { RETURNED, LEFT, INVALID, FAULTED, HUNG };

struct Outcome {
  enum Ending ending;
  u64 calls;
  int error;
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

#define REPORT_ACCESSES(bytes)                                                 \
  void __sanitizer_cov_load##bytes(void *at) { touch(at, bytes, false); }      \
  void __sanitizer_cov_store##bytes(void *at) { touch(at, bytes, true); }
REPORT_ACCESSES(1)
REPORT_ACCESSES(2)
REPORT_ACCESSES(4)
REPORT_ACCESSES(8)
void __sanitizer_cov_trace_pc(void) {}

void(clear)(void *to, size_t bytes) {
  if (bytes)
    touch(to, bytes, true);
  memset(to, 0, bytes);
}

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

static struct Outcome run(const struct Program *program, int input,
                          bool rewritten) {
  in_reference = !rewritten;
  stack_top = (uintptr_t)__builtin_frame_address(0);
  accesses_left = program->inputs[input].large ? LARGE_ACCESSES : ACCESSES;
  calls = 0;
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {SECONDS}}, 0);
  errno = 0;
  enum Ending ending = sigsetjmp(escape, false);
  if (ending == RETURNED)
    program->call(rewritten, program->inputs[input].values, arena_pointers);
  return (struct Outcome){ending, calls, errno};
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

/// Runs the rewritten kernel, with the heap request numbered `refused` failing.
static const char *replay(const struct Program *program, int input,
                          struct Outcome want, int refused, int *requests) {
  arena_rewind();
  heap_begin(refused);
  struct Outcome got = run(program, input, true);
  struct HeapUse use = heap_end();
  *requests = use.requests;
  const char *wrong = difference(want, got);
  return wrong ? wrong : use.misuse;
}

/// A kernel that allocates must also be right when its first or last request
/// fails.
static const char *judge(const struct Program *program, int input,
                         struct Outcome want) {
  int requests, ignored;
  const char *wrong = replay(program, input, want, NO_REFUSAL, &requests);
  if (wrong || !requests)
    return wrong;
  __nestfold_trace("heap");
  wrong = replay(program, input, want, 0, &ignored);
  if (!wrong && requests > 1)
    wrong = replay(program, input, want, requests - 1, &ignored);
  if (!wrong)
    return 0;
  static char text[250];
  snprintf(text, sizeof text, "after a failed allocation, %s", wrong);
  return text;
}

static bool agrees(const struct Program *program) {
  int input, compared = 0;
  const char *wrong = 0;
  path_count = 0;
  for (input = 0; input < program->input_count && !wrong; input++) {
    arena_begin(program, input);
    if (run(program, input, false).ending == INVALID)
      continue;
    arena_place();
    struct Outcome want = run(program, input, false);
    if (want.ending == INVALID)
      continue;
    arena_keep();
    wrong = judge(program, input, want);
    compared++;
  }
  printf("{\"seed\": %d, \"compared\": %d, \"discarded\": %d, \"ran\": [",
         program->seed, compared, input - compared);
  for (int i = 0; i < path_count; i++)
    printf("%s\"%s\"", i ? ", " : "", paths[i]);
  if (wrong)
    printf("], \"wrong\": \"input %d, %s: %s\"}\n", input - 1, arena_layout,
           wrong);
  else
    printf("]}\n");
  fflush(stdout);
  return !wrong;
}

int main(void) {
  arena_open();
  catch_signals();
  bool all_agree = true;
  for (const struct Program *const *program = __start_programs;
       program != __stop_programs; program++)
    all_agree &= agrees(*program);
  return !all_agree;
}
