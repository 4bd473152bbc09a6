/* This starts and stops the GPU agent. The CUDA driver loads it at its own start, or mextop does on attach.
 * It is never unloaded. */
#include "inject/gpu/agent.h"
#include "base/old_systems.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

#define FLUSH_INTERVAL (100 * MILLISECOND)
#define PATIENCE (2 * SECOND)
#define ATTACH_PATIENCE (60 * SECOND) /* Subscribing has taken 15 s on a busy GPU. */

enum {
    FIRST_OF_CUDA_11 = 13, /* These are CUPTI's own version numbers. */
    FIRST_OF_CUDA_14 = 140000,
};

enum stage {
    IDLE,
    STARTING,
    RUNNING,
    STOPPING,
    EXITING,
    BROKEN, /* CUPTI has shut itself down. */
};

static const int kinds[] = {KIND_RUNTIME, KIND_DRIVER, KIND_KERNEL,   KIND_COPY,  KIND_PEER_COPY,
                            KIND_MEMSET,  KIND_MEMORY, KIND_OVERHEAD, KIND_DEVICE};

struct callback {
    uint32_t domain, id;
};

static const struct callback callbacks[] = {
    {DOMAIN_RUNTIME, CALLBACK_DEVICE_RESET},   {DOMAIN_RUNTIME, CALLBACK_THREAD_EXIT},
    {DOMAIN_DRIVER, CALLBACK_PRIMARY_RESET},   {DOMAIN_DRIVER, CALLBACK_PRIMARY_RESET_2},
    {DOMAIN_DRIVER, CALLBACK_PRIMARY_RELEASE}, {DOMAIN_DRIVER, CALLBACK_PRIMARY_RELEASE_2},
    {DOMAIN_DRIVER, CALLBACK_CONTEXT_DESTROY}, {DOMAIN_DRIVER, CALLBACK_CONTEXT_DESTROY_2},
    {DOMAIN_RESOURCE, CALLBACK_CONTEXT_MADE},  {DOMAIN_RESOURCE, CALLBACK_CONTEXT_GOING},
    {DOMAIN_STATE, CALLBACK_FATAL_ERROR},
};

static _Atomic enum stage stage;
static _Atomic bool flusher_is_in_cupti;
static void *subscriber;
static bool is_attach;

/* CUPTI has been seen to hang when it is flushed before it has anything. */
static void flush_records(uint32_t flags)
{
    if (records_have_begun())
        cupti.ActivityFlushAll(flags);
}

static void on_callback(void *unused, uint32_t domain, uint32_t id, const void *details)
{
    (void)unused;
    int saved_errno = errno;
    bool is_call = domain == DOMAIN_DRIVER || domain == DOMAIN_RUNTIME;
    bool is_ending = is_call && details && *(const uint32_t *)details == SITE_EXIT;
    if (is_call && (stage == STOPPING || stage == IDLE)) {
        finalizer_see_call(is_ending && stage == IDLE);
    } else if (!link_is_open()) {
        return;
    } else if (domain == DOMAIN_STATE) {
        stage = BROKEN;
        link_send_text((struct gpu_message){.kind = GPU_WARNING},
                       "GPU tracing stopped early, after a fatal error inside CUPTI.");
    } else if (domain == DOMAIN_RESOURCE) {
        struct gpu_message message = {.kind =
                                          id == CALLBACK_CONTEXT_MADE ? GPU_CONTEXT_MADE : GPU_CONTEXT_GONE,
                                      .tid = (uint32_t)thread_id()};
        message.start = message.end = clock_now();
        if (cupti.GetContextId && details)
            cupti.GetContextId(*(void *const *)details, &message.context);
        link_send(message, NULL);
    } else if (waits_include(domain, id)) {
        /* CUPTI holds back a buffer while any kernel in it runs. A busy GPU has none running only now. */
        if (stage == RUNNING && is_ending && records_are_overdue())
            flush_records(0);
    } else if (stage == RUNNING) {
        flush_records(0); /* A reset would take the context's records with it. */
    }
    errno = saved_errno;
}

static bool explain_refusal(int result, const char *path, uint32_t version)
{
    const char *name = NULL;
    if (cupti.GetResultString)
        cupti.GetResultString(result, &name);
    const char *cause =
        result == RESULT_ANOTHER_SUBSCRIBER ? "another subscriber already uses CUPTI, such as Nsight, "
                                              "cuda-gdb or the host's own profiler. Turn that off"
        : result == RESULT_NO_PRIVILEGES    ? "this system lets only administrators trace the GPU"
        : result == RESULT_NOT_INITIALIZED || result == RESULT_NOT_COMPATIBLE
            ? "a version mismatch: this CUPTI does not suit the driver or the GPU. Give one of the CUDA "
              "version that nvidia-smi shows, or older, with --cupti"
        : result == RESULT_UNKNOWN ? "CUPTI found no working NVIDIA driver. Check that nvidia-smi runs"
                                   : "CUPTI refused to start";
    link_send_text((struct gpu_message){.kind = GPU_FAILED}, "%s (error %d, %s, from %s, version %u)", cause,
                   result, name ?: "unnamed", path, version);
    return false;
}

/* CUPTI reports the devices as CUDA starts, which an attach has missed. */
static int enable_kind(int kind)
{
    if (kind == KIND_DEVICE && is_attach && cupti.ActivityEnableAndDump &&
        cupti.ActivityEnableAndDump(kind) == 0)
        return 0;
    return cupti.ActivityEnable(kind);
}

static bool enable_kinds(const char *path, uint32_t version)
{
    int results[sizeof kinds / sizeof *kinds];
    bool any = false;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        results[i] = enable_kind(kinds[i]);
        any |= !results[i];
    }
    for (size_t i = 0; any && i < sizeof kinds / sizeof *kinds; i++)
        if (results[i] && kinds[i] != KIND_PEER_COPY)
            link_send_text((struct gpu_message){.kind = GPU_WARNING},
                           "CUPTI would not trace activity of kind %d (error %d), so that is missing.",
                           kinds[i], results[i]);
    return any || explain_refusal(results[0], path, version);
}

static bool start_tracing(char *candidates)
{
    uint64_t start = clock_now();
    const char *path = library_load(candidates);
    uint32_t version = 0;
    if (!path)
        return false;
    cupti.GetVersion(&version);
    if (version < FIRST_OF_CUDA_11) {
        link_send_text((struct gpu_message){.kind = GPU_FAILED},
                       "a version mismatch: %s is older than CUDA 11. Give a newer one with --cupti", path);
        return false;
    }
    finalizer_cancel();
    int result = cupti.Subscribe(&subscriber, on_callback, NULL);
    if (result)
        return explain_refusal(result, path, version);
    records_match_clocks();
    records_start_afresh();
    if (cupti.SetThreadIdType(SYSTEM_THREAD_IDS) != 0)
        link_send_text((struct gpu_message){.kind = GPU_WARNING},
                       "CUPTI would not give thread ids, so GPU work is matched to calls by time alone.");
    result = cupti.ActivityRegisterCallbacks(records_give_buffer, records_take_buffer);
    for (size_t i = 0; !result && i < sizeof callbacks / sizeof *callbacks; i++)
        cupti.EnableCallback(true, subscriber, callbacks[i].domain, callbacks[i].id);
    if (!result)
        waits_subscribe(subscriber);
    if (result ? !explain_refusal(result, path, version) : !enable_kinds(path, version)) {
        if (cupti.Unsubscribe)
            cupti.Unsubscribe(subscriber);
        return false;
    }
    if (version >= FIRST_OF_CUDA_14)
        link_send_text((struct gpu_message){.kind = GPU_WARNING},
                       "%s is newer than CUDA 13, so its records may be misread.", path);
    link_send_text(
        (struct gpu_message){
            .kind = GPU_TRACING, .result = (int32_t)version, .start = start, .end = clock_now()},
        "%s", path);
    return true;
}

static void say_goodbye(void)
{
    link_send((struct gpu_message){.kind = GPU_FINISHED}, NULL);
    link_push(PATIENCE, false);
    link_close();
}

/* A kernel that still runs after the pause is given up as untimed, or it would keep its whole buffer. */
static void stop_tracing(void)
{
    if (!atomic_compare_exchange_strong(&stage, &(enum stage){RUNNING}, STOPPING))
        return;
    finalizer_watch(subscriber);
    for (size_t i = 0; cupti.ActivityDisable && i < sizeof kinds / sizeof *kinds; i++)
        cupti.ActivityDisable(kinds[i]);
    nanosleep(&(struct timespec){.tv_nsec = FLUSH_INTERVAL}, NULL);
    flush_records(FLUSH_FORCED);
    if (stage == STOPPING)
        finalizer_begin(subscriber);
}

static void flush(bool is_last)
{
    flusher_is_in_cupti = true;
    if (stage == RUNNING) {
        records_match_clocks();
        flush_records(0);
        if (is_last)
            stop_tracing();
    }
    if (is_last && stage != EXITING) {
        say_goodbye();
        atomic_compare_exchange_strong(&stage, &(enum stage){STOPPING}, IDLE);
    }
    flusher_is_in_cupti = false;
}

static void *keep_flushing(void *unused)
{
    pthread_setname_np(pthread_self(), GPU_THREAD_NAME);
    for (bool is_last = false; !is_last && stage != EXITING;) {
        is_last = !link_push(FLUSH_INTERVAL, true);
        flush(is_last);
    }
    return unused;
}

static void wait_while(bool (*condition)(void), uint64_t patience_ns)
{
    for (uint64_t end = clock_now() + patience_ns; condition() && clock_now() < end;)
        nanosleep(&(struct timespec){.tv_nsec = 200 * MICROSECOND}, NULL);
}

static bool is_flushing(void)
{
    return flusher_is_in_cupti;
}

/* Disabling anything here can deadlock, and the context may be gone, so it only flushes. */
static void at_exit(void)
{
    enum stage last = atomic_exchange(&stage, EXITING);
    if (!link_is_open() || (last != RUNNING && last != STOPPING))
        return;
    wait_while(is_flushing, PATIENCE);
    if (!link_is_open() || is_flushing())
        return;
    records_match_clocks();
    flush_records(FLUSH_FORCED);
    say_goodbye();
}

/* The new thread must take none of the host's signals. */
static bool start_thread(void *(*body)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, body, argument) == 0 && pthread_detach(thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void *start(void *socket_name)
{
    static char candidates[8192];
    static bool knows_of_exit;
    bool traces = link_open(socket_name, candidates, sizeof candidates) && start_tracing(candidates);
    if (!traces && link_is_open())
        say_goodbye();
    if (traces && !knows_of_exit)
        knows_of_exit = atexit(at_exit) == 0;
    atomic_compare_exchange_strong(&stage, &(enum stage){STARTING}, traces ? RUNNING : IDLE);
    if (traces && !start_thread(keep_flushing, NULL))
        link_send_text((struct gpu_message){.kind = GPU_WARNING},
                       "The host could not start a thread, so GPU records come only when it exits.");
    return NULL;
}

static bool claim_start(void)
{
    return atomic_compare_exchange_strong(&stage, &(enum stage){IDLE}, STARTING);
}

static bool is_starting(void)
{
    return stage == STARTING;
}

EXPORTED int InitializeInjection(void);
EXPORTED void GPU_START(const char *socket_name);

/* What the driver does with any result but 1 is not documented. */
int InitializeInjection(void)
{
    static atomic_flag was_called = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    char *socket_name = secure_getenv(GPU_SOCKET_VARIABLE);
    if (socket_name && !atomic_flag_test_and_set(&was_called) && claim_start())
        start(socket_name);
    errno = saved_errno;
    return 1;
}

/* Starts on a thread of its own, so that a CUPTI that hangs costs the host only a wait. */
void GPU_START(const char *socket_name)
{
    static char name[108];
    if (!claim_start())
        return;
    snprintf(name, sizeof name, "%s", socket_name);
    is_attach = true;
    if (start_thread(start, name))
        wait_while(is_starting, ATTACH_PATIENCE);
    else
        stage = IDLE;
}
