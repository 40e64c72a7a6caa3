; A whole row reads what the row before ended with, so the two are not one variable.
;
; RUN: %same-output %s -passes=nestfold-schedule -nestfold-force | FileCheck %s
; CHECK: same output

@to = global [500 x i8] zeroinitializer
@format = constant [4 x i8] c"%u\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  br label %pass
pass:
  %p = phi i64 [ 0, %entry ], [ %p.next, %pass.latch ]
  %first = phi i8 [ 2, %entry ], [ %ended, %pass.latch ]
  br label %row
row:
  %i = phi i64 [ 0, %pass ], [ %i.next, %row.latch ]
  %before = phi i8 [ %first, %pass ], [ %last, %row.latch ]
  br label %cell
cell:
  %j = phi i64 [ 0, %row ], [ %j.next, %cell ]
  %narrow = trunc i64 %j to i8
  %sum = add i8 %narrow, %before
  %value = mul i8 %sum, 7
  %at = getelementptr [5 x i8], ptr @to, i64 %i, i64 %j
  store i8 %value, ptr %at
  %j.next = add i64 %j, 1
  %j.done = icmp eq i64 %j.next, 5
  br i1 %j.done, label %row.latch, label %cell
row.latch:
  %last = phi i8 [ %value, %cell ]
  %i.next = add i64 %i, 1
  %i.done = icmp eq i64 %i.next, 99
  br i1 %i.done, label %pass.latch, label %row
pass.latch:
  %ended = phi i8 [ %last, %row.latch ]
  %p.next = add i64 %p, 1
  %p.done = icmp eq i64 %p.next, 3
  br i1 %p.done, label %exit, label %pass
exit:
  %result = zext i8 %ended to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
