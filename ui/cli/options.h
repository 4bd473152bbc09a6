/* This parses the command line. */
#pragma once

#include "collect/options.h"
#include "tracer/options.h"
#include "ui/export/output.h"

enum {
    EXIT_FINDING = 124
};

struct options {
    enum {
        ACTION_PROFILE,
        ACTION_ALLOW,
        ACTION_VIEW,
        ACTION_REPORT,
        ACTION_DIFF,
        ACTION_EXPLAIN,
        ACTION_DOCTOR,
        ACTION_HELP,
        ACTION_VERSION
    } action;
    struct tracer_options tracer;
    struct run_settings run;
    char **recordings; /* Any may be a folder. For explain, there is the crash dump. */
    size_t recording_count;
    const char *job_folder; /* It is NULL without --job. */
    enum gpu_mode gpu;
    char *cupti; /* This is an absolute path, or NULL. */
    bool batch, quiet;
    struct output *outputs;
    size_t output_count;
    const char **fail_on;
    size_t fail_on_count;
};

void options_print_usage(FILE *stream);

/* This also checks that every output can be written. Call options_done whatever it returns. */
bool options_parse(struct options *options, int count, char **arguments, struct error *error);
void options_done(struct options *options);
