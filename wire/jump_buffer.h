/* The call agent and the tracer both read a host's jmp_buf, to see which calls a longjmp leaves. */
#pragma once

#include <stdint.h>

/* glibc keeps a jmp_buf's stack pointer in this word, scrambled with the thread's pointer guard. */
enum {
    JMP_BUF_STACK_WORD = 6,
    POINTER_GUARD_OFFSET = 0x30
};

static inline uint64_t jump_buffer_stack(uint64_t scrambled, uint64_t guard)
{
    return (scrambled >> 17 | scrambled << 47) ^ guard;
}
