; RUN: %opt '-passes=print<nestfold-loops>' -disable-output %s 2>&1 | FileCheck %s --match-full-lines

; CHECK: Loop outer in nest:
; CHECK-NEXT: trip count: %n
; CHECK-NEXT: counter: %i from 0 by 1
; CHECK-NEXT: counter: %row from %a by 4*%m
; CHECK-NEXT: reduction: %total by add
; CHECK-NEXT: leaves: %total.next
; CHECK-NEXT: between the loops: store i32 %i, ptr %b, align 4
; CHECK-NEXT: Loop inner in nest:
; CHECK-NEXT: trip count: %m
; CHECK-NEXT: guard: %any
; CHECK-NEXT: counter: %j from %m by -1
; CHECK-NEXT: reduction: %sum by add
; CHECK-NEXT: reduction: %real by fadd, in order
; CHECK-NEXT: recurrence: %hash
; CHECK-NEXT: leaves: %sum.next
define i32 @nest(ptr %a, ptr %b, i32 %n, i32 %m) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  %row = phi ptr [ %a, %entry ], [ %row.next, %latch ]
  %total = phi i32 [ 0, %entry ], [ %total.next, %latch ]
  %any = icmp sgt i32 %m, 0
  br i1 %any, label %ahead, label %latch
ahead:
  br label %inner
inner:
  %j = phi i32 [ %m, %ahead ], [ %j.next, %inner ]
  %sum = phi i32 [ %total, %ahead ], [ %sum.next, %inner ]
  %real = phi float [ 0.0, %ahead ], [ %real.next, %inner ]
  %hash = phi i32 [ 0, %ahead ], [ %hash.next, %inner ]
  %p = getelementptr i32, ptr %row, i32 %j
  %x = load i32, ptr %p
  %sum.next = add i32 %sum, %x
  %real.next = fadd float %real, 1.5
  %spread = mul i32 %hash, 31
  %hash.next = add i32 %spread, %x
  %j.next = add nsw i32 %j, -1
  %row.done = icmp eq i32 %j.next, 0
  br i1 %row.done, label %behind, label %inner
behind:
  %sum.last = phi i32 [ %sum.next, %inner ]
  br label %latch
latch:
  %total.next = phi i32 [ %total, %outer ], [ %sum.last, %behind ]
  store i32 %i, ptr %b
  %row.next = getelementptr i32, ptr %row, i32 %m
  %i.next = add nsw i32 %i, 1
  %more = icmp slt i32 %i.next, %n
  br i1 %more, label %outer, label %exit
exit:
  ret i32 %total.next
}

; CHECK-NEXT: Loop loop in search:
; CHECK-NEXT: no trip count: the number of iterations of the loop at loop is not known when it starts
define void @search(ptr %a) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %a, %entry ], [ %next, %loop ]
  %next = load ptr, ptr %p
  %end = icmp eq ptr %next, null
  br i1 %end, label %exit, label %loop
exit:
  ret void
}
