#include "recording/in_order.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>

/* With more, they only wait for their turn, and a login node is shared. */
enum {
    MOST_THREADS = 4
};

struct turns {
    const struct ordered_work *work;
    pthread_mutex_t lock;
    pthread_cond_t has_moved;
    size_t next_to_prepare, next_to_take, end;
};

static void *take_turns(void *argument)
{
    struct turns *turns = argument;
    const struct ordered_work *work = turns->work;
    pthread_mutex_lock(&turns->lock);
    while (turns->next_to_prepare < turns->end) {
        size_t index = turns->next_to_prepare++;
        pthread_mutex_unlock(&turns->lock);
        void *prepared = work->prepare(work->context, index);
        pthread_mutex_lock(&turns->lock);
        while (turns->next_to_take != index)
            pthread_cond_wait(&turns->has_moved, &turns->lock);
        pthread_mutex_unlock(&turns->lock);
        bool goes_on = work->take(work->context, index, prepared);
        pthread_mutex_lock(&turns->lock);
        turns->end = goes_on ? turns->end : 0;
        turns->next_to_take++;
        pthread_cond_broadcast(&turns->has_moved);
    }
    pthread_mutex_unlock(&turns->lock);
    return NULL;
}

void work_in_order(const struct ordered_work *work)
{
    struct turns turns = {work, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .end = work->count};
    cpu_set_t cpus;
    size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1, started = 0;
    pthread_t others[MOST_THREADS - 1];
    while (started + 1 < MIN(MIN(wanted, work->count), MOST_THREADS) &&
           pthread_create(&others[started], NULL, take_turns, &turns) == 0)
        started++;
    take_turns(&turns);
    while (started)
        pthread_join(others[--started], NULL);
}
