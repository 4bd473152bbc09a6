/* A thread that calls execve holds a lock of the kernel's until its tracer has reaped the other threads.
 * PTRACE_SEIZE waits for that lock. Before Linux 5.7, so do process_vm_readv and several files in /proc. The
 * wait loop cannot reap while it waits, so the reaper, a thread of its own, does that whenever the loop is
 * stuck. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The loop counts as busy from the start. */
void reaper_start(void);
void reaper_stop(void);

/* The loop calls this as it goes to sleep, and as it wakes. */
void reaper_note_loop(bool is_busy);

/* A process is watched until it has been removed as often as it was added. */
void reaper_add_process(pid_t pid);
void reaper_remove_process(pid_t pid);
