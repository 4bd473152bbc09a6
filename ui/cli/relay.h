/* The relay gives a launched host each signal that was sent to mextop, unless the host was sent it as well.
 * It holds a signal for a moment, since a scheduler signals the processes of a job one after another. */
#pragma once

#include "base/error.h"
#include "tracer/options.h"
#include "wire/host_fate.h"

#include <signal.h>
#include <sys/signalfd.h>

struct relay;

/* `command` is the host's. Start the relay before the host, so that no signal falls between the two. */
struct relay *relay_new(char *const *command, struct error *error);

/* A forked process may call this too, which leaves its parent's relay working. */
void relay_free(struct relay **relay);

/* Has the tracer tell the relay of the signals that it sees the host get. */
void relay_instruct_tracer(const struct relay *relay, struct tracer_options *options);

/* Fills in the signals that can be relayed. Block them, and give each one that arrives to relay_take. */
void relay_list_signals(sigset_t *signals);
void relay_take(struct relay *relay, const struct signalfd_siginfo *received);

/* Call relay_keep_up when this is readable, and no later than at the time that it last returned. */
int relay_fd(const struct relay *relay);
uint64_t relay_keep_up(struct relay *relay, const struct host_fate *host);

/* Stops this process as SIGTSTP would if it were not blocked. */
void relay_suspend_self(void);
