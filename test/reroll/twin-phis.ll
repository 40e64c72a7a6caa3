; Two phis hold the same cell, and both give way to one load of it.
; RUN: %opt -passes=nestfold-roll-for-scheduler -nestfold-verify -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-NOT: %old0 =
; CHECK-NOT: %twin0 =
; CHECK: nestfold.provisional
define void @sums(ptr %c, ptr noalias %b, i64 %n) {
entry:
  %c0 = getelementptr i32, ptr %c, i64 0
  %start0 = load i32, ptr %c0
  %c1 = getelementptr i32, ptr %c, i64 1
  %start1 = load i32, ptr %c1
  %c2 = getelementptr i32, ptr %c, i64 2
  %start2 = load i32, ptr %c2
  %c3 = getelementptr i32, ptr %c, i64 3
  %start3 = load i32, ptr %c3
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old0 = phi i32 [ %start0, %entry ], [ %new0, %loop ]
  %twin0 = phi i32 [ %start0, %entry ], [ %new0, %loop ]
  %old1 = phi i32 [ %start1, %entry ], [ %new1, %loop ]
  %twin1 = phi i32 [ %start1, %entry ], [ %new1, %loop ]
  %old2 = phi i32 [ %start2, %entry ], [ %new2, %loop ]
  %twin2 = phi i32 [ %start2, %entry ], [ %new2, %loop ]
  %old3 = phi i32 [ %start3, %entry ], [ %new3, %loop ]
  %twin3 = phi i32 [ %start3, %entry ], [ %new3, %loop ]
  %row = getelementptr [4 x i32], ptr %b, i64 %i
  %b0 = getelementptr i32, ptr %row, i64 0
  %x0 = load i32, ptr %b0
  %common0 = and i32 %old0, %x0
  %new0 = add i32 %common0, %twin0
  store i32 %new0, ptr %c0
  %b1 = getelementptr i32, ptr %row, i64 1
  %x1 = load i32, ptr %b1
  %common1 = and i32 %old1, %x1
  %new1 = add i32 %common1, %twin1
  store i32 %new1, ptr %c1
  %b2 = getelementptr i32, ptr %row, i64 2
  %x2 = load i32, ptr %b2
  %common2 = and i32 %old2, %x2
  %new2 = add i32 %common2, %twin2
  store i32 %new2, ptr %c2
  %b3 = getelementptr i32, ptr %row, i64 3
  %x3 = load i32, ptr %b3
  %common3 = and i32 %old3, %x3
  %new3 = add i32 %common3, %twin3
  store i32 %new3, ptr %c3
  %next = add nuw i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
