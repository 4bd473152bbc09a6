/* This is what the wait loop keeps in order to read the script stack of one address space. */
#pragma once

#include "symbols/script_stack.h"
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
    pid_t tid;                    /* This thread runs the scripts. It is 0 until one is seen to. */
    struct script_reader *reader; /* It is NULL until then, and for a version that cannot be read. */
    bool is_running;              /* The last look at that thread did not find it idle at the prompt. */
    /* The last stack that was read is that of this call, with no callback, and had this top. */
    uint64_t call_id, top;
    struct script_stream stream;
    struct page_list pages; /* The last stack was read from these. */
};
