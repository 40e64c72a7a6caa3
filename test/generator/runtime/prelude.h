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

// Both builds must make these calls in the same order, with the same values.
void note(u64 value);
void note_real(double value);
void watch(const void *byte);
void poke(void *byte);
void leave_if(int condition);

__attribute__((const)) u32 scramble(u32 value);

enum Contents {
  SMALL,  // integers that seldom overflow
  WIDE,   // any bits
  REAL,   // from -1 to 1
  WHOLE,  // reals that add up exactly in any order
  FIELDS, // the input's values from `value` on
  ROWS,   // pointers into the buffer `target`, at the pitch in `value`
};

struct Buffer {
  const char *name;
  int size; // of an element
  enum Contents contents;
  int may_overlap;
  int value, target;
};

enum { MAX_BUFFERS = 20, MAX_VALUES = 40 };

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
};

#ifdef REFERENCE
#define KERNEL(seed) reference_##seed
#define COUNT(array) (int)(sizeof array / sizeof *array)
#define REGISTER(seed)                                                         \
  __attribute__((used,                                                         \
                 section("programs"))) static const struct Program *const      \
      program_##seed = &(const struct Program) {                               \
    seed, call_##seed, buffers_##seed, COUNT(buffers_##seed), inputs_##seed,   \
        COUNT(inputs_##seed)                                                   \
  }
void clear(void *to, size_t bytes);
void copy(void *to, const void *from, size_t bytes);
#else
#define KERNEL(seed) kernel_##seed
#define clear(to, bytes) __builtin_memset(to, 0, bytes)
#define copy __builtin_memcpy
#endif

#endif
