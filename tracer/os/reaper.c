#include "tracer/os/reaper.h"

#include "base/clock.h"
#include "base/memory.h"
#include "tracer/os/procfs.h"
#include "tracer/os/stop.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* The loop's turns take microseconds, and an exec is held up for about twice this long at most. */
#define INTERVAL (200 * MILLISECOND)

/* The threads of a process share its tracees in wait, so there is one of these. */
static struct {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t told_to_stop;
    bool is_running;
    _Atomic uint64_t turn; /* This counts the loop's turns, and is 0 while the loop sleeps. */
    uint64_t turns;
    pid_t *processes;
    size_t process_count;
} reaper = {.lock = PTHREAD_MUTEX_INITIALIZER, .told_to_stop = PTHREAD_COND_INITIALIZER};

static void reap_threads_of(pid_t pid)
{
    size_t count;
    AUTO_FREE pid_t *tids = procfs_list_threads(pid, &count);
    for (size_t i = 0; i < count; i++)
        if (tids[i] != pid && stop_reap_ahead(tids[i]))
            kill(getpid(), SIGCHLD);
}

static void *watch_the_loop(void *unused)
{
    pthread_mutex_lock(&reaper.lock);
    for (uint64_t seen = 0; reaper.is_running;) {
        for (size_t i = 0; seen && seen == reaper.turn && i < reaper.process_count; i++)
            reap_threads_of(reaper.processes[i]);
        seen = reaper.turn;
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        struct timespec later = clock_to_timespec(clock_from_timespec(now) + INTERVAL);
        pthread_cond_timedwait(&reaper.told_to_stop, &reaper.lock, &later);
    }
    pthread_mutex_unlock(&reaper.lock);
    return unused;
}

void reaper_start(void)
{
    reaper_note_loop(true);
    pthread_mutex_lock(&reaper.lock);
    reaper.is_running = pthread_create(&reaper.thread, NULL, watch_the_loop, NULL) == 0;
    pthread_mutex_unlock(&reaper.lock);
}

void reaper_stop(void)
{
    pthread_mutex_lock(&reaper.lock);
    bool was_running = reaper.is_running;
    reaper.is_running = false;
    pthread_cond_signal(&reaper.told_to_stop);
    pthread_mutex_unlock(&reaper.lock);
    if (was_running)
        pthread_join(reaper.thread, NULL);
}

void reaper_note_loop(bool is_busy)
{
    atomic_store_explicit(&reaper.turn, is_busy ? ++reaper.turns : 0, memory_order_relaxed);
}

void reaper_add_process(pid_t pid)
{
    pthread_mutex_lock(&reaper.lock);
    *APPEND(reaper.processes, reaper.process_count) = pid;
    pthread_mutex_unlock(&reaper.lock);
}

void reaper_remove_process(pid_t pid)
{
    pthread_mutex_lock(&reaper.lock);
    size_t i = 0;
    while (i < reaper.process_count && reaper.processes[i] != pid)
        i++;
    if (i < reaper.process_count)
        reaper.processes[i] = reaper.processes[--reaper.process_count];
    pthread_mutex_unlock(&reaper.lock);
}
