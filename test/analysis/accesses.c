// Addresses and guards, on the IR that LLVM's simplification leaves.

// RUN: clang --target=x86_64 -O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-discard-value-names -S -emit-llvm %s -o - \
// RUN:   | %opt '-passes=nestfold-canon,print<nestfold-accesses>' -disable-output 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='no trip count' --implicit-check-not='no guard' --implicit-check-not=irregular

// CHECK-LABEL: in bumped:
// CHECK-NEXT: read 4 at %a + 4*#%for.body + 4*%columns*#%for.cond.preheader
// CHECK: check [%a, %a + 4*%columns*%rows) apart from [%y, %y + 4*%rows)
void bumped(float *y, const float *a, unsigned rows, unsigned columns) {
  while (rows--) {
    float sum = 0;
    for (unsigned left = columns; left > 0; left--)
      sum += *a++;
    *y++ = sum;
  }
}

// CHECK-LABEL: in triangle:
// CHECK: check [%x + 8, %x + 8*%n) apart from [%l + 8*%n, %l + 8*%n*%n - 8)
void triangle(double *x, const double *l, int n) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < i; k++)
      x[i] -= l[i * n + k];
}

// One check covers the three reads.
// CHECK-LABEL: in stencil:
// CHECK: check [%in + 4, %in + 4*%w*%h - 4) apart from
// CHECK-NOT: check
void stencil(float *out, const float *in, int w, int h) {
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++)
      out[y * w + x] = in[(y - 1) * w + x] + in[(y + 1) * w + x] + in[y * w + x - 1];
}

// The test of the range, which LLVM makes unsigned, bounds the footprint.
// CHECK-LABEL: in padded:
// CHECK-NEXT: read 4 at %in - 4*%r + 4*#%for.body4 + 4*#%for.body
// CHECK: check [%in, %in + 4*%n) apart from [%out, %out + 4*%n)
void padded(float *out, const float *in, int n, int r) {
  for (int x = 0; x < n; x++)
    for (int k = -r; k <= r; k++)
      if (x + k >= 0 && x + k < n)
        out[x] += in[x + k];
}

struct Bytes {
  int size;
  char *data;
};

// CHECK-LABEL: in fields:
// CHECK: write 1 at load(%b + 8) + #%for.body
// CHECK: fetch load(%b)
// CHECK: check [%b, %b + 16) apart from [load(%b + 8), load(%b + 8) + load(%b))
void fields(struct Bytes *b) {
  for (int i = 0; i < b->size; i++)
    b->data[i] += 1;
}
