; A local goes into a register, and two stores to a buffer keep their order.
;
; RUN: ingot-opt %s --passes promote-locals | FileCheck %s
;
; CHECK-NOT: alloca
; CHECK: store i32 7, ptr %out
; CHECK-NEXT: store i32 9, ptr %other

define void @test(ptr %out, ptr %other) {
  %local = alloca i32
  store i32 7, ptr %local
  %value = load i32, ptr %local
  store i32 %value, ptr %out
  store i32 9, ptr %other
  ret void
}
