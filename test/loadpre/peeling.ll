; The latch keeps its exit test, so LLVM can still peel the loop.

; RUN: %opt -nestfold-force '-passes=nestfold-load-pre<no-split-backedge-load-pre>' \
; RUN:   -pass-remarks=nestfold -S %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=REMARK
; RUN: FileCheck %s < %t.ll
; RUN: opt -passes=loop-unroll -pass-remarks=loop-unroll -disable-output %t.ll 2>&1 \
; RUN:   | FileCheck %s --check-prefix=PEELED
; RUN: %same-output %s '-passes=nestfold-load-pre<no-split-backedge-load-pre>,loop-unroll' \
; RUN:   -nestfold-force

; REMARK: replaced 1 load with values kept in registers, reloading on the paths that lose them
; PEELED: peeled loop by 1 iterations

@level = global i32 3
@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

; CHECK: header:
; CHECK-NOT: load
; CHECK: rare:
; CHECK: load i32, ptr %level
; CHECK: latch:
; CHECK: br i1 %more, label %header, label %exit
define i32 @total(ptr %level, i32 %n) {
entry:
  br label %header

header:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %weight = phi i32 [ 1, %entry ], [ 3, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %next, %latch ]
  %l = load i32, ptr %level
  %product = mul i32 %l, %weight
  %next = add i32 %sum, %product
  %low = and i32 %next, 3
  %due = icmp eq i32 %low, 0
  br i1 %due, label %rare, label %latch

rare:
  call void @adjust(ptr %level)
  br label %latch

latch:
  %i.next = add nsw i32 %i, 1
  %more = icmp slt i32 %i.next, %n
  br i1 %more, label %header, label %exit

exit:
  ret i32 %next
}

define void @adjust(ptr %level) nofree nosync {
  %old = load i32, ptr %level
  %new = add i32 %old, 2
  store i32 %new, ptr %level
  ret void
}

define i32 @main() {
  %sum = call i32 @total(ptr @level, i32 20)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret i32 0
}
