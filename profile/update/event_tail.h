/* This reads the strings in an event's tail. */
#pragma once

#include "base/memory.h"
#include "profile/model/model.h"

#include <string.h>

/* Returns the next one, pooled. Past the tail's end it returns "". */
static inline const char *event_next_string(struct model *model, const struct event *event, size_t *offset)
{
    const char *text = (const char *)event_tail(event) + *offset;
    size_t left = event->tail_size - *offset, length = strnlen(text, left);
    *offset += MIN(length + 1, left);
    return string_pool_add(&model->strings, length < left ? text : "");
}
