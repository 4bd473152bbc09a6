/* This is what the command line asks of the tracer. It does not change once the tracer has started. */
#pragma once

#include "wire/event.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

/* What mextop changes in itself and a launched host must get as mextop got it. */
struct inheritance {
    sigset_t signal_mask;
    bool ignores_children;
    struct rlimit open_files;
};

struct tracer_options {
    char *const *command; /* to launch, or NULL */
    pid_t pid;            /* to attach to */
    bool own_terminal;    /* the launched host becomes the foreground job of the tracer's terminal */
    struct inheritance inheritance;
    unsigned rate_hz;
    uint64_t duration_ns; /* 0 for no limit */
    enum probe_kind probes;
    char gpu_socket[48]; /* where the GPU agent reports to, or "" */
    bool whole_stacks, heap, callers;
    char **module_patterns;
    size_t module_pattern_count;
    char **entry_names;
    size_t entry_name_count;
};

enum {
    EXIT_MEXTOP_FAILED = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};
