/* This is what the command line asks of the tracer. It does not change once the tracer has started. */
#pragma once

#include "wire/event.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

/* mextop changes these in itself, but a launched host must get them as mextop got them. */
struct inheritance {
    sigset_t signal_mask;
    bool ignores_children;
    struct rlimit open_files;
};

struct tracer_options {
    char *const *command; /* This command is launched, unless it is NULL. */
    pid_t pid;            /* With no command, the tracer attaches to this process. */
    bool own_terminal;    /* The launched host becomes the foreground job of the tracer's terminal. */
    struct inheritance inheritance;
    pid_t relay;   /* This process passes signals on to the launched host, unless it is 0. */
    int sightings; /* This is its pipe, which never blocks. */
    unsigned rate_hz;
    bool is_rate_adaptive; /* The rate may fall once the entries have samples enough. */
    uint64_t duration_ns;  /* This is 0 for no limit. */
    enum probe_kind probes;
    char gpu_socket[48]; /* The GPU agent reports to this socket. It is "" if there is none. */
    bool whole_stacks, heap, check, callers;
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
