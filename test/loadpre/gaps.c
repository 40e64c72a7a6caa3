// Once the fields are in registers, the vectoriser could take this loop. It would add the tags too, as if they were
// doubles, and so raise the invalid flag. A linker runs it again after nestfold.
//
// RUN: clang -O2 -Xclang -disable-llvm-passes -fno-strict-aliasing -march=x86-64-v3 -emit-llvm -c %s -o %t.bc
// RUN: %opt -passes='function(sroa,simplifycfg,nestfold-load-pre),default<O2>' -pass-remarks=nestfold -S %t.bc 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='x double>'
// CHECK: replaced {{[0-9]+}} loads
// CHECK: fadd double

typedef struct { long Tag; double Value; long Other; } Item;
typedef struct { long Count; Item *From, *To; } Lists;

void twice(Lists *L) {
  for (long I = 0; I < L->Count; I++) {
    L->To[I].Tag = L->From[I].Tag;
    L->To[I].Value = L->From[I].Value + L->From[I].Value;
    L->To[I].Other = L->From[I].Other;
  }
}
