// All that a generated program includes. It is compiled twice: as the
// reference, with REFERENCE defined, and through nestfold.
#ifndef PRELUDE_H
#define PRELUDE_H

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef __SIZE_TYPE__ size_t;
typedef u16 __attribute__((may_alias)) any16;

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

#ifdef __cplusplus
#define restrict __restrict
#define EXTERN extern "C"
#else
#define EXTERN extern
#endif

// Both builds must make these calls in the same order, with the same values.
EXTERN void note(u64 value);
EXTERN void note_real(double value);
EXTERN void watch(const void *byte);
EXTERN void poke(void *byte);
EXTERN void leave_if(int condition);

EXTERN __attribute__((const)) u32 scramble(u32 value);

/// Frees the buffer that `block` is in. Any later access to it faults.
EXTERN void release(void *block);
/// Has another thread wait on `turn`. At each hand-over it reads and changes
/// the elements, `step` bytes each, at `first` and around the given index.
EXTERN void lend(int *turn, void *first, size_t step);
EXTERN void hand_over(int *turn, int index);

#ifdef ATOMICS
// The optimizer sees this body. The linker sends the calls to one that does the
// other thread's work on the spot, so that no run depends on timing.
__attribute__((noinline)) void hand_over(int *turn, int index) {
  __atomic_store_n(turn, 2 * index + 1, __ATOMIC_RELEASE);
  while (__atomic_load_n(turn, __ATOMIC_ACQUIRE))
    ;
}
#endif

__attribute__((noinline)) static void tick(u32 *count) {
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

// Callbacks that compute, set errno, read what they are given, and write it.
typedef double (*Link)(double *context, double value);
static double link_half(double *context, double value) { return value / 2; }
static double link_log(double *context, double value) {
  return __builtin_log(value);
}
__attribute__((noinline)) static double link_scaled(double *context,
                                                    double value) {
  return *context * value;
}
static double link_store(double *context, double value) {
  return *context = value;
}
static const Link links[] = {link_half, link_log, link_scaled, link_store};

enum Contents {
  SMALL,   // integers that seldom overflow
  WIDE,    // any bits
  REAL,    // from -1 to 1
  WHOLE,   // reals that add up exactly in any order
  HALF,    // _Float16 from -1 to 1
  BRAIN,   // __bf16 from -1 to 1
  FRAGILE, // bits that are only copied: signalling NaNs, subnormals and others
  RECORD,  // structs, laid out as in `fields`
  FIELDS,  // the input's values from `value` on
  INDICES, // mostly their own places, give or take one
  ROWS,    // pointers into the buffer `target`, at the pitch in `value`
};

struct Buffer {
  const char *name;
  int size; // of an element
  enum Contents contents;
  // What it may overlap: 0, nothing; 1, other usual types, as C allows;
  // SAME_BLOCK, always `target`; otherwise, buffers with the same number.
  int overlap;
  int value, target;
  int width; // in bits, of an unsigned integer that has padding
  // A letter for each field: f or d for REAL, or the size of a FRAGILE one.
  const char *fields;
};

enum { MAX_BUFFERS = 20, MAX_VALUES = 40, SAME_BLOCK = -1 };

struct Input {
  int hostile; // buffers may overlap
  i64 values[MAX_VALUES];
  int large; // may take long
};

struct Program {
  int seed;
  void (*call)(int rewritten, const i64 *values, void *const *pointers);
  const struct Buffer *buffers;
  int buffer_count;
  const struct Input *inputs;
  int input_count;
  int ignores_errno;
};

#ifdef __NO_MATH_ERRNO__
#define IGNORES_ERRNO 1
#else
#define IGNORES_ERRNO 0
#endif

#ifdef REFERENCE
#define KERNEL(seed) EXTERN void reference_##seed
// A stock build holds only the kernels that are in doubt.
#define DECLARE(seed, ...)                                                     \
  KERNEL(seed)(__VA_ARGS__);                                                   \
  EXTERN __attribute__((weak)) void kernel_##seed(__VA_ARGS__)
#define COUNT(array) (int)(sizeof array / sizeof *array)
#define REGISTER(seed)                                                         \
  static const struct Program program_##seed = {                               \
      seed,           call_##seed,                                             \
      buffers_##seed, COUNT(buffers_##seed),                                   \
      inputs_##seed,  COUNT(inputs_##seed),                                    \
      IGNORES_ERRNO};                                                          \
  __attribute__((                                                              \
      used,                                                                    \
      section("programs"))) static const struct Program *const entry_##seed =  \
      &program_##seed
/// Counts as writing the bytes.
EXTERN void claim(void *first, size_t bytes);
EXTERN void clear(void *to, size_t bytes);
EXTERN void copy(void *to, const void *from, size_t bytes);
#else
#define KERNEL(seed) EXTERN void kernel_##seed
#define clear(to, bytes) __builtin_memset(to, 0, bytes)
#define copy __builtin_memcpy
#endif

#endif
