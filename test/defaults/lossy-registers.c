// Values stay in memory where a register could change them: x87 quiets a
// signalling NaN and keeps excess precision, and x86 flushes a subnormal bfloat.
//
// RUN: %clang -O2 --target=x86_64-linux-gnu -march=sapphirerapids -DT=__bf16 -Rpass=nestfold -Rpass-missed=nestfold -S -o /dev/null %s 2>&1 | FileCheck %s --check-prefix=LOSSY
// RUN: %clang -O2 --target=x86_64-linux-gnu -DT=_Float16 -Rpass=nestfold -Rpass-missed=nestfold -S -o /dev/null %s 2>&1 | FileCheck %s --check-prefix=LOSSY
// RUN: %clang -O2 --target=i386-linux-gnu -march=i686 -DT=float -Rpass=nestfold -Rpass-missed=nestfold -S -o /dev/null %s 2>&1 | FileCheck %s --check-prefix=LOSSY
// RUN: %clang -O2 --target=i386-linux-gnu -march=pentium3 -DT=double -Rpass=nestfold -Rpass-missed=nestfold -S -o /dev/null %s 2>&1 | FileCheck %s --check-prefix=LOSSY
// RUN: %clang -O2 --target=i386-linux-gnu -march=pentium4 -DT=double -Rpass=nestfold -S -o /dev/null %s 2>&1 | FileCheck %s --check-prefix=EXACT

// LOSSY-NOT: replaced
// LOSSY: loads not reused: {{.*}} could change its bits in a register
// LOSSY-NOT: replaced
// EXACT: replaced {{.*}} with values kept in registers
void shuffle(int n, T *restrict a, T *restrict out) {
  for (int i = 0; i < n; i++) {
    T value = a[i];
    a[i + 2] = a[i + 1];
    out[i] = value;
    a[i + 3] = value;
  }
}
