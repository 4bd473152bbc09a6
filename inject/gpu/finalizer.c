/* This takes CUPTI out of the driver after a detach. NVIDIA allows that only as an API call ends, and it
 * races with the calls of other threads, so it is done only where one thread makes them all. */
#include "inject/gpu/agent.h"

#include "base/old_systems.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    FIRST_TO_FINALIZE = 24 /* This is CUDA 12.6. Other profilers have seen older ones crash after it. */
};

static _Atomic uint32_t only_thread;
static _Atomic bool has_many_threads;
static _Atomic(void *) waiting_subscriber; /* Whoever takes this ends the subscription. */
static pid_t owner;
static bool sees_every_call;

void finalizer_note_thread(uint32_t tid)
{
    uint32_t earlier = 0;
    if (!atomic_compare_exchange_strong(&only_thread, &earlier, tid) && earlier != tid)
        has_many_threads = true;
}

static const char *find_obstacle(void)
{
    uint32_t version = 0;
    cupti.GetVersion(&version);
    return library_is_the_hosts()                ? "the host loaded that CUPTI itself"
           : version < FIRST_TO_FINALIZE         ? "it is older than CUDA 12.6"
           : !cupti.Finalize || !sees_every_call ? "it lacks the functions for that"
           : has_many_threads                    ? "several threads use CUDA"
           : !only_thread                        ? "no thread was seen to use CUDA"
                                                 : NULL;
}

void finalizer_watch(void *subscriber)
{
    sees_every_call = cupti.EnableDomain && cupti.EnableDomain(true, subscriber, DOMAIN_RUNTIME) == 0 &&
                      cupti.EnableDomain(true, subscriber, DOMAIN_DRIVER) == 0;
}

void finalizer_begin(void *subscriber)
{
    const char *obstacle = find_obstacle();
    owner = getpid();
    waiting_subscriber = subscriber;
    if (!obstacle)
        return;
    finalizer_cancel();
    link_send_text(
        (struct gpu_message){.kind = GPU_WARNING},
        "CUPTI stays active in process %d until that exits, so its CUDA calls may stay a little slower. "
        "It cannot be shut down safely, since %s.",
        owner, obstacle);
}

void finalizer_cancel(void)
{
    void *subscriber = atomic_exchange(&waiting_subscriber, NULL);
    if (subscriber && cupti.Unsubscribe)
        cupti.Unsubscribe(subscriber);
}

void finalizer_see_call(bool may_finalize)
{
    finalizer_note_thread((uint32_t)thread_id());
    if (!may_finalize || !waiting_subscriber || owner != getpid())
        return;
    if (has_many_threads)
        finalizer_cancel();
    else if (atomic_exchange(&waiting_subscriber, NULL))
        cupti.Finalize();
}
