#include "tracer/arch/arch.h"

#include "wire/stub.h"

#include <cpuid.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* The kernel's own results for an interrupted system call, which only a tracer sees. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};
enum {
    SYSCALL_SIZE = 2
};

bool arch_get_registers(pid_t tid, registers *values)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, values) == 0;
}

bool arch_set_registers(pid_t tid, const registers *values)
{
    return ptrace(PTRACE_SETREGS, tid, NULL, values) == 0;
}

bool arch_is_saved_pc(const uint64_t *words, size_t count)
{
    /* The flags and the segment registers follow it. */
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
        values->rip -= SYSCALL_SIZE;
    }
    values->orig_rax = (unsigned long long)-1;
}

void arch_leave_stub(registers *values, const struct stub_frame *frame, remote_address site)
{
    values->rip = site;
    values->rsp += sizeof *frame;
    values->rdi = frame->rdi;
    values->rsi = frame->rsi;
    values->rdx = frame->rdx;
    values->rcx = frame->rcx;
    values->r8 = frame->r8;
    values->r9 = frame->r9;
    values->rbx = frame->rbx;
    values->r12 = frame->r12;
    values->r13 = frame->r13;
    values->r14 = frame->r14;
    values->r15 = frame->r15;
}
