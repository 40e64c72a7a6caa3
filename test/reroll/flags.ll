; RUN: %opt -passes=nestfold-reroll -nestfold-force -S %s | FileCheck %s

target datalayout = "e-p:64:64-i64:64-n32:64"

declare void @may_exit(i64)

; Only what both copies promise is kept.
; CHECK-LABEL: @intersected(
; CHECK: [[X:%.*]] = load i32, ptr {{.*}}, align 4, !range [[RANGE:![0-9]+]]{{$}}
; CHECK: [[Y:%.*]] = add nsw i32 [[X]], 1
; CHECK: store i32 [[Y]], ptr {{.*}}, align 4{{$}}
; CHECK-NOT: store
define void @intersected(ptr %a) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p0 = getelementptr i32, ptr %a, i64 %i
  %x0 = load i32, ptr %p0, align 4, !range !0
  %y0 = add nsw i32 %x0, 1
  store i32 %y0, ptr %p0, align 4
  %p1 = getelementptr i32, ptr %p0, i64 1
  %x1 = load i32, ptr %p1, align 8, !range !1, !noundef !{}
  %y1 = add nuw nsw i32 %x1, 1
  store i32 %y1, ptr %p1, align 8, !nontemporal !{i32 1}
  %next = add i64 %i, 2
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A claim of the first and the last copy says nothing of those between them.
; CHECK-LABEL: @call_attributes(
; CHECK: = call i32 @llvm.smax.i32(
define void @call_attributes(ptr %a, i32 %k) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p0 = getelementptr i32, ptr %a, i64 %i
  %x0 = load i32, ptr %p0
  %y0 = call range(i32 0, 10) i32 @llvm.smax.i32(i32 signext %x0, i32 signext %k)
  store i32 %y0, ptr %p0
  %p1 = getelementptr i32, ptr %p0, i64 1
  %x1 = load i32, ptr %p1
  %y1 = call i32 @llvm.smax.i32(i32 signext %x1, i32 signext %k)
  store i32 %y1, ptr %p1
  %p2 = getelementptr i32, ptr %p0, i64 2
  %x2 = load i32, ptr %p2
  %y2 = call range(i32 0, 10) i32 @llvm.smax.i32(i32 signext %x2, i32 signext %k)
  store i32 %y2, ptr %p2
  %next = add i64 %i, 3
  %done = icmp eq i64 %next, 99
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The second call may end the program before %n is tested.
; CHECK-LABEL: @count_may_be_poison(
; CHECK: freeze i32
; CHECK: call void @may_exit
; CHECK-NOT: call
define void @count_may_be_poison(i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %fewer, %loop ]
  call void @may_exit(i64 0)
  call void @may_exit(i64 0)
  %fewer = add i32 %left, -1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Twice the trip count need not fit in 64 bits, so the copies stay in their loop.
; CHECK-LABEL: @count_may_overflow(
; CHECK: icmp eq i64 %copy.next, 2
; CHECK: icmp eq i64 %next, %n
define i64 @count_may_overflow(i64 noundef %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %x = phi i64 [ 1, %entry ], [ %x2, %loop ]
  %x1 = mul i64 %x, %x
  %x2 = mul i64 %x1, %x1
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %x2
}

; Rolled, the first branch would come before the second call.
; CHECK-LABEL: @branch_on_poison(
; CHECK-COUNT-2: call void @may_exit
define i32 @branch_on_poison(i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join1 ]
  %x = phi i32 [ 1, %entry ], [ %x2, %join1 ]
  call void @may_exit(i64 0)
  call void @may_exit(i64 0)
  br i1 %c, label %then0, label %join0
then0:
  %m0 = mul i32 %x, 3
  br label %join0
join0:
  %x1 = phi i32 [ %m0, %then0 ], [ %x, %loop ]
  br i1 %c, label %then1, label %join1
then1:
  %m1 = mul i32 %x1, 3
  br label %join1
join1:
  %x2 = phi i32 [ %m1, %then1 ], [ %x1, %join0 ]
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %x2
}

; CHECK: [[RANGE]] = !{i32 0, i32 20}
!0 = !{i32 0, i32 10}
!1 = !{i32 5, i32 20}
