; The flat loop: its counter and address, and what it keeps of the nest.

; RUN: %opt -passes=nestfold-flatten,simplifycfg -S %s | FileCheck %s
; A second run, as under full LTO, finds nothing to do, even in the fallback.
; RUN: %opt -passes=nestfold-flatten,nestfold-flatten -pass-remarks=nestfold -disable-output %s 2>&1 | count 2

; CHECK-LABEL: define void @constant(
; CHECK: inner:
; CHECK-NEXT: %flat = phi i64 [ 0, %entry ], [ %flat.next, %inner ]
; CHECK-NEXT: %p = getelementptr inbounds [4 x i8], ptr %a, i64 %flat
; CHECK-NEXT: store i32 1, ptr %p
; CHECK-NEXT: %flat.next = add nuw i64 %flat, 1
; CHECK-NEXT: %flat.test = icmp eq i64 %flat.next, 30
; CHECK-NEXT: br i1 %flat.test, label %exit, label %inner, !prof [[THIRTY:![0-9]+]]
; CHECK: exit:
; CHECK-NEXT: ret void
define void @constant(ptr %a) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr [3 x i32], ptr %a, i64 %i, i64 %j
  store i32 1, ptr %p
  %j.next = add i64 %j, 1
  %row.done = icmp eq i64 %j.next, 3
  br i1 %row.done, label %latch, label %inner, !prof !{!"branch_weights", i32 1, i32 2}
latch:
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, 10
  br i1 %done, label %exit, label %outer, !prof !{!"branch_weights", i32 1, i32 9}
exit:
  ret void
}

; Padded rows are common, so they leave first and do not count as cold. An alias
; scope of one row must not come to span all rows.
; CHECK-LABEL: define void @padded(
; CHECK: %s.fr = freeze i64 %s
; CHECK: br i1 %{{.*}}, label %inner, label %outer.fallback, !prof [[EVEN:![0-9]+]]
; CHECK: inner:
; CHECK-NOT: br
; CHECK: call void @llvm.experimental.noalias.scope.decl
; CHECK: store i32 1
define void @padded(ptr %a, i64 %s) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  call void @llvm.experimental.noalias.scope.decl(metadata !0)
  %start = mul i64 %i, %s
  %row = getelementptr i32, ptr %a, i64 %start
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %p = getelementptr i32, ptr %row, i64 %j
  store i32 1, ptr %p, !alias.scope !0
  %j.next = add i64 %j, 1
  %row.done = icmp eq i64 %j.next, 3
  br i1 %row.done, label %latch, label %inner
latch:
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, 10
  br i1 %done, label %exit, label %outer
exit:
  ret void
}

; CHECK-DAG: [[THIRTY]] = !{!"branch_weights", i32 1, i32 29}
; CHECK-DAG: [[EVEN]] = !{!"branch_weights", i32 1, i32 1}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
