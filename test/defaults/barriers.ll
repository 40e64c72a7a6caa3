; A call that may synchronise or free is a barrier, even if it touches only its
; argument.
;
; RUN: sed 's/BETWEEN/call void @quiet(ptr @turn)/' %s > %t.ll
; RUN: %opt -nestfold-force -passes=nestfold-flatten,nestfold-load-pre -S %t.ll | FileCheck %s --check-prefix=QUIET
; RUN: for barrier in 'call void @syncs(ptr @turn)' 'call void @frees(ptr @turn)' \
; RUN:     'store volatile i32 0, ptr @turn'; do \
; RUN:   sed "s/BETWEEN/$barrier/" %s > %t.ll && \
; RUN:   %opt -nestfold-force -passes=nestfold-flatten,nestfold-load-pre -S %t.ll \
; RUN:     | FileCheck %s --check-prefix=BARRIER || exit 1; \
; RUN: done

@turn = global i32 0
@width = global i64 0

declare void @quiet(ptr) nounwind willreturn nofree nosync memory(argmem: readwrite)
declare void @syncs(ptr) nounwind willreturn nofree memory(argmem: readwrite)
declare void @frees(ptr) nounwind willreturn nosync memory(argmem: readwrite)

; Another thread may change the length of the rows.
; QUIET-LABEL: @field(
; QUIET: %flat = phi
; BARRIER-LABEL: @field(
; BARRIER-NOT: %flat
; BARRIER: %m = load i64, ptr @width
; BARRIER-NOT: %flat
define void @field() {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %m = load i64, ptr @width
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  BETWEEN
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %m
  br i1 %j.more, label %inner, label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp ult i64 %i.next, 100
  br i1 %i.more, label %outer, label %exit

exit:
  ret void
}

; The object may be gone by the time the loop starts.
; QUIET-LABEL: @freed(
; QUIET: %first = load i32, ptr %object
; BARRIER-LABEL: @freed(
; BARRIER-NOT: %first
; BARRIER: %value = load i32, ptr %object
define i32 @freed(ptr dereferenceable(4) %object, ptr %wanted, i64 %n) {
entry:
  BETWEEN
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %total, %latch ]
  %at = getelementptr inbounds i1, ptr %wanted, i64 %i
  %is = load i1, ptr %at
  br i1 %is, label %then, label %latch

then:
  %value = load i32, ptr %object
  %added = add i32 %sum, %value
  br label %latch

latch:
  %total = phi i32 [ %sum, %loop ], [ %added, %then ]
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret i32 %total
}

; No other thread can reach what a restrict pointer holds.
; QUIET-LABEL: @private(
; BARRIER-LABEL: @private(
; BARRIER: %first = load i32, ptr %cell
; BARRIER-NOT: load i32, ptr %cell
define i32 @private(ptr noalias %cell, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %total, %loop ]
  %value = load i32, ptr %cell
  %total = add i32 %sum, %value
  BETWEEN
  %next = add nuw nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret i32 %total
}
