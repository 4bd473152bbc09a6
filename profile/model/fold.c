#include "profile/model/fold.h"

#include "base/memory.h"
#include "profile/model/frame_tree.h"
#include "profile/model/sharing.h"
#include "symbols/demangle.h"
#include "symbols/loops.h"

#include <stdlib.h>
#include <string.h>

#define UNNAMED "unnamed code"

/* A frame's state says what becomes of a library's function that it calls. */
enum fold_state {
    FOLD_UNKNOWN,
    FOLD_OPEN,    /* The function is shown. */
    FOLD_VAGUE,   /* The function is folded in, unless its name says better what is being computed. */
    FOLD_CLOSED,  /* The function is folded in, unless it starts an activity that has a row of its own. */
    FOLD_RUNTIME, /* The frame is OpenMP's own, so only code outside OpenMP is shown. */
    FOLD_START,   /* The frame starts a thread, and is left out of the stacks that go on. */
};

struct step {
    struct model *model;
    struct frame frame, caller;
    struct function_facts facts;
    const struct model_module *module; /* It may be NULL. */
    const struct stack_node *node;
    const char *called; /* The caller asked for this bare name. */
    uint32_t above;     /* This is the folded frame that a shown frame goes below. */
};

struct outcome {
    uint32_t folded;
    enum fold_state state;
};

static uint32_t function_of(const struct model *model, uint32_t frame)
{
    return frames_at(&model->frames, frame)->function;
}

static uint32_t add_without_line(const struct step *step, uint32_t function)
{
    struct model *model = step->model;
    return frame_tree_add(model, step->above,
                          table_intern(&model->stacks.lines, &(struct line){NULL, 0, function}));
}

static uint32_t add_named(const struct step *step, const char *name, enum owner owner)
{
    struct model *model = step->model;
    uint32_t id = table_intern(&model->stacks.functions,
                               &(struct function){.name = string_pool_add(&model->strings, name),
                                                  .module = step->module ? step->module->id : 0});
    frame_tree_learn_functions(model);
    struct function_facts *facts = &model->frames.functions[id];
    facts->label = facts->short_name = string_pool_add(&model->strings, name);
    facts->owner = owner;
    return step->above != NONE && function_of(model, step->above) == id ? step->above
                                                                        : add_without_line(step, id);
}

static const char *name_called(const struct step *step)
{
    struct model *model = step->model;
    const struct function *function = table_row(&model->stacks.functions, step->frame.function);
    if (step->frame.owner != OWNER_LIBRARY || function->inlined || step->node->caller == NO_STACK ||
        step->caller.fold_state == FOLD_START)
        return step->facts.bare_name;
    const struct stack_node *site = table_row(&model->stacks.nodes, step->node->caller);
    const char *name = model_name_called(model, site->location, function->module);
    AUTO_FREE char *bare = name ? demangle_bare(name) : NULL;
    return bare ? string_pool_add(&model->strings, bare) : step->facts.bare_name;
}

/* The runtime is usually stripped, but only its waits have a loop that spins. */
static bool is_wait_of_openmp(const struct step *step)
{
    const struct location *location = table_row(&step->model->stacks.locations, step->node->location);
    struct machine_code *code =
        step->facts.activities & ACTIVITY_OPENMP
            ? model_code_at(step->model, location->frame.module, location->frame.address)
            : NULL;
    return code && loops_spin(code);
}

static unsigned activities_of(const struct step *step)
{
    if (step->frame.kind == CODE_OWN && step->frame.owner == OWNER_USER)
        return 0;
    unsigned own = step->facts.activities, callers = step->caller.activities;
    if (step->module && step->called != step->facts.bare_name)
        own |= activities_of_function(step->called, step->module->path, step->module->is_part_of_host);
    if (is_wait_of_openmp(step))
        own |= ACTIVITY_SPINNING | ((own | callers) & ACTIVITY_LOCKING ? 0 : ACTIVITY_IDLING);
    /* A script frame, or another extension's, ends what the host was doing for the first. */
    return step->frame.owner != OWNER_LIBRARY && callers & ACTIVITY_CALLBACK ? own
                                                                             : activities_below(callers, own);
}

/* Returns the nearest folded frame that is not a library's, or NULL. */
static const struct frame *shown_caller(const struct step *step)
{
    const struct frames *frames = &step->model->frames;
    uint32_t id = step->above;
    while (id != NONE && frames_at(frames, id)->owner == OWNER_LIBRARY)
        id = frames_at(frames, id)->caller;
    return id == NONE ? NULL : frames_at(frames, id);
}

/* The module says more than a name that every extension has. */
static const char *telling_name(const struct model *model, uint32_t function)
{
    const struct function_facts *facts = &model->frames.functions[function];
    bool is_common =
        strcmp(facts->bare_name, UNNAMED) == 0 || hosts_recognise(NAME_OF_GATEWAY, facts->bare_name);
    return is_common && facts->module_row != NONE
               ? ((const struct model_module *)table_row(&model->modules, facts->module_row))->name
               : facts->bare_name;
}

/* The caller frees the name, which is NULL if the frame starts no job. */
static char *job_of(const struct step *step)
{
    const struct host *host = step->model->host;
    unsigned begun = step->frame.activities & ~step->caller.activities;
    if (begun & ACTIVITY_COLLECTING && host && host->collector)
        return text_copy(host->collector->job);
    if (begun & ACTIVITY_TAKING_GLOBAL_LOCK && !(step->caller.activities & ACTIVITY_CALLBACK) && host &&
        host->scripts && host->scripts->global_lock)
        return text_copy(host->scripts->global_lock->job);
    if (step->frame.activities & ACTIVITY_OPENMP && begun & (ACTIVITY_IDLING | ACTIVITY_LOCKING))
        return text_copy(begun & ACTIVITY_LOCKING ? "OpenMP lock" : "OpenMP barrier");
    const struct frame *caller = begun & (ACTIVITY_CALLBACK | ACTIVITY_IMPORTING) ? shown_caller(step) : NULL;
    if (caller && caller->owner == OWNER_PACKAGE && begun & ACTIVITY_CALLBACK && host)
        return text_format("%s code run by %s", host->title, telling_name(step->model, caller->function));
    if (caller && caller->owner == OWNER_WRAPPER && begun & ACTIVITY_CALLBACK && host)
        return text_format("passing an error on to %s", host->title);
    if (caller && caller->owner == OWNER_WRAPPER && begun & ACTIVITY_IMPORTING)
        return text_copy("conversion of arguments");
    if (step->caller.activities & ACTIVITY_CALLBACK || step->caller.fold_state == FOLD_CLOSED)
        return NULL;
    if (step->caller.fold_state == FOLD_VAGUE && step->module &&
        text_matches(step->module->name, "libm[.-]*"))
        return text_copy(step->called);
    return activity_job_of(step->called);
}

static enum fold_state state_below(const char *shown_name)
{
    return activity_name_is_vague(shown_name) ? FOLD_VAGUE : FOLD_CLOSED;
}

static struct outcome fold_library(const struct step *step)
{
    enum fold_state state = step->caller.fold_state;
    unsigned own = step->facts.activities;
    struct outcome folded_in = {step->caller.folded, state};
    if (step->frame.flags & IS_SLIGHT)
        return folded_in;
    AUTO_FREE char *job = job_of(step);
    if (job)
        return (struct outcome){add_named(step, job, OWNER_LIBRARY),
                                own & ACTIVITY_OPENMP ? FOLD_RUNTIME : state_below(job)};
    if (state == FOLD_VAGUE || state == FOLD_CLOSED || (state == FOLD_START && own & ACTIVITY_RUNTIME) ||
        (state == FOLD_RUNTIME && own & (ACTIVITY_RUNTIME | ACTIVITY_OPENMP)))
        return folded_in;
    if (own & ACTIVITY_OPENMP && !text_starts_with(step->called, "omp_"))
        return (struct outcome){add_named(step, "OpenMP runtime", OWNER_LIBRARY), FOLD_RUNTIME};
    bool is_worker =
        state >= FOLD_RUNTIME && !(step->frame.flags & HAS_KNOWN_ORIGIN) && step->frame.watched == NONE;
    const char *name = is_worker                           ? "worker threads"
                       : demangle_is_address(step->called) ? UNNAMED
                                                           : step->called;
    return (struct outcome){add_named(step, name, OWNER_LIBRARY),
                            state == FOLD_UNKNOWN && own & ACTIVITY_RUNTIME ? FOLD_START
                                                                            : state_below(step->called)};
}

static const char *entry_named_by_address(const struct step *step)
{
    uint64_t address = strtoull(strrchr(step->facts.bare_name, '+') ?: "", NULL, 16);
    for (size_t i = 0; i < step->model->entries.count; i++) {
        const struct model_entry *entry = table_row(&step->model->entries, i);
        if (entry->module == step->module->id && entry->address == address)
            return entry->name;
    }
    return NULL;
}

/* An address means nothing to someone who cannot rebuild the file, so the way that leads there names it. */
static struct outcome fold_nameless(const struct step *step)
{
    const struct function_facts *functions = step->model->frames.functions;
    bool is_in_callers_module =
        step->caller.fold_state && functions[step->caller.function].module_row == step->facts.module_row;
    if (is_in_callers_module || (step->caller.owner == OWNER_PACKAGE && step->caller.kind == CODE_OWN))
        return (struct outcome){step->caller.folded, step->caller.fold_state};
    const struct frame *caller = step->caller.activities & ACTIVITY_OPENMP ? shown_caller(step) : NULL;
    AUTO_FREE char *region =
        caller ? text_format("OpenMP region of %s", telling_name(step->model, caller->function)) : NULL;
    return (struct outcome){add_named(step, entry_named_by_address(step) ?: region ?: UNNAMED, OWNER_PACKAGE), FOLD_OPEN};
}

/* Someone who profiles the host's own code wants to see it, but still not from inside an extension's call. */
static bool is_hosts_own_work(const struct step *step)
{
    const struct model *model = step->model;
    return (model->settings->all || model_is_about_all_code(model)) && step->module &&
           step->module->is_part_of_host && step->frame.watched == NONE &&
           !(step->frame.activities & ACTIVITY_COLLECTING);
}

/* A package's script function is shown where the user calls it, as a library's function is. */
static struct outcome fold_script_of_package(const struct step *step)
{
    const struct model *model = step->model;
    const struct location *location = table_row(&model->stacks.locations, step->node->location);
    const struct collector_facts *collector = model->host ? model->host->collector : NULL;
    bool is_inside = step->caller.fold_state == FOLD_CLOSED &&
                     model->frames.functions[step->caller.function].module_row == step->facts.module_row;
    if (is_inside && location->frame.kind != FRAME_SCRIPT_CALLED_BY_USER &&
        !(collector && strcmp(step->facts.short_name, collector->job) == 0))
        return (struct outcome){step->caller.folded, FOLD_CLOSED};
    return (struct outcome){add_without_line(step, step->frame.function), FOLD_CLOSED};
}

static struct outcome fold(const struct step *step)
{
    struct model *model = step->model;
    enum owner owner = is_hosts_own_work(step) ? OWNER_PACKAGE : step->frame.owner;
    if (owner == OWNER_LIBRARY)
        return fold_library(step);
    if (owner != OWNER_USER && step->module->id == SCRIPT_MODULE &&
        ((const struct function *)table_row(&model->stacks.functions, step->frame.function))->file)
        return fold_script_of_package(step);
    if (owner == OWNER_WRAPPER && step->module->id != SCRIPT_MODULE)
        return (struct outcome){step->caller.owner == OWNER_WRAPPER && step->caller.fold_state == FOLD_CLOSED
                                    ? step->caller.folded
                                    : frame_tree_add(model, step->above, step->frame.line),
                                FOLD_CLOSED};
    if (owner == OWNER_PACKAGE && step->facts.is_nameless && step->module->watched)
        return fold_nameless(step);
    /* Each extension keeps a gateway of its own, even where they come from one file. */
    bool may_share = owner == OWNER_USER && !hosts_recognise(NAME_OF_GATEWAY, step->facts.bare_name);
    uint32_t line = may_share ? sharing_line(model, step->frame.line) : step->frame.line;
    return (struct outcome){frame_tree_add(model, step->above, line), FOLD_OPEN};
}

void fold_frame(struct model *model, uint32_t id, const struct stack_node *node)
{
    struct frames *frames = &model->frames;
    if (frames_at(frames, id)->fold_state)
        return;
    struct step step = {.model = model, .frame = *frames_at(frames, id), .node = node};
    step.caller =
        step.frame.caller == NONE ? (struct frame){.folded = NONE} : *frames_at(frames, step.frame.caller);
    step.facts = frames->functions[step.frame.function];
    step.module = step.facts.module_row == NONE ? NULL : table_row(&model->modules, step.facts.module_row);
    step.above = step.caller.fold_state == FOLD_START ? NONE : step.caller.folded;
    step.called = name_called(&step);
    step.frame.activities = activities_of(&step);
    struct outcome outcome = fold(&step);
    struct frame *frame = table_row(&frames->frames, id);
    frame->activities = step.frame.activities;
    frame->folded = outcome.folded;
    frame->fold_state = outcome.state;
}
