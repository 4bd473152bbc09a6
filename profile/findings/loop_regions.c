#include "profile/findings/loop_regions.h"

#include "base/memory.h"
#include "profile/findings/rule.h"

#include <string.h>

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

struct region region_of(struct model *model, const struct frame *frame)
{
    const struct frame *root = frame;
    while (frame->place == NONE && root->caller != NONE)
        root = frames_at(&model->frames, root->caller);
    if (root->place == NONE)
        return (struct region){0};
    struct place place = *frames_place(&model->frames, root->place);
    const struct outline *outline = model_outline(model, place.file);
    bool is_statement = model_host_of_script(model, place.file)->names_script && root->caller == NONE;
    if (!is_statement)
        return (struct region){place.file, root == frame ? innermost_loop(outline, place.number) : NULL};
    const struct function *function = table_row(&model->stacks.functions, frame->function);
    const struct block *block = root == frame ? outline_statement_at(outline, place.number)
                                : script_has_file(function->file)
                                    ? NULL
                                    : only_function_named(outline, function->name);
    return (struct region){place.file, block && next_loop(outline, block, block) ? block : NULL};
}

char *region_name(struct model *model, struct region region)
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
    AUTO_FREE char *list = text_list(places, count);
    if (region.block->name)
        return text_format("%s (which loops at %s)", region.block->name, list);
    return text_format(count > 1 ? "the statement with loops at %s" : "the loop at %s", list);
}
