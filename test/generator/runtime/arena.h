// The memory that kernels work on.
//
// No generator has to know what its kernel touches. The reference reports each
// access, so a first run measures every buffer. The buffers are then placed so
// that they just fit: against a guard page, or against or over each other.
#ifndef ARENA_H
#define ARENA_H

#include "prelude.h"

#include <stdbool.h>

extern void *arena_pointers[MAX_BUFFERS];
/// Which buffers overlap, in words.
extern char arena_layout[100];

void arena_open(void);
/// Gives each buffer room to grow in, for the run that measures them.
void arena_begin(const struct Program *program, int input);
/// Places and fills the buffers as measured.
void arena_place(void);
/// Records an access of the reference. False if no buffer has room for it.
bool arena_touch(const void *address, size_t bytes, bool writes);
/// Makes the buffer at an address inaccessible until the next run.
void arena_release(const void *address);
/// Keeps what the reference left.
void arena_keep(void);
/// Puts the input back. What the reference did not write becomes read-only.
void arena_rewind(void);
/// Describes the first difference from what the reference left, or is null.
const char *arena_difference(void);
/// Names the element at an address, relative to the nearest buffer.
const char *arena_describe(const void *address);

#endif
