/* This is what the collector is told before a run, and how it reports back. */
#pragma once

#include "profile/model/records.h"
#include "tracer/options.h"

enum gpu_mode {
    GPU_MODE_AUTO,
    GPU_MODE_ON,
    GPU_MODE_OFF
};

/* The owner of the run supplies all of these. Each gets `context` first. */
struct collect_hooks {
    void *context;

    /* Works like fork. A helper process that it makes on the way must close the `count` descriptors. */
    pid_t (*fork)(void *context, const int *fds, size_t count);

    /* Profiling has begun, in the process that was launched or attached to. */
    void (*on_start)(void *context, pid_t pid);
    void (*on_attach)(void *context);

    /* mextop has failed, and should exit with `status`. With `never_started`, there is no profile at all. */
    void (*on_failure)(void *context, int status, const char *text, bool never_started);
};

/* What the pointers lead to must outlive the collector. */
struct collect_options {
    const struct run_settings *settings;
    struct tracer_options *tracer; /* A source that starts before the tracer may add to these. */
    enum gpu_mode gpu;
    const char *cupti;  /* The user chose this libcupti, or it is NULL. */
    bool keeps_history; /* The model will be asked about the last few seconds. */
    struct collect_hooks hooks;
};
