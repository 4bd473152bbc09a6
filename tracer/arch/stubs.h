/* This is the tracer's half of the conventions that inject/arch/stub.S has for registers. */
#pragma once

#include "tracer/arch/registers.h"
#include "wire/stub_frames.h"

/* A thread that has stopped to ask has sent itself this signal. */
uint64_t arch_asking_signal(const registers *values);

/* An entry that has stopped to ask has made this file in memory. The number is negative if that failed. */
int arch_asking_file(const registers *values);

/* Gives the slot through which the thread came to ask. */
remote_address arch_asking_slot(const struct stub_frame *frame);

/* Turns the registers of a thread that has stopped to ask into those that it had at the patch. */
void arch_leave_stub(registers *values, const struct stub_frame *frame, remote_address site);

/* Prepares a system call, after which the gadget leaves the thread with the registers `own`. */
struct gadget_frame arch_gadget_frame(const uint64_t call[7], const registers *own);

/* Saves what a detour through stub_finish changes. */
struct detour_frame arch_detour_frame(const registers *values);

/* Makes room for the frame at the new stack pointer, and starts the count of bytes at 0. */
void arch_begin_detour(registers *values, size_t frame_size);

/* Sends the thread to `stub` to make system call `number` again, with `done` more bytes counted. */
void arch_repeat_transfer(registers *values, remote_address stub, long number, uint64_t done);

/* Restores what an unwinder needs, as if the thread were still in its own system call. */
void arch_undo_detour(registers *values, const struct detour_frame *frame);
