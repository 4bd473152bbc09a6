/* This code leads from a hooked function's slot into C, and from C on to the function. See hooked_call.h. */
#include "inject/arch/heap_handler_layout.h"
#include "wire/stub.h"

#define FRAME 72
#define XMM0 48
#define RBP 56
#define SLOT 64
#define NEARNESS_BITS 22
#define MOST_VECTOR_ARGUMENTS 8 /* A function like printf takes this as a bound, in al. */

.macro load_arguments from
    movq XMM0(\from), %xmm0
    mov 40(\from), %r9
    mov 32(\from), %r8
    mov 24(\from), %rcx
    mov 16(\from), %rdx
    mov 8(\from), %rsi
    mov SLOT(\from), %r11
    mov (\from), %rdi
.endm

/* This is entered like the call agent's handler, and passes all slots but the heap's on to that one. */
    .text
    .globl FULL_AGENT_HANDLER
    .hidden AGENT_HANDLER
    .type FULL_AGENT_HANDLER, @function
FULL_AGENT_HANDLER:
    .cfi_startproc
    .cfi_def_cfa_offset 24
    cmpb $ROLE_HEAP, SLOT_ROLE(%r11)
    jne AGENT_HANDLER
    mov %rax, (%rsp) /* The hooked functions expect nothing in r10 and r11, and only a bound in rax. */
    mov %r11, 8(%rsp)
    cmpl $LAST_WITH_SHORTCUT, SLOT_FUNCTION(%r11)
    ja is_caller_ignored
    cmpl $LAST_THAT_FREES, SLOT_FUNCTION(%r11)
    jbe is_it_tracked
    mov SLOT_FUNCTION(%r11), %eax
    mov check_followed(%rip), %r10d
    bt %eax, %r10d
    jc into_c
    lea 16(%rsp), %r10
    lea stack_walk_shortcuts(%rip), %r11
whose_frame:
    mov (%r10), %eax
    and $SHORTCUTS - 1, %eax
    mov (%r11, %rax, 8), %rax
    xor (%r10), %rax
    jz pass
    rol $16, %rax
    add %rax, %r10
    shr $16, %rax
    jnz into_c
    lea 7(%r10), %rax /* Only the page that we are in is known to be readable. */
    xor %rsp, %rax
    shr $12, %rax
    jz whose_frame
    jmp into_c

is_caller_ignored:
    mov 16(%rsp), %rax
    cmp SLOT_IGNORED(%r11), %rax
    jb into_c
    cmp SLOT_IGNORED + 8(%r11), %rax
    jae into_c
    jmp pass

is_it_tracked: /* This repeats the tests of guarded_slot_at, heap_chain_of and stack_walk_note_free. */
    mov guard_heap(%rip), %r10
    test %r10, %r10
    jz 2f
    xor %rdi, %r10
    shr $GUARDED_BITS, %r10
    jz into_c
    cmpl $0, check_open_calls(%rip) /* A variable lies just above our frame, or close to its module's code. */
    je 2f
    mov %rdi, %r10
    sub %rsp, %r10
    shr $NEARNESS_BITS, %r10
    jz into_c
    mov %rdi, %r10
    sub 16(%rsp), %r10
    shr $NEARNESS_BITS, %r10
    jz into_c
2:
    mov CONTROL_HEAP(%rax), %rax
    test %rax, %rax
    jz pass
    mov %rdi, %r10
    shr $24, %r10
    imul $CHAIN_MIXER, %r10d
    mov %rdi, %r11
    shr $4, %r11
    add %r11d, %r10d
    and $CHAIN_MASK, %r10d
    cmpl $0, HEAP_CHAINS_AT(%rax, %r10, 4)
    jne into_c
    mov 16(%rsp), %r10
    sub HEAP_LOADER_AT(%rax), %r10
    cmp HEAP_LOADER_AT + 8(%rax), %r10
    jb into_c
pass:
    mov 8(%rsp), %r11
    .cfi_remember_state
    add $16, %rsp
    .cfi_def_cfa_offset 8
    add $SLOT_MOVED, %r11
    mov $MOST_VECTOR_ARGUMENTS, %eax
    jmp *%r11

into_c:
    .cfi_restore_state
    mov (%rsp), %rax
    mov 8(%rsp), %r11
    sub $FRAME, %rsp
    .cfi_adjust_cfa_offset FRAME
    .set offset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9
    mov %\register, offset(%rsp)
    .set offset, offset + 8
    .endr
    movq %xmm0, XMM0(%rsp)
    mov %rbp, RBP(%rsp)
    mov %r11, SLOT(%rsp)
    mov %rsp, %rdi
    mov %rax, %rsi
    call agent_intercept
    test %al, %al
    jnz 1f
    load_arguments %rsp
    .cfi_remember_state
    add $FRAME + 16, %rsp
    .cfi_def_cfa_offset 8
    add $SLOT_MOVED, %r11
    mov $MOST_VECTOR_ARGUMENTS, %eax
    jmp *%r11
1:  .cfi_restore_state
    mov FRAME(%rsp), %rax
    add $FRAME + 16, %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size FULL_AGENT_HANDLER, . - FULL_AGENT_HANDLER

    .globl HEAP_FORWARDER
    .type HEAP_FORWARDER, @function
HEAP_FORWARDER:
    .cfi_startproc
    push %rdi
    .cfi_adjust_cfa_offset 8
    test %sil, %sil
    load_arguments %rdi
    lea SLOT_MOVED(%r11), %r11
    jnz 1f
    call *%r11
    jmp after_transparent_call
1:  call *%r11
    .globl after_transparent_call
    .hidden after_transparent_call
after_transparent_call:
    pop %rcx
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
    .size HEAP_FORWARDER, . - HEAP_FORWARDER

    .section .note.GNU-stack, "", @progbits
