; RUN: split-file %s %t
; DEFINE: %{verify} = not %opt -disable-output '-passes=verify<nestfold-form>'
; RUN: %{verify} %t/preheader.ll 2>&1 | FileCheck %s --check-prefix=PREHEADER
; RUN: %{verify} %t/latch.ll 2>&1 | FileCheck %s --check-prefix=LATCH
; RUN: %{verify} %t/exit.ll 2>&1 | FileCheck %s --check-prefix=EXIT
; RUN: %{verify} %t/lcssa.ll 2>&1 | FileCheck %s --check-prefix=LCSSA
; RUN: for file in %t/*.ll; do \
; RUN:   %opt -disable-output '-passes=nestfold-canon,verify<nestfold-form>' "$file" || exit; done

; PREHEADER: loop %rows of @f has no preheader
; LATCH: loop %rows of @f has several backedges
; EXIT: loop %rows of @f shares its exit %exit
; LCSSA: loop %rows of @f is not in LCSSA form: %x is used in %exit

;--- preheader.ll
define void @f(i1 %c) {
  br i1 %c, label %rows, label %exit
rows:
  br label %rows
exit:
  ret void
}

;--- latch.ll
define void @f(i1 %c) {
  br label %rows
rows:
  br i1 %c, label %rows, label %latch
latch:
  br label %rows
}

;--- exit.ll
define void @f(i1 %c) {
  br i1 %c, label %preheader, label %exit
preheader:
  br label %rows
rows:
  br i1 %c, label %rows, label %exit
exit:
  ret void
}

;--- lcssa.ll
define i1 @f(ptr %p) {
  br label %rows
rows:
  %x = load volatile i1, ptr %p
  br i1 %x, label %rows, label %exit
exit:
  ret i1 %x
}
