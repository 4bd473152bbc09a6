/* Code that the tracer copies into a host. It is data to mextop itself, and position-independent.
 * All of it carries on correctly if the tracer dies at any instruction. */
#include "inject/stub.h"

#include <asm/unistd.h>

#define SIG_SETMASK 2
#define SIGCHLD 17
#define SIGURG 23
#define SIGWINCH 28

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

    .section .rodata

/* One system call on a borrowed thread. The tracer lays the arguments, the thread's own registers and its
 * resume address below the red zone and changes only sp and pc, so the thread can find its own way back. */
label stub_gadget
    .irp register, rax, rdi, rsi, rdx, r10, r8, r9
    pop %\register
    .endr
    syscall
label stub_gadget_called
    .irp register, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11
    pop %\register
    .endr
    ret $128
label stub_gadget_end

    .balign 16
label stub_arena
    .quad ARENA_MAGIC

/* Reached from a slot's prologue. */
label stub_notify
    call ask_tracer
pass:
    add $SLOT_PASS, %r11
    jmp *%r11

#define OLD_MASK 0
#define MASK 8
#define PENDING 16
#define ACTION 24
#define SCRATCH 64

.macro set_mask from, old=
    mov $__NR_rt_sigprocmask, %eax
    mov $SIG_SETMASK, %edi
    lea \from(%rsp), %rsi
    .ifb \old
    xor %edx, %edx
    .else
    lea \old(%rsp), %rdx
    .endif
    mov $8, %r10d
    syscall
.endm

/* Stops this thread for the tracer, by sending itself a signal whose default action is nothing: unlike
 * int3, it is harmless with no tracer. At the stop, rbx is the slot and r12 the function's first argument;
 * other signals are blocked, so the tracer can borrow the thread undisturbed. Keeps every register. */
ask_tracer:
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rbx, r12, r13, r14, r15
    push %\register
    .endr
    sub $SCRATCH, %rsp
    mov %r11, %rbx
    mov %rdi, %r12
    movq $-1, MASK(%rsp)
    set_mask MASK, OLD_MASK

    /* Take a signal that the host neither catches nor has waiting. */
    mov $__NR_rt_sigpending, %eax
    lea PENDING(%rsp), %rdi
    mov $8, %esi
    syscall
    mov $(SIGURG | SIGWINCH << 8 | SIGCHLD << 16 | SIGURG << 24), %r14d
next_signal:
    movzbl %r14b, %r15d
    shr $8, %r14d
    jz send_signal
    lea -1(%r15), %eax
    bt %rax, PENDING(%rsp)
    jc next_signal
    mov $__NR_rt_sigaction, %eax
    mov %r15d, %edi
    xor %esi, %esi
    lea ACTION(%rsp), %rdx
    mov $8, %r10d
    syscall
    cmpq $1, ACTION(%rsp) /* SIG_DFL is 0 and SIG_IGN 1 */
    ja next_signal

send_signal:
    lea -1(%r15), %eax
    btr %rax, MASK(%rsp)
    set_mask MASK
    mov $__NR_getpid, %eax
    syscall
    mov %eax, %edi
    mov $__NR_gettid, %eax
    syscall
    mov %eax, %esi
    mov %r15d, %edx
    mov $__NR_tgkill, %eax
    syscall
label stub_notified

    set_mask OLD_MASK
    add $SCRATCH, %rsp
    .irp register, r15, r14, r13, r12, rbx, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .endr
    ret

    .org stub_arena + ARENA_FIRST_SLOT, 0xcc /* also fails the build if the code outgrows its room */
label stub_arena_end

    .section .note.GNU-stack, "", @progbits
