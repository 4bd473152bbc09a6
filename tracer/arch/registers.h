/* These accessors give the registers of x86-64 by their roles, so that no other code names one. */
#pragma once

#include "tracer/os/remote_memory.h"

#include <sys/user.h>

typedef struct user_regs_struct registers;

enum {
    ARCH_RED_ZONE = 128
};

/* These are the registers' numbers in unwind tables. */
enum {
    ARCH_DWARF_FRAME_POINTER = 6,
    ARCH_DWARF_SP = 7,
    ARCH_DWARF_PC = 16,
    ARCH_DWARF_REGISTERS
};

/* These fail only for a thread that is dying, which wait will report. */
bool arch_get_registers(pid_t tid, registers *values);
bool arch_set_registers(pid_t tid, const registers *values);

/* A 32-bit program is not native. */
static inline bool arch_is_native(const registers *values)
{
    return values->cs == 0x33;
}

static inline remote_address arch_pc(const registers *values)
{
    return values->rip;
}

static inline remote_address arch_sp(const registers *values)
{
    return values->rsp;
}

static inline void arch_set_pc(registers *values, remote_address pc)
{
    values->rip = pc;
}

static inline void arch_set_sp(registers *values, remote_address sp)
{
    values->rsp = sp;
}

/* /proc shows only these two registers of a blocked thread. */
static inline registers arch_registers_at(remote_address pc, remote_address sp)
{
    return (registers){.rip = pc, .rsp = sp};
}

static inline remote_address arch_thread_pointer(const registers *values)
{
    return values->fs_base;
}

/* `number` must be below ARCH_DWARF_REGISTERS. */
uint64_t arch_dwarf_register(const registers *values, unsigned number);

/* Gives one of the first six arguments, counted from 0, of a thread that is at the start of a function. */
uint64_t arch_argument(const registers *values, unsigned index);

/* Gives what a function has just returned, if that is a pointer or an integer. */
static inline uint64_t arch_result(const registers *values)
{
    return values->rax;
}

/* The number is negative unless the thread has stopped in a system call, or on its way out of one. */
static inline long arch_syscall_number(const registers *values)
{
    return (long)values->orig_rax;
}

static inline long arch_syscall_result(const registers *values)
{
    return (long)values->rax;
}

static inline void arch_set_syscall_result(registers *values, long result)
{
    values->rax = (unsigned long long)result;
}

/* Keeps the kernel from restarting the system call when the thread is resumed. */
static inline void arch_leave_syscall(registers *values)
{
    values->orig_rax = (unsigned long long)-1;
}

/* A system call has six arguments, counted from 0. */
uint64_t arch_syscall_argument(const registers *values, unsigned index);
void arch_set_syscall_argument(registers *values, unsigned index, uint64_t value);

/* A stop makes a few system calls fail with EINTR although no handler runs. This has the kernel restart
 * such a call unless one does. Returns whether `values` changed. */
bool arch_hide_interruption(registers *values);

/* Does what the kernel would do to restart an interrupted system call, so that the thread can be resumed
 * from `values` at any later stop. */
void arch_apply_restart(registers *values);

/* This is what a stopped thread was doing in the kernel. */
enum kernel_exit {
    KERNEL_EXIT_NONE,
    KERNEL_EXIT_SYSCALL,
    KERNEL_EXIT_RETURNING, /* A system call had turned interrupts off in order to return. */
    KERNEL_EXIT_FAULT,     /* This is not certain until arch_may_have_faulted agrees. */
};

enum kernel_exit arch_kernel_exit(const registers *values);

/* `code` holds the first bytes of the instruction that the thread is stopped at. */
bool arch_may_have_faulted(const registers *values, const uint8_t code[4]);

/* Tells whether these words of a stack look like a signal frame, from its saved pc on. */
bool arch_is_saved_pc(const uint64_t *words, size_t count);

bool arch_has_xsave(void);
