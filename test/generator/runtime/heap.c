#include "heap.h"

#include <errno.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD = 64 << 10, MAX_BLOCKS = 32, MAX_BYTES = 64 << 20, JUNK = 0xa7 };

static struct Block {
  char *mapping, *begin, *end, *guard;
} blocks[MAX_BLOCKS];

static bool active;
static int refused;
static struct HeapUse use;

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t bytes);
void __real_free(void *pointer);

static struct Block *block_at(void *begin) {
  for (struct Block *block = blocks; block < blocks + MAX_BLOCKS; block++)
    if (block->begin == begin)
      return block;
  return 0;
}

static void *allocate(size_t alignment, size_t bytes, int contents) {
  struct Block *block = block_at(0);
  if (use.requests++ == refused || bytes > MAX_BYTES || !block) {
    errno = ENOMEM;
    return 0;
  }
  size_t padded = (bytes + alignment - 1) & -alignment;
  size_t room = (padded + GUARD - 1) & -(size_t)GUARD;
  char *mapping =
      mmap(0, room + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED ||
      mprotect(mapping + GUARD, room, PROT_READ | PROT_WRITE))
    abort();
  char *guard = mapping + GUARD + room, *begin = guard - padded;
  *block = (struct Block){mapping, begin, begin + bytes, guard};
  memset(begin, JUNK, padded);
  return memset(begin, contents, bytes);
}

static void release(struct Block *block) {
  for (char *padding = block->end; padding < block->guard; padding++)
    if (*padding != (char)JUNK)
      use.misuse = "wrote past a heap block";
  munmap(block->mapping, block->guard + GUARD - block->mapping);
  *block = (struct Block){0};
}

void *__wrap_malloc(size_t bytes) {
  return active ? allocate(alignof(max_align_t), bytes, JUNK)
                : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size) {
  return active ? allocate(alignof(max_align_t), count * size, 0)
                : __real_calloc(count, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return active ? allocate(alignment, bytes, JUNK)
                : __real_aligned_alloc(alignment, bytes);
}

void __wrap_free(void *pointer) {
  if (!active || !pointer)
    __real_free(pointer);
  else if (block_at(pointer))
    release(block_at(pointer));
  else
    use.misuse = "freed what is no heap block";
}

void heap_begin(int refuse) {
  active = true;
  refused = refuse;
  use = (struct HeapUse){0};
}

struct HeapUse heap_end(void) {
  active = false;
  for (struct Block *block = blocks; block < blocks + MAX_BLOCKS; block++)
    if (block->begin) {
      release(block);
      use.misuse = "leaked a heap block";
    }
  return use;
}
