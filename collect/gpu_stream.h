/* This decodes what one process's GPU agent sends. Text goes to the model, and records go to the join. */
#pragma once

#include "collect/gpu_join.h"

#include <stdio.h>

struct gpu_stream {
    struct model *model;
    int32_t pid;
    struct gpu_join *join;
    FILE *dump;         /* It may be NULL. */
    bool is_tracing;    /* The agent has started CUPTI, and has not made its final flush. */
    const char **names; /* Records refer to these by number, from 1. */
    size_t name_count;
};

/* Takes the first message out of `bytes`. Returns its size, or 0 if it has not arrived whole. */
size_t gpu_stream_take_message(struct gpu_stream *stream, const char *bytes, size_t size);
