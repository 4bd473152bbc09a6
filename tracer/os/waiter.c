#include "tracer/os/waiter.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "wire/event.h"

#include <sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

static bool watch(const struct waiter *waiter, int fd)
{
    return epoll_ctl(waiter->poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) == 0;
}

bool waiter_init(struct waiter *waiter, int socket, int preempters)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    sigaddset(&wanted, SIGHUP);
    *waiter = (struct waiter){.poller = epoll_create1(EPOLL_CLOEXEC),
                              .signals = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK),
                              .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                              .socket = socket,
                              .preempters = preempters};
    return watch(waiter, waiter->signals) && watch(waiter, waiter->timer) && watch(waiter, socket) &&
           watch(waiter, preempters);
}

void waiter_done(struct waiter *waiter)
{
    file_close(&waiter->poller);
    file_close(&waiter->signals);
    file_close(&waiter->timer);
}

static void read_signals(int signals, struct news *news)
{
    struct signalfd_siginfo received[4];
    ssize_t size = read(signals, received, sizeof received);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *received; i++) {
        bool is_stop = received[i].ssi_signo == SIGCHLD;
        news->has_stops |= is_stop;
        news->must_end |= !is_stop;
        news->stopped = is_stop ? (pid_t)received[i].ssi_pid : news->stopped;
    }
}

struct news waiter_wait(struct waiter *waiter, uint64_t deadline)
{
    /* Setting the timer also clears an expiry, so it is never read. */
    int cpu = sched_getcpu();
    if (deadline != waiter->deadline || cpu != waiter->cpu)
        timerfd_settime(waiter->timer, TFD_TIMER_ABSTIME,
                        &(struct itimerspec){.it_value = clock_to_timespec(deadline)}, NULL);
    waiter->deadline = deadline;
    waiter->cpu = cpu;

    struct news news = {0};
    struct epoll_event events[4];
    for (int i = epoll_wait(waiter->poller, events, COUNT_OF(events), -1); i-- > 0;) {
        int fd = events[i].data.fd;
        char request = 0;
        if (fd == waiter->signals)
            read_signals(fd, &news);
        else if (fd == waiter->preempters)
            news.has_preempter = eventfd_read(fd, &(eventfd_t){0}) == 0;
        else if (fd == waiter->socket)
            *(read(fd, &request, 1) == 1 && request == VIEW_HAS_RESET ? &news.has_reset : &news.must_end) =
                true;
    }
    return news;
}
