#include "profile/query/script.h"

#include "base/memory.h"
#include "profile/model/expand.h"
#include "profile/model/frame_tree.h"
#include "profile/model/model.h"
#include "profile/query/stacks.h"

#include <stdlib.h>
#include <string.h>

/* A host's start-up scripts take less than this. */
#define NOTABLE_TIME (250 * MILLISECOND)

/* The leaves are summed like this before their stacks are walked, since many differ only in native frames. */
struct branch {
    uint32_t frame, entry, is_forked; /* These are the key. */
    uint32_t place;
    struct script_times times;
};

/* Each array has the time of the first processes, and then that of their forked copies. */
struct row_sums {
    uint32_t id; /* This is the key. */
    uint32_t function, entry;
    uint64_t function_ns, entry_ns;
    struct script_times times[2];
    uint64_t self_ns[2];
};

struct part_of_line {
    uint32_t place, id, is_entry, unused; /* These are the key. */
    uint64_t ns;
};

struct summing {
    struct model *model;
    bool is_folded, lists_packages;
    struct table lines, functions, parts;
};

static void script_times_add(struct script_times *sum, struct script_times more)
{
    sum->total_ns += more.total_ns;
    sum->interpreter_ns += more.interpreter_ns;
    sum->extension_ns += more.extension_ns;
    sum->library_ns += more.library_ns;
    sum->gc_ns += more.gc_ns;
    sum->wait_ns += more.wait_ns;
    sum->worker_ns += more.worker_ns;
    sum->locked_out_ns += more.locked_out_ns;
    sum->cpu_ns += more.cpu_ns;
}

/* A stack that --callers found has script frames only in a call. */
static struct script_times times_of(const struct cell *cell)
{
    uint32_t flags = cell->key.flags;
    uint64_t locked_out_ns = flags & SAMPLE_LOCKED_OUT ? cell->weight_ns + cell->delay_ns : 0;
    if (flags & (SAMPLE_BESIDE_SCRIPT | SAMPLE_WORKER) && !(flags & SAMPLE_HAS_SCRIPT))
        return (struct script_times){.worker_ns = flags & SAMPLE_WAITING ? 0 : cell->weight_ns,
                                     .locked_out_ns = locked_out_ns};
    struct script_times times = {.total_ns = cell->weight_ns + cell->delay_ns,
                                 .locked_out_ns = locked_out_ns,
                                 .cpu_ns = flags & SAMPLE_WAITING ? 0 : cell->weight_ns};
    *(flags & SAMPLE_WAITING                                      ? &times.wait_ns
      : flags & SAMPLE_COLLECTING                                 ? &times.gc_ns
      : flags & CELL_IN_EXTENSION || !(flags & SAMPLE_HAS_SCRIPT) ? &times.extension_ns
      : flags & CELL_IN_LIBRARY                                   ? &times.library_ns
                                                                  : &times.interpreter_ns) = times.total_ns;
    return times;
}

static const struct function *function_of(const struct model *model, const struct frame *frame)
{
    return query_function(model, frame->function);
}

/* Returns the frame or its nearest caller that is a script's, or NONE. */
static uint32_t script_frame_from(const struct model *model, uint32_t id)
{
    while (id != NONE && function_of(model, frames_at(&model->frames, id))->module != SCRIPT_MODULE)
        id = frames_at(&model->frames, id)->caller;
    return id;
}

static uint32_t script_caller(const struct model *model, uint32_t id)
{
    return script_frame_from(model, frames_at(&model->frames, id)->caller);
}

static bool is_own_place(const struct model *model, uint32_t place)
{
    return place != NONE && frames_place(&model->frames, place)->owner == OWNER_USER;
}

uint32_t script_line_to_charge(const struct model *model, uint32_t id, bool is_folded)
{
    uint32_t innermost = NONE;
    for (; id != NONE; id = script_caller(model, id)) {
        uint32_t place = frames_at(&model->frames, id)->place;
        if (is_folded ? is_own_place(model, place) : place != NONE)
            return place;
        innermost = innermost == NONE ? place : innermost;
    }
    return innermost;
}

struct busiest_thread {
    int64_t pid;
    uint64_t cpu_ns;
};

static uint64_t *most_cpu_in(struct table *busiest, int64_t pid)
{
    return &((struct busiest_thread *)table_intern_row(busiest, &pid))->cpu_ns;
}

/* A script may start a second interpreter for a chore, as sourceCpp does to run the compiler. */
static void list_helpers(const struct model *model, struct table *helpers)
{
    CLEANUP(table_done) struct table tasks_with_host;
    table_init(&tasks_with_host, sizeof(uint32_t), sizeof(uint32_t));
    for (size_t i = 0; i < model->processes.count; i++) {
        const struct model_process *process = table_row(&model->processes, i);
        size_t known = tasks_with_host.count;
        if (process->host && table_intern(&tasks_with_host, &process->task) < known && !process->is_copy &&
            !process->calls)
            table_intern(helpers, &process->pid);
    }
}

static bool is_in_function_of_user(const struct model *model, uint32_t id)
{
    for (; script_caller(model, id) != NONE; id = script_caller(model, id))
        if (frames_at(&model->frames, id)->owner == OWNER_USER)
            return true;
    return false;
}

static void list_leaves(struct script_profile *profile, struct model *model, const struct period *period,
                        struct script_focus focus, struct table *branches)
{
    CLEANUP(table_done) struct table busiest;
    table_init(&busiest, offsetof(struct busiest_thread, cpu_ns), sizeof(struct busiest_thread));
    for (size_t i = 0; i < period->thread_count; i++) {
        uint64_t *most = most_cpu_in(&busiest, period->threads[i].pid);
        *most = MAX(*most, period->threads[i].cpu_ns);
    }
    CLEANUP(table_done) struct table helpers;
    table_init(&helpers, sizeof(int32_t), sizeof(int32_t));
    list_helpers(model, &helpers);
    for (const struct cell *cell = period->cells; cell < period->cells + period->cell_count; cell++) {
        const struct model_thread *thread = &period->threads[cell->key.thread];
        uint32_t stack = cell->key.script_stack != NO_STACK ? cell->key.script_stack
                         : model->settings->callers         ? cell->key.stack
                                                            : NO_STACK;
        if (stack == NO_STACK || (focus.entry && cell->key.entry != focus.entry) ||
            (focus.pid && thread->pid != focus.pid) || (focus.tid && thread->tid != focus.tid))
            continue;
        uint32_t frame = frames_of_stack(model, stack), script_frame = script_frame_from(model, frame);
        if (script_frame == NONE)
            continue;
        const struct model_process *process = model_process(model, thread->pid);
        bool is_forked = process && process->is_copy;
        size_t known = branches->count;
        struct branch *branch =
            table_intern_row(branches, (uint32_t[]){script_frame, cell->key.entry, is_forked});
        if (branches->count > known)
            branch->place = script_line_to_charge(model, script_frame, focus.is_folded);
        struct script_leaf leaf = {cell, frame, script_frame, times_of(cell),
                                   thread->cpu_ns < *most_cpu_in(&busiest, thread->pid) / 20};
        /* A notebook's kernel has threads that wait like this whenever a cell runs. */
        bool is_idle = leaf.is_of_background && leaf.times.locked_out_ns;
        /* The line that started a helper has that wait already. */
        is_idle |= leaf.times.wait_ns && table_find(&helpers, &thread->pid) != TABLE_NONE &&
                   !is_in_function_of_user(model, script_frame);
        if (is_idle &&
            (!leaf.times.total_ns || !is_own_place(model, script_line_to_charge(model, script_frame, true))))
            continue;
        script_times_add(&branch->times, leaf.times);
        *APPEND(profile->leaves, profile->leaf_count) = leaf;
    }
}

/* Keeps the function or entry that has most of a line's time. */
static void add_part(struct summing *summing, struct part_of_line part, uint32_t *leader, uint64_t *most_ns)
{
    uint64_t ns = ((struct part_of_line *)table_intern_row(&summing->parts, &part))->ns += part.ns;
    *leader = ns >= *most_ns ? part.id : *leader;
    *most_ns = MAX(*most_ns, ns);
}

static void add_to_line(struct summing *summing, const struct branch *branch, const struct frame *frame)
{
    struct row_sums *sums = table_intern_row(&summing->lines, &frame->place);
    script_times_add(&sums->times[branch->is_forked], branch->times);
    sums->self_ns[branch->is_forked] += frame->place == branch->place ? branch->times.total_ns : 0;
    add_part(summing, (struct part_of_line){frame->place, frame->function, .ns = branch->times.total_ns},
             &sums->function, &sums->function_ns);
    if (branch->entry)
        add_part(summing,
                 (struct part_of_line){frame->place, branch->entry, true,
                                       .ns = branch->times.total_ns + branch->times.worker_ns},
                 &sums->entry, &sums->entry_ns);
}

static void add_branch(struct summing *summing, const struct branch *branch)
{
    const struct model *model = summing->model;
    bool lists_packages =
        !summing->is_folded || (summing->lists_packages && !is_own_place(model, branch->place));
    for (uint32_t id = branch->frame; id != NONE; id = script_caller(model, id)) {
        const struct frame *frame = frames_at(&model->frames, id);
        if (frame->place != NONE && frame->flags & FIRST_OF_PLACE &&
            (lists_packages || is_own_place(model, frame->place)))
            add_to_line(summing, branch, frame);
    }
    uint32_t first = summing->is_folded
                         ? script_frame_from(model, frames_at(&model->frames, branch->frame)->folded)
                         : branch->frame;
    for (uint32_t id = first; id != NONE; id = script_caller(model, id)) {
        const struct frame *frame = frames_at(&model->frames, id);
        struct row_sums *sums = table_intern_row(&summing->functions, &frame->function);
        sums->function = frame->function;
        sums->self_ns[branch->is_forked] += id == first ? branch->times.total_ns : 0;
        if (frame->flags & FIRST_OF_FUNCTION)
            script_times_add(&sums->times[branch->is_forked], branch->times);
    }
}

/* A forked worker inherits the stack of the line that waits for it, and adding both would count it twice. */
static bool waits_for_forks(const struct row_sums *sums)
{
    return sums->times[0].wait_ns > sums->times[0].total_ns / 2;
}

static struct script_row row_for(const struct model *model, const struct row_sums *sums)
{
    const struct function *function = query_function(model, sums->function);
    struct script_row row = {.key = sums->id,
                             .times = sums->times[0],
                             .self_ns = sums->self_ns[0],
                             .function = sums->function,
                             .function_name = function->name,
                             .entry_label = ""};
    struct script_times forked = sums->times[1];
    if (waits_for_forks(sums)) {
        row.times.worker_ns += forked.cpu_ns + forked.worker_ns;
    } else {
        script_times_add(&row.times, forked);
        row.self_ns += sums->self_ns[1];
    }
    return row;
}

static struct script_row row_for_line(struct model *model, const struct row_sums *sums)
{
    struct script_row row = row_for(model, sums);
    const struct model_entry *entry = model_entry(model, sums->entry);
    row.file = frames_place(&model->frames, sums->id)->file;
    row.line = frames_place(&model->frames, sums->id)->number;
    row.place = frames_place_label(model, sums->id);
    row.entry = sums->entry;
    row.entry_label = entry ? model_label_with_build(model, entry->module, entry->name) : "";
    row.is_own = is_own_place(model, sums->id);
    return row;
}

static struct script_row row_for_function(const struct model *model, const struct row_sums *sums)
{
    struct script_row row = row_for(model, sums);
    const char *file = query_function(model, sums->id)->file;
    row.file = script_has_file(file) ? file : NULL;
    row.place = row.file                                         ? text_file_name(file)
                : file && text_starts_with(file, SCRIPT_PACKAGE) ? file + strlen(SCRIPT_PACKAGE)
                                                                 : "";
    row.is_own = model->frames.functions[sums->id].owner == OWNER_USER;
    return row;
}

static int compare_rows(const void *a, const void *b)
{
    const struct script_row *left = a, *right = b;
    return COMPARE(right->times.total_ns, left->times.total_ns) ?: strcmp(left->place, right->place) ?: strcmp(left->function_name, right->function_name);
}

static void note_lines_known(struct script_profile *profile, const struct model *model,
                             const struct branch *branch)
{
    uint32_t id = branch->frame;
    while (id != NONE && frames_at(&model->frames, id)->owner != OWNER_USER)
        id = script_caller(model, id);
    const struct frame *frame = id == NONE ? NULL : frames_at(&model->frames, id);
    profile->lineless_ns +=
        frame && !script_has_file(function_of(model, frame)->file) ? branch->times.total_ns : 0;
    profile->has_inner_lines |= frame && frame->place != NONE && script_caller(model, id) != NONE;
}

void script_profile_init(struct script_profile *profile, struct model *model, const struct period *period,
                         struct script_focus focus)
{
    *profile = (struct script_profile){.notable_ns = NOTABLE_TIME * model->task_count};
    if (!model_module(model, SCRIPT_MODULE))
        return;
    CLEANUP(table_done) struct table branches;
    table_init(&branches, offsetof(struct branch, place), sizeof(struct branch));
    list_leaves(profile, model, period, focus, &branches);
    uint64_t in_packages_ns = 0;
    for (size_t i = 0; i < branches.count; i++) {
        const struct branch *branch = table_row(&branches, i);
        script_times_add(&profile->all, branch->times);
        note_lines_known(profile, model, branch);
        in_packages_ns +=
            branch->place == NONE || is_own_place(model, branch->place) ? 0 : branch->times.total_ns;
    }
    /* The host's own start-up scripts are not worth a row, but a package that was called from the prompt is.
     */
    struct summing summing = {model, focus.is_folded,
                              .lists_packages =
                                  in_packages_ns > MAX(profile->all.total_ns / 4, profile->notable_ns)};
    table_init(&summing.lines, sizeof(uint32_t), sizeof(struct row_sums));
    table_init(&summing.functions, sizeof(uint32_t), sizeof(struct row_sums));
    table_init(&summing.parts, offsetof(struct part_of_line, ns), sizeof(struct part_of_line));
    for (size_t i = 0; i < branches.count; i++)
        add_branch(&summing, table_row(&branches, i));

    profile->whole_ns = profile->all.total_ns;
    for (size_t i = 0; i < summing.lines.count; i++) {
        const struct row_sums *sums = table_row(&summing.lines, i);
        *APPEND(profile->lines, profile->line_count) = row_for_line(model, sums);
        profile->whole_ns -= waits_for_forks(sums) ? sums->self_ns[1] : 0;
    }
    for (size_t i = 0; i < summing.functions.count; i++) {
        struct script_row row = row_for_function(model, table_row(&summing.functions, i));
        /* The frame that stands for worker threads is no function of a script's. */
        if (row.times.total_ns)
            *APPEND(profile->functions, profile->function_count) = row;
    }
    memory_sort(profile->lines, profile->line_count, sizeof *profile->lines, compare_rows);
    memory_sort(profile->functions, profile->function_count, sizeof *profile->functions, compare_rows);
    table_done(&summing.lines);
    table_done(&summing.functions);
    table_done(&summing.parts);
}

void script_profile_done(struct script_profile *profile)
{
    free(profile->lines);
    free(profile->functions);
    free(profile->leaves);
    *profile = (struct script_profile){0};
}

void script_add_text(struct script_profile *profile, struct model *model)
{
    for (struct script_row *row = profile->lines; row < profile->lines + profile->line_count && !row->text;
         row++) {
        const struct source_file *source = model_source(model, SCRIPT_MODULE, row->file);
        row->text = source_file_line(source, row->line);
        row->has_text = row->line <= source->line_count;
    }
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct script_row *)a)->key, ((const struct script_row *)b)->key);
}

struct script_row *script_annotate(const struct script_profile *profile, struct model *model,
                                   const char *file, size_t *count)
{
    const struct source_file *source = model_source(model, SCRIPT_MODULE, file);
    struct script_row *rows = NULL;
    for (*count = 0; *count < source->line_count;) {
        struct script_row row = {
            .key = *count + 1, .function = NONE, .text = source->lines[*count], .entry_label = ""};
        *APPEND(rows, *count) = row;
    }
    for (const struct script_row *line = profile->lines; line < profile->lines + profile->line_count;
         line++) {
        if (line->file != file)
            continue;
        bool has_text = line->line - 1 < source->line_count;
        struct script_row *row = has_text ? &rows[line->line - 1] : APPEND(rows, *count);
        *row = *line;
        row->key = line->line;
        row->text = has_text ? source->lines[line->line - 1] : "";
    }
    memory_sort(rows, *count, sizeof *rows, compare_keys);
    return rows;
}

bool script_has_most_time(const struct script_profile *profile)
{
    const struct script_times *all = &profile->all;
    uint64_t elsewhere_ns = 0;
    for (size_t i = 0; i < profile->leaf_count; i++)
        elsewhere_ns +=
            profile->leaves[i].cell->key.flags & CELL_IN_EXTENSION ? 0 : profile->leaves[i].times.total_ns;
    return elsewhere_ns > MAX(all->total_ns / 2, profile->notable_ns);
}

bool script_lacks_many_lines(const struct script_profile *profile)
{
    return script_has_most_time(profile) && profile->lineless_ns > profile->all.total_ns / 3;
}

char *script_how_to_get_lines(const struct script_profile *profile, const struct model *model)
{
    const struct script_support *support = model->host ? model->host->scripts : NULL;
    if (!support || !support->how_to_get_lines || !profile->leaf_count ||
        (profile->has_inner_lines && !script_lacks_many_lines(profile)))
        return NULL;
    return support->how_to_get_lines(profile->line_count && !profile->has_inner_lines ? profile->lines->file
                                                                                      : NULL);
}
