/* This is the loop of one run. It drives the collector, answers signals, and writes the outputs. */
#pragma once

#include "collect/collector.h"
#include "ui/cli/guardian.h"
#include "ui/cli/options.h"
#include "ui/cli/saving.h"

#include <poll.h>

enum {
    MOST_OTHER_FDS = 2
};

struct run {
    struct options *options;
    struct collector *collector;
    struct model *model;     /* The collector owns it. */
    struct console *console; /* It has no descriptors unless the host has a console. */
    struct host_fate *fate;
    struct relay *relay; /* It is NULL after an attach, and under the live view, where the guardian has it. */
    int signals;
    /* The collector had this process forked. It is 0 once reaped, or if the console's keeper is its parent.
     */
    pid_t child;

    bool attached;
    uint64_t stop_at;     /* Profiling is to stop then, or it is 0. */
    uint64_t gives_up_at; /* No stream is waited for after this, unless it is 0. */
    struct saving saving;
    bool has_screen; /* The live view is up. */
    bool told_to_leave, is_interrupted, resized, suspended;

    int failure_status; /* It is 0 unless mextop has failed. */
    struct error failure;
    bool never_started, files_written, streams_written, failed_on_finding;
};

/* Fill in `options`, `console`, `fate` and `relay` first. Call run_done whatever it returns. */
bool run_start(struct run *run, bool live, struct error *error);
void run_done(struct run *run);

/* Handles what arrives within the time. It also polls `others`, up to MOST_OTHER_FDS of them. */
void run_step(struct run *run, struct pollfd *others, size_t count, uint64_t wait_ns);

/* Call this when the terminal is gone, since its SIGHUP may come late or never. */
void run_note_hang_up(struct run *run);

void run_stop_profiling(struct run *run);
bool run_is_profiling(const struct run *run);

/* Tells whether there is a launched host to wait for. */
bool run_has_host(const struct run *run);

/* Call this once profiling is over. It writes each output only once. */
void run_write_outputs(struct run *run);

/* Prints the text report, and any failure, to stderr. */
void run_print_results(struct run *run);

int run_exit_status(const struct run *run);
