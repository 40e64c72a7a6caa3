; IR that LLVM's own pipeline seldom leaves.
;
; RUN: %same-output %s -passes=nestfold-schedule -nestfold-force | FileCheck %s --check-prefix=REMARK
; RUN: FileCheck %s < %t.same-output/rewritten.ll

@x = global [4096 x i32] zeroinitializer
@format = constant [4 x i8] c"%u\0A\00"

; The second test of %c always fails, and a test of %c moves out of the loop.
; If that loop never runs, %c may be poison.
; REMARK: {{interchanged|tiled}} loop
; CHECK-LABEL: define void @tested_twice(
; CHECK-NOT: br i1 %c
; CHECK-LABEL: define {{.*}}@tested_twice.nestfold(
; CHECK: [[FROZEN:%.*]] = freeze i1
; CHECK: br i1 [[FROZEN]]
define void @tested_twice(ptr %x, i1 %c) {
entry:
  br label %outer
outer:
  %j = phi i64 [ 0, %entry ], [ %j.next, %outer.latch ]
  br label %inner
inner:
  %i = phi i64 [ 0, %outer ], [ %i.next, %latch ]
  %p = getelementptr [64 x i32], ptr %x, i64 %i, i64 %j
  br i1 %c, label %once, label %latch
once:
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  br i1 %c, label %latch, label %never
never:
  store i32 7, ptr %p
  br label %latch
latch:
  %i.next = add i64 %i, 1
  %i.more = icmp ne i64 %i.next, 64
  br i1 %i.more, label %inner, label %outer.latch
outer.latch:
  %j.next = add i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %outer, label %exit
exit:
  ret void
}

; REMARK: not reordered
define void @empty_type(ptr %x) {
entry:
  br label %outer
outer:
  %j = phi i64 [ 0, %entry ], [ %j.next, %outer.latch ]
  br label %inner
inner:
  %i = phi i64 [ 0, %outer ], [ %i.next, %inner ]
  store {} zeroinitializer, ptr %x
  %i.next = add i64 %i, 1
  %i.more = icmp ne i64 %i.next, 64
  br i1 %i.more, label %inner, label %outer.latch
outer.latch:
  %j.next = add i64 %j, 1
  %j.more = icmp ne i64 %j.next, 64
  br i1 %j.more, label %outer, label %exit
exit:
  ret void
}

declare i32 @printf(ptr, ...)

define i32 @main() {
  call void @tested_twice(ptr @x, i1 true)
  call void @empty_type(ptr @x)
  %cell = load i32, ptr getelementptr (i32, ptr @x, i64 100)
  call i32 (ptr, ...) @printf(ptr @format, i32 %cell)
  ret i32 0
}
