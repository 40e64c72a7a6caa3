; Exits that end in a call that does not return, and are no failed checks.
;
; RUN: %opt -passes=nestfold-schedule -nestfold-force -pass-remarks=nestfold -pass-remarks-missed=nestfold \
; RUN:   -disable-output %s 2>&1 | FileCheck %s --implicit-check-not='{{tiled|interchanged}}'

declare void @finish() noreturn
declare void @retry()

; The inner loop's latch leaves the nest, and its other exit goes on.
; CHECK: can be left in more than one place
define void @latch_leaves_nest(ptr noalias %c, ptr noalias %a, i64 %n, i64 %m, i64 %p) {
entry:
  br label %outer
outer:
  %i = phi i64 [0, %entry], [%i1, %olatch]
  br label %inner
inner:
  %j = phi i64 [0, %outer], [%j1, %ilatch]
  %r = mul nsw i64 %j, 256
  %x = add nsw i64 %r, %i
  %q = getelementptr inbounds i32, ptr %c, i64 %x
  %v = load i32, ptr %q
  %w = add i32 %v, 1
  store i32 %w, ptr %q
  %ok = icmp slt i64 %j, %m
  br i1 %ok, label %ilatch, label %olatch
ilatch:
  %j1 = add nsw i64 %j, 1
  %more = icmp slt i64 %j1, %p
  br i1 %more, label %inner, label %found
olatch:
  %i1 = add nsw i64 %i, 1
  %om = icmp slt i64 %i1, %n
  br i1 %om, label %outer, label %done
found:
  call void @finish()
  unreachable
done:
  call void @finish()
  unreachable
}

; If %s overflows, %ok may be false, and %c agrees with it.
; CHECK: can be left in more than one place
define void @frozen_and_seen(ptr %c0, i32 %a, i64 %n, i64 %p) {
entry:
  %s = add nsw i32 %a, 100
  %t = icmp sgt i32 %s, 0
  %ok = freeze i1 %t
  %c = select i1 %ok, ptr %c0, ptr null
  br label %outer
outer:
  %i = phi i64 [0, %entry], [%i1, %olatch]
  br i1 %ok, label %pre, label %fail
pre:
  br label %inner
inner:
  %j = phi i64 [0, %pre], [%j1, %inner]
  %r = mul nsw i64 %j, 256
  %x = add nsw i64 %r, %i
  %q = getelementptr inbounds i32, ptr %c, i64 %x
  %v = load i32, ptr %q
  %w = add i32 %v, 1
  store i32 %w, ptr %q
  %j1 = add nsw i64 %j, 1
  %more = icmp slt i64 %j1, %p
  br i1 %more, label %inner, label %olatch
olatch:
  %i1 = add nsw i64 %i, 1
  %om = icmp slt i64 %i1, %n
  br i1 %om, label %outer, label %done
fail:
  call void @finish()
  unreachable
done:
  ret void
}

; The exit leads back into a loop around the nest.
; CHECK: can be left in more than one place
define void @starts_again(ptr %c, i64 %n, i64 %m) {
entry:
  br label %again
again:
  call void @retry()
  br label %outer
outer:
  %i = phi i64 [0, %again], [%i1, %olatch]
  %ok = icmp slt i64 %i, %m
  br i1 %ok, label %inner, label %again
inner:
  %j = phi i64 [0, %outer], [%j1, %inner]
  %q = getelementptr inbounds [256 x i32], ptr %c, i64 %j, i64 %i
  store i32 1, ptr %q
  %j1 = add nsw i64 %j, 1
  %more = icmp slt i64 %j1, %n
  br i1 %more, label %inner, label %olatch
olatch:
  %i1 = add nsw i64 %i, 1
  %om = icmp slt i64 %i1, %n
  br i1 %om, label %outer, label %done
done:
  call void @finish()
  unreachable
}
