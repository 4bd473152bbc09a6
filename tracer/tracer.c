#include "tracer/tracer.h"

#include "base/file.h"
#include "tracer/attach.h"
#include "tracer/detach.h"
#include "tracer/discover/refusal.h"
#include "tracer/faults/watchpoints.h"
#include "tracer/launch.h"
#include "tracer/loop.h"
#include "tracer/os/priority.h"
#include "tracer/os/reaper.h"
#include "tracer/sample/sampler.h"
#include "tracer/send/reporter.h"

#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

struct tracer {
    struct tracees tracees;
    struct launch launch;
    struct resolver *resolver;
    int socket;
};

static void report_failure(struct queue *queue, int exit_status, const struct error *error)
{
    queue_event(queue, (struct event){.type = EVENT_FAILURE, .failure = {exit_status}}, error->text,
                strlen(error->text) + 1);
}

/* ptrace ties the host to this thread, not to the process. Its end frees the host, however long the view
 * then takes to read the last events. */
static void *follow_host(void *argument)
{
    struct tracer *tracer = argument;
    struct tracees *tracees = &tracer->tracees;
    const struct tracer_options *options = tracees->options;
    struct error error;
    reaper_start();
    priority_raise();

    AUTO_CLOSE int idle_event = options->check ? watchpoints_prepare() : -1;
    bool started = options->command ? launch_start(&tracer->launch, tracees, &error)
                                    : attach_to_process(tracees, options->pid, &error);
    tracees->sampler = sampler_new(options, tracer->resolver);
    if (started)
        loop_run(tracees, tracer->socket);
    detach_from_all(tracees);

    int failure = started ? 0 : EXIT_MEXTOP_FAILED;
    if (started && options->command)
        failure = launch_failure(&tracer->launch, options->command[0], &error);
    if (failure)
        report_failure(tracees->queue, failure, &error);
    queue_close(tracees->queue);
    return NULL;
}

/* A process group is orphaned if no shell of this session is in charge of it, as in a batch job. */
static bool is_in_orphaned_group(void)
{
    pid_t ancestor = getppid();
    while (ancestor > 0 && getpgid(ancestor) == getpgrp())
        ancestor = (pid_t)procfs_status_number(ancestor, "PPid", 0);
    return ancestor <= 0 || getsid(ancestor) != getsid(0);
}

/* Ctrl-Z must not stop the tracer, and a reader of the host's output must not wait for it. */
static void leave_the_terminal(const struct tracer_options *options)
{
    /* A parent elsewhere in the session would keep such a group from being orphaned until the host's exit.
     * The kernel would then hang up on it if any member were stopped. In other cases we stay in the session,
     * since a new one may get a share of CPU time of its own. */
    if (options->command && !options->own_terminal && is_in_orphaned_group())
        setsid();
    else
        setpgid(0, 0);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, STDIN_FILENO);
    dup2(null, STDOUT_FILENO);
}

void tracer_run(const struct tracer_options *options, int socket)
{
    struct queue queue;
    queue_init(&queue);
    struct outbox outbox = {.socket = socket};
    struct announcer *announcer = announcer_new();
    struct tracer tracer = {
        .tracees = {.options = options, .queue = &queue, .announcer = announcer, .began = cycles_read()},
        .resolver = resolver_new(&queue, &outbox, announcer, options->probes),
        .socket = socket};
    module_registry_init(&tracer.tracees.modules, options);
    struct error error;
    bool ready = refusal_check_kernel(&error) &&
                 (!options->command || launch_prepare(&tracer.launch, options, socket, &error));
    leave_the_terminal(options);
    prctl(PR_SET_NAME, "mextop-tracer");
    /* Each batch of samples would otherwise give its memory back, and the next would fault it in again. */
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    detach_on_crash(&tracer.tracees);

    pthread_t follower;
    int cause = ready ? pthread_create(&follower, NULL, follow_host, &tracer) : 0;
    if (cause) {
        ready = fail(&error, "cannot start a thread: %s. Check `ulimit -u` and `ulimit -v`", strerror(cause));
        if (options->command)
            kill(tracer.launch.pid, SIGKILL);
    }
    if (!ready) {
        report_failure(&queue, EXIT_MEXTOP_FAILED, &error);
        queue_close(&queue);
    }

    reporter_run(&queue, &outbox);
    if (ready)
        pthread_join(follower, NULL);
    reaper_stop();
    reporter_finish(&outbox);
    /* This waits for the preempters, which may be kept from their CPUs, so the host is let go first. */
    if (ready)
        sampler_free(tracer.tracees.sampler);
    resolver_free(tracer.resolver);
    announcer_free(announcer);
    outbox_done(&outbox);
    module_registry_done(&tracer.tracees.modules);
}
