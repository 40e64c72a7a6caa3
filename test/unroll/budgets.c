// RUN: clang -O2 -Xclang -disable-llvm-passes -gline-tables-only -S -emit-llvm %s -o - \
// RUN:   | opt '-passes=sroa,simplifycfg,loop(loop-rotate),nestfold-canon' \
// RUN:       -load-pass-plugin=%plugin -S | opt -S > %t.ll
// DEFINE: %{unroll} = %opt -nestfold-force -pass-remarks=nestfold -pass-remarks-missed=nestfold -S
// RUN: %{unroll} '-passes=nestfold-unroll<full>' < %t.ll 2>&1 > /dev/null | FileCheck %s

// A refusal leaves the code as it was.
// RUN: %{unroll} '-passes=nestfold-unroll<count=4294967295>' < %t.ll 2> %t.remarks | diff %t.ll -
// RUN: FileCheck %s --check-prefix=HUGE --implicit-check-not=' unrolled a' < %t.remarks
// HUGE: not unrolled: the number of copies is past the budget of 1024
// RUN: %{unroll} '-passes=nestfold-unroll<count=1>' < %t.ll 2> %t.remarks | diff %t.ll -
// RUN: FileCheck %s --check-prefix=ONE < %t.remarks
// ONE: not unrolled: it would not be faster: one copy is the loop as it stands

void work(long);

#define TIMES4(Code) Code Code Code Code
#define TIMES16(Code) TIMES4(TIMES4(Code))

void copies(void) {
  // CHECK: :[[@LINE+1]]:{{.*}} fully unrolled a loop of 1024 iterations
  for (int I = 0; I < 1024; I++)
    work(I);
  // CHECK: :[[@LINE+1]]:{{.*}} the number of copies is past the budget of 1024
  for (int I = 0; I < 1025; I++)
    work(I);
  // CHECK: :[[@LINE+1]]:{{.*}} the number of copies is past the budget of 1024
  for (unsigned long I = 0; I != -1UL; I++)
    work(I);
}

void size(void) {
  // CHECK: :[[@LINE+3]]:{{.*}} fully unrolled a loop of 100 iterations
  // CHECK: :[[@LINE+1]]:{{.*}} instructions in the unrolled loop is past the budget of 16384
  for (int I = 0; I < 200; I++)
    for (int J = 0; J < 100; J++)
      work(J);
}

void growth(void) {
  // CHECK: :[[@LINE+2]]:{{.*}} fully unrolled a loop of 1000 iterations
  // CHECK: :[[@LINE+1]]:{{.*}} instructions added to the function is past the budget of
  TIMES16(for (int I = 0; I < 1000; I++){TIMES4(work(I);)})
}
