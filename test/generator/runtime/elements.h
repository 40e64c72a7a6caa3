// What the elements of a buffer hold, and when two of them count as equal.
#ifndef ELEMENTS_H
#define ELEMENTS_H

#include "prelude.h"

#include <stdbool.h>

u64 hash(u64 a, u64 b);

/// Makes an element out of random bits. With `tiny`, integers are below 8.
void element_fill(const struct Buffer *buffer, char *element, u64 bits,
                  bool tiny);
/// IEEE 754 leaves open which NaN an operation gives, so any computed NaN
/// equals any other. What is only copied must keep every bit.
bool elements_equal(const struct Buffer *buffer, const char *x, const char *y);

#endif
