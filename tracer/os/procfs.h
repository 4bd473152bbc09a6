/* This reads what /proc says about a thread or process. A failure means that it is gone or not ours to read.
 * Ask through a live thread, since most of a leader's files are empty once it has exited. */
#pragma once

#include "base/proc_files.h"
#include "tracer/os/remote_memory.h"

#include <stdio.h>

enum disposition {
    DISPOSITION_DEFAULT,
    DISPOSITION_IGNORED,
    DISPOSITION_CAUGHT
};

enum disposition procfs_disposition(pid_t tid, int signal);

/* Tells whether the thread is alive, has a handler for the signal, and does not block it. */
bool procfs_would_handle(pid_t tid, int signal);

/* Tells whether we have CAP_SYS_PTRACE. */
bool procfs_may_trace_anyone(void);

/* Returns the thread's id in its own pid namespace. */
pid_t procfs_inner_tid(pid_t tid);

remote_address procfs_main_stack_top(pid_t tid);
remote_address procfs_heap_start(pid_t tid);

/* Lists the threads of a process. The caller frees the list. */
pid_t *procfs_list_threads(pid_t pid, size_t *count);

/* These files of one thread are read hundreds of times a second, so they stay open. */
struct thread_files {
    pid_t pid, tid;
    int activity, times, status;
};

void thread_files_init(struct thread_files *files, pid_t pid, pid_t tid);
void thread_files_done(struct thread_files *files);

struct thread_status {
    bool is_alive;
    bool is_running; /* It has a CPU, or is queueing for one. */
    int cpu;         /* It last ran on this CPU. This is -1 if the status cannot be read. */
    uint64_t user_ns, system_ns;
    uint64_t faults, resident_bytes;
    char name[16];
};

struct thread_status thread_files_status(struct thread_files *files);

struct thread_activity {
    enum {
        ACTIVITY_GONE,
        ACTIVITY_RUNNING,
        ACTIVITY_BLOCKED
    } state;
    bool is_waking; /* It counts as running, but has no CPU yet. */
    long syscall;   /* This is -1 if it is blocked outside a system call. */
    uint64_t arguments[6];
    remote_address sp, pc; /* These are 0, and the call is -1, if /proc refuses to tell them. */
};

struct thread_activity thread_files_activity(struct thread_files *files);

struct thread_times {
    uint64_t cpu_ns;
    uint64_t queued_ns; /* It was ready to run for this long, with no CPU free. */
    uint64_t runs;      /* It has been given a CPU this often. */
};

bool thread_files_times(struct thread_files *files, struct thread_times *times);

struct map_line {
    remote_address start, end;
    uint64_t offset, inode;
    bool executable; /* It is also private, so that a patch cannot reach the file. */
    bool deleted;
    const char *path; /* This is "" for anonymous memory. */
};

/* Tells whether the line maps one of our agents or the channel. */
bool map_line_is_ours(const struct map_line *line);

struct maps {
    char *text;
    struct map_line *lines;
    size_t count;
};

bool maps_read(struct maps *maps, pid_t tid);
void maps_done(struct maps *maps);
