// A deferred store is made in an exit that also leaves the loop in which its address was computed.
//
// RUN: %same-output %s -passes=nestfold-load-pre -nestfold-force | FileCheck %s

int printf(const char *, ...);
_Noreturn void exit(int);

static unsigned long To[100];

_Noreturn void stop(void) {
  for (int At = 0; At < 100; At++)
    printf("%lu\n", To[At]);
  exit(0);
}

void sums(unsigned long *restrict Sums, const unsigned *restrict From, unsigned N) {
  for (unsigned Row = 0; Row < N; Row++)
    for (unsigned Column = 0; Column < N; Column++)
      // CHECK: exits-of-a-nest.c:[[@LINE+1]]:{{.*}} deferred their stores
      for (unsigned At = 0; At < N; At++) {
        Sums[Column * N + Row] += From[At];
        if (Row + At >= 15)
          stop();
      }
}

int main(void) { sums(To, (unsigned[10]){1, 2, 3, 4, 5, 6, 7, 8, 9}, 10); }
