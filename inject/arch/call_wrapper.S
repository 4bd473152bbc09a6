/* The call agent puts this frame between a host and an entry. It lies in a real library with an unwind table,
 * so that exceptions can pass. Its personality routine sees them do so. */
#include "wire/stub.h"

/* From the stack pointer up, the frame has the forwarded arguments, our saved registers, and what the slot
 * pushed. Its size is fixed, so that a blocked thread's stack unwinds with no frame pointer. */
#define SAVED (MOST_STACK_ARGUMENTS * 8)
#define SAVED_SLOT (SAVED + 7 * 8)
#define TARGET (SAVED_SLOT + 8)
#define FRAME (TARGET + 8)
#define PUSHED_RAX FRAME
#define PUSHED_R11 (FRAME + 8)
#define RETURN_ADDRESS (FRAME + 16)

.if SAVED != 8 * WRAPPER_ARGUMENTS - 8 || SAVED_SLOT != 8 * WRAPPER_SLOT - 8 || PUSHED_RAX != 8 * WRAPPER_RESULT - 8
.error "stub.h tells the full agent of this layout"
.endif

.macro for_arguments action
    .set offset, SAVED
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r10
    .ifc \action, save
    mov %\register, offset(%rsp)
    .else
    mov offset(%rsp), %\register
    .endif
    .set offset, offset + 8
    .endr
.endm

/* stub_count jumps here, with the control page in rax and the slot in r11. */
    .text
    .globl AGENT_HANDLER
    .type AGENT_HANDLER, @function
AGENT_HANDLER:
    .cfi_startproc
    .cfi_personality 0x1b, agent_personality
    .cfi_def_cfa_offset 24
    sub $FRAME, %rsp
    .cfi_adjust_cfa_offset FRAME
    for_arguments save
    mov %r11, SAVED_SLOT(%rsp)

    mov %rdi, %r8
    mov %rax, %rdi
    mov %r11, %rsi
    lea RETURN_ADDRESS(%rsp), %rdx
    lea -8(%rsp), %rcx
    call agent_enter
    mov SAVED_SLOT(%rsp), %r11
    cmp $CALL_WRAP, %eax
    jne unwrapped

    mov SLOT_STACK_ARGUMENTS(%r11), %ecx
    test %ecx, %ecx
    jnz forward_arguments
call_entry:
    add $SLOT_MOVED, %r11
    mov %r11, TARGET(%rsp)
    for_arguments restore
    mov PUSHED_RAX(%rsp), %rax
    mov PUSHED_R11(%rsp), %r11
    call *TARGET(%rsp)

    /* A caller that was compiled with the function may keep values in any register that it leaves alone. */
    for_arguments save
    mov %rax, PUSHED_RAX(%rsp)
    mov %r11, PUSHED_R11(%rsp)
    lea -8(%rsp), %rdi
    call agent_leave
    for_arguments restore
    mov PUSHED_RAX(%rsp), %rax
    mov PUSHED_R11(%rsp), %r11
    .cfi_remember_state
    add $RETURN_ADDRESS, %rsp
    .cfi_def_cfa_offset 8
    ret

    .cfi_restore_state
forward_arguments:
    lea RETURN_ADDRESS + 8(%rsp), %rdi
    mov %ecx, %esi
    call agent_count_arguments
    mov SAVED_SLOT(%rsp), %r11
    mov %eax, %ecx
    test %ecx, %ecx
    jz call_entry
1:  mov RETURN_ADDRESS(%rsp, %rcx, 8), %rax
    mov %rax, -8(%rsp, %rcx, 8)
    dec %ecx
    jnz 1b
    jmp call_entry

unwrapped:
    for_arguments restore
    add $FRAME, %rsp
    .cfi_adjust_cfa_offset -FRAME
    cmp $CALL_ASK, %eax
    je ask
    add $SLOT_PASS, %r11
    jmp *%r11
ask:
    movzwl SLOT_ASKING(%r11), %eax
    neg %rax
    add %r11, %rax
    mov %rax, -8(%rsp)
    mov $STATE_COUNTING, %eax
    jmp *-8(%rsp)
    .cfi_endproc
    .size AGENT_HANDLER, . - AGENT_HANDLER

    .section .note.GNU-stack, "", @progbits
