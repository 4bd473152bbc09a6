#include "tracer/arch/stubs.h"

#include <string.h>

/* ask_tracer leaves the registers in this order. */
enum {
    SAVED_R15,
    SAVED_R14,
    SAVED_R13,
    SAVED_R12,
    SAVED_RBX,
    SAVED_R11,
    SAVED_R10,
    SAVED_R9,
    SAVED_R8,
    SAVED_RCX,
    SAVED_RDX,
    SAVED_RSI,
    SAVED_RDI,
    SAVED_RAX,
    SAVED_COUNT
};

_Static_assert(sizeof((struct stub_frame *)0)->saved == SAVED_COUNT * sizeof(uint64_t),
               "stub.S pushes these");

uint64_t arch_asking_signal(const registers *values)
{
    return values->rdx;
}

int arch_asking_file(const registers *values)
{
    return (int)values->r13;
}

remote_address arch_asking_slot(const struct stub_frame *frame)
{
    return frame->saved[SAVED_R11];
}

void arch_leave_stub(registers *values, const struct stub_frame *frame, remote_address site)
{
    values->rip = site;
    values->rsp += sizeof *frame;
    values->rdi = frame->saved[SAVED_RDI];
    values->rsi = frame->saved[SAVED_RSI];
    values->rdx = frame->saved[SAVED_RDX];
    values->rcx = frame->saved[SAVED_RCX];
    values->r8 = frame->saved[SAVED_R8];
    values->r9 = frame->saved[SAVED_R9];
    values->rbx = frame->saved[SAVED_RBX];
    values->r12 = frame->saved[SAVED_R12];
    values->r13 = frame->saved[SAVED_R13];
    values->r14 = frame->saved[SAVED_R14];
    values->r15 = frame->saved[SAVED_R15];
}

struct gadget_frame arch_gadget_frame(const uint64_t call[7], const registers *own)
{
    struct gadget_frame frame = {
        .saved = {own->rax, own->rdi, own->rsi, own->rdx, own->r10, own->r8, own->r9, own->rcx, own->r11}};
    memcpy(frame.call, call, sizeof frame.call);
    return frame;
}

struct detour_frame arch_detour_frame(const registers *values)
{
    return (struct detour_frame){
        .saved = {values->rbx, values->rsi, values->rdx, values->r10}, .pc = values->rip, .sp = values->rsp};
}

void arch_begin_detour(registers *values, size_t frame_size)
{
    values->rsp -= ARCH_RED_ZONE + frame_size;
    values->rbx = 0;
}

void arch_repeat_transfer(registers *values, remote_address stub, long number, uint64_t done)
{
    values->rip = stub;
    values->rax = (unsigned long long)number;
    values->rbx += done;
}

void arch_undo_detour(registers *values, const struct detour_frame *frame)
{
    values->rsp = frame->sp;
    values->rip = frame->pc;
    values->rbx = frame->saved[0];
}
