#include "ui/cli/relay.h"

#include "base/clock.h"
#include "base/file.h"
#include "ui/cli/witness.h"
#include "wire/sighting.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOLDING_TIME (60 * MILLISECOND) /* A job's processes are all signalled within this time. */
#define SETTLING_TIME (2 * MILLISECOND) /* A group's processes are all signalled within this time. */
#define PATIENCE_WITH_WITNESS SECOND    /* Someone may have stopped or killed it. */

enum {
    WITNESS_COUNT = 2
};

/* This is what has happened lately with one signal number. */
struct held_signal {
    uint64_t due; /* It is 0 if nothing has. */
    struct signalfd_siginfo *copies;
    size_t copy_count, sightings[OBSERVER_COUNT];
};

struct relay {
    pid_t owner, witnesses;
    unsigned unanswered;
    int sightings;
    int write_end;
    struct held_signal held[NSIG];
};

struct relay *relay_new(char *const *command, struct error *error)
{
    int ends[2] = {-1, -1};
    bool is_ready = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0;
    struct relay *relay = memory_zeroed(sizeof *relay);
    *relay = (struct relay){.owner = getpid(), .sightings = ends[0], .write_end = ends[1]};
    is_ready = is_ready && (relay->witnesses = witnesses_start(ends[1], command)) > 0;
    if (!is_ready) {
        fail(error, "cannot start a process for %s: %s. Check `ulimit -u` and `ulimit -n`", command[0],
             strerror(errno));
        relay_free(&relay);
    }
    return relay;
}

static void forget(struct held_signal *held)
{
    free(held->copies);
    *held = (struct held_signal){0};
}

void relay_free(struct relay **relay)
{
    if (!*relay)
        return;
    if ((*relay)->witnesses > 0 && (*relay)->owner == getpid())
        witnesses_end((*relay)->witnesses);
    for (int number = 1; number < NSIG; number++)
        forget(&(*relay)->held[number]);
    file_close(&(*relay)->sightings);
    file_close(&(*relay)->write_end);
    free(*relay);
    *relay = NULL;
}

void relay_list_signals(sigset_t *signals)
{
    sigfillset(signals);
    /* These are about mextop's own children, and its own use of the terminal. */
    sigdelset(signals, SIGCHLD);
    sigdelset(signals, SIGTTIN);
    sigdelset(signals, SIGTTOU);
}

void relay_instruct_tracer(const struct relay *relay, struct tracer_options *options)
{
    options->relay = relay->owner;
    options->sightings = relay->write_end;
}

int relay_fd(const struct relay *relay)
{
    return relay->sightings;
}

static struct held_signal *hold(struct relay *relay, int number)
{
    struct held_signal *held = &relay->held[number];
    held->due = held->due ?: clock_now() + HOLDING_TIME;
    return held;
}

void relay_take(struct relay *relay, const struct signalfd_siginfo *received)
{
    int number = (int)received->ssi_signo;
    /* These two cancel each other while they are pending, in the kernel too. */
    if (number == SIGTSTP || number == SIGCONT)
        forget(&relay->held[number == SIGTSTP ? SIGCONT : SIGTSTP]);
    struct held_signal *held = hold(relay, number);
    *APPEND(held->copies, held->copy_count) = *received;
}

static void read_sightings(struct relay *relay, const struct host_fate *host)
{
    for (struct sighting sighting; read(relay->sightings, &sighting, sizeof sighting) == sizeof sighting;) {
        /* A witness may be late in telling of a signal that was sent before the host existed. */
        bool may_be_too_early =
            sighting.observer != OBSERVER_TRACER && (!host->pid || sighting.time < host->born + HOLDING_TIME);
        if (!sighting.signal)
            relay->unanswered -= relay->unanswered > 0;
        else if (!may_be_too_early)
            hold(relay, sighting.signal)->sightings[sighting.observer]++;
    }
}

/* A witness that still owes an answer has been waited for once already. */
static void hear_witnesses(struct relay *relay, const struct host_fate *host)
{
    uint64_t end = relay->unanswered ? 0 : clock_now() + PATIENCE_WITH_WITNESS;
    if (!relay->unanswered) {
        relay->unanswered = WITNESS_COUNT;
        witnesses_ask(relay->witnesses);
    }
    while (relay->unanswered && clock_now() < end) {
        struct timespec timeout = clock_to_timespec(clock_between(clock_now(), end));
        ppoll(&(struct pollfd){relay->sightings, POLLIN, 0}, 1, &timeout, NULL);
        read_sightings(relay, host);
    }
}

static bool is_pending(int number)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number);
}

/* mextop's own limits and broken pipes are not the host's, and neither is what the host tells its parent. */
static bool is_meant_for_host(const struct signalfd_siginfo *copy, pid_t host)
{
    if (copy->ssi_code == SI_KERNEL)
        return copy->ssi_signo != SIGXCPU;
    return (pid_t)copy->ssi_pid != getpid() && (pid_t)copy->ssi_pid != host;
}

static void pass_on(const struct held_signal *held, int number, const struct host_fate *host)
{
    pid_t group = getpgid(host->pid);
    size_t to_group = held->sightings[OBSERVER_INSIDE],
           to_job = MIN(to_group, held->sightings[OBSERVER_OUTSIDE]);
    size_t reached = MAX(group == getpgrp() ? to_group : to_job, held->sightings[OBSERVER_TRACER]);
    /* Only real-time signals queue. The others merge, as they do while they are pending. */
    size_t missed = number >= SIGRTMIN ? held->copy_count - MIN(reached, held->copy_count) : !reached;
    bool is_for_group = to_group > to_job && group == host->pid;
    for (const struct signalfd_siginfo *copy = held->copies; missed && copy < held->copies + held->copy_count;
         copy++) {
        if (!is_meant_for_host(copy, host->pid))
            continue;
        if (copy->ssi_code == SI_QUEUE)
            sigqueue(host->pid, number, (union sigval){.sival_ptr = (void *)(uintptr_t)copy->ssi_ptr});
        else
            kill(is_for_group ? -host->pid : host->pid, number);
        missed--;
    }
}

static void release(struct relay *relay, int number, const struct host_fate *host)
{
    struct held_signal *held = &relay->held[number];
    if (!host->pid) {
        held->due = clock_now() + HOLDING_TIME;
        return;
    }
    hear_witnesses(relay, host);
    /* Our copy of what a witness has seen may be yet to be read. */
    if ((held->sightings[OBSERVER_INSIDE] || held->sightings[OBSERVER_TRACER]) && is_pending(number)) {
        held->due = clock_now() + SETTLING_TIME;
        return;
    }
    if (!host->has_ended)
        pass_on(held, number, host);
    bool suspends = number == SIGTSTP && held->copy_count && !is_pending(SIGCONT);
    forget(held);
    if (suspends)
        relay_suspend_self();
}

uint64_t relay_keep_up(struct relay *relay, const struct host_fate *host)
{
    read_sightings(relay, host);
    /* The signals go on in the order in which they came. */
    for (;;) {
        int first = 0;
        for (int number = 1; number < NSIG; number++)
            if (relay->held[number].due && (!first || relay->held[number].due < relay->held[first].due))
                first = number;
        if (!first || relay->held[first].due > clock_now())
            return first ? relay->held[first].due : UINT64_MAX;
        release(relay, first, host);
    }
}

void relay_suspend_self(void)
{
    sigset_t stop, before;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
}
