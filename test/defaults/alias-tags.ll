; RUN: %opt -nestfold-force -passes=nestfold-load-pre -S %s | FileCheck %s --check-prefix=REUSE
; RUN: %opt -nestfold-force -passes=nestfold-flatten -S %s | FileCheck %s --check-prefix=FLAT
; RUN: %opt -nestfold-force -passes=nestfold-reroll -S %s | FileCheck %s --check-prefix=ROLLED

; The store of another type may hit the counter, so a guard compares the two.
; The load and the store that the program did not make have no tag.
; REUSE-LABEL: @counter(
; REUSE: ptrtoint ptr %count
; REUSE: %first = load i32, ptr %count, align 4{{$}}
; REUSE: store i32 %{{.*}}, ptr %count, align 4{{$}}
define void @counter(ptr noundef %count, ptr noundef %out, i64 %n) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %count, !tbaa !3
  %new = add i32 %old, 1
  store i32 %new, ptr %count, !tbaa !3
  %cell = getelementptr inbounds float, ptr %out, i64 %i
  store float 0.0, ptr %cell, !tbaa !4
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

; Neither the types nor a scope with no declaration speak of other rows.
; FLAT-LABEL: @rows(
; FLAT: %flat = phi
; FLAT: load i32, ptr %{{.*}}, align 4{{$}}
; FLAT: store i32 %{{.*}}, align 4{{$}}
define void @rows(ptr %to, ptr %from) {
entry:
  br label %outer

outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  %row = mul nuw nsw i64 %i, 3
  br label %inner

inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  %at = add nuw nsw i64 %row, %j
  %source = getelementptr inbounds i32, ptr %from, i64 %at
  %target = getelementptr inbounds i32, ptr %to, i64 %at
  %value = load i32, ptr %source, !tbaa !3, !alias.scope !7
  store i32 %value, ptr %target, !tbaa !4, !noalias !7
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp ult i64 %j.next, 3
  br i1 %j.more, label %inner, label %latch

latch:
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp ult i64 %i.next, 100
  br i1 %i.more, label %outer, label %exit

exit:
  ret void
}

; Nor do they speak of other copies.
; ROLLED-LABEL: @copies(
; ROLLED: rolled:
; ROLLED: load i32, ptr %{{.*}}, align 4{{$}}
; ROLLED: store i32 %{{.*}}, align 4{{$}}
define void @copies(ptr %to, ptr %from) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %odd = add nuw nsw i64 %i, 1
  %source.0 = getelementptr inbounds i32, ptr %from, i64 %i
  %target.0 = getelementptr inbounds i32, ptr %to, i64 %i
  %source.1 = getelementptr inbounds i32, ptr %from, i64 %odd
  %target.1 = getelementptr inbounds i32, ptr %to, i64 %odd
  %value.0 = load i32, ptr %source.0, !tbaa !3, !alias.scope !7
  store i32 %value.0, ptr %target.0, !tbaa !4, !noalias !7
  %value.1 = load i32, ptr %source.1, !tbaa !3, !alias.scope !7
  store i32 %value.1, ptr %target.1, !tbaa !4, !noalias !7
  %next = add nuw nsw i64 %i, 2
  %more = icmp ult i64 %next, 100
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

!0 = !{!"root"}
!1 = !{!"one", !0, i64 0}
!2 = !{!"other", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}
