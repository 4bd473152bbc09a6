#include "tracer/sample/landmarks.h"

#include "base/memory.h"
#include "symbols/arch/cross_references.h"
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

/* The compiler moves the rare paths of a function far away, and in a stripped file only its jumps show where.
 */
static void add_cold_part(struct interpreter_landmarks *found, const char *evaluator)
{
    struct image *image = found->module->image;
    enum landmark landmark = found->module->traits.host->scripts->landmark_of(evaluator);
    struct address_range code;
    if (landmark != LANDMARK_SCRIPT_CALL || !image_find_export(image, evaluator, &code))
        return;
    size_t count;
    AUTO_FREE uint64_t *targets = cross_references_of_branches(image, code, &count);
    memory_sort_numbers(targets, count);
    /* Nearly all of the targets are real ones, so the middle one is. */
    struct frame_record record;
    if (count && frame_table_find(image, targets[count / 2], &record))
        *APPEND(found->functions, found->count) = (struct marked_function){record.function, landmark};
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
    add_cold_part(&found, host->scripts->evaluator);
    struct frame_record record;
    uint64_t collector = host->collector && host->collector->called_by
                             ? reference_first_private_callee(image, host->collector->called_by)
                             : 0;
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
