/* The fuzzers share these helpers. A fuzzer passes if nothing crashes, hangs or leaks. */
#pragma once

#include "base/file.h"
#include "profile/update/update.h"
#include "ui/export/export.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A hot spot is a place in shared memory that the real writer uses. */
struct hot_spot {
    size_t offset, size;
};

#define HOT_SPOT(type, field, most) \
    { \
        offsetof(type, field), MIN(sizeof((type *)0)->field, most) \
    }

/* Writes to memory as a stray pointer might. The input lists the writes: each has a spot, an offset in it, a
 * length, and the bytes. */
static inline void scribble(void *memory, const struct hot_spot *spots, size_t count, const uint8_t *data,
                            size_t size)
{
    for (const uint8_t *end = data + size; end - data >= 12; data += 12) {
        struct hot_spot spot = spots[data[0] % count];
        size_t offset = 4 * (size_t)(data[1] | data[2] << 8) % spot.size;
        memcpy((char *)memory + spot.offset + offset, data + 4, MIN(data[3] % 8 + 1u, spot.size - offset));
    }
}

/* Starts a model that has process 1, a watched module 1 and its entry 1. */
static inline void start_model(struct model *model)
{
    static const struct run_settings settings = {.rate_hz = 500, .heap = true, .callers = true};
    model_init(model, &settings);
    model_apply(model, &(struct event){EVENT_STARTED, .time = clock_now(), .pid = 1}, -1);
    model_apply(model, &(struct event){EVENT_PROCESS, .pid = 1}, -1);
    model_apply(model, &(struct event){EVENT_MODULE, .module = {.id = 1, .watched = true}}, -1);
    model_apply(model, &(struct event){EVENT_ENTRY, .entry = {.id = 1, .module = 1, .probe = PROBE_JUMP}},
                -1);
    model_apply(model,
                &(struct event){EVENT_TOTALS, .pid = 1, .totals = {.entry = 1, .calls = 9, .total_ns = 9000}},
                -1);
}

static inline void write_all_formats(struct model *model)
{
    static FILE *nowhere;
    nowhere = nowhere ?: fopen("/dev/null", "w");
    void (*const formats[])(struct report *,
                            FILE *) = {report_write_text, report_write_json, export_callgrind,  export_folded,
                                       export_html,       export_pprof,      export_speedscope, export_trace};
    CLEANUP(report_done) struct report report;
    report_init(&report, model);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        formats[i](&report, nowhere);
}
