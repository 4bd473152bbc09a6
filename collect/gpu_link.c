#include "collect/gpu_link.h"

#include "base/file.h"
#include "collect/gpu_files.h"
#include "collect/gpu_join.h"
#include "profile/update/update.h"
#include "symbols/demangle.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SETTLING_INTERVAL (100 * MILLISECOND)
#define PATIENCE_FOR_LAST_FLUSH (2 * SECOND)

enum {
    INBOX_SIZE = 256 << 10,
    READS_AT_ONCE = 16,
    LONGEST_TEXT = 4096,
};

struct agent {
    int64_t pid;
    int socket; /* or -1 */
    bool is_tracing;
    struct gpu_join *join;
    char *inbox;
    size_t inbox_size;
    const char **names;
    size_t name_count;
};

static void set_state(const struct gpu_link *link, enum gpu_state state, const char *reason)
{
    link->model->gpu.state = state;
    link->model->gpu.reason = string_pool_add(&link->model->strings, reason);
}

static bool listen_for_agents(struct gpu_link *link, char *name, size_t size)
{
    uint64_t secret = 0;
    getrandom(&secret, sizeof secret, GRND_NONBLOCK);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(name, size, "mextop-%d-%016" PRIx64, getpid(), secret);
    memcpy(address.sun_path + 1, name, (size_t)length);
    link->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    link->sources = epoll_create1(EPOLL_CLOEXEC);
    return bind(link->listener, (void *)&address,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) == 0 &&
           listen(link->listener, SOMAXCONN) == 0 &&
           epoll_ctl(link->sources, EPOLL_CTL_ADD, link->listener,
                     &(struct epoll_event){.events = EPOLLIN}) == 0;
}

/* NULL if tracing may go ahead. The caller frees it. */
static char *why_off(const struct options *options)
{
    const char *other = getenv(GPU_INJECTION_VARIABLE);
    if (options->gpu == GPU_MODE_OFF)
        return text_copy("--gpu off was given");
    if (!options->tracer.command && options->gpu == GPU_MODE_AUTO)
        return text_copy("mextop attached too late for CUDA to load its agent. Add --gpu on to load it at "
                         "the next call, or start the host under mextop");
    if (options->tracer.command && other && *other && strcmp(other, "none") != 0)
        return text_format(
            GPU_INJECTION_VARIABLE
            " is already set, to %s, and it takes only one tool. Unset it to have mextop trace the GPU",
            other);
    return NULL;
}

void gpu_link_init(struct gpu_link *link, struct model *model, struct options *options)
{
    *link = (struct gpu_link){.model = model, .options = options, .listener = -1, .sources = -1};
    table_init(&link->agents, sizeof(int64_t), sizeof(struct agent));
    model->gpu.is_expected = options->gpu == GPU_MODE_ON || (options->cupti && options->gpu != GPU_MODE_OFF);
    AUTO_FREE char *obstacle = why_off(options);
    if (obstacle) {
        set_state(link, GPU_STATE_OFF, obstacle);
        return;
    }
    link->dump = getenv("MEXTOP_GPU_DUMP") ? fopen(getenv("MEXTOP_GPU_DUMP"), "we") : NULL;
    char *name = options->tracer.gpu_socket;
    AUTO_FREE char *agent = options->tracer.command ? gpu_files_find_agent() : NULL;
    if (!listen_for_agents(link, name, sizeof options->tracer.gpu_socket) ||
        (options->tracer.command && !agent)) {
        set_state(link, GPU_STATE_FAILED,
                  "mextop could not make a socket, or put its agent in a folder that code may be loaded "
                  "from. Check TMPDIR");
        *name = '\0';
    } else if (agent) {
        setenv(GPU_INJECTION_VARIABLE, agent, true);
        setenv(GPU_SOCKET_VARIABLE, name, true);
        set_state(link, GPU_STATE_UNUSED,
                  gpu_files_has_driver()
                      ? "the host never started CUDA"
                      : "the host never started CUDA, and this machine has no NVIDIA driver");
    } else {
        set_state(link, GPU_STATE_UNUSED,
                  "the agent is loaded at the next call of an entry, and none came, or only in forked "
                  "workers, which are traced only if the host is started under mextop");
    }
}

void gpu_link_done(struct gpu_link *link)
{
    for (size_t i = 0; i < link->agents.count; i++) {
        struct agent *agent = table_row(&link->agents, i);
        file_close(&agent->socket);
        gpu_join_free(agent->join);
        free(agent->inbox);
        free(agent->names);
    }
    table_done(&link->agents);
    if (link->dump)
        fclose(link->dump);
    file_close(&link->listener);
    file_close(&link->sources);
}

static struct agent *agent_of(struct gpu_link *link, pid_t pid)
{
    struct agent *agent = table_intern_row(&link->agents, &(int64_t){pid});
    if (!agent->join)
        *agent = (struct agent){.pid = pid, .socket = -1, .join = gpu_join_new(link->model, pid)};
    return agent;
}

static void dump_call(FILE *dump, const struct event *event)
{
    fprintf(dump, "%s %d %" PRIu64 " %" PRIu64 " %u %" PRIu64 "\n",
            event->type == EVENT_CALL        ? "call"
            : event->type == EVENT_OPEN_CALL ? "open"
                                             : "known",
            event->pid, event->time, event->call.id, event->call.entry, event->call.duration_ns);
}

static void dump_record(FILE *dump, int pid, const struct gpu_message *record, const char *name)
{
    static const char *const kinds[] = {"api",     "kernel",  "copy",         "memset",   "allocation",
                                        "release", "context", "context-gone", "overhead", "device"};
    fprintf(dump, "%s %d %u %u %u %u %u %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n",
            kinds[record->kind - GPU_API], pid, record->correlation, record->other_correlation, record->tid,
            record->stream, record->context, record->result, record->start, record->end, record->bytes,
            record->address, name);
}

void gpu_link_note(struct gpu_link *link, const struct event *event)
{
    struct gpu *gpu = &link->model->gpu;
    bool may_expect = link->options->gpu != GPU_MODE_OFF && !gpu->is_expected;
    if (event->type == EVENT_MODULE && event->module.watched && may_expect)
        gpu->is_expected = symbolizer_uses_cuda(model_module(link->model, event->module.id)->symbolizer);
    if (event->type == EVENT_PROCESS && event->process.has_cuda_driver && event->process.of_interest) {
        gpu->is_expected |= may_expect && gpu->state == GPU_STATE_OFF;
        if (gpu->state == GPU_STATE_UNUSED && link->options->tracer.command && !link->agents.count)
            set_state(link, GPU_STATE_UNUSED,
                      "the host loaded libcuda but never started CUDA: it is a stub, has no driver to talk "
                      "to, or " GPU_INJECTION_VARIABLE " was removed on the way");
    }
    if (event->type == EVENT_PROCESS && event->process.has_gpu_agent && !event->process.is_copy &&
        link->sources >= 0) {
        agent_of(link, event->pid);
        if (gpu->state == GPU_STATE_UNUSED && link->options->tracer.command)
            set_state(link, GPU_STATE_UNUSED,
                      "the host loaded the GPU agent, but that has not reached mextop. It cannot from "
                      "another network namespace, or while mextop is stopped");
    }
    bool is_about_calls =
        event->type == EVENT_CALL || event->type == EVENT_OPEN_CALL || event->type == EVENT_CALLS_KNOWN;
    uint32_t row = is_about_calls ? table_find(&link->agents, &(int64_t){event->pid}) : TABLE_NONE;
    if (row != TABLE_NONE && link->dump)
        dump_call(link->dump, event);
    if (row != TABLE_NONE)
        gpu_join_add_call(((struct agent *)table_row(&link->agents, row))->join, event);
    if (row != TABLE_NONE && event->type == EVENT_CALLS_KNOWN && event->calls_known.but_for_some)
        model_add_warning(
            link->model,
            "Calls came too fast to list them all, so some GPU work may show as outside any call.");
}

static void hang_up(const struct gpu_link *link, struct agent *agent, const char *warning)
{
    if (agent->is_tracing && warning) {
        AUTO_FREE char *text = text_format("The GPU trace of process %d ended without a final flush%s",
                                           (int)agent->pid, warning);
        model_add_warning(link->model, text);
    }
    if (agent->socket >= 0)
        epoll_ctl(link->sources, EPOLL_CTL_DEL, agent->socket, NULL);
    file_close(&agent->socket);
    agent->is_tracing = false;
    agent->inbox_size = agent->name_count = 0;
}

static void accept_agents(struct gpu_link *link)
{
    for (int fd; (fd = accept4(link->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        /* Anyone can connect to an abstract name. */
        struct ucred peer = {.uid = (uid_t)-1};
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
        if (peer.uid != geteuid() && table_find(&link->model->processes, &peer.pid) == TABLE_NONE) {
            close(fd);
            continue;
        }
        struct agent *agent = agent_of(link, peer.pid);
        hang_up(link, agent, ", as it ran another program.");
        agent->socket = fd;
        agent->inbox = memory_resize(agent->inbox, INBOX_SIZE);
        AUTO_FREE char *greeting = gpu_files_list_cuptis(link->options->cupti);
        send(fd, greeting, strlen(greeting) + 1, MSG_NOSIGNAL);
        epoll_ctl(link->sources, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
    }
}

static void take_text(const struct gpu_link *link, struct agent *agent, const struct gpu_message *message,
                      const char *text)
{
    struct model *model = link->model;
    if (message->kind == GPU_NAME) {
        AUTO_FREE char *name = text_starts_with(text, "_Z") ? demangle(text) : text_copy(text);
        *APPEND(agent->names, agent->name_count) = string_pool_add(&model->strings, name);
    } else if (message->kind == GPU_TRACING) {
        AUTO_FREE char *reason = text_format("through %s, version %d", text, message->result);
        set_state(link, GPU_STATE_TRACING, reason);
        agent->is_tracing = true;
        gpu_join_add_record(
            agent->join,
            &(struct gpu_message){.kind = GPU_OVERHEAD, .start = message->start, .end = message->end},
            string_pool_add(&model->strings, "starting the tracing"));
    } else if (message->kind == GPU_FAILED && model->gpu.state != GPU_STATE_TRACING) {
        set_state(link, GPU_STATE_FAILED, text);
        model->gpu.is_expected = true;
    } else {
        AUTO_FREE char *warning = message->kind == GPU_FAILED
                                      ? text_format("Process %d has no GPU data: %s.", (int)agent->pid, text)
                                      : text_copy(text);
        model_add_warning(model, warning);
    }
}

/* Returns its size, or 0 if it has not come whole. */
static size_t take_message(const struct gpu_link *link, struct agent *agent, const char *bytes, size_t size)
{
    struct gpu_message message;
    if (size < sizeof message)
        return 0;
    memcpy(&message, bytes, sizeof message);
    size_t length = message.kind <= GPU_WARNING ? MIN(message.bytes, LONGEST_TEXT) : 0,
           whole = sizeof message + roundup(length, 8);
    if (size < whole)
        return 0;
    if (message.kind <= GPU_WARNING) {
        AUTO_FREE char *text = text_format("%.*s", (int)length, bytes + sizeof message);
        take_text(link, agent, &message, text);
    } else if (message.kind == GPU_DROPPED) {
        link->model->gpu.dropped += message.bytes;
    } else if (message.kind == GPU_FINISHED) {
        agent->is_tracing = false;
    } else if (message.kind <= GPU_DEVICE && message.end >= message.start &&
               message.memory <= GPU_MEMORY_PINNED) {
        bool is_named = message.name && message.name <= agent->name_count;
        const char *name =
            is_named ? agent->names[message.name - 1] : string_pool_add(&link->model->strings, "(unnamed)");
        if (link->dump)
            dump_record(link->dump, (int)agent->pid, &message, name);
        gpu_join_add_record(agent->join, &message, name);
    }
    return whole;
}

static void read_from(const struct gpu_link *link, struct agent *agent)
{
    for (int i = 0; i < READS_AT_ONCE && agent->socket >= 0; i++) {
        ssize_t got = read(agent->socket, agent->inbox + agent->inbox_size, INBOX_SIZE - agent->inbox_size);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got <= 0) {
            hang_up(link, agent,
                    ", as after a crash or _exit. The records that CUPTI still held are missing.");
            return;
        }
        size_t size = agent->inbox_size + (size_t)got, at = 0;
        for (size_t taken; (taken = take_message(link, agent, agent->inbox + at, size - at));)
            at += taken;
        memmove(agent->inbox, agent->inbox + at, agent->inbox_size = size - at);
    }
}

static void read_from_all(struct gpu_link *link)
{
    accept_agents(link);
    for (size_t i = 0; i < link->agents.count; i++)
        read_from(link, table_row(&link->agents, i));
}

static void settle_all(struct gpu_link *link, bool is_last)
{
    for (size_t i = 0; i < link->agents.count; i++)
        gpu_join_settle(((struct agent *)table_row(&link->agents, i))->join, clock_now(), is_last);
    link->next_settling = clock_now() + SETTLING_INTERVAL;
}

void gpu_link_receive(struct gpu_link *link)
{
    if (link->listener < 0)
        return;
    read_from_all(link);
    if (clock_now() >= link->next_settling)
        settle_all(link, false);
}

void gpu_link_finish(struct gpu_link *link)
{
    if (link->listener < 0)
        return;
    read_from_all(link);
    file_close(&link->listener);
    for (uint64_t end = clock_now() + PATIENCE_FOR_LAST_FLUSH; clock_now() < end; read_from_all(link)) {
        bool any = false;
        for (size_t i = 0; i < link->agents.count; i++) {
            const struct agent *agent = table_row(&link->agents, i);
            any |= agent->is_tracing && shutdown(agent->socket, SHUT_WR) == 0;
        }
        if (!any)
            break;
        poll(&(struct pollfd){link->sources, POLLIN, 0}, 1, 50);
    }
    for (size_t i = 0; i < link->agents.count; i++)
        hang_up(link, table_row(&link->agents, i), ", so its last records are missing.");
    file_close(&link->sources);
    settle_all(link, true);
}
