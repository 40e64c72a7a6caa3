; The last copy of %test cannot get back to %outer, so it drops out of the outer
; loop, and needs a new phi to read %x.

; RUN: %same-output %s '-passes=nestfold-unroll<full>' | FileCheck %s --check-prefix=REMARK
; RUN: FileCheck %s < %t.same-output/rewritten.ll

; REMARK: fully unrolled a loop of at most 2 iterations
; CHECK-LABEL: @f(
; CHECK:       test.copy1:
; CHECK-NEXT:    %x.lcssa = phi i32 [ %x, %{{.*}} ]
; CHECK:         mul i32 %x.lcssa, %x.lcssa
define i32 @f(i32 %start) {
entry:
  br label %outer
outer:
  %x = phi i32 [ %start, %entry ], [ %x.next, %retry ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %test ]
  %bits = lshr i32 %x, %j
  %is.set = trunc i32 %bits to i1
  br i1 %is.set, label %retry, label %test
test:
  %square = mul i32 %x, %x
  %j.next = add i32 %j, 1
  %done = icmp eq i32 %j.next, 2
  br i1 %done, label %exit, label %inner
retry:
  %x.next = add i32 %x, 3
  br label %outer
exit:
  ret i32 %square
}

@format = private constant [10 x i8] c"%d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %a = call i32 @f(i32 4)
  %b = call i32 @f(i32 5)
  %c = call i32 @f(i32 7)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
