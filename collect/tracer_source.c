#include "collect/tracer_source.h"

#include "base/memory.h"
#include "collect/event_stream.h"
#include "profile/model/expand.h"
#include "tracer/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct tracer_state {
    struct event_stream events;
    size_t expanded_cells;
};

static bool start(void *state, struct collection *collection, struct error *error)
{
    struct tracer_state *tracer = state;
    const struct collect_hooks *hooks = &collection->options.hooks;
    int link[2];
    tracer->events.socket = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) != 0)
        return fail(error, "cannot make a socket: %s. Check `ulimit -n`", strerror(errno));
    *APPEND(collection->private_fds, collection->private_fd_count) = link[0];
    *APPEND(collection->private_fds, collection->private_fd_count) = link[1];
    pid_t child = hooks->fork(hooks->context, collection->private_fds, collection->private_fd_count);
    if (child == 0) {
        for (size_t i = 0; i < collection->private_fd_count; i++)
            if (collection->private_fds[i] != link[1])
                close(collection->private_fds[i]);
        tracer_run(collection->options.tracer, link[1]);
        exit(0);
    }
    if (child < 0)
        fail(error, "cannot start the tracer: %s. Check `ulimit -u`", strerror(errno));
    close(link[1]);
    tracer->events.socket = link[0];
    collection->is_running = true;
    return child > 0;
}

static int socket_of(const void *state)
{
    return ((const struct tracer_state *)state)->events.socket;
}

static void tell_owner(const struct collect_hooks *hooks, const struct event *event)
{
    if (event->type == EVENT_STARTED)
        hooks->on_start(hooks->context, event->pid);
    else if (event->type == EVENT_ATTACHED)
        hooks->on_attach(hooks->context);
    else if (event->type == EVENT_FAILURE)
        hooks->on_failure(hooks->context, event->failure.exit_status, event_tail(event), true);
}

/* Debug files take long to read, and the report should not have to wait for that. */
static void expand_new_stacks(struct tracer_state *tracer, struct model *model)
{
    for (; tracer->expanded_cells < model->cells.count; tracer->expanded_cells++) {
        const struct cell *cell = table_row(&model->cells, tracer->expanded_cells);
        if (cell->key.entry)
            frames_of_stack(model, cell->key.stack);
    }
}

static void receive(void *state, struct collection *collection, bool is_readable)
{
    struct tracer_state *tracer = state;
    if (!is_readable)
        return;
    event_stream_receive(&tracer->events);
    int fd;
    for (const struct event *event; (event = event_stream_next(&tracer->events, &fd));) {
        collection->deliver(collection, event, fd);
        tell_owner(&collection->options.hooks, event);
    }
    expand_new_stacks(tracer, &collection->model);
    collection->is_running = tracer->events.socket >= 0;
}

static void reset(void *state)
{
    ((struct tracer_state *)state)->expanded_cells = 0;
    send(socket_of(state), &(char){VIEW_HAS_RESET}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void stop(void *state)
{
    shutdown(socket_of(state), SHUT_WR);
}

/* A tracer that ends in good order has sent EVENT_ENDED. */
static void finish(void *state, struct collection *collection)
{
    (void)state;
    struct model *model = &collection->model;
    const struct collect_hooks *hooks = &collection->options.hooks;
    if (model->ended)
        return;
    model_apply(model, &(struct event){.type = EVENT_ENDED}, -1);
    model_add_warning(model, "The tracer process died, so the profile ends early.");
    hooks->on_failure(hooks->context, EXIT_MEXTOP_FAILED,
                      "the tracer process died, so the profile ends early", !model->root);
}

static void done(void *state)
{
    event_stream_done(&((struct tracer_state *)state)->events);
}

const struct source tracer_source = {.state_size = sizeof(struct tracer_state),
                                     .start = start,
                                     .fd = socket_of,
                                     .poll = receive,
                                     .reset = reset,
                                     .stop = stop,
                                     .finish = finish,
                                     .done = done};
