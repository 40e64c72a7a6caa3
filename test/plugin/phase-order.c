// From source to vector code: LLVM's passes before and after ours must neither
// hide the nest nor fail to take the flat loop.

// DEFINE: %{remarks} = '-Rpass=nestfold-flatten|loop-vectorize' -fno-caret-diagnostics -S -o /dev/null %s
// RUN: %clang -O1 %{remarks} 2>&1 | FileCheck %s
// RUN: %clang -O2 %{remarks} 2>&1 | FileCheck %s --check-prefixes=CHECK,VECTOR
// RUN: %clang -O3 --target=x86_64 -march=x86-64-v3 %{remarks} 2>&1 | FileCheck %s --check-prefixes=CHECK,VECTOR
// RUN: %clang -O2 --target=armv7a-none-eabi -mfpu=neon -mfloat-abi=hard %{remarks} 2>&1 | FileCheck %s --check-prefixes=CHECK,VECTOR
// RUN: %clang -O2 -g -flto %{remarks} 2>&1 | FileCheck %s
// RUN: %clang -O2 -flto=thin %{remarks} 2>&1 | FileCheck %s

typedef struct {
  int width, height, channels, pitch;
  unsigned char *pixels;
} Image;

void invert(Image *image) {
  // CHECK-DAG: phase-order.c:[[@LINE+1]]:{{.*}} flattened 3 loops into one
  for (int y = 0; y < image->height; y++)
    for (int x = 0; x < image->width; x++)
      // VECTOR-DAG: phase-order.c:[[@LINE+1]]:{{.*}} vectorized loop
      for (int c = 0; c < image->channels; c++)
        image->pixels[y * image->pitch + x * image->channels + c] ^= 255;
}

int energy(const short *samples, unsigned frames, unsigned channels) {
  int sum = 0;
  // CHECK-DAG: phase-order.c:[[@LINE+1]]:{{.*}} flattened 2 loops into one
  while (frames--)
    // VECTOR-DAG: phase-order.c:[[@LINE+1]]:{{.*}} vectorized loop
    for (unsigned c = 0; c < channels; c++, samples++)
      sum += *samples * *samples;
  return sum;
}
