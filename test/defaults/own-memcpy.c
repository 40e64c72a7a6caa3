// RUN: %same-output %s -O2 -ffreestanding | FileCheck %s
// RUN: %same-output %s -O2 | FileCheck %s
// CHECK: not flattened: it is part of memcpy, which could come to call itself

// A program that supplies its own memcpy, which moves 32-byte blocks by struct assignment and then the odd bytes.
typedef __SIZE_TYPE__ size_t;
int printf(const char *, ...);

typedef struct __attribute__((may_alias)) { unsigned char byte[32]; } block;

__attribute__((noinline)) void *memcpy(void *restrict to, const void *restrict from, size_t n) {
  block *d = to;
  const block *s = from;
  size_t blocks = n / sizeof(block);
  for (size_t i = 0; i < blocks; i++)
    d[i] = s[i];
  for (size_t i = blocks * sizeof(block); i < n; i++)
    ((unsigned char *)to)[i] = ((const unsigned char *)from)[i];
  return to;
}

unsigned char source[1000], target[1000];
volatile size_t length = 1000;

int main(void) {
  for (int i = 0; i < 1000; i++)
    source[i] = (unsigned char)(i * 7);
  memcpy(target, source, length);
  unsigned sum = 0;
  for (int i = 0; i < 1000; i++)
    sum = sum * 31 + target[i];
  printf("%u\n", sum);
  return 0;
}
