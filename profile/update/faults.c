#include "profile/update/faults.h"

#include "base/memory.h"
#include "profile/model/sites.h"
#include "profile/update/event_tail.h"
#include "profile/update/script_frames.h"
#include "symbols/tail_calls.h"

enum {
    MOST_PROBLEMS = 1000,
    MOST_BLOCKS = 1 << 20,
};

/* A stack whose entry has left no frame has the entry's start in its place. This puts in the line that
 * jumped. */
static void find_tail_call(struct model *model, uint32_t entry_id, struct event_frame *frames, size_t count)
{
    const struct model_entry *entry = model_entry(model, entry_id);
    for (size_t i = 1; entry && i < count; i++) {
        const struct model_module *caller = model_module(model, entry->module),
                                  *callee = model_module(model, frames[i - 1].module);
        if (frames[i].module == entry->module && frames[i].address == entry->address && caller && callee &&
            caller->symbolizer && callee->symbolizer)
            frames[i].address =
                tail_call_find(caller->symbolizer, entry->address, callee->symbolizer, frames[i - 1].address)
                    ?: entry->address;
    }
}

static uint32_t intern_frames(struct model *model, uint32_t entry, const struct event_frame *given,
                              size_t count)
{
    uint32_t stack = stacks_intern(&model->stacks, given, count, &(bool){false});
    struct table *known = &model->problems.refined;
    size_t before = known->count;
    uint32_t row = table_intern(known, (uint32_t[]){stack, entry});
    if (row == before) {
        AUTO_FREE struct event_frame *frames = memory_zeroed(count * sizeof *frames);
        find_tail_call(model, entry, memcpy(frames, given, count * sizeof *frames), count);
        ((struct refined_stack *)table_row(known, row))->refined =
            stacks_intern(&model->stacks, frames, count, &(bool){false});
    }
    return ((const struct refined_stack *)table_row(known, row))->refined;
}

/* The root process's crash comes before any other's, and one that ended its process before one that did not.
 */
static bool outranks(const struct model *model, const struct event *event)
{
    const struct crash *known = &model->crash;
    if (!known->facts.signal || known->facts.has_survived != event->crash.facts.has_survived)
        return !known->facts.signal || known->facts.has_survived;
    return event->pid == model->root && known->pid != model->root;
}

void faults_apply_crash(struct model *model, const struct event *event)
{
    const struct event_frame *frames = event_tail(event);
    const struct event_script_frame *script = (const void *)(frames + event->crash.frame_count);
    size_t offset = event->crash.frame_count * sizeof *frames + event->crash.script_count * sizeof *script;
    if (offset > event->tail_size || !outranks(model, event))
        return;
    bool cut;
    struct crash *crash = &model->crash;
    *crash = (struct crash){
        event->crash.facts, event->pid,
        event->tid,         intern_frames(model, event->crash.facts.entry, frames, event->crash.frame_count),
        NO_STACK,           event_next_string(model, event, &offset)};
    for (size_t i = 0; i < event->crash.script_count; i++) {
        const char *function = event_next_string(model, event, &offset),
                   *file = event_next_string(model, event, &offset);
        struct event_frame frame =
            script_frames_make(model, script[i], function, file, event_next_string(model, event, &offset));
        crash->script_stack = stacks_intern_below(&model->stacks, crash->script_stack, &frame, 1, &cut);
    }
}

size_t faults_convert_frames(const struct model *model, const uint64_t *words, size_t most,
                             struct event_frame *frames, bool *are_known)
{
    size_t count = 0;
    for (uint64_t word; count < most && (word = words[count]); count++) {
        uint32_t module = (uint32_t)(word >> HEAP_ADDRESS_BITS);
        bool is_known = model_module(model, module);
        frames[count] = is_known ? (struct event_frame){word & ((UINT64_C(1) << HEAP_ADDRESS_BITS) - 1),
                                                        module, FRAME_NATIVE}
                                 : (struct event_frame){0};
        *are_known &= is_known;
    }
    return count;
}

static uint32_t intern(struct model *model, uint32_t entry, const struct short_stack *stack)
{
    struct event_frame frames[PROBLEM_FRAMES];
    size_t count = faults_convert_frames(model, stack->frames, PROBLEM_FRAMES, frames, &(bool){true});
    return count ? intern_frames(model, entry, frames, count) : NO_STACK;
}

static uint32_t line_of(struct model *model, uint32_t stack)
{
    return stack == NO_STACK ? NONE : site_of_stack(model, stack).line;
}

struct model_problem *faults_intern_problem(struct model *model, struct model_problem added)
{
    struct problems *problems = &model->problems;
    added.count = 0;
    bool names_call = added.action == ACTION_CALL && added.culprit != NO_STACK;
    struct problem_key key = {names_call ? site_of_stack(model, added.culprit).called : NULL,
                              added.kind,
                              added.action == ACTION_WRITE ? ACTION_READ : added.action,
                              added.argument,
                              added.entry,
                              line_of(model, added.culprit),
                              line_of(model, added.allocated)};
    uint32_t row = problems->count < MOST_PROBLEMS ? table_intern(&problems->keys, &key)
                                                   : table_find(&problems->keys, &key);
    if (row == TABLE_NONE) {
        problems->coverage[COVERAGE_LOST_PROBLEMS]++;
        return NULL;
    }
    if (row == problems->count)
        *APPEND(problems->list, problems->count) = added;
    if (added.action == ACTION_WRITE)
        problems->list[row].action = ACTION_WRITE;
    return &problems->list[row];
}

static struct model_problem *find_or_add(struct model *model, const struct problem *problem, uint32_t culprit)
{
    return faults_intern_problem(
        model, (struct model_problem){
                   problem->kind % PROBLEM_KINDS, problem->action % PROBLEM_ACTIONS,
                   problem->family % BLOCK_FAMILIES, problem->argument, problem->offset, problem->size, 0,
                   culprit, intern(model, problem->entry, &problem->allocated),
                   intern(model, problem->entry, &problem->freed),
                   table_find(&model->entries, &problem->entry) == TABLE_NONE ? 0 : problem->entry});
}

/* A loop that runs out of a block touches it many times, and that counts once. */
void faults_apply_problem(struct model *model, const struct event *event)
{
    const struct problem *problem = event_tail(event);
    if (event->tail_size < sizeof *problem)
        return;
    size_t count = (event->tail_size - sizeof *problem) / sizeof(struct event_frame);
    struct model_problem *known =
        find_or_add(model, problem,
                    intern_frames(model, problem->entry, (const struct event_frame *)(problem + 1), count));
    if (!known)
        return;
    struct table *blocks = &model->problems.blocks;
    const uint64_t block[] = {(uint64_t)(known - model->problems.list), (uint64_t)event->pid,
                              problem->serial};
    size_t before = blocks->count;
    known->count += before < MOST_BLOCKS && table_intern(blocks, block) == before;
}

bool faults_add_listed(struct model *model, const struct listed_problem *listed, uint64_t count, bool is_last)
{
    const struct problem *problem = &listed->problem;
    bool are_known = !problem->entry || table_find(&model->entries, &problem->entry) != TABLE_NONE;
    const struct short_stack *stacks[] = {&listed->culprit, &problem->allocated, &problem->freed};
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        faults_convert_frames(model, stacks[i]->frames, PROBLEM_FRAMES,
                              (struct event_frame[PROBLEM_FRAMES]){0}, &are_known);
    if (!are_known && !is_last)
        return false;
    struct model_problem *known =
        find_or_add(model, problem, intern(model, problem->entry, &listed->culprit));
    if (known)
        known->count += count;
    return true;
}
