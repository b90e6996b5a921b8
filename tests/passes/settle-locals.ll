; A local stays in memory only if an access to it may be wrong, as this one past its end is.
;
; RUN: ingot-opt %s --sanitize --passes settle-locals | FileCheck %s
;
; CHECK-NOT: %fine = alloca
; CHECK: %overrun = alloca [4 x i32]
; CHECK: store i32 7, ptr %past

define void @test(ptr %out) {
  %fine = alloca i32
  %overrun = alloca [4 x i32]
  store i32 7, ptr %fine
  %value = load i32, ptr %fine
  %past = getelementptr i8, ptr %overrun, i64 16
  store i32 %value, ptr %past
  ret void
}
