// Recurrences side by side are kept in registers, and still packed into vectors.

// RUN: %clang --target=x86_64-linux-gnu -O2 -fno-unroll-loops -S -emit-llvm -o - %s | FileCheck %s

// CHECK-LABEL: @four_channels(
// CHECK: phi <4 x float>
// CHECK: load <4 x float>
// CHECK-NOT: load
// CHECK: store <4 x float>
void four_channels(float *To, const float *restrict From, long N) {
  for (long I = 4; I < 4 * N; I += 4) {
    To[I] = From[I] + 0.5f * To[I - 4];
    To[I + 1] = From[I + 1] + 0.5f * To[I - 3];
    To[I + 2] = From[I + 2] + 0.5f * To[I - 2];
    To[I + 3] = From[I + 3] + 0.5f * To[I - 1];
  }
}
