#include "tests/fuzz/fuzz.h"
#include "tracer/target/call_counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hot_spot spots[] = {
        HOT_SPOT(struct channel, ring_head, 8), HOT_SPOT(struct channel, owners, 16),
        HOT_SPOT(struct channel, threads, 160), HOT_SPOT(struct channel, ring, 160),
        HOT_SPOT(struct channel, totals, 200),  {0, 256 << 10}};
    CLEANUP(tally_done) struct tally tally = {0};
    CLEANUP(model_done) struct model model;
    struct queue queue;
    struct entry entry = {.id = 1, .point.name = "entry"};
    queue_init(&queue);
    start_model(&model);
    tally_open_channel(&tally, -1, 0);
    tally.began = 0;
    tally_index_of(&tally, &entry);
    for (int half = 0; half < 2; half++) {
        scribble(tally.channel, spots, COUNT_OF(spots), data + half * (size / 2), size / 2);
        tally_report_totals(&tally, 1, &queue);
        tally_newest_call(&tally);
        tally_calls_of_thread(&tally, 0);
        for (struct event event; tally_next_call(&tally, &event);)
            model_apply(&model, &event, -1);
        struct event open;
        if (tally_open_call(&tally, 0, 0, &open))
            model_apply(&model, &open, -1);
        tally_end_thread(&tally, 0);
    }
    queue_close(&queue);
    for (struct job *job = queue_take_all(&queue, 0, &(bool){false}), *next; job; job = next) {
        next = job->next;
        model_apply(&model, (const void *)job->payload, -1);
        free(job);
    }
    write_all_formats(&model);
    return 0;
}
