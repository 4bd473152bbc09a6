#include "tracer/arch/registers.h"

#include "tracer/arch/encoding.h"

#include <cpuid.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The kernel has these results for an interrupted system call, and only a tracer sees them. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};

bool arch_get_registers(pid_t tid, registers *values)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, values) == 0;
}

bool arch_set_registers(pid_t tid, const registers *values)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, values) == 0;
}

uint64_t arch_dwarf_register(const registers *values, unsigned number)
{
    const registers *r = values;
    const uint64_t words[ARCH_DWARF_REGISTERS] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                                  r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
                                                  r->r12, r->r13, r->r14, r->r15, r->rip};
    return words[number];
}

uint64_t arch_argument(const registers *values, unsigned index)
{
    return index == 3 ? values->rcx : arch_syscall_argument(values, index);
}

uint64_t arch_syscall_argument(const registers *values, unsigned index)
{
    const uint64_t words[] = {values->rdi, values->rsi, values->rdx, values->r10, values->r8, values->r9};
    return words[index];
}

void arch_set_syscall_argument(registers *values, unsigned index, uint64_t value)
{
    unsigned long long *places[] = {&values->rdi, &values->rsi, &values->rdx,
                                    &values->r10, &values->r8,  &values->r9};
    *places[index] = value;
}

enum kernel_exit arch_kernel_exit(const registers *values)
{
    enum {
        RESUME_FLAG = 1 << 16 /* The processor sets this for an instruction that is to be run again. */
    };
    /* The syscall instruction leaves its return address and the flags in these two registers. */
    bool has_just_returned = values->rcx == values->rip && values->r11 == values->eflags;
    return arch_syscall_number(values) >= 0 ? KERNEL_EXIT_SYSCALL
           : has_just_returned              ? KERNEL_EXIT_RETURNING
           : values->eflags & RESUME_FLAG   ? KERNEL_EXIT_FAULT
                                            : KERNEL_EXIT_NONE;
}

static bool is_at_page_start(uint64_t address)
{
    return address % PAGE_SIZE == 0;
}

/* An interrupt in the middle of a string instruction, as in memcpy, sets the resume flag too. A fault leaves
 * one of its pointers at the page that it could not reach. */
bool arch_may_have_faulted(const registers *values, const uint8_t code[4])
{
    bool is_repeated = false;
    size_t at = 0;
    for (; at < 3 && (code[at] == 0xf2 || code[at] == 0xf3 || code[at] == 0x66 || code[at] >> 4 == 4); at++)
        is_repeated |= code[at] >= 0xf2;
    uint8_t operation = code[at] & 0xfe;
    bool has_source = operation == 0xa4 || operation == 0xa6;
    if (!is_repeated || !(has_source || operation == 0xaa || operation == 0xae))
        return true;
    return is_at_page_start(values->rdi) || (has_source && is_at_page_start(values->rsi));
}

bool arch_is_saved_pc(const uint64_t *words, size_t count)
{
    /* The flags and the segment registers follow the saved pc. */
    return count > 2 && arch_is_native(&(registers){.cs = words[2] & 0xffff});
}

bool arch_has_xsave(void)
{
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE;
}

bool arch_hide_interruption(registers *values)
{
    long long call = (long long)values->orig_rax;
    /* close has done its work by then, and sigreturn's result is that of the call it returns to. */
    if (!arch_is_native(values) || call < 0 || call == SYS_close || call == SYS_rt_sigreturn ||
        (long long)values->rax != -EINTR)
        return false;
    values->rax = (unsigned long long)-ERESTARTNOHAND;
    return true;
}

void arch_apply_restart(registers *values)
{
    long long result = (long long)values->rax;
    if ((long long)values->orig_rax >= 0 && (result == -ERESTARTSYS || result == -ERESTARTNOINTR ||
                                             result == -ERESTARTNOHAND || result == -ERESTART_RESTARTBLOCK)) {
        values->rax = result == -ERESTART_RESTARTBLOCK ? SYS_restart_syscall : values->orig_rax;
        values->rip -= ARCH_SYSCALL_SIZE;
    }
    arch_leave_syscall(values);
}
