/* These helpers fill a model by the events of a made-up run. */
#pragma once

#include "base/memory.h"
#include "profile/update/update.h"

#include <string.h>

static inline void send_event(struct model *model, struct event head, const void *tail, size_t size)
{
    AUTO_FREE struct event *event = memory_zeroed(sizeof head + size);
    *event = head;
    event->tail_size = (uint32_t)size;
    memcpy(event + 1, tail, size);
    model_apply(model, event, -1);
}

static inline void send_module(struct model *model, uint32_t id, const char *path, bool watched)
{
    send_event(model, (struct event){EVENT_MODULE, .module = {.id = id, .watched = watched}}, path,
               strlen(path) + 1);
}

static inline void send_entry(struct model *model, uint32_t id, uint32_t module, const char *name,
                              enum probe_kind probe)
{
    send_event(model, (struct event){EVENT_ENTRY, .entry = {id, module, probe}}, name, strlen(name) + 1);
}

/* Names an address, as the module's debug information would. `file` is NULL for code with no lines. */
static inline void name_address(struct model *model, struct event_frame frame, const char *function,
                                const char *file, unsigned line)
{
    file = file ? string_pool_add(&model->strings, file) : NULL;
    struct source_frame source = {.function = string_pool_add(&model->strings, function),
                                  .function_file = file,
                                  .file = file,
                                  .line = line};
    stacks_name(&model->stacks, table_intern_row(&model->stacks.locations, &frame), &source, 1);
}
