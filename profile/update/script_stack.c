#include "profile/update/script_stack.h"

#include "base/memory.h"
#include "profile/update/script_frames.h"
#include "wire/caller_table.h"

#include <stdlib.h>
#include <string.h>

static const char *next_string(struct model *model, const char **text, const char *end)
{
    int length = (int)strnlen(*text, (size_t)(end - *text));
    AUTO_FREE char *copy = text_format("%.*s", length, *text);
    *text = MIN(*text + length + 1, end);
    return string_pool_add(&model->strings, copy);
}

static struct event_frame intern_frame(struct model *model, struct source_frame frame)
{
    frame.function_file = frame.file;
    return script_frames_intern(model, frame, FRAME_SCRIPT);
}

static bool is_script(const struct model *model, const char *path)
{
    for (size_t i = 0; model->host && model->host->names_script && i < model->processes.count; i++) {
        const struct model_process *process = table_row(&model->processes, i);
        for (const char **argument = process->arguments; process->host && *argument; argument++)
            if (model->host->names_script(*argument, path))
                return true;
    }
    return false;
}

static unsigned line_of_statement(struct model *model, const char *path, size_t bytes_read)
{
    return is_script(model, path) ? script_frames_line_of_statement(model, path, bytes_read) : 0;
}

uint32_t script_stack_intern(struct model *model, const char *text, size_t size)
{
    const char *top_level = string_pool_add(&model->strings, SCRIPT_TOP_LEVEL);
    struct event_frame frames[CALLER_FRAMES];
    struct source_frame frame = {0};
    size_t count = 0;
    for (const char *end = text + size; text < end && count < CALLER_FRAMES;) {
        const char *function = next_string(model, &text, end), *file = next_string(model, &text, end);
        const char *place = next_string(model, &text, end);
        unsigned line = *place == '@' ? line_of_statement(model, file, strtoul(place + 1, NULL, 10))
                                      : (unsigned)strtoul(place, NULL, 10);
        if (!frame.file && *file && line)
            frame = (struct source_frame){.file = file, .line = line};
        /* A host such as Octave names the script that it was started with by its path. */
        frame.function = *function ? string_pool_add(&model->strings,
                                                     *function == '/' ? text_file_name(function) : function)
                                   : top_level;
        /* A line inside an evaluator is its caller's. */
        if (!host_recognises(model->host, NAME_OF_EVALUATOR, function)) {
            frames[count++] = intern_frame(model, frame);
            frame = (struct source_frame){0};
        }
    }
    if (!count)
        frames[count++] = intern_frame(model, (struct source_frame){.function = top_level});
    return stacks_intern(&model->stacks, frames, count, &(bool){false});
}

/* Returns how many frames are within the innermost call, or 0 if that is not seen to be called back. An entry
 * that has left by a jump is on no stack, so the innermost way into its module stands in. */
static size_t frames_of_inner_call(struct model *model, const struct model_entry *entry,
                                   const struct event_frame *frames, size_t count)
{
    size_t innermost = 0;
    for (size_t i = 1; entry && i < count; i++) {
        if (frames[i - 1].module != entry->module || frames[i].module == entry->module)
            continue;
        if (model_function_at(model, &frames[i - 1]) == model_function_of_entry(model, entry))
            return i;
        innermost = innermost ?: i;
    }
    return innermost;
}

/* Lists them innermost first. */
static size_t list_frames(const struct stacks *stacks, uint32_t stack,
                          struct event_frame frames[CALLER_FRAMES])
{
    size_t count = 0;
    while (stack != NO_STACK && count < CALLER_FRAMES) {
        const struct stack_node *node = table_row(&stacks->nodes, stack);
        frames[count++] = ((const struct location *)table_row(&stacks->locations, node->location))->frame;
        stack = node->caller;
    }
    return count;
}

uint32_t script_stack_join(struct model *model, const struct event *sample, const struct event_frame *frames,
                           size_t count, bool *cut)
{
    struct stacks *stacks = &model->stacks;
    uint32_t script = count ? sample->sample.script_stack - 1 : NO_STACK,
             outer = sample->sample.outer_script_stack - 1;
    size_t inner = outer == NO_STACK
                       ? 0
                       : frames_of_inner_call(model, model_entry(model, sample->sample.entry), frames, count);
    if (!inner)
        return stacks_intern_below(stacks, script, frames, count, cut);

    /* The callback's own script frames go between the two calls. */
    struct event_frame script_frames[CALLER_FRAMES];
    size_t shared = list_frames(stacks, outer, script_frames),
           all = list_frames(stacks, script, script_frames), between = all - MIN(shared, all);
    AUTO_FREE struct event_frame *woven = memory_resize(NULL, (count + between) * sizeof *woven);
    memcpy(woven, frames, inner * sizeof *woven);
    memcpy(woven + inner, script_frames, between * sizeof *woven);
    memcpy(woven + inner + between, frames + inner, (count - inner) * sizeof *woven);
    return stacks_intern_below(stacks, outer, woven, count + between, cut);
}
