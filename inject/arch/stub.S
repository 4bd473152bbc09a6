/* The tracer copies this code into a host. It is position-independent, and is only data to mextop itself. All
 * of it carries on correctly if the tracer dies at any instruction. It never uses ret without a call, which a
 * shadow stack would punish with a fault. */
#include "wire/stub.h"

#include <asm/unistd.h>

#define SIG_SETMASK 2
#define RT_ADD 1
#define SIGCHLD 17
#define SIGURG 23
#define SIGWINCH 28
#define MEMFD_FLAGS 3    /* These are MFD_CLOEXEC and MFD_ALLOW_SEALING. */
#define DLOPEN_FLAGS 0x1002 /* These are RTLD_NOW and RTLD_NODELETE. */
#define VECTOR_STATE 0xe7 /* This selects the state of x87, SSE, AVX and AVX-512. */

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

    .section .rodata

/* This makes one remote system call. The tracer lays the arguments and the thread's own registers below the
 * red zone, puts its resume address after this code, and changes only sp and pc. So the thread can find its
 * own way back. */
label stub_gadget
    .irp register, rax, rdi, rsi, rdx, r10, r8, r9
    pop %\register
    .endr
    syscall
label stub_gadget_called
    .irp register, rax, rdi, rsi, rdx, r10, r8, r9, rcx, r11
    pop %\register
    .endr
    lea 128(%rsp), %rsp
    jmp *stub_gadget_end(%rip)
label stub_gadget_end
    .org stub_gadget + GADGET_ROOM - 8 /* This fails the build if the code outgrows its room. */

    .balign 16
label stub_arena
    .quad ARENA_MAGIC
control:
    .quad 0
guarding:
    .quad 0, 0
is_guarding:
    .quad 0

/* This finishes a transfer that a stop of ours cut short. The tracer has advanced the buffer and the count,
 * put the number of bytes so far in rbx, and saved what it changed below the red zone. */
label stub_finish
    syscall
label stub_finished
    test %rax, %rax
    jle 1f
    add %rax, %rbx
1:  mov %rbx, %rax
    .irp register, rbx, rsi, rdx, r10, rcx, rsp /* Any system call leaves its return address in rcx. */
    pop %\register
    .endr
    jmp *%rcx

/* A slot's prologue leads to stub_lasting, stub_count, stub_lookup, stub_loader or stub_notify. */
label stub_lasting
    cmpb $0, is_guarding(%rip)
    je stub_count
    mov control(%rip), %rax
    jmp *guarding(%rip)

label stub_count
    mov control(%rip), %rax
    cmpb $ROLE_UNCONFIRMED, SLOT_ROLE(%r11)
    je unconfirmed
    cmpb $STATE_COUNTING, CONTROL_STATE(%rax)
    jne not_counting
    jmp *CONTROL_HANDLER(%rax)
not_counting:
    cmpb $ROLE_ENTRY, SLOT_ROLE(%r11)
    jne pass
    movzbl CONTROL_STATE(%rax), %eax
    cmp $STATE_COUNTING, %al
    je stub_count
    cmp $STATE_PASSING, %al
    je pass
/* The agent also comes here, with the state in al, when a dispatcher's key is new. */
label stub_ask
    call ask_tracer
    jmp stub_count

unconfirmed:
    movzbl CONTROL_STATE(%rax), %eax
    cmp $STATE_PASSING, %al
    je pass
    call ask_tracer
    cmpb $ROLE_UNCONFIRMED, SLOT_ROLE(%r11)
    jne stub_count
    jmp pass

/* A host such as R looks a routine up by name at every call, so only a new name is worth a stop. */
label stub_lookup
    mov 16(%rsp), %rax /* This loads the caller. Here the ignored range always wraps around. */
    cmp SLOT_IGNORED(%r11), %rax
    jae pass
    cmp SLOT_IGNORED + 8(%r11), %rax
    jb pass
    push %rsi
    push %rcx
    push %rdx
    movabs $0x9e3779b97f4a7c15, %rcx
    mov %rcx, %rdx
1:  movzbl (%rsi), %eax
    xor %rax, %rdx
    imul %rcx, %rdx
    inc %rsi
    test %eax, %eax
    jnz 1b
    mov %rdx, %rcx
    shr $57, %rcx /* The hash picks a pair of the LOOKUP_COUNT places. */
    shl $4, %ecx
    add control(%rip), %rcx
    cmp %rdx, CONTROL_LOOKUPS + 8(%rcx)
    je 2f
    mov CONTROL_LOOKUPS(%rcx), %rax
    cmp %rdx, %rax
    je 2f
    mov %rax, CONTROL_LOOKUPS + 8(%rcx)
    mov %rdx, CONTROL_LOOKUPS(%rcx)
2:  pop %rdx
    pop %rcx
    pop %rsi
    je pass

label stub_notify
    call ask_tracer
pass:
    add $SLOT_PASS, %r11
    jmp *%r11

#define OLD_MASK ANSWER_SIZE
#define MASK (OLD_MASK + 8)
#define PENDING (MASK + 8)
#define ACTION (PENDING + 8)
#define STATE_SEEN (ACTION + 32)
#define SCRATCH (ANSWER_SIZE + ASKING_SCRATCH)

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

/* Stops this thread for the tracer, by sending it a signal that is ignored by default. Unlike int3, that is
 * harmless with no tracer. At the stop, the stack holds a struct stub_frame and, for an entry, r13 is an
 * empty file in memory. Other signals are blocked, so that none disturbs a remote system call. Keeps every
 * register. */
ask_tracer:
    .irp register, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rbx, r12, r13, r14, r15
    push %\register
    .endr
    sub $SCRATCH, %rsp
    mov %al, STATE_SEEN(%rsp)
    mov SLOT_ROLE(%r11), %al
    mov %al, ASKING_ROLE(%rsp)
    mov $-1, %r13
    movb $0, ANSWER_GIVEN(%rsp)
    movq $-1, MASK(%rsp)
    set_mask MASK, OLD_MASK

    cmpb $ROLE_ENTRY, ASKING_ROLE(%rsp)
    jne choose_signal
    mov $__NR_memfd_create, %eax
    lea file_name(%rip), %rdi
    mov $MEMFD_FLAGS, %esi
    syscall
    mov %rax, %r13

/* Picks a signal that the host does not catch, and that is not pending. */
choose_signal:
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
    cmpq $1, ACTION(%rsp) /* SIG_DFL is 0, and SIG_IGN is 1. */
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

    cmpb $ROLE_UNCONFIRMED, ASKING_ROLE(%rsp)
    je 1f
    cmpb $ROLE_ENTRY, ASKING_ROLE(%rsp)
    jne asked
1:  cmpb $0, ANSWER_GIVEN(%rsp)
    jne answered
    /* No tracer answered, so stop asking, unless a new tracer has changed the state meanwhile. */
    mov control(%rip), %rdx
    mov STATE_SEEN(%rsp), %al
    mov $STATE_PASSING, %cl
    lock cmpxchg %cl, CONTROL_STATE(%rdx)
    jmp close_file
answered:
    cmpq $0, ANSWER_DLOPEN(%rsp)
    je close_file
    mov %rsp, %r14
    call load_agent
close_file:
    test %r13, %r13
    js asked
    mov $__NR_close, %eax
    mov %r13, %rdi
    syscall

asked:
    set_mask OLD_MASK
    add $SCRATCH, %rsp
    .irp register, r15, r14, r13, r12, rbx, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax
    pop %\register
    .endr
    ret

/* An entry is a safe place for dlopen, since no lock of the loader's or of malloc's is held there. r14 points
 * to the answer. This keeps errno and the vector registers. */
load_agent:
    push %rbp
    mov %rsp, %rbp
    sub $0xb00, %rsp
    and $-64, %rsp
    cmpb $0, ANSWER_HAS_XSAVE(%r14)
    jne 1f
    fxsave64 (%rsp)
    jmp 2f
1:  xor %eax, %eax
    lea 512(%rsp), %rdi /* xrstor insists on a clean header. */
    mov $64, %ecx
    rep stosb
    mov $VECTOR_STATE, %eax
    xor %edx, %edx
    xsave64 (%rsp)

2:  call *ANSWER_ERRNO(%r14)
    mov %rax, %r12
    mov (%r12), %r15d
    lea ANSWER_PATH(%r14), %rdi
    mov $DLOPEN_FLAGS, %esi
    call *ANSWER_DLOPEN(%r14)
    mov %r15d, (%r12)

    cmpb $0, ANSWER_HAS_XSAVE(%r14)
    jne 3f
    fxrstor64 (%rsp)
    jmp 4f
3:  mov $VECTOR_STATE, %eax
    xor %edx, %edx
    xrstor64 (%rsp)
4:  leave
    ret

file_name:
    .asciz STUB_FILE_NAME

/* The loader also announces that it is about to add modules, which is not worth a stop. This code comes last,
 * since some arenas with this magic number lack it. */
label stub_loader
    mov SLOT_IGNORED(%r11), %rax
    cmpl $RT_ADD, (%rax)
    je pass
    jmp stub_notify

    .org stub_arena + ARENA_FIRST_SLOT, 0xcc /* This also fails the build if the code outgrows its room. */
label stub_arena_end

    .section .note.GNU-stack, "", @progbits
