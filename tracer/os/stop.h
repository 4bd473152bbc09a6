/* Every wait for a traced thread, and every way to resume it, goes through here. A stop is looked at but not
 * consumed. So if we die before resuming the thread, the kernel still delivers the signal that it stopped
 * with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum stop_kind {
    STOP_EXITED,      /* `value` is the exit code. */
    STOP_KILLED,      /* `value` is the signal. */
    STOP_SIGNAL,      /* It is about to receive signal `value`, which may come from one of our probes. */
    STOP_INTERRUPTED, /* We asked for the stop, or the thread is new, or a job-control stop has ended. */
    STOP_JOB_CONTROL,
    STOP_SPAWNED, /* It has made a thread or a process. */
    STOP_EXEC,
    STOP_SYSCALL, /* This comes only during a remote system call. */
    STOP_FOREIGN, /* It is our child, but we no longer trace it. */
};

struct stop {
    pid_t tid;
    enum stop_kind kind;
    int value;
};

#define ANY_THREAD 0

bool stop_seize(pid_t tid);
void stop_request(pid_t tid);

/* Returns false if nothing has stopped. */
bool stop_peek(pid_t tid, struct stop *stop);

/* Works like stop_peek, but waits for a thread that is about to stop. */
bool stop_await(pid_t tid, uint64_t patience_ns, struct stop *stop);

/* Takes the stop off the kernel's list. This reaps a thread that has ended. */
void stop_consume(const struct stop *stop);

/* Reaps the thread if it has ended, and keeps that for stop_peek. Only this may be called outside the wait
 * loop. */
bool stop_reap_ahead(pid_t tid);

/* Returns the id of the thread or process that a STOP_SPAWNED is about. */
pid_t stop_new_thread(const struct stop *stop);

void stop_resume(pid_t tid, int signal);
void stop_resume_until_syscall(pid_t tid);
void stop_resume_for_one_step(pid_t tid);
void stop_stay_stopped(pid_t tid);
void stop_detach(pid_t tid, int signal);
