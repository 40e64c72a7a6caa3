// RUN: %clangxx -O2 %s -o %t && %t | FileCheck %s
// CHECK: {{^}}0 5{{$}}

// A member function may delete its object, and then runs a loop that reads a member only if the object is still there.
#include <cstdio>

struct Job {
  int scale = 3;
  char payload[1 << 22];

  __attribute__((noinline)) long finish(bool done, const short *weight, short *marks, int *errors, int n) {
    if (done)
      delete this;
    long sum = 0;
    for (int i = 0; i < n; i++) {
      if (__builtin_expect(weight[i] > 0, 1)) {
        sum += scale;
        marks[i] = 1;
      }
      if (__builtin_expect(weight[i] == -1, 0))
        errors[i] = i;
    }
    return sum;
  }
};

short weight[100], marks[100];
int errors[100];
volatile bool done = true;
volatile int n = 100;

int main() {
  weight[5] = -1; // No weight is positive, so the loop never reads the member.
  long sum = (new Job)->finish(done, weight, marks, errors, n);
  std::printf("%ld %d\n", sum, errors[5]);
}
