// The heap as a rewritten kernel sees it. Link with --wrap for malloc, calloc,
// aligned_alloc and free.
//
// Each block is full of junk, ends at a guard page and is aligned no better
// than C promises.
#ifndef HEAP_H
#define HEAP_H

enum { NO_REFUSAL = -1 };

struct HeapUse {
  int requests;
  /// What the kernel did wrong, or null.
  const char *misuse;
};

/// Takes over the heap. The request numbered `refused`, from 0, fails.
void heap_begin(int refused);
struct HeapUse heap_end(void);

#endif
