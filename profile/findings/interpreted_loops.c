#include "profile/findings/interpreted_loops.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/loop_regions.h"

#include <string.h>

struct loop_time {
    struct region region; /* This is the key. */
    uint64_t total_ns, interpreter_ns;
    uint64_t evaluating_ns, own_evaluating_ns; /* The second leaves out the functions that the loop calls. */
    uint64_t own_samples; /* The rate falls for deep stacks, so a few samples may stand for much time. */
    bool calls_entry;
};

struct known_line {
    uint64_t line; /* This is the key. */
    struct region region;
};

static struct region known_region(struct model *model, const struct frame *frame, struct table *lines)
{
    const struct function *function = table_row(&model->stacks.functions, frame->function);
    if (frame->owner != OWNER_USER || function->module != SCRIPT_MODULE)
        return (struct region){0};
    size_t count = lines->count;
    struct known_line *known = table_intern_row(lines, &(uint64_t){frame->line});
    return known->region = lines->count > count ? region_of(model, frame) : known->region;
}

/* An anonymous function that is written inside a loop has the loop's lines, but does not run the loop. */
static bool is_defined_in_loop(struct model *model, const struct frame *frame, struct table *lines)
{
    const struct block *loop = known_region(model, frame, lines).block;
    for (const struct frame *caller = frame; caller->caller != NONE;) {
        caller = frames_at(&model->frames, caller->caller);
        if (known_region(model, caller, lines).block == loop)
            return caller->function != frame->function;
    }
    return false;
}

/* The time goes to the innermost loop of the user's. */
static void add_leaf(struct model *model, const struct script_leaf *leaf, struct table *lines,
                     struct table *loops)
{
    for (uint32_t id = leaf->script_frame; id != NONE; id = frames_at(&model->frames, id)->caller) {
        const struct frame *frame = frames_at(&model->frames, id);
        struct region region = known_region(model, frame, lines);
        if (!region.block)
            continue;
        struct loop_time *loop = table_intern_row(loops, &region);
        uint64_t evaluating_ns = leaf->cell->key.flags & SAMPLE_EVALUATING ? leaf->times.interpreter_ns : 0;
        loop->total_ns += leaf->times.total_ns;
        loop->interpreter_ns += leaf->times.interpreter_ns;
        loop->evaluating_ns += evaluating_ns;
        if (evaluating_ns && id == leaf->script_frame && !is_defined_in_loop(model, frame, lines)) {
            loop->own_evaluating_ns += evaluating_ns;
            loop->own_samples += leaf->cell->samples;
        }
        loop->calls_entry |= leaf->cell->key.entry != 0;
        return;
    }
}

static bool has_tiny_calls(const struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        if (strcmp(notes->notes[i].id, "tiny-calls") == 0)
            return true;
    return false;
}

/* A loop over large arrays is in the interpreter too, but not in its evaluator. Only a loop with very many
 * steps has time in the evaluator of its own frame. */
static bool is_worth_rewriting(const struct subject *subject, const struct loop_time *loop)
{
    return is_share(subject, loop->interpreter_ns, subject->profile->script.all.total_ns, 0.15) &&
           loop->interpreter_ns > MAX(in_each_task(subject, 250 * MILLISECOND), loop->total_ns / 2) &&
           is_share(subject, loop->evaluating_ns, loop->interpreter_ns, 0.15) &&
           loop->own_evaluating_ns > loop->total_ns / 50 &&
           loop->own_samples >= in_each_task(subject, FEWEST_SAMPLES) &&
           !(loop->calls_entry && has_tiny_calls(subject->notes));
}

void find_interpreted_loops(const struct subject *subject)
{
    struct model *model = subject->model;
    const struct script_profile *script = &subject->profile->script;
    if (!model->host || !model->host->scripts)
        return;
    CLEANUP(table_done) struct table lines;
    CLEANUP(table_done) struct table loops;
    table_init(&lines, sizeof(uint64_t), sizeof(struct known_line));
    table_init(&loops, sizeof(struct region), sizeof(struct loop_time));
    for (size_t i = 0; i < script->leaf_count; i++)
        add_leaf(model, &script->leaves[i], &lines, &loops);
    for (size_t i = 0; i < loops.count; i++) {
        const struct loop_time *loop = table_row(&loops, i);
        const struct host *host = model_host_of_script(model, loop->region.file);
        if (!host->scripts || !is_worth_rewriting(subject, loop))
            continue;
        AUTO_FREE char *name = region_name(model, loop->region);
        struct note *note = add_finding(
            subject, NULL, loop->interpreter_ns,
            text_format("%s spends %.0f%% of the job's time interpreting %s in many small steps. %s",
                        host->title, percent(loop->interpreter_ns, script->all.total_ns), name,
                        host->scripts->loop_advice));
        note->subject = string_pool_add(&model->strings, name);
    }
}
