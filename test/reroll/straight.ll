; RUN: %opt -passes=nestfold-roll -nestfold-force -S %s | FileCheck %s

target datalayout = "e-p:32:32-i64:64-n32"

declare void @first(i32)
declare void @second(i32)
declare void @third(i32)

; CHECK: @rolled = private unnamed_addr constant [4 x [1 x i8]] {{.*}}\05{{.*}}\FD{{.*}}\11{{.*}}\02
; CHECK: @rolled.1 = private unnamed_addr constant [4 x [1 x ptr]] {{.*}}@first{{.*}}@second{{.*}}@third{{.*}}@first

; The merged copy claims only what all three did, and has no type tag.
; CHECK-LABEL: @claims(
; CHECK: load i32, ptr %{{.*}}, align 2, !noundef !{{[0-9]+$}}
; CHECK: mul nuw i32
; CHECK: store volatile i32 %{{.*}}, align 4{{$}}
; CHECK: icmp eq i32 %{{.*}}, 3
; CHECK-NOT: store
define void @claims(ptr %in, ptr %out) {
  %a = load i32, ptr %in, align 4, !tbaa !0, !range !3, !noundef !4
  %a3 = mul nuw nsw i32 %a, 3
  store volatile i32 %a3, ptr %out, align 4, !tbaa !0
  %in1 = getelementptr i8, ptr %in, i32 6
  %b = load i32, ptr %in1, align 2, !tbaa !0, !noundef !4
  %b3 = mul nuw i32 3, %b
  store volatile i32 %b3, ptr %out, align 4, !tbaa !0
  %in2 = getelementptr i8, ptr %in, i32 12
  %c = load i32, ptr %in2, align 4, !tbaa !0, !range !3, !noundef !4
  %c3 = mul nuw nsw i32 %c, 3
  store volatile i32 %c3, ptr %out, align 4, !tbaa !0
  ret void
}

; CHECK-LABEL: @callees(
; CHECK: sext i8
; CHECK: call void %
; CHECK-NOT: call
define void @callees() {
  call void @first(i32 5)
  call void @second(i32 -3)
  call void @third(i32 17)
  call void @first(i32 2)
  ret void
}

; Interleaved copies part where the loads may pass the stores.
; CHECK-LABEL: @apart(
; CHECK: phi
; CHECK: load
; CHECK-NEXT: mul
; CHECK-NOT: load
define void @apart(ptr noalias %in, ptr %out, i32 %k) {
  %in1 = getelementptr i32, ptr %in, i32 1
  %in2 = getelementptr i32, ptr %in, i32 2
  %out1 = getelementptr i32, ptr %out, i32 1
  %out2 = getelementptr i32, ptr %out, i32 2
  %a = load i32, ptr %in
  %b = load i32, ptr %in1
  %ak = mul i32 %a, %k
  %c = load i32, ptr %in2
  %bk = mul i32 %b, %k
  store i32 %ak, ptr %out
  %ck = mul i32 %c, %k
  store i32 %bk, ptr %out1
  store i32 %ck, ptr %out2
  ret void
}

; CHECK-LABEL: @overlapping(
; CHECK-COUNT-2: load
; CHECK: store
define void @overlapping(ptr %in, ptr %out, i32 %k) {
  %in1 = getelementptr i32, ptr %in, i32 1
  %in2 = getelementptr i32, ptr %in, i32 2
  %out1 = getelementptr i32, ptr %out, i32 1
  %out2 = getelementptr i32, ptr %out, i32 2
  %a = load i32, ptr %in
  %b = load i32, ptr %in1
  %ak = mul i32 %a, %k
  %c = load i32, ptr %in2
  %bk = mul i32 %b, %k
  store i32 %ak, ptr %out
  %ck = mul i32 %c, %k
  store i32 %bk, ptr %out1
  store i32 %ck, ptr %out2
  ret void
}

; A selection must not become a branch, nor the loop be unrolled.
; CHECK-LABEL: @selections(
; CHECK: select {{.*}} !unpredictable
; CHECK: br i1 {{.*}} !llvm.loop
; CHECK: "llvm.loop.unroll.disable"
define i32 @selections(i32 %x, i32 %y) {
  %t1 = icmp slt i32 %x, 0
  %m1 = mul i32 %x, %y
  %x1 = select i1 %t1, i32 %m1, i32 %y
  %t2 = icmp slt i32 %x1, 0
  %m2 = mul i32 %x1, %y
  %x2 = select i1 %t2, i32 %m2, i32 %y
  %t3 = icmp slt i32 %x2, 0
  %m3 = mul i32 %x2, %y
  %x3 = select i1 %t3, i32 %m3, i32 %y
  ret i32 %x3
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
!3 = !{i32 0, i32 10}
!4 = !{}
