; An access gets the alignment that its address shows.
;
; RUN: ingot-opt %s --passes infer-alignment | FileCheck %s
;
; CHECK: load float, ptr %second, align 16

define void @test(ptr align 16 %out) {
  %second = getelementptr i8, ptr %out, i64 32
  %value = load float, ptr %second, align 4
  store float %value, ptr %out, align 4
  ret void
}
