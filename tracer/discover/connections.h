/* This tells a host's workers from other processes, by what they hold open. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Tells whether two processes hold the ends of one TCP connection, as R and its PSOCK workers do, or share a
 * pipe or socket other than the first one's standard streams. */
bool connections_join(pid_t first, pid_t second);
