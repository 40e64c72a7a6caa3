; Loops that can have no canonical form are left exactly as they are.

; RUN: opt -S %s -o %t.before.ll
; RUN: %opt '-passes=nestfold-canon,verify<nestfold-form>' -pass-remarks-missed=nestfold \
; RUN:   -S %s -o %t.after.ll 2>&1 | FileCheck %s
; RUN: diff %t.before.ll %t.after.ll
; RUN: %opt '-passes=nestfold-unroll<count=2>' -S %s | diff %t.before.ll -

; LLVM does not count an irreducible cycle as a loop, so it gets no remark.
; CHECK-COUNT-3: not simplified: the loop is entered or left by a jump that cannot be redirected
; CHECK-NOT: remark

declare i32 @next()
declare i32 @__CxxFrameHandler3(...)

define i32 @entered_by_indirectbr(ptr %to) {
entry:
  indirectbr ptr %to, [ label %loop, label %other ]
loop:
  %x = call i32 @next()
  %again = icmp eq i32 %x, 0
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %x
other:
  ret i32 0
}

define void @left_by_callbr(i1 %skip) {
entry:
  br i1 %skip, label %exit, label %loop
loop:
  callbr void asm "", "!i"() to label %loop [ label %exit ]
exit:
  ret void
}

define void @left_for_a_funclet() personality ptr @__CxxFrameHandler3 {
entry:
  %first = invoke i32 @next() to label %loop unwind label %cleanup
loop:
  %x = invoke i32 @next() to label %loop unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
}

define i32 @irreducible(i1 %side) {
entry:
  br i1 %side, label %left, label %right
left:
  br label %right
right:
  %x = call i32 @next()
  %again = icmp eq i32 %x, 0
  br i1 %again, label %left, label %exit
exit:
  ret i32 %x
}
