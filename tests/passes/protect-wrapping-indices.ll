; A sum that may wrap before it is widened is hidden from the code generator.
;
; RUN: ingot-opt %s --passes protect-wrapping-indices | FileCheck %s
;
; CHECK: [[HIDDEN:%.+]] = freeze i32 %sum
; CHECK: sext i32 [[HIDDEN]] to i64

define void @test(ptr %out) {
  %start = load i32, ptr %out
  %sum = add i32 %start, 5
  %index = sext i32 %sum to i64
  %address = getelementptr i32, ptr %out, i64 %index
  store i32 1, ptr %address
  ret void
}
