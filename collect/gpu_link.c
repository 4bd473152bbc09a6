#include "collect/gpu_link.h"

#include "base/file.h"
#include "collect/gpu_dump.h"
#include "collect/gpu_files.h"
#include "collect/gpu_stream.h"
#include "profile/update/update.h"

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
#define LAST_FLUSH_TIMEOUT (2 * SECOND)

enum {
    INBOX_SIZE = 256 << 10,
    READS_AT_ONCE = 16,
};

struct agent {
    int64_t pid;
    int socket; /* It is -1 while the agent is not connected. */
    struct gpu_stream stream;
    char *inbox;
    size_t inbox_size;
};

void gpu_link_init(struct gpu_link *link, struct model *model, const char *cupti)
{
    *link = (struct gpu_link){.model = model, .cupti = cupti, .listener = -1, .epoll = -1};
    table_init(&link->agents, sizeof(int64_t), sizeof(struct agent));
}

bool gpu_link_listen(struct gpu_link *link, char *name, size_t size)
{
    link->dump = gpu_dump_open();
    uint64_t secret = 0;
    getrandom(&secret, sizeof secret, GRND_NONBLOCK);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(name, size, "mextop-%d-%016" PRIx64, getpid(), secret);
    memcpy(address.sun_path + 1, name, (size_t)length);
    link->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    link->epoll = epoll_create1(EPOLL_CLOEXEC);
    return bind(link->listener, (void *)&address,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length)) == 0 &&
           listen(link->listener, SOMAXCONN) == 0 &&
           epoll_ctl(link->epoll, EPOLL_CTL_ADD, link->listener, &(struct epoll_event){.events = EPOLLIN}) ==
               0;
}

void gpu_link_done(struct gpu_link *link)
{
    for (size_t i = 0; i < link->agents.count; i++) {
        struct agent *agent = table_row(&link->agents, i);
        file_close(&agent->socket);
        gpu_join_free(agent->stream.join);
        free(agent->inbox);
        free(agent->stream.names);
    }
    table_done(&link->agents);
    if (link->dump)
        fclose(link->dump);
    file_close(&link->listener);
    file_close(&link->epoll);
}

static struct agent *agent_of(struct gpu_link *link, pid_t pid)
{
    struct agent *agent = table_intern_row(&link->agents, &(int64_t){pid});
    if (!agent->stream.join)
        *agent = (struct agent){.pid = pid,
                                .socket = -1,
                                .stream = {.model = link->model,
                                           .pid = pid,
                                           .join = gpu_join_new(link->model, pid),
                                           .dump = link->dump}};
    return agent;
}

void gpu_link_expect_agent(struct gpu_link *link, pid_t pid)
{
    agent_of(link, pid);
}

void gpu_link_add_call(struct gpu_link *link, const struct event *event)
{
    uint32_t row = table_find(&link->agents, &(int64_t){event->pid});
    if (row == TABLE_NONE)
        return;
    if (link->dump)
        gpu_dump_call(link->dump, event);
    gpu_join_add_call(((struct agent *)table_row(&link->agents, row))->stream.join, event);
    if (event->type == EVENT_CALLS_KNOWN && event->calls_known.lost_until)
        model_add_warning(
            link->model,
            "Calls came too fast to list them all, so some GPU work may be listed under (unknown).");
}

static void hang_up(const struct gpu_link *link, struct agent *agent, const char *warning)
{
    if (agent->stream.is_tracing && warning) {
        AUTO_FREE char *text = text_format("The GPU trace of process %d ended without a final flush%s",
                                           (int)agent->pid, warning);
        model_add_warning(link->model, text);
    }
    if (agent->socket >= 0)
        epoll_ctl(link->epoll, EPOLL_CTL_DEL, agent->socket, NULL);
    file_close(&agent->socket);
    agent->stream.is_tracing = false;
    agent->inbox_size = agent->stream.name_count = 0;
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
        AUTO_FREE char *greeting = gpu_files_list_cuptis(link->cupti);
        send(fd, greeting, strlen(greeting) + 1, MSG_NOSIGNAL);
        epoll_ctl(link->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
    }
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
        for (size_t taken; (taken = gpu_stream_take_message(&agent->stream, agent->inbox + at, size - at));)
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
        gpu_join_settle(((struct agent *)table_row(&link->agents, i))->stream.join, clock_now(), is_last);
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
    for (uint64_t end = clock_now() + LAST_FLUSH_TIMEOUT; clock_now() < end; read_from_all(link)) {
        bool any = false;
        for (size_t i = 0; i < link->agents.count; i++) {
            const struct agent *agent = table_row(&link->agents, i);
            any |= agent->stream.is_tracing && shutdown(agent->socket, SHUT_WR) == 0;
        }
        if (!any)
            break;
        poll(&(struct pollfd){link->epoll, POLLIN, 0}, 1, 50);
    }
    for (size_t i = 0; i < link->agents.count; i++)
        hang_up(link, table_row(&link->agents, i), ", so its last records are missing.");
    file_close(&link->epoll);
    settle_all(link, true);
}
