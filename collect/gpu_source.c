#include "collect/gpu_source.h"

#include "base/memory.h"
#include "collect/gpu_files.h"
#include "collect/gpu_link.h"

#include <stdlib.h>
#include <string.h>

/* Returns why tracing is off, or NULL if it may go ahead. The caller frees it. */
static char *why_off(const struct collect_options *options)
{
    const char *other = getenv(GPU_INJECTION_VARIABLE);
    if (options->gpu == GPU_MODE_OFF)
        return text_copy("--gpu off was given");
    if (!options->settings->command && options->gpu == GPU_MODE_AUTO)
        return text_copy("mextop attached too late for CUDA to load its agent. Add --gpu on to load it at "
                         "the next call, or start the host under mextop");
    if (options->settings->command && other && *other && strcmp(other, "none") != 0)
        return text_format(
            GPU_INJECTION_VARIABLE
            " is already set, to %s, and it takes only one tool. Unset it to have mextop trace the GPU",
            other);
    return NULL;
}

/* A launched host inherits the variables that are set here. */
static void prepare_for_agents(struct gpu_link *link, struct tracer_options *tracer)
{
    char *name = tracer->gpu_socket;
    AUTO_FREE char *agent = tracer->command ? gpu_files_find_agent() : NULL;
    if (!gpu_link_listen(link, name, sizeof tracer->gpu_socket) || (tracer->command && !agent)) {
        model_set_gpu_state(link->model, GPU_STATE_FAILED,
                            "mextop could not make a socket, or put its agent in a folder that code may be "
                            "loaded from. Check TMPDIR");
        *name = '\0';
    } else if (agent) {
        setenv(GPU_INJECTION_VARIABLE, agent, true);
        setenv(GPU_SOCKET_VARIABLE, name, true);
        model_set_gpu_state(link->model, GPU_STATE_UNUSED,
                            gpu_files_has_driver()
                                ? "the host never started CUDA"
                                : "the host never started CUDA, and this machine has no NVIDIA driver");
    } else {
        model_set_gpu_state(link->model, GPU_STATE_UNUSED,
                            "the agent is loaded at the next call of an entry, and none came, or only in "
                            "forked workers, which are traced only if the host is started under mextop");
    }
}

/* Trouble with the GPU never fails the run. The model's GPU state tells of it instead. */
static bool start(void *state, struct collection *collection, struct error *error)
{
    (void)error;
    struct gpu_link *link = state;
    struct model *model = &collection->model;
    const struct collect_options *options = &collection->options;
    gpu_link_init(link, model, options->cupti);
    model->gpu.is_expected = options->gpu == GPU_MODE_ON || (options->cupti && options->gpu != GPU_MODE_OFF);
    AUTO_FREE char *obstacle = why_off(options);
    if (obstacle)
        model_set_gpu_state(model, GPU_STATE_OFF, obstacle);
    else
        prepare_for_agents(link, options->tracer);
    const int fds[] = {link->listener, link->epoll, link->dump ? fileno(link->dump) : -1};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            *APPEND(collection->private_fds, collection->private_fd_count) = fds[i];
    return true;
}

static int epoll_of(const void *state)
{
    return ((const struct gpu_link *)state)->epoll;
}

/* Records that wait for their call must be retried even when nothing new has come. */
static void receive(void *state, struct collection *collection, bool is_readable)
{
    (void)collection;
    struct gpu_link *link = state;
    if (is_readable || link->agents.count)
        gpu_link_receive(link);
}

static bool may_come_to_expect_data(const struct collection *collection)
{
    return collection->options.gpu != GPU_MODE_OFF && !collection->model.gpu.is_expected;
}

/* What a process has loaded tells how far it got, and so why there is no data yet. */
static void see_process(struct gpu_link *link, struct collection *collection, const struct event *event)
{
    struct model *model = &collection->model;
    bool awaits_agent = model->gpu.state == GPU_STATE_UNUSED && model->settings->command;
    if (event->process.has_cuda_driver && event->process.of_interest) {
        model->gpu.is_expected |= may_come_to_expect_data(collection) && model->gpu.state == GPU_STATE_OFF;
        if (awaits_agent && !link->agents.count)
            model_set_gpu_state(model, GPU_STATE_UNUSED,
                                "the host loaded libcuda but never started CUDA: it is a stub, has no driver "
                                "to talk to, or " GPU_INJECTION_VARIABLE " was removed on the way");
    }
    if (event->process.has_gpu_agent && !event->process.is_copy && link->epoll >= 0) {
        gpu_link_expect_agent(link, event->pid);
        if (awaits_agent)
            model_set_gpu_state(model, GPU_STATE_UNUSED,
                                "the host loaded the GPU agent, but that has not reached mextop. It cannot "
                                "from another network namespace, or while mextop is stopped");
    }
}

static void see(void *state, struct collection *collection, const struct event *event, int fd)
{
    (void)fd;
    struct model *model = &collection->model;
    if (event->type == EVENT_MODULE && event->module.watched && may_come_to_expect_data(collection))
        model->gpu.is_expected = symbolizer_uses_cuda(model_module(model, event->module.id)->symbolizer);
    else if (event->type == EVENT_PROCESS)
        see_process(state, collection, event);
    else if (event->type == EVENT_CALL || event->type == EVENT_OPEN_CALL || event->type == EVENT_CALLS_KNOWN)
        gpu_link_add_call(state, event);
}

static void finish(void *state, struct collection *collection)
{
    (void)collection;
    gpu_link_finish(state);
}

static void done(void *state)
{
    gpu_link_done(state);
}

const struct source gpu_source = {.state_size = sizeof(struct gpu_link),
                                  .start = start,
                                  .fd = epoll_of,
                                  .poll = receive,
                                  .see = see,
                                  .finish = finish,
                                  .done = done};
