; RUN: %opt '-passes=nestfold-unroll<count=2>' -pass-remarks-missed=nestfold -S %s 2> %t.remarks \
; RUN:   | FileCheck %s
; RUN: FileCheck %s --check-prefix=REMARK < %t.remarks

declare void @llvm.experimental.noalias.scope.decl(metadata)
declare void @barrier() convergent
declare void @unique() noduplicate

; What `restrict` promised for one iteration must not hold between two.
; CHECK-LABEL: @scopes(
; CHECK: load i32, ptr %a, align 4, !alias.scope [[FIRST:![0-9]+]]
; CHECK: store {{.*}} !noalias [[FIRST]]
; CHECK-NOT: [[FIRST]]
; CHECK: load i32, ptr %a, align 4, !alias.scope [[SECOND:![0-9]+]]
; CHECK: store {{.*}} !noalias [[SECOND]]
; CHECK-NOT: [[FIRST]]
; CHECK: br i1 {{.*}} !prof [[HALVED:![0-9]+]], !llvm.loop
define void @scopes(ptr %a, ptr %b) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %x = load i32, ptr %a, !alias.scope !0
  store i32 %x, ptr %b, !noalias !0
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 100
  br i1 %done, label %exit, label %loop, !prof !{!"branch_weights", i32 1, i32 99}
exit:
  ret void
}

; CHECK-LABEL: @no_remainder(
; CHECK-NOT: unroll.rounds
; CHECK-COUNT-2: br i1
; CHECK-SAME: !llvm.loop [[FOLLOWED:![0-9]+]]
define void @no_remainder(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !3
exit:
  ret void
}

; REMARK: not unrolled: the call to barrier must not be duplicated
define void @convergent(i1 %again) convergent {
  br label %loop
loop:
  call void @barrier()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; REMARK: not unrolled: the call to unique must not be duplicated
define void @noduplicate(i1 %again) {
  br label %loop
loop:
  call void @unique()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; It runs once, but its backedge cannot be removed.
; REMARK: not unrolled: {{.*}} must not be duplicated
define void @asm_latch() {
entry:
  br label %loop
loop:
  %first = phi i32 [ 0, %entry ], [ %next, %latch ]
  %next = add i32 %first, 1
  %done = icmp eq i32 %next, 1
  br i1 %done, label %exit, label %latch
latch:
  callbr void asm "", "!i"() to label %loop [ label %exit ]
exit:
  ret void
}

; CHECK: [[HALVED]] = !{!"branch_weights", i32 1, i32 50}
; CHECK: [[FOLLOWED]] = distinct !{[[FOLLOWED]], [[WANTED:![0-9]+]],
; CHECK: [[WANTED]] = !{!"llvm.loop.vectorize.enable", i1 true}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
!3 = distinct !{!3, !{!"llvm.loop.unroll.runtime.disable"}, !4}
!4 = !{!"llvm.loop.unroll.followup_unrolled", !{!"llvm.loop.vectorize.enable", i1 true}}
