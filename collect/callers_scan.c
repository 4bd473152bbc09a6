#include "collect/callers_scan.h"

#include "base/memory.h"
#include "profile/update/script_stack.h"
#include "profile/update/update.h"

#include <stdlib.h>
#include <string.h>

/* If the agent took no script stack as a long call began, it reports the call only as it ends. */
#define CALLER_TIMEOUT (5 * SECOND)

enum {
    CALLS_IN_GENERATION = 1 << 15
};

struct stack_of_call {
    uint64_t id;
    uint32_t stack, outer_stack; /* Each is a stack's id + 1. */
};

void callers_scan_init(struct callers_scan *scan)
{
    *scan = (struct callers_scan){0};
    for (int i = 0; i < 2; i++)
        table_init(&scan->stacks[i], sizeof(uint64_t), sizeof(struct stack_of_call));
}

void callers_scan_done(struct callers_scan *scan)
{
    table_done(&scan->stacks[0]);
    table_done(&scan->stacks[1]);
    free(scan->sites);
    free(scan->open);
    free(scan->held);
}

void callers_scan_hold(struct callers_scan *scan, const struct event *sample)
{
    *APPEND(scan->held, scan->held_count) =
        memcpy(memory_resize(NULL, event_size(sample)), sample, event_size(sample));
}

/* Returns the site's sum, or NULL until the model knows its entry. */
static struct caller_sum *sum_of(struct callers_scan *scan, const struct shared_tables *tables,
                                 struct model *model, uint32_t index)
{
    if (index >= scan->site_count)
        return NULL;
    struct caller_site site = tables->callers.sites[index];
    struct site_seen *seen = &scan->sites[index];
    uint32_t entry = tables->entries[site.entry % CHANNEL_ENTRIES].id;
    if (!model_entry(model, entry) || site.text > CALLER_TEXT || site.text_size > CALLER_TEXT - site.text)
        return NULL;
    seen->stack =
        seen->stack ?: 1 + script_stack_intern(model, tables->callers.text + site.text, site.text_size);
    return table_intern_row(&model->callers.sums, (uint32_t[]){seen->stack - 1, entry});
}

static void remember_stack(struct callers_scan *scan, struct stack_of_call call)
{
    if (scan->stacks[0].count == CALLS_IN_GENERATION) {
        struct table emptied = scan->stacks[1];
        table_done(&emptied);
        scan->stacks[1] = scan->stacks[0];
        scan->stacks[0] = emptied;
    }
    *(struct stack_of_call *)table_intern_row(&scan->stacks[0], &call.id) = call;
}

static void take_note(struct callers_scan *scan, struct model *model, struct caller_sum *sum,
                      struct caller_note *note)
{
    bool is_nested = scan->open_count && scan->open->call_id != note->call_id;
    remember_stack(scan, (struct stack_of_call){note->call_id, 1 + sum->stack,
                                                is_nested ? scan->sites[scan->open->site].stack : 0});
    if (!note->duration_ns) {
        if (scan->open_count < CHANNEL_DEPTH)
            *APPEND(scan->open, scan->open_count) = *note;
        return;
    }
    /* The call's whole time is in its site's sum by now. */
    if (scan->open_count && scan->open[scan->open_count - 1].call_id == note->call_id)
        scan->sites[note->site].ns += scan->open[--scan->open_count].duration_ns;
    if (note->start_ns + note->duration_ns < model->reset_at)
        return;
    note->arguments[sizeof note->arguments - 1] = '\0';
    if (*note->arguments)
        callers_add_size(&model->callers, sum->entry, (struct sized_call){note->elements, note->duration_ns});
    if (callers_is_among_slowest(&model->callers, sum->entry, note->duration_ns))
        callers_add_slow_call(&model->callers, (struct described_call){
                                                   note->start_ns, note->duration_ns, sum->entry, sum->stack,
                                                   string_pool_add(&model->strings, note->arguments)});
}

/* Returns false if it had to leave some notes for later. */
static bool read_notes(struct callers_scan *scan, const struct shared_tables *tables, struct model *model,
                       uint64_t count, bool is_last)
{
    if (count - scan->notes_read > CALLER_NOTES) {
        scan->notes_read = count - CALLER_NOTES;
        for (; scan->open_count; scan->open_count--)
            scan->sites[scan->open[scan->open_count - 1].site].ns +=
                scan->open[scan->open_count - 1].duration_ns;
    }
    for (; scan->notes_read != count; scan->notes_read++) {
        const struct caller_note *place = &tables->callers.notes[scan->notes_read % CALLER_NOTES];
        struct caller_note note = *place;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (note.sequence != scan->notes_read + 1 || CHANNEL_READ(place->sequence) != note.sequence ||
            note.site >= scan->site_count)
            continue;
        struct caller_sum *sum = sum_of(scan, tables, model, note.site);
        if (!sum && !is_last)
            return false;
        if (sum)
            take_note(scan, model, sum, &note);
    }
    return true;
}

static void add_times(struct callers_scan *scan, const struct shared_tables *tables, struct model *model,
                      const uint64_t *totals, uint64_t now)
{
    for (uint32_t i = 0; i < scan->site_count; i++) {
        struct caller_sum *sum = totals[i] > scan->sites[i].ns ? sum_of(scan, tables, model, i) : NULL;
        if (sum) {
            sum->ns += totals[i] - scan->sites[i].ns;
            scan->sites[i].ns = totals[i];
        }
    }
    for (struct caller_note *call = scan->open; call < scan->open + scan->open_count; call++) {
        struct caller_sum *sum = sum_of(scan, tables, model, call->site);
        uint64_t more = sum ? clock_between(call->start_ns + call->duration_ns, now) : 0;
        call->duration_ns += more;
        if (sum)
            sum->ns += more;
    }
}

static void release_samples(struct callers_scan *scan, struct model *model, uint64_t now, bool is_last)
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->held_count; i++) {
        struct event *sample = scan->held[i];
        for (int age = 0; age < 2 && !sample->sample.script_stack; age++) {
            uint32_t row = table_find(&scan->stacks[age], &sample->sample.call_id);
            if (row == TABLE_NONE)
                continue;
            const struct stack_of_call *call = table_row(&scan->stacks[age], row);
            sample->sample.script_stack = call->stack;
            sample->sample.outer_script_stack = call->outer_stack;
        }
        if (!sample->sample.script_stack && !is_last && now < sample->time + CALLER_TIMEOUT) {
            scan->held[kept++] = sample;
            continue;
        }
        model_apply(model, sample, -1);
        free(sample);
    }
    scan->held_count = kept;
}

void callers_scan_run(struct callers_scan *scan, const struct shared_tables *tables, struct model *model,
                      uint64_t now, bool is_last)
{
    /* The sums are read first, so that no call is in a sum while it still counts as open here. */
    size_t summed = MIN(CHANNEL_READ(tables->callers.site_count), CALLER_SITES);
    AUTO_FREE uint64_t *totals = memory_zeroed(CALLER_SITES * sizeof *totals);
    for (size_t i = 0; i < summed; i++)
        totals[i] = CHANNEL_READ(tables->callers.sites[i].ns);
    uint64_t count = CHANNEL_READ(tables->callers.note_count);
    while (scan->site_count < MIN(CHANNEL_READ(tables->callers.site_count), CALLER_SITES))
        APPEND(scan->sites, scan->site_count);
    if (read_notes(scan, tables, model, count, is_last))
        add_times(scan, tables, model, totals, now);
    release_samples(scan, model, now, is_last);
}
