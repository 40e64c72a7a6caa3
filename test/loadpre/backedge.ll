; DEFINE: %{run} = %opt -nestfold-force -pass-remarks=nestfold -pass-remarks-missed=nestfold -S %s
; DEFINE: %{split} = FileCheck %s --check-prefixes=CHECK,SPLIT
; DEFINE: %{kept} = FileCheck %s --check-prefixes=CHECK,KEPT
; DEFINE: %{option} = -nestfold-split-backedge-in-load-pre

; Without a parameter the option decides, and it is on by default.
; RUN: %{run} -passes=nestfold-load-pre 2>&1 | %{split}
; RUN: %{run} -passes=nestfold-load-pre %{option}=true 2>&1 | %{split}
; RUN: %{run} -passes=nestfold-load-pre %{option}=false 2>&1 | %{kept}

; A parameter overrides it.
; RUN: %{run} '-passes=nestfold-load-pre<split-backedge-load-pre>' %{option}=true 2>&1 | %{split}
; RUN: %{run} '-passes=nestfold-load-pre<split-backedge-load-pre>' %{option}=false 2>&1 | %{split}
; RUN: %{run} '-passes=nestfold-load-pre<no-split-backedge-load-pre>' %{option}=true 2>&1 | %{kept}
; RUN: %{run} '-passes=nestfold-load-pre<no-split-backedge-load-pre>' %{option}=false 2>&1 | %{kept}

; RUN: %same-output %s '-passes=nestfold-load-pre<split-backedge-load-pre>' -nestfold-force
; RUN: %same-output %s '-passes=nestfold-load-pre<no-split-backedge-load-pre>' -nestfold-force

; LLVM can still peel the loop whose latch was kept.
; RUN: %{run} '-passes=nestfold-load-pre<no-split-backedge-load-pre>' 2> /dev/null \
; RUN:   | opt -passes=loop-unroll -unroll-force-peel-count=1 -pass-remarks=loop-unroll \
; RUN:       -disable-output 2>&1 | FileCheck %s --check-prefix=PEELED
; PEELED: peeled loop by 1 iterations

; SPLIT: remark: {{.*}} replaced 2 loads with values kept in registers, reloading on the paths
; KEPT: remark: {{.*}} replaced 1 load with values kept in registers{{$}}
; SPLIT: remark: {{.*}} replaced 1 load with values kept in registers, reloading on the paths
; KEPT: remark: {{.*}} would have to move onto a backedge, which may not be split

@level = global i32 3
@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

; Whether the loop goes on is known only after the call, so the reload of
; %level needs a block on the backedge. %gain needs none.
; CHECK-LABEL: define i32 @poll(
; CHECK: header:
; SPLIT-NOT: load
; KEPT: load i32, ptr %level
; KEPT-NOT: load
; CHECK: rare:
; CHECK-NEXT: %more = call i1 @adjust
; KEPT-NEXT: br i1 %more, label %header, label %exit
; SPLIT-NEXT: br i1 %more, label %[[EDGE:lost[0-9]*]], label %exit
; SPLIT: [[EDGE]]:
; SPLIT-NEXT: load volatile i32, ptr %level
define i32 @poll(ptr %level, ptr noalias %gain) {
entry:
  br label %header

header:
  %sum = phi i32 [ 0, %entry ], [ %next, %header ], [ %next, %rare ]
  %l = load i32, ptr %level
  %g = load i32, ptr %gain
  %product = mul i32 %l, %g
  %next = add i32 %sum, %product
  %low = and i32 %next, 7
  %quiet = icmp ne i32 %low, 0
  br i1 %quiet, label %header, label %rare

rare:
  %more = call i1 @adjust(ptr %level)
  br i1 %more, label %header, label %exit

exit:
  ret i32 %next
}

define i32 @nothing_else(ptr %level, i1 %quiet) {
entry:
  br label %header

header:
  %l = load i32, ptr %level
  br i1 %quiet, label %header, label %rare

rare:
  %more = call i1 @adjust(ptr %level)
  br i1 %more, label %header, label %exit

exit:
  ret i32 %l
}

define i1 @adjust(ptr %level) {
  %old = load i32, ptr %level
  %new = add i32 %old, 2
  store i32 %new, ptr %level
  %more = icmp ult i32 %new, 20
  ret i1 %more
}

define i32 @main() {
  %gain = alloca i32
  store i32 5, ptr %gain
  %sum = call i32 @poll(ptr @level, ptr %gain)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret i32 0
}
