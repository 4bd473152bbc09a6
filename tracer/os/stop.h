/* Every wait for a traced thread, and every way to let it go on.
 * A stop is looked at but not consumed: if we die before resuming the thread, the kernel still delivers
 * the signal that it stopped with. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum stop_kind {
    STOP_EXITED,      /* `value` is the exit code */
    STOP_KILLED,      /* `value` is the signal */
    STOP_SIGNAL,      /* about to receive `value`; it may be one of our probes */
    STOP_INTERRUPTED, /* by us; also a new thread's first stop, and the end of a job-control stop */
    STOP_JOB_CONTROL,
    STOP_SPAWNED, /* made a thread or process */
    STOP_EXEC,
    STOP_SYSCALL, /* only while a thread is borrowed */
    STOP_FOREIGN, /* our child, but no longer traced */
};

struct stop {
    pid_t tid;
    enum stop_kind kind;
    int value;
};

#define ANY_THREAD 0

bool stop_seize(pid_t tid);
void stop_request(pid_t tid);

/* False if nothing has stopped. */
bool stop_peek(pid_t tid, struct stop *stop);

/* Like stop_peek, but waits a few seconds at most for a thread that is about to stop. */
bool stop_await(pid_t tid, struct stop *stop);

/* Takes the stop off the kernel's list; this reaps a thread that has ended. */
void stop_consume(const struct stop *stop);

/* Of STOP_SPAWNED. */
pid_t stop_new_thread(const struct stop *stop);

void stop_resume(pid_t tid, int signal);
void stop_resume_until_syscall(pid_t tid);
void stop_stay_stopped(pid_t tid);
void stop_detach(pid_t tid, int signal);
