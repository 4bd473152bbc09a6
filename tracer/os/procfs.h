/* What /proc says about a thread or process. A failure means that it is gone or not ours to read.
 * Ask through a live thread: once a leader has exited, most of its files are empty. */
#pragma once

#include "tracer/os/remote_memory.h"

#include <stdio.h>

/* The content of /proc/TID/NAME, to be freed, or NULL. */
char *procfs_read(pid_t tid, const char *name, size_t *size);

/* What follows "FIELD:" and its white space in a status file, or "". */
const char *procfs_status_field(const char *status, const char *field);
long procfs_status_number(pid_t tid, const char *field, long fallback);

enum disposition {
    DISPOSITION_DEFAULT,
    DISPOSITION_IGNORED,
    DISPOSITION_CAUGHT
};

enum disposition procfs_disposition(pid_t tid, int signal);

/* Whether we have CAP_SYS_PTRACE. */
bool procfs_may_trace_anyone(void);

/* The thread's id in its own pid namespace. */
pid_t procfs_inner_tid(pid_t tid);

remote_address procfs_main_stack_top(pid_t tid);
remote_address procfs_heap_start(pid_t tid);

/* The threads of a process; the caller frees them. */
pid_t *procfs_list_threads(pid_t pid, size_t *count);

/* Files of one thread that are read hundreds of times a second, and so stay open. */
struct thread_files {
    pid_t pid, tid;
    int activity, times;
};

void thread_files_init(struct thread_files *files, pid_t pid, pid_t tid);
void thread_files_done(struct thread_files *files);

struct thread_activity {
    enum {
        ACTIVITY_GONE,
        ACTIVITY_RUNNING,
        ACTIVITY_BLOCKED
    } state;
    bool is_waking; /* so it runs, but has no CPU yet */
    long syscall;   /* -1 if blocked outside one */
    uint64_t arguments[6];
    remote_address sp, pc;
};

struct thread_activity thread_files_activity(struct thread_files *files);

struct thread_times {
    uint64_t cpu_ns;
    uint64_t queued_ns; /* ready to run, with no CPU free */
    uint64_t runs;      /* how often it got a CPU */
};

bool thread_files_times(struct thread_files *files, struct thread_times *times);

struct map_line {
    remote_address start, end;
    uint64_t offset, inode;
    bool executable; /* and private, so that a patch cannot reach the file */
    bool deleted;
    const char *path; /* "" for anonymous memory */
};

/* The call agent or the channel. */
bool map_line_is_ours(const struct map_line *line);

struct maps {
    char *text;
    struct map_line *lines;
    size_t count;
};

bool maps_read(struct maps *maps, pid_t tid);
void maps_done(struct maps *maps);
