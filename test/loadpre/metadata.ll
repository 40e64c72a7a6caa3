; RUN: %opt -nestfold-force -passes=nestfold-load-pre -S %s | FileCheck %s

; The load that stays now serves a user that promised neither its range nor its
; alignment.
; CHECK-LABEL: @promises(
; CHECK: %first = load i32, ptr %from, align 2{{$}}
; CHECK: loop:
; CHECK-NOT: %old = load
; CHECK: %new = load i32, ptr %ahead, align 4{{$}}
define void @promises(ptr noalias %to, ptr noalias %from, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %here = getelementptr inbounds i32, ptr %from, i64 %i
  %ahead = getelementptr inbounds i32, ptr %from, i64 %next
  %old = load i32, ptr %here, align 2
  %new = load i32, ptr %ahead, align 4, !range !0
  %pair = select i1 true, i32 %old, i32 %new
  %out = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %pair, ptr %out
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

; A readable cell may be loaded early, but its alignment was promised only
; where the load ran.
; CHECK-LABEL: @speculated(
; CHECK: %first = load i32, ptr %scale, align 1{{$}}
define void @speculated(ptr noalias dereferenceable(4) %scale, ptr noalias %to, i1 %c, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch

then:
  %value = load i32, ptr %scale, align 16, !noundef !{}
  %out = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %value, ptr %out
  br label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

; A sanitiser would report that load.
; CHECK-LABEL: @sanitized(
; CHECK-NOT: load
; CHECK: then:
; CHECK-NEXT: load i32, ptr %scale
define void @sanitized(ptr noalias dereferenceable(4) %scale, ptr noalias %to, i1 %c, i64 %n) sanitize_thread {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %then, label %latch

then:
  %value = load i32, ptr %scale
  %out = getelementptr inbounds i32, ptr %to, i64 %i
  store i32 %value, ptr %out
  br label %latch

latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

!0 = !{i32 0, i32 10}
