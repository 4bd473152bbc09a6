/* This is what the wait loop keeps in order to read the script stacks of one address space. */
#pragma once

#include "symbols/hosts/host.h"
#include "tracer/os/page_cache.h"

/* A host such as Rscript reads its script through a stream of the C library. */
struct script_stream {
    bool was_sought;
    remote_address stream; /* It is 0 if the host has none. */
    int descriptor;
    const char *path;
    uint64_t buffer_hash; /* The buffer was in this state when `bytes_read` was worked out. */
    uint32_t bytes_read;
};

struct script_state {
    const struct host *host;      /* It is NULL until a reader has been asked for. */
    struct script_reader *reader; /* It is NULL until then, and for a version that cannot be read. */
    pid_t tid;                    /* Only this thread runs the scripts. It is 0 where any may. */
    pid_t running_tid;            /* The last look at this thread did not find it idle. It may be 0. */
    pid_t leading_tid;            /* This is like that, for a thread that was in the user's own script. */
    struct script_stream stream;
};

struct thread_script_state {
    bool has_stack; /* It had a script stack when it was last read. */
    bool is_helper; /* That stack was all in packages, while another thread was in the user's script. */
    /* That stack is the one of this call, with no callback, for as long as the variable holds this top. */
    uint64_t call_id, top_variable, top;
    struct page_list pages; /* It was read from these. */
};
