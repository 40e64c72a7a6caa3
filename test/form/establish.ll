; RUN: %opt '-passes=require<memoryssa>,nestfold-canon,verify<nestfold-form>' -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: %same-output %s -passes=nestfold-canon

; A second run changes nothing, and nor do LLVM's passes.
; RUN: opt -S < %t.ll > %t.once.ll
; RUN: %opt -passes=nestfold-canon,loop-simplify,lcssa -S < %t.ll | diff %t.once.ll -

; CHECK-LABEL: @lacks_everything(
; CHECK:       loop.preheader:
; CHECK-NEXT:    %i.in = phi i32 [ 0, %entry ], [ 1, %other ]
; CHECK:       loop:
; CHECK-NEXT:    %i = phi i32 [ %i.in, %loop.preheader ], [ [[NEXT:%.*]], %loop.latch ]
; CHECK-DAG:     [[NEXT]] = phi i32 [ %by1, %loop ], [ %by3, %odd ]
; CHECK-DAG:     br label %loop, !llvm.loop
; CHECK:       loop.exit:
; CHECK-NEXT:    %out.in = phi i32 [ %by3, %odd ]
; CHECK:       exit:
; CHECK-NEXT:    %out = phi i32 [ -1, %other ], [ %out.in, %loop.exit ]
define i32 @lacks_everything(i32 %n) {
entry:
  %small = icmp ult i32 %n, 5
  br i1 %small, label %loop, label %other
other:
  %huge = icmp ugt i32 %n, 100
  br i1 %huge, label %exit, label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ 1, %other ], [ %by1, %loop ], [ %by3, %odd ]
  %by1 = add i32 %i, 1
  %is.odd = trunc i32 %i to i1
  br i1 %is.odd, label %odd, label %loop, !llvm.loop !0
odd:
  %by3 = add i32 %i, 3
  %more = icmp ult i32 %by3, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  %out = phi i32 [ -1, %other ], [ %by3, %odd ]
  ret i32 %out
}

; A value gets a phi for each loop that it leaves. One that it already has stays.
; CHECK-LABEL: @leaves_two_loops(
; CHECK:       latch:
; CHECK-NEXT:    %sum.lcssa = phi i32 [ %sum, %inner ]
; CHECK-NEXT:    %kept = phi i32 [ %j, %inner ]
; CHECK:       exit:
; CHECK-NEXT:    %sum.lcssa.lcssa = phi i32 [ %sum.lcssa, %latch ]
; CHECK-NEXT:    ret i32 %sum.lcssa.lcssa
define i32 @leaves_two_loops(i32 %n) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 1, %outer ], [ %j.next, %inner ]
  %sum = add i32 %i, %j
  %j.next = shl i32 %j, 1
  %again = icmp ult i32 %j.next, %n
  br i1 %again, label %inner, label %latch
latch:
  %kept = phi i32 [ %j, %inner ]
  %i.next = add i32 %i, %kept
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %outer, label %exit
exit:
  ret i32 %sum
}

; %i is unchanged on one backedge, so this is a nest.
; CHECK-LABEL: @shared_header(
; CHECK:       loop.outer:
; CHECK-DAG:     %i.in = phi i32 [ 0, %entry ], [ %i.next, %row.end ]
; CHECK:       loop:
; CHECK-NEXT:    %j = phi
; CHECK:         br i1 %again, label %loop, label %row.end
; CHECK:         br i1 %more, label %loop.outer, label %exit
define i32 @shared_header(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i, %loop ], [ %i.next, %row.end ]
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ], [ 0, %row.end ]
  %j.next = add i32 %j, 1
  %again = icmp ult i32 %j.next, %i
  br i1 %again, label %loop, label %row.end
row.end:
  %i.next = add i32 %i, %j.next
  %more = icmp ult i32 %i.next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %i.next
}

; CHECK-LABEL: @entered_from_dead_code(
; CHECK-NOT:   dead
; CHECK:         ret void
define void @entered_from_dead_code(i1 %again) {
entry:
  br label %loop
dead:
  br label %latch
loop:
  br label %latch
latch:
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

@format = private constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = call i32 @lacks_everything(i32 %n)
  %b = call i32 @leaves_two_loops(i32 %n)
  %c = call i32 @shared_header(i32 %n)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  %next = add i32 %n, 1
  %done = icmp eq i32 %next, 110
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
