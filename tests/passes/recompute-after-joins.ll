; A phi of equal expressions becomes that expression.
;
; RUN: ingot-opt %s --passes recompute-after-joins | FileCheck %s
;
; CHECK: {{^}}join:
; CHECK-NEXT: [[INDEX:%.+]] = zext i32 %i to i64
; CHECK-NEXT: getelementptr i32, ptr %out, i64 [[INDEX]]

define void @test(ptr %out) {
  %i = load i32, ptr %out
  %is_small = icmp ult i32 %i, 9
  br i1 %is_small, label %left, label %right
left:
  %a = zext i32 %i to i64
  br label %join
right:
  %b = zext i32 %i to i64
  br label %join
join:
  %index = phi i64 [ %a, %left ], [ %b, %right ]
  %address = getelementptr i32, ptr %out, i64 %index
  store i32 1, ptr %address
  ret void
}
