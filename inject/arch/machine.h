/* The agents use these in place of libc, so that they touch neither errno nor thread-local storage. */
#pragma once

#include <asm/unistd.h>
#include <stdint.h>

/* Reads a word of the thread's control block. */
static inline uint64_t arch_thread_word(uint64_t offset)
{
    uint64_t word;
    __asm__ volatile("mov %%fs:(%1), %0" : "=r"(word) : "r"(offset));
    return word;
}

/* The control block starts with its own address, which tells the thread from all others. */
static inline uint64_t arch_thread_key(void)
{
    return arch_thread_word(0);
}

static inline uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/* Returns the kernel's result, which is minus errno on failure. */
static inline long arch_system_call(long number, long first, long second, long third, long fourth)
{
    register long in_r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(in_r10)
                     : "rcx", "r11", "memory");
    return number;
}

static inline long arch_map_anonymous(long address, long size, long protection, long flags)
{
    register long in_r10 __asm__("r10") = flags, file __asm__("r8") = -1, offset __asm__("r9") = 0;
    long result = __NR_mmap;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(address), "S"(size), "d"(protection), "r"(in_r10), "r"(file), "r"(offset)
                     : "rcx", "r11", "memory");
    return result;
}
