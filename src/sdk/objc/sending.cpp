// `objc_msgSend` and its kin. They jump to a method with the caller's arguments as they are, which
// only assembly can do. The offsets are those of `objc_class`, `MethodTable` and `ForeignClasses`.

#define INGOT_BEGIN(name) \
  ".globl " #name "\n.type " #name ", %function\n.p2align 4\n" #name ":\n.cfi_startproc\n"
#define INGOT_END(name) ".cfi_endproc\n.size " #name ", . - " #name "\n"

#if defined(__x86_64__)

asm(R"(
.pushsection .text

# With the class in r10, looks the method up and jumps to it.
.macro ingot_send_slowly receiver, selector
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .set .Lslot, 128
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov %\register, .Lslot(%rsp)
    .set .Lslot, .Lslot + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\number, 16 * \number(%rsp)
  .endr
  mov \receiver, %rdi
  mov \selector, %rsi
  mov %r10, %rdx
  call ingot_objc_look_up
  mov %rax, %r11
  .set .Lslot, 128
  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    mov .Lslot(%rsp), %\register
    .set .Lslot, .Lslot + 8
  .endr
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
    movaps 16 * \number(%rsp), %xmm\number
  .endr
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  jmp *%r11
.endm

# Puts the receiver's class in r10.
.macro ingot_load_class receiver
  mov (\receiver), %r10
  mov %r10, %r11
  sub ingot_objc_foreign_classes(%rip), %r11
  cmp ingot_objc_foreign_classes + 8(%rip), %r11
  cmovb ingot_objc_foreign_classes + 16(%rip), %r10
.endm

# Falls through if the receiver is nil.
.macro ingot_send receiver, selector
  test \receiver, \receiver
  jz 3f
  ingot_load_class \receiver
  mov 16(%r10), %r10
  mov \selector, %r11
1:
  and (%r10), %r11
  cmp 16(%r10, %r11), \selector
  jne 2f
  jmp *24(%r10, %r11)
2:
  cmpq $0, 16(%r10, %r11)
  lea 16(%r11), %r11
  jne 1b
  ingot_load_class \receiver
  ingot_send_slowly \receiver, \selector
3:
.endm

# The first argument points to the receiver and the class whose superclass has the method.
.macro ingot_send_to_super receiver, selector
  mov 8(\receiver), %r10
  mov 8(%r10), %r10
  mov (\receiver), \receiver
  ingot_send_slowly \receiver, \selector
.endm
)"
    // clang-format off
    INGOT_BEGIN(objc_msgSend)
    "ingot_send %rdi, %rsi; xor %eax, %eax; xor %edx, %edx; xorps %xmm0, %xmm0; xorps %xmm1, %xmm1; ret\n"
    INGOT_END(objc_msgSend)
    INGOT_BEGIN(objc_msgSend_fpret) "ingot_send %rdi, %rsi; fldz; ret\n" INGOT_END(objc_msgSend_fpret)
    INGOT_BEGIN(objc_msgSend_stret) "ingot_send %rsi, %rdx; mov %rdi, %rax; ret\n" INGOT_END(objc_msgSend_stret)
    INGOT_BEGIN(objc_msgSendSuper2) "ingot_send_to_super %rdi, %rsi\n" INGOT_END(objc_msgSendSuper2)
    INGOT_BEGIN(objc_msgSendSuper2_stret) "ingot_send_to_super %rsi, %rdx\n" INGOT_END(objc_msgSendSuper2_stret)
    // clang-format on
    ".popsection\n");

#elif defined(__aarch64__)

asm(R"(
.pushsection .text

// With the class in x16, looks the method up and jumps to it.
.macro ingot_send_slowly
  stp x29, x30, [sp, #-224]!
  .cfi_def_cfa_offset 224
  .cfi_offset x29, -224
  .cfi_offset x30, -216
  mov x29, sp
  stp x0, x1, [sp, #16]
  stp x2, x3, [sp, #32]
  stp x4, x5, [sp, #48]
  stp x6, x7, [sp, #64]
  str x8, [sp, #80]
  stp q0, q1, [sp, #96]
  stp q2, q3, [sp, #128]
  stp q4, q5, [sp, #160]
  stp q6, q7, [sp, #192]
  mov x2, x16
  bl ingot_objc_look_up
  mov x17, x0
  ldp x0, x1, [sp, #16]
  ldp x2, x3, [sp, #32]
  ldp x4, x5, [sp, #48]
  ldp x6, x7, [sp, #64]
  ldr x8, [sp, #80]
  ldp q0, q1, [sp, #96]
  ldp q2, q3, [sp, #128]
  ldp q4, q5, [sp, #160]
  ldp q6, q7, [sp, #192]
  ldp x29, x30, [sp], #224
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  br x17
.endm
)" INGOT_BEGIN(objc_msgSend) R"(
  cbz x0, 3f
  ldr x16, [x0]
  adrp x9, ingot_objc_foreign_classes
  add x9, x9, :lo12:ingot_objc_foreign_classes
  ldp x10, x11, [x9]
  ldr x12, [x9, #16]
  sub x10, x16, x10
  cmp x10, x11
  csel x16, x12, x16, lo
  ldr x9, [x16, #16]
  ldr x10, [x9], #16
  mov x11, x1
1:
  and x11, x11, x10
  add x12, x9, x11
  ldp x13, x17, [x12]
  cmp x13, x1
  b.ne 2f
  br x17
2:
  add x11, x11, #16
  cbnz x13, 1b
  ingot_send_slowly
3:
  mov x1, xzr
  .irp number, 0, 1, 2, 3
    movi d\number, #0
  .endr
  ret
)" INGOT_END(objc_msgSend) INGOT_BEGIN(objc_msgSendSuper2) R"(
  ldp x0, x16, [x0]
  ldr x16, [x16, #8]
  ingot_send_slowly
)" INGOT_END(objc_msgSendSuper2) ".popsection\n");

#else
#error "Objective-C's messages are sent only on x86-64 and AArch64"
#endif
