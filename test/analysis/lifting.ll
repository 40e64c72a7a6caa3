; What looks like a polynomial, and is one only on a condition, or not at all.

; Older versions cannot read errnomem.
; REQUIRES: llvm-21-or-later
; RUN: %opt '-passes=print<nestfold-accesses>' -disable-output %s 2>&1 | FileCheck %s

; A freeze of poison is any value, so the sum must not overflow.
; CHECK-LABEL: in frozen:
; CHECK-NEXT: write 1 at {{.*}}%k
; CHECK-NEXT: check -%k + 2147483548 >= 0
define void @frozen(ptr %a, i32 noundef %k) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = add nsw i32 %i, %k
  %index = freeze i32 %sum
  %p = getelementptr i8, ptr %a, i32 %index
  store i8 0, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: in frozen_poison:
; CHECK-NEXT: write at an irregular address
define void @frozen_poison(ptr %a, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = add i32 %i, %k
  %index = freeze i32 %sum
  %p = getelementptr i8, ptr %a, i32 %index
  store i8 0, ptr %p
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The address has the bits of one in b, but alias analysis knows it as a's.
; CHECK-LABEL: in other_base:
; CHECK-NEXT: write at an irregular address
define void @other_base(ptr noalias %a, ptr %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %q = getelementptr i8, ptr %b, i64 %i
  %to = ptrtoint ptr %q to i64
  %from = ptrtoint ptr %a to i64
  %distance = sub i64 %to, %from
  %p = getelementptr i8, ptr %a, i64 %distance
  store i8 0, ptr %p
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A mask only widens if the low bits that it clears are zero already.
; CHECK-LABEL: in masks:
; CHECK-NEXT: write 1 at {{.*}}16*#%loop
; CHECK-NEXT: write at an irregular address
define void @masks(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %scaled = shl i64 %i, 4
  %widened = and i64 %scaled, 4294967280
  %p = getelementptr i8, ptr %a, i64 %widened
  store i8 0, ptr %p
  %rounded = and i64 %scaled, 4294967264
  %q = getelementptr i8, ptr %a, i64 %rounded
  store i8 0, ptr %q
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A call that sets errno may change an int, but no wider field.
; CHECK-LABEL: in narrow_field:
; CHECK: no guard: the call to sqrt has effects
define void @narrow_field(ptr %field) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %n = load i32, ptr %field
  call double @sqrt(double -1.0)
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: in wide_field:
; CHECK: fetch load(%field)
define void @wide_field(ptr %field) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %n = load i64, ptr %field
  call double @sqrt(double -1.0)
  %next = add nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

declare double @sqrt(double) nounwind willreturn memory(errnomem: write)
