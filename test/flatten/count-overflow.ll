; Nothing bounds the product of the counts, since the call may end the program.

; RUN: %opt -passes=nestfold-flatten -nestfold-force -S %s | FileCheck %s
; RUN: %opt -passes=nestfold-flatten -nestfold-force -nestfold-trace %s | %lli | FileCheck %s --check-prefix=RAN

; CHECK-LABEL: define void @nest(
; CHECK: call { i64, i1 } @llvm.smul.with.overflow.i64(
; CHECK: br i1 %{{.*}}, label %outer.guarded, label %outer.guarded.fallback
; CHECK: %flat = phi i64 [ 0, %outer ], [ %flat.next, %inner ]

; The second product is 2 modulo 2^64.
; RAN: flatten
; RAN-COUNT-6: visit
; RAN-NOT: flatten
; RAN-COUNT-4: visit
; RAN-NOT: {{.}}

@visits = global i32 0
@word = constant [6 x i8] c"visit\00"

define void @nest(i64 %n, i64 %m) {
entry:
  br label %outer
outer:
  %i = phi i64 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i64 [ 0, %outer ], [ %j.next, %inner ]
  call void @visit()
  %j.next = add i64 %j, 1
  %row.done = icmp eq i64 %j.next, %m
  br i1 %row.done, label %latch, label %inner
latch:
  %i.next = add i64 %i, 1
  %done = icmp eq i64 %i.next, %n
  br i1 %done, label %exit, label %outer
exit:
  ret void
}

define void @visit() {
  call i32 @puts(ptr @word)
  %before = load i32, ptr @visits
  %now = add i32 %before, 1
  store i32 %now, ptr @visits
  %enough = icmp eq i32 %now, 10
  br i1 %enough, label %stop, label %go
stop:
  call void @exit(i32 0)
  unreachable
go:
  ret void
}

define void @__nestfold_trace(ptr %what) {
  call i32 @puts(ptr %what)
  ret void
}

define i32 @main() {
  call void @nest(i64 2, i64 3)
  call void @nest(i64 3, i64 6148914691236517206)
  ret i32 1
}

declare i32 @puts(ptr)
declare void @exit(i32)
