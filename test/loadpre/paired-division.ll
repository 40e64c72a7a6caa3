; The SLP vectoriser can pair divisions once their operands are in registers, and the back end would divide the idle lanes by zero.
; RUN: %opt -passes=nestfold-place-guards -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @rewritten(
; CHECK: fdiv <4 x float>
define <2 x float> @rewritten(<2 x float> %first, i1 %again) {
entry:
  br label %loop
loop:
  %pair = phi <2 x float> [ %first, %entry ], [ %third, %loop ]
  %third = fdiv <2 x float> %pair, <float 3.0, float 3.0>
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret <2 x float> %third
}

; CHECK-LABEL: @untouched(
; CHECK: fdiv <2 x float>
define <2 x float> @untouched(<2 x float> %first, i1 %again) {
entry:
  br label %loop
loop:
  %pair = phi <2 x float> [ %first, %entry ], [ %third, %loop ]
  %third = fdiv <2 x float> %pair, <float 3.0, float 3.0>
  br i1 %again, label %loop, label %exit
exit:
  ret <2 x float> %third
}

!0 = distinct !{!0, !1}
!1 = !{!"nestfold.done.load-pre", i32 1}
