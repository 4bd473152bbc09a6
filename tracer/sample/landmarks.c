#include "tracer/sample/landmarks.h"

#include "base/memory.h"
#include "symbols/arch/reference.h"
#include "symbols/frame_table.h"

#include <stdlib.h>

struct marked_function {
    struct address_range code;
    enum landmark landmark;
};

struct interpreter_landmarks {
    const struct module *module;
    struct marked_function *functions; /* These are sorted by address. */
    size_t count;
};

void landmarks_done(struct landmarks *landmarks)
{
    for (size_t i = 0; i < landmarks->count; i++)
        free(landmarks->interpreters[i].functions);
    free(landmarks->interpreters);
}

static struct interpreter_landmarks search(const struct module *module)
{
    const struct host *host = module->traits.host;
    struct image *image = module->image;
    struct interpreter_landmarks found = {.module = module};
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(image); i-- > 0;) {
        enum landmark landmark = image_symbol(image, i, &symbol) && symbol.is_function
                                     ? host->scripts->landmark_of(symbol.name)
                                     : LANDMARK_NONE;
        if (landmark)
            *APPEND(found.functions, found.count) = (struct marked_function){symbol.code, landmark};
    }
    struct frame_record record;
    uint64_t collector =
        host->collector ? reference_first_private_callee(image, host->collector->called_by) : 0;
    if (collector && frame_table_find(image, collector, &record))
        *APPEND(found.functions, found.count) = (struct marked_function){record.function, LANDMARK_COLLECTOR};
    memory_sort(found.functions, found.count, sizeof *found.functions, range_compare);
    return found;
}

enum landmark landmarks_find(struct landmarks *landmarks, const struct mapping *interpreter,
                             remote_address pc)
{
    size_t at = 0;
    while (at < landmarks->count && landmarks->interpreters[at].module != interpreter->module)
        at++;
    if (at == landmarks->count)
        *APPEND(landmarks->interpreters, landmarks->count) = search(interpreter->module);
    const struct interpreter_landmarks *known = &landmarks->interpreters[at];
    const struct marked_function *function =
        range_search(known->functions, known->count, sizeof *known->functions, pc - interpreter->bias);
    return function ? function->landmark : LANDMARK_NONE;
}
