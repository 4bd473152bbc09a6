#include "profile/update/update.h"
#include "tests/fuzz/fuzz.h"
#include "tracer/target/call_counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hot_spot spots[] = {HOT_SPOT(struct channel, ring_head, 8),
                                            HOT_SPOT(struct channel, owners, 16),
                                            HOT_SPOT(struct channel, threads, 160),
                                            HOT_SPOT(struct channel, ring, 160),
                                            HOT_SPOT(struct channel, totals, 200),
                                            HOT_SPOT(struct channel, histograms, 200),
                                            {0, 256 << 10}};
    CLEANUP(counters_done) struct call_counters counters = {0};
    CLEANUP(model_done) struct model model;
    struct queue queue;
    struct entry entry = {.id = 1, .point.name = "entry"};
    queue_init(&queue);
    start_model(&model);
    counters_open_channel(&counters, -1);
    counters.began = 0;
    counters_index_of(&counters, &entry);
    for (int half = 0; half < 2; half++) {
        scribble(counters.channel, spots, COUNT_OF(spots), data + half * (size / 2), size / 2);
        counters_report_totals(&counters, 1, &queue);
        counters_newest_call(&counters);
        counters_calls_of_thread(&counters, 0);
        for (struct event event; counters_next_call(&counters, &event);)
            model_apply(&model, &event, -1);
        struct event open;
        if (counters_open_call(&counters, 0, 0, &open))
            model_apply(&model, &open, -1);
        counters_end_thread(&counters, 0);
    }
    queue_close(&queue);
    for (struct job *job = queue_take_all(&queue, 0, 0).first, *next; job; job = next) {
        next = job->next;
        model_apply(&model, (const void *)job->payload, -1);
        free(job);
    }
    write_all_formats(&model);
    return 0;
}
