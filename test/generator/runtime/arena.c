#include "arena.h"
#include "elements.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  REGION = 16 << 20, // one for each buffer, with a guard at either end
  GUARD = 64 << 10,
  ROOM = REGION - 2 * GUARD,
  REACH = 3900 << 10, // from a buffer's pointer; two buffers fit one region
  MARGIN = 512,       // compared beyond the end that has no guard
};

/// The elements that the reference touched.
struct Extent {
  long first, end;
  bool written;
};

/// The bytes of a region that hold buffers.
struct Span {
  char *begin, *end;
  bool written;
};

void *arena_pointers[MAX_BUFFERS];
char arena_layout[100];

static char *arena, *expected;
static const struct Program *program;
static const struct Input *input;
static u64 seed, draws;
static bool measuring;
static struct Extent extents[MAX_BUFFERS];
static struct Span spans[MAX_BUFFERS];
static int protections[MAX_BUFFERS];

static long draw(long count) { return (long)(hash(~seed, ++draws) % count); }
static char *room(int region) { return arena + region * REGION + GUARD; }
static int size_of(int b) { return program->buffers[b].size; }
static long first_byte(int b) { return extents[b].first * size_of(b); }
static long end_byte(int b) { return extents[b].end * size_of(b); }
static bool is_used(int b) { return extents[b].first != extents[b].end; }

static bool is_real(int b) {
  enum Contents contents = program->buffers[b].contents;
  return contents == REAL || contents == WHOLE;
}

static void protect(int region, int access) {
  if (protections[region] != access && mprotect(room(region), ROOM, access))
    abort();
  protections[region] = access;
}

static void unprotect_all(void) {
  for (int region = 0; region < MAX_BUFFERS; region++)
    protect(region, PROT_READ | PROT_WRITE);
}

static uintptr_t region_of(const void *address) {
  return ((uintptr_t)address - (uintptr_t)arena) / REGION;
}

void arena_release(const void *address) {
  protect(region_of(address), PROT_NONE);
}

/// The element of a buffer that holds the byte at an offset.
static long element_at(int b, long offset) {
  return (offset < 0 ? offset - size_of(b) + 1 : offset) / size_of(b);
}

void arena_open(void) {
  // A pointer may lie outside what is reached from it, hence the spare regions.
  arena = mmap(0, (MAX_BUFFERS + 2) * REGION, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expected = malloc(MAX_BUFFERS * REGION);
  if (arena == MAP_FAILED || !expected)
    abort();
  arena += REGION;
}

static uintptr_t row_pointer(int b, long row) {
  const struct Buffer *table = &program->buffers[b];
  long places[] = {row, row, -row, row ^ 1, row / 2, row % 5};
  long place = places[hash(seed, b) % (input->hostile ? 6 : 4)];
  return (uintptr_t)arena_pointers[table->target] +
         place * input->values[table->value] * size_of(table->target);
}

static i64 table_index(int b, long place) {
  long near = MAX(place + (long)(hash(seed, b) % 3) - 1, 0);
  bool is_odd_one = hash(seed + b, place) % 61 == 0;
  long indices[] = {near,      near,     near, is_odd_one ? place / 2 : near,
                    place / 2, place ^ 3};
  return indices[hash(~seed, b) % (seed % 3 ? 3 : 6)];
}

static void fill(int b, long first, long end) {
  const struct Buffer *buffer = &program->buffers[b];
  // Tiny values make equal elements, and bounds that survive being overwritten.
  bool tiny = seed % 4 == 0;
  for (long i = first; i < end; i++) {
    char *element = (char *)arena_pointers[b] + i * buffer->size;
    if (buffer->contents == FIELDS)
      memcpy(element, &input->values[buffer->value + i], buffer->size);
    else if (buffer->contents == INDICES)
      memcpy(element, &(i64){table_index(b, i)}, buffer->size);
    else if (buffer->contents == ROWS)
      memcpy(element, &(uintptr_t){row_pointer(b, i)}, buffer->size);
    else
      element_fill(buffer, element, hash(seed + b, i), tiny);
  }
}

void arena_begin(const struct Program *next, int index) {
  program = next;
  input = &program->inputs[index];
  seed = hash(program->seed, index);
  draws = 0;
  measuring = true;
  strcpy(arena_layout, "no overlap");
  unprotect_all();
  for (int b = 0; b < MAX_BUFFERS; b++) {
    spans[b] = (struct Span){0};
    extents[b] = (struct Extent){0};
    arena_pointers[b] = room(b) + ROOM / 2;
  }
}

/// Grows a buffer to hold an access, and fills what is new.
static bool grow(int b, long offset, long bytes) {
  if (offset < -REACH || offset + bytes > REACH)
    return false;
  if (offset >= first_byte(b) && offset + bytes <= end_byte(b))
    return true;
  long first = element_at(b, offset);
  long end = element_at(b, offset + bytes - 1) + 1;
  struct Extent *extent = &extents[b];
  if (!is_used(b))
    extent->first = extent->end = first;
  if (first < extent->first) {
    fill(b, first, extent->first);
    extent->first = first;
  }
  if (end > extent->end) {
    fill(b, extent->end, end);
    extent->end = end;
  }
  return true;
}

bool arena_touch(const void *address, size_t bytes, bool writes) {
  const char *at = address;
  uintptr_t region = region_of(at);
  if (region >= (uintptr_t)program->buffer_count || bytes > REACH)
    return false;
  if (measuring) {
    extents[region].written |= writes;
    return grow(region, at - (char *)arena_pointers[region], bytes);
  }
  spans[region].written |= writes;
  return at >= spans[region].begin && at + bytes <= spans[region].end;
}

/// Whether C's aliasing rules let two buffers share memory.
static bool may_overlap(int a, int b) {
  int kind = program->buffers[a].overlap;
  if (a == b || !is_used(a) || !is_used(b) || is_real(a) != is_real(b) ||
      kind <= 0 || kind != program->buffers[b].overlap)
    return false;
  return size_of(a) == size_of(b) || size_of(a) == 1 || size_of(b) == 1;
}

/// How many bytes after the host's pointer the guest's goes.
static long draw_distance(int host, int guest) {
  long size = size_of(guest);
  long after = end_byte(host) - first_byte(guest);
  long before = first_byte(host) - end_byte(guest);
  long distances[] = {
      0,
      (draw(5) - 2) * size,
      (draw(35) - 17) * size,
      after,
      before,
      after - size,
      before + size,
      before + draw((after - before) / size) * size,
      before + draw((after - before) / size) * size,
  };
  return distances[draw(sizeof distances / sizeof *distances)];
}

/// Puts the bytes from `first` to `end` of a buffer against a guard.
static void place(int b, long first, long end) {
  char *begin =
      first == end || draw(3) ? room(b) + ROOM - (end - first) : room(b);
  spans[b] = (struct Span){.begin = begin, .end = begin + (end - first)};
  arena_pointers[b] = begin - first;
}

static void overlap(int host, int guest, long distance) {
  long first = MIN(first_byte(host), first_byte(guest) + distance);
  long end = MAX(end_byte(host), end_byte(guest) + distance);
  place(host, element_at(host, first) * size_of(host),
        (element_at(host, end - 1) + 1) * size_of(host));
  spans[guest] = (struct Span){0};
  arena_pointers[guest] = (char *)arena_pointers[host] + distance;
  snprintf(arena_layout, sizeof arena_layout, "%s = %s %+ld bytes",
           program->buffers[guest].name, program->buffers[host].name, distance);
}

static void overlap_a_pair(void) {
  for (int tries = 0; tries < 100; tries++) {
    int host = draw(program->buffer_count), guest = draw(program->buffer_count);
    if (may_overlap(host, guest) && size_of(host) >= size_of(guest) &&
        (extents[host].written || extents[guest].written))
      return overlap(host, guest, draw_distance(host, guest));
  }
}

static void share_blocks(void) {
  for (int b = 0; b < program->buffer_count; b++) {
    int other = program->buffers[b].target;
    if (program->buffers[b].overlap != SAME_BLOCK || !is_used(b) ||
        !is_used(other))
      continue;
    if (size_of(b) > size_of(other))
      overlap(b, other, 0);
    else
      overlap(other, b, 0);
  }
}

static struct Span with_margin(int region) {
  struct Span span = spans[region];
  if (span.begin) {
    // Whole elements, so that the comparison stays in step with them.
    long size = size_of(region), margin = (MARGIN + size - 1) / size * size;
    if (span.begin > room(region))
      span.begin -= margin;
    if (span.end < room(region) + ROOM)
      span.end += margin;
  }
  return span;
}

static void fill_all(void) {
  unprotect_all();
  for (int b = 0; b < program->buffer_count; b++) {
    struct Span span = with_margin(b);
    if (span.begin)
      memset(span.begin, 0x3b, span.end - span.begin);
  }
  // Fields come last, so that they start right under an array that covers them.
  for (int fields = 0; fields < 2; fields++)
    for (int b = 0; b < program->buffer_count; b++)
      if ((program->buffers[b].contents == FIELDS) == fields)
        fill(b, extents[b].first, extents[b].end);
}

void arena_place(void) {
  measuring = false;
  for (int b = 0; b < program->buffer_count; b++)
    place(b, first_byte(b), end_byte(b));
  if (input->hostile && draw(4))
    overlap_a_pair();
  share_blocks();
  fill_all();
}

void arena_keep(void) {
  unprotect_all();
  for (int b = 0; b < program->buffer_count; b++) {
    struct Span span = with_margin(b);
    if (span.begin)
      memcpy(expected + b * REGION, span.begin, span.end - span.begin);
  }
}

void arena_rewind(void) {
  fill_all();
  for (int b = 0; b < program->buffer_count; b++)
    if (!spans[b].written)
      protect(b, PROT_READ);
}

const char *arena_difference(void) {
  unprotect_all();
  for (int b = 0; b < program->buffer_count; b++) {
    struct Span span = with_margin(b);
    const char *want = expected + b * REGION;
    if (!span.written || !memcmp(span.begin, want, span.end - span.begin))
      continue;
    for (char *at = span.begin; at < span.end;
         at += size_of(b), want += size_of(b))
      if (!elements_equal(&program->buffers[b], at, want))
        return arena_describe(at);
  }
  return 0;
}

static uintptr_t distance_to(int b, const void *address) {
  uintptr_t at = (uintptr_t)address, base = (uintptr_t)arena_pointers[b];
  uintptr_t first = base + first_byte(b), end = base + end_byte(b);
  return at < first ? first - at : at < end ? 0 : at - end + 1;
}

const char *arena_describe(const void *address) {
  static char text[100];
  int b = 0;
  for (int other = 1; other < program->buffer_count; other++)
    if (distance_to(other, address) < distance_to(b, address))
      b = other;
  if (distance_to(b, address) > GUARD)
    return "an address far from every buffer";
  long offset = (const char *)address - (char *)arena_pointers[b];
  snprintf(text, sizeof text, "%s[%ld] (the reference uses %ld to %ld)",
           program->buffers[b].name, element_at(b, offset), extents[b].first,
           extents[b].end - 1);
  return text;
}
