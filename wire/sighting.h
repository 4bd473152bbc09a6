/* The witnesses and the tracer write these to the relay's pipe, to tell it who else has been sent a signal.
 */
#pragma once

#include <stdint.h>

enum observer {
    OBSERVER_INSIDE,  /* This witness is in mextop's process group. */
    OBSERVER_OUTSIDE, /* This one is in a session of its own. */
    OBSERVER_TRACER,  /* It sees the signals that a launched host's handlers get, but not those that it waits
                         for. */
    OBSERVER_COUNT
};

struct sighting {
    enum observer observer;
    int signal; /* It is 0 in a witness's answer to witnesses_ask. */
    uint64_t time;
};
