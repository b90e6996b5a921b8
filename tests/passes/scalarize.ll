; A thread's vector arithmetic is split into its elements.
;
; RUN: ingot-opt %s --passes scalarize | FileCheck %s
;
; CHECK-COUNT-4: fmul float
; CHECK-COUNT-4: store float

define void @test(ptr %out) {
  %value = load <4 x float>, ptr %out
  %square = fmul <4 x float> %value, %value
  store <4 x float> %square, ptr %out
  ret void
}
