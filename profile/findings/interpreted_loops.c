#include "profile/findings/interpreted_loops.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"

#include <string.h>

/* This is a loop or, where the host keeps no lines, the function or statement around one. */
struct region {
    const char *file;
    const struct block *block; /* It is NULL if there is no loop. */
};

struct loop_time {
    struct region region; /* This is the key. */
    uint64_t total_ns, interpreter_ns;
    uint64_t evaluating_ns, own_evaluating_ns; /* The second leaves out the functions that the loop calls. */
    bool calls_entry;
};

struct known_line {
    uint64_t line; /* This is the key. */
    struct region region;
};

static const struct block *innermost_loop(const struct outline *outline, unsigned line)
{
    const struct block *loop = NULL;
    for (const struct block *inner; (inner = outline_loop_at(outline, line, loop ? loop->depth + 1 : 0));)
        loop = inner;
    return loop;
}

/* Returns the region's next outermost loop, or NULL. Those of the functions that it defines do not count. */
static const struct block *next_loop(const struct outline *outline, const struct block *region,
                                     const struct block *after)
{
    unsigned skipped_to = after == region ? 0 : after->last_line;
    for (const struct block *block = after + 1;
         block < outline->blocks + outline->count && block->first_line <= region->last_line &&
         block->kind != BLOCK_STATEMENT;
         block++) {
        if (block->last_line <= skipped_to)
            continue;
        if (block->kind == BLOCK_LOOP)
            return block;
        skipped_to = block->last_line;
    }
    return NULL;
}

static const struct block *only_function_named(const struct outline *outline, const char *name)
{
    const struct block *found = NULL;
    for (const struct block *block = outline->blocks; block < outline->blocks + outline->count; block++) {
        if (block->name && strcmp(block->name, name) == 0) {
            if (found)
                return NULL;
            found = block;
        }
    }
    return found;
}

static struct region region_of(struct model *model, const struct frame *frame)
{
    const struct frame *root = frame;
    while (frame->place == NONE && root->caller != NONE)
        root = frames_at(&model->frames, root->caller);
    if (root->place == NONE)
        return (struct region){0};
    struct place place = *frames_place(&model->frames, root->place);
    const struct outline *outline = model_outline(model, place.file);
    bool is_statement = model->host->names_script && root->caller == NONE;
    if (!is_statement)
        return (struct region){place.file, root == frame ? innermost_loop(outline, place.number) : NULL};
    const struct function *function = table_row(&model->stacks.functions, frame->function);
    const struct block *block = root == frame ? outline_statement_at(outline, place.number)
                                : script_has_file(function->file)
                                    ? NULL
                                    : only_function_named(outline, function->name);
    return (struct region){place.file, block && next_loop(outline, block, block) ? block : NULL};
}

/* The time goes to the innermost loop of the user's. */
static void add_leaf(struct model *model, const struct script_leaf *leaf, struct table *lines,
                     struct table *loops)
{
    bool is_in_callee = false;
    for (uint32_t id = leaf->script_frame; id != NONE; id = frames_at(&model->frames, id)->caller) {
        const struct frame *frame = frames_at(&model->frames, id);
        const struct function *function = table_row(&model->stacks.functions, frame->function);
        struct region region = {0};
        if (frame->owner == OWNER_USER && function->module == SCRIPT_MODULE) {
            size_t count = lines->count;
            struct known_line *known = table_intern_row(lines, &(uint64_t){frame->line});
            region = known->region = lines->count > count ? region_of(model, frame) : known->region;
        }
        if (!region.block) {
            is_in_callee = true;
            continue;
        }
        struct loop_time *loop = table_intern_row(loops, &region);
        uint64_t evaluating_ns = leaf->cell->key.flags & SAMPLE_EVALUATING ? leaf->times.interpreter_ns : 0;
        loop->total_ns += leaf->times.total_ns;
        loop->interpreter_ns += leaf->times.interpreter_ns;
        loop->evaluating_ns += evaluating_ns;
        loop->own_evaluating_ns += is_in_callee ? 0 : evaluating_ns;
        loop->calls_entry |= leaf->cell->key.entry != 0;
        return;
    }
}

/* The caller frees the name. */
static char *name_of(struct model *model, struct region region)
{
    const struct outline *outline = model_outline(model, region.file);
    const char *file = text_file_name(region.file);
    const struct block *first =
        region.block->kind == BLOCK_LOOP ? region.block : next_loop(outline, region.block, region.block);
    AUTO_FREE const char **places = NULL;
    size_t count = 0;
    for (const struct block *loop = first; loop;
         loop = loop == region.block ? NULL : next_loop(outline, region.block, loop)) {
        AUTO_FREE char *place = text_format("%s:%u", file, loop->first_line);
        *APPEND(places, count) = string_pool_add(&model->strings, place);
    }
    AUTO_FREE char *list = list_names(places, count);
    if (region.block->name)
        return text_format("%s, with its loop%s at %s,", region.block->name, count > 1 ? "s" : "", list);
    return text_format(count > 1 ? "the statement with loops at %s" : "the loop at %s", list);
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
           loop->interpreter_ns > MAX(250 * MILLISECOND, loop->total_ns / 2) &&
           is_share(subject, loop->evaluating_ns, loop->interpreter_ns, 0.15) &&
           loop->own_evaluating_ns > loop->total_ns / 50 &&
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
        if (!is_worth_rewriting(subject, loop))
            continue;
        AUTO_FREE char *name = name_of(model, loop->region);
        struct note *note = add_finding(
            subject, NULL, loop->interpreter_ns,
            text_format("%s spends %.0f%% of the job's time interpreting %s in many small steps. %s",
                        model->host->title, percent(loop->interpreter_ns, script->all.total_ns), name,
                        model->host->scripts->loop_advice));
        name[strlen(name) - text_ends_with(name, ",")] = '\0';
        note->subject = string_pool_add(&model->strings, name);
    }
}
