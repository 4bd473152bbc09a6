/* A witness is an idle process that tells which signals reach it. A signal does not say whether it was sent
 * to one process, to a group or to a whole job, so mextop asks a witness that stands where the host stands.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum witness_place {
    WITNESS_IN_OUR_GROUP,
    WITNESS_IN_OWN_GROUP,
    WITNESS_IN_OWN_SESSION,
};

struct sighting {
    pid_t witness;
    int signal; /* It is 0 in the answer to witness_ask. */
    uint64_t time;
};

/* The witness writes its sightings to `pipe`. `command` is the host's, and lies within mextop's own
 * arguments. Returns -1 and sets errno on failure. Only witness_end reaps it: a plain wait does not see it.
 */
pid_t witness_start(enum witness_place place, int pipe, char *const *command);
void witness_end(pid_t witness);

/* The witness answers after it has told of every signal that it has been sent so far. */
void witness_ask(pid_t witness);
