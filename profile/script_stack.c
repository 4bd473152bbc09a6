#include "profile/script_stack.h"

#include "base/memory.h"
#include "inject/annex_callers.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static void add_script_module(struct model *model)
{
    struct model_module *module = table_intern_row(&model->modules, &(uint32_t){SCRIPT_MODULE});
    const char *name = string_pool_add(&model->strings, "[script]");
    if (!module->name)
        *module = (struct model_module){
            .id = SCRIPT_MODULE, .build = 1, .name = name, .path = name, .build_id = "", .root = ""};
}

static const char *next_string(struct model *model, const char **text, const char *end)
{
    int length = (int)strnlen(*text, (size_t)(end - *text));
    AUTO_FREE char *copy = text_format("%.*s", length, *text);
    *text = MIN(*text + length + 1, end);
    return string_pool_add(&model->strings, copy);
}

/* These of R's only evaluate their caller's code, so a line inside them is their caller's. */
static bool is_plumbing(const struct model *model, const char *function)
{
    return model->host == &r_host &&
           fnmatch("@(eval|evalq|eval.parent|withVisible|try|tryCatch|tryCatchList|tryCatchOne|doTryCatch|"
                   "withCallingHandlers|suppress*|system.time|local|force|print|cat|stopifnot)",
                   function, FNM_EXTMATCH) == 0;
}

static struct event_frame intern_frame(struct model *model, struct source_frame frame)
{
    const uint64_t key[] = {(uintptr_t)frame.function, (uintptr_t)frame.file, frame.line};
    struct event_frame where = {table_hash(key, sizeof key, 0) >> 24, SCRIPT_MODULE, FRAME_SCRIPT};
    struct location *location = table_intern_row(&model->stacks.locations, &where);
    frame.function_file = frame.file;
    if (!location->line_count)
        stacks_name(&model->stacks, location, &frame, 1);
    return where;
}

uint32_t script_stack_intern(struct model *model, const char *text, size_t size)
{
    add_script_module(model);
    const char *top_level = string_pool_add(&model->strings, "(top level)");
    struct event_frame frames[CALLER_FRAMES];
    struct source_frame frame = {0};
    size_t count = 0;
    for (const char *end = text + size; text < end && count < CALLER_FRAMES;) {
        const char *function = next_string(model, &text, end), *file = next_string(model, &text, end);
        unsigned line = (unsigned)strtoul(next_string(model, &text, end), NULL, 10);
        if (!frame.file && *file && line)
            frame = (struct source_frame){.file = file, .line = line};
        /* Octave names a script that it was started with by its path. */
        frame.function = *function ? string_pool_add(&model->strings,
                                                     *function == '/' ? text_file_name(function) : function)
                                   : top_level;
        if (!is_plumbing(model, function)) {
            frames[count++] = intern_frame(model, frame);
            frame = (struct source_frame){0};
        }
    }
    if (!count)
        frames[count++] = intern_frame(model, (struct source_frame){.function = top_level});
    return stacks_intern(&model->stacks, frames, count, &(bool){false});
}
