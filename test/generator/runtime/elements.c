#include "elements.h"

#include <float.h>
#include <math.h>
#include <string.h>

/// The bytes of a long double that are not padding.
enum { LONG_BYTES = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double) };

u64 hash(u64 a, u64 b) {
  u64 x = (a ^ a >> 31) * 0x9e3779b97f4a7c15u + b + 1;
  x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9u;
  return x ^ x >> 32;
}

/// Bits that would not survive being treated as a real number: about half are
/// signalling NaNs or subnormals, in the format that has their size.
static u64 fragile(u64 bits, int size) {
  int fraction = size == 8 ? 52 : size == 4 ? 23 : bits >> 40 & 1 ? 10 : 7;
  u64 sign = 1ull << (8 * size - 1), quiet = 1ull << (fraction - 1);
  u64 subnormal = (bits & (sign | (quiet - 1))) | 1;
  switch (size == 1 ? 2 : hash(bits, 0) % 4) {
  case 0:
    return subnormal;
  case 1:
    return subnormal | (sign - 2 * quiet);
  default:
    return bits;
  }
}

static struct Buffer field_of(char letter) {
  if (letter == 'f' || letter == 'd')
    return (struct Buffer){.size = letter == 'f' ? 4 : 8, .contents = REAL};
  return (struct Buffer){.size = letter - '0', .contents = FRAGILE};
}

static void fill_real(char *element, int size, double real) {
  if (size == sizeof(float)) {
    memcpy(element, &(float){real}, size);
  } else if (size == sizeof(double)) {
    memcpy(element, &real, size);
  } else {
    memset(element, 0, size);
    memcpy(element, &(long double){real}, LONG_BYTES);
  }
}

static void fill_integer(const struct Buffer *buffer, char *element, u64 low,
                         u64 high) {
  if (buffer->width && buffer->width < 64)
    low &= (1ull << buffer->width) - 1;
  if (buffer->width > 64)
    high &= (1ull << (buffer->width - 64)) - 1;
  memcpy(element, (u64[]){low, high}, buffer->size);
}

void element_fill(const struct Buffer *buffer, char *element, u64 bits,
                  bool tiny) {
  switch (buffer->contents) {
  case REAL:
    return fill_real(element, buffer->size, (i32)bits / 2147483648.0);
  case WHOLE:
    return fill_real(element, buffer->size, (int)(bits % 9) - 4);
  case HALF:
    return fill_integer(buffer, element, (bits & 0x8fff) + 0x2c00, 0);
  case BRAIN:
    return fill_integer(buffer, element, (bits & 0x81ff) + 0x3d80, 0);
  case FRAGILE:
    return fill_integer(buffer, element, fragile(bits, buffer->size), 0);
  case SMALL: {
    i64 value = tiny ? bits % 8 : bits % 199 - 99;
    return fill_integer(buffer, element, value, -(value < 0));
  }
  case RECORD:
    for (const char *letter = buffer->fields; *letter; letter++) {
      struct Buffer field = field_of(*letter);
      element_fill(&field, element, bits = hash(bits, 1), tiny);
      element += field.size;
    }
    return;
  default:
    return fill_integer(buffer, element, tiny ? bits % 8 : bits,
                        tiny ? 0 : bits * bits);
  }
}

static bool is_nan(const struct Buffer *buffer, const char *element) {
  switch (buffer->contents) {
  case REAL:
  case WHOLE:
    return buffer->size == sizeof(float) ? isnan(*(const float *)element)
           : buffer->size == sizeof(double)
               ? isnan(*(const double *)element)
               : isnan(*(const long double *)element);
  case HALF:
    return (*(const u16 *)element & 0x7fff) > 0x7c00;
  case BRAIN:
    return (*(const u16 *)element & 0x7fff) > 0x7f80;
  default:
    return false;
  }
}

bool elements_equal(const struct Buffer *buffer, const char *x, const char *y) {
  if (buffer->contents != RECORD)
    return !memcmp(x, y, buffer->size) ||
           (is_nan(buffer, x) && is_nan(buffer, y));
  for (const char *letter = buffer->fields; *letter; letter++) {
    struct Buffer field = field_of(*letter);
    if (!elements_equal(&field, x, y))
      return false;
    x += field.size;
    y += field.size;
  }
  return true;
}
