/* The collector owns a live run's model, and fills it from a table of sources. Its caller owns the loop. */
#pragma once

#include "base/error.h"
#include "base/placement.h"
#include "collect/options.h"

#include <poll.h>

enum {
    MOST_SOURCES = 8
};

struct collector;

struct collector *collector_new(const struct collect_options *options);
void collector_free(struct collector *collector);

/* Its caller can only query the model. */
struct model *collector_model(struct collector *collector);

bool collector_start(struct collector *collector, struct error *error);

/* Asks for profiling to end. Go on with the loop until the collector is no longer running. */
void collector_stop(struct collector *collector);
bool collector_is_running(const struct collector *collector);

/* A turn of the loop calls these three in order, and waits before the last. The first does the work that is
 * due, and returns when more is. The second returns how many descriptors it has listed. */
uint64_t collector_keep_up(struct collector *collector);
size_t collector_list_fds(const struct collector *collector, struct pollfd fds[MOST_SOURCES]);
void collector_poll(struct collector *collector, const struct pollfd *fds);

/* Moves the model's present to `now`, since an idle host sends no event that would. */
void collector_set_time(struct collector *collector, uint64_t now);

/* Says where the run is in its job. Unless `most_timed_calls` is 0, each timeline keeps only that many calls.
 */
void collector_set_placement(struct collector *collector, const struct placement *placement,
                             size_t most_timed_calls);

/* Tells a recording's readers when to expect its next update. */
void collector_set_update_interval(struct collector *collector, uint64_t ns);

/* Forgets all counts and times so far. */
void collector_reset(struct collector *collector);

void collector_add_warning(struct collector *collector, const char *text);
