; The pass manager keeps the analyses, although the pass adds blocks.

; RUN: %opt '-passes=require<memoryssa>,nestfold-canon' -debug-pass-manager -S %s 2>&1 \
; RUN:   | FileCheck %s --implicit-check-not='Invalidating analysis: {{Dom|Loop|Scalar|MemorySSA}}'

; CHECK: Running analysis: MemorySSAAnalysis
; CHECK: Running analysis: ScalarEvolutionAnalysis
; CHECK: loop.preheader:
define void @f(ptr %p, i1 %c) {
entry:
  br i1 %c, label %loop, label %exit
loop:
  store i32 0, ptr %p
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
