#include "profile/model/sites.h"

#include "base/memory.h"
#include "profile/model/expand.h"

#include <string.h>

static const char *name_of(struct model *model, const struct frame *frame)
{
    const char *name = model->frames.functions[frame->function].short_name;
    name += text_starts_with(name, "__libc_") ? strlen("__libc_") : 0;
    AUTO_FREE char *bare = text_format("%.*s", (int)strcspn(name, "("), name);
    return string_pool_add(&model->strings, bare);
}

struct site site_of_stack(struct model *model, uint32_t stack)
{
    const struct frames *frames = &model->frames;
    uint32_t id = frames_of_stack(model, stack);
    const struct frame *innermost = frames_at(frames, id), *called = NULL, *site = NULL;
    for (; id != NONE; id = frames_at(frames, id)->caller) {
        const struct frame *frame = frames_at(frames, id);
        const struct function *function = table_row(&model->stacks.functions, frame->function);
        const struct model_module *module = model_module(model, function->module);
        bool is_users = frame->place != NONE && place_is_of_interest(frames_place(frames, frame->place));
        if (!site && !is_users && (!module || !(module->watched || module->is_own)))
            called = frame;
        else if (!site || is_users)
            site = frame;
        if (is_users)
            break;
    }
    return (struct site){name_of(model, called ?: innermost), (site ?: called ?: innermost)->line, site != NULL, !called, ((called ?: innermost)->activities & ACTIVITY_RUNTIME) != 0, 0};
}
