// A count that is not known may be short, so the rolled loop must not slow short runs down.
// RUN: %clang --target=x86_64-linux-gnu -O2 -mllvm -nestfold-enable-schedule=false -c %s -o /dev/null \
// RUN:   -Rpass=nestfold-reroll -Rpass-missed=nestfold-reroll 2>&1 | FileCheck %s
// RUN: %same-output %s -O2 -mllvm -nestfold-enable-schedule=false > /dev/null

#define X4(Code) Code Code Code Code
#define KERNEL __attribute__((noinline))
int printf(const char *, ...);

KERNEL void update(float *W, float *X, float *Steps, unsigned Taps, int N) {
  for (int I = 0; I < N; I++) {
    float *To = W, *From = X + I, Step = Steps[I];
    // CHECK: short-runs.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one; guarded on trip counts that gain
    for (unsigned K = Taps / 4; K > 0; K--) {
      X4(*To++ += Step * *From++;)
    }
    for (unsigned K = Taps % 4; K > 0; K--)
      *To++ += Step * *From++;
    Steps[I] = W[0];
  }
}

// Flattening may join these rows, so they get no guard.
void rows(float *A, unsigned Width, int Height, long Pitch) {
  for (int Y = 0; Y < Height; Y++) {
    float *P = A + Y * Pitch;
    // CHECK: short-runs.c:[[@LINE+1]]:{{.*}} rerolled 4 copies into one [
    for (unsigned K = Width; K > 0; K--) {
      X4(*P++ *= 3;)
    }
  }
}

void filter(int *Out, short *X, short *H, unsigned Taps, int N) {
  for (int I = 0; I < N; I++) {
    short *A = X + I, *B = H;
    int Sum = 0;
    // CHECK: short-runs.c:[[@LINE+1]]:{{.*}} not rerolled: it would not be faster
    for (unsigned K = Taps / 4; K > 0; K--) {
      X4(Sum += *A++ * *B++;)
    }
    Out[I] = Sum;
  }
  // CHECK: short-runs.c:[[@LINE+1]]:{{.*}} a deeper nest takes the time
  for (unsigned K = Taps / 4; K > 0; K--) {
    X4(*H++ = *X++;)
  }
}

void transpose_pairs(float *To, float *From, long Rows, long Columns) {
  for (long I = 0; I < Rows; I++) {
    float *P = To + 2 * I;
    // CHECK: short-runs.c:[[@LINE+1]]:{{.*}} may not continue where the last one ends
    for (long J = 0; J < Columns; J++, P += 2 * Rows)
      P[0] = *From++, P[1] = *From++;
  }
}

// Each state comes back to itself by way of the other.
void two_channels(float *restrict Out, float *In, float Left, float Right, unsigned N) {
  // CHECK: short-runs.c:[[@LINE+1]]:{{.*}} each copy needs the result of the one before
  for (; N > 0; N--) {
    X4(*Out++ = Left = Left * 0.5f + *In++; *Out++ = Right = Right * 0.5f + *In++;)
  }
}

int main(void) {
  static float W[80], X[90], Steps[5];
  for (unsigned Taps = 0; Taps < 80; Taps++) {
    for (int I = 0; I < 90; I++)
      X[I] = I % 3 - 1, W[I % 80] = I % 5, Steps[I % 5] = I % 4;
    update(W, X, Steps, Taps, 5);
    for (int I = 0; I < 80; I++)
      printf("%g ", W[I]);
  }
}
