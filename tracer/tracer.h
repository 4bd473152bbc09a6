/* The tracer: a process of its own that follows a host and reports events over a socket.
 * Closing the socket, or just the other side's half for writing, makes it let go of the host. */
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

/* The body of the tracer's process, which must start with every signal blocked. */
void tracer_run(const struct tracer_options *options, int socket);
