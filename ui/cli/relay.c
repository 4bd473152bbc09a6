#include "ui/cli/relay.h"

#include "base/clock.h"
#include "base/file.h"
#include "ui/cli/witness.h"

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
    INSIDE,  /* This witness is in mextop's process group. */
    OUTSIDE, /* This one is not, so it sees only what is sent to the whole job. */
    WITNESS_COUNT
};

/* This is what has happened lately with one signal number. */
struct held_signal {
    uint64_t due; /* It is 0 if nothing has. */
    struct signalfd_siginfo *copies;
    size_t copy_count, sightings[WITNESS_COUNT];
    uint64_t last_sighting;
};

struct relay {
    pid_t owner, witnesses[WITNESS_COUNT];
    unsigned unanswered[WITNESS_COUNT];
    int sightings;
    int write_end; /* It stays open, or poll would never rest once both witnesses had been killed. */
    struct held_signal held[NSIG];
};

struct relay *relay_new(char *const *command, bool host_has_own_session, struct error *error)
{
    int ends[2] = {-1, -1};
    bool is_ready = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0;
    struct relay *relay = memory_zeroed(sizeof *relay);
    *relay = (struct relay){.owner = getpid(), .sightings = ends[0], .write_end = ends[1]};
    const enum witness_place places[] = {[INSIDE] = WITNESS_IN_OUR_GROUP,
                                         [OUTSIDE] = host_has_own_session ? WITNESS_IN_OWN_SESSION
                                                                          : WITNESS_IN_OWN_GROUP};
    for (size_t i = 0; i < WITNESS_COUNT && is_ready; i++)
        is_ready = (relay->witnesses[i] = witness_start(places[i], ends[1], command)) > 0;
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
    for (size_t i = 0; i < WITNESS_COUNT; i++)
        if ((*relay)->witnesses[i] > 0 && (*relay)->owner == getpid())
            witness_end((*relay)->witnesses[i]);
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

static void read_sightings(struct relay *relay)
{
    for (struct sighting sighting; read(relay->sightings, &sighting, sizeof sighting) == sizeof sighting;) {
        size_t witness = sighting.witness == relay->witnesses[INSIDE] ? INSIDE : OUTSIDE;
        if (sighting.signal) {
            struct held_signal *held = hold(relay, sighting.signal);
            held->sightings[witness]++;
            held->last_sighting = sighting.time;
        } else {
            relay->unanswered[witness] -= relay->unanswered[witness] > 0;
        }
    }
}

/* A witness that still owes an answer has been waited for once already. */
static void hear_witnesses(struct relay *relay)
{
    uint64_t end = clock_now() + PATIENCE_WITH_WITNESS;
    for (size_t i = 0; i < WITNESS_COUNT; i++) {
        if (relay->unanswered[i])
            continue;
        relay->unanswered[i]++;
        witness_ask(relay->witnesses[i]);
        while (relay->unanswered[i] && clock_now() < end) {
            struct timespec timeout = clock_to_timespec(clock_between(clock_now(), end));
            ppoll(&(struct pollfd){relay->sightings, POLLIN, 0}, 1, &timeout, NULL);
            read_sightings(relay);
        }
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
    /* What was sent before the host existed cannot have reached it. */
    bool could_reach = held->last_sighting >= host->born;
    pid_t group = getpgid(host->pid);
    size_t reached = could_reach ? held->sightings[group == getpgrp() ? INSIDE : OUTSIDE] : 0;
    /* Only real-time signals queue. The others merge, as they do while they are pending. */
    size_t missed = number >= SIGRTMIN ? held->copy_count - MIN(reached, held->copy_count) : !reached;
    bool is_for_group = held->sightings[INSIDE] > held->sightings[OUTSIDE] && group == host->pid;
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
    hear_witnesses(relay);
    /* Our copy of what a witness has seen may be yet to be read. */
    if ((held->sightings[INSIDE] || held->sightings[OUTSIDE]) && is_pending(number)) {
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
    read_sightings(relay);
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
