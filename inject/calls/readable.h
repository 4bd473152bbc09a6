/* These show that the host's memory can be read, before the agent reads it. An unwind table may be wrong, and
 * a stack may be a small one of the extension's own making. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Asks the kernel whether the word at the address can be read. */
bool readable_word(uint64_t address);

/* Returns how far the stack is known to go on from the caller's own frame. It usually needs no system
 * call. */
uint64_t readable_stack_end(void);

/* Works like readable_word, but is quick between `sp` and what readable_stack_end has returned. */
static inline bool readable_on_stack(uint64_t address, uint64_t sp, uint64_t end)
{
    return __builtin_expect(address >= sp && address <= end - sizeof address, true) || readable_word(address);
}
