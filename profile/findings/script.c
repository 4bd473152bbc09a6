#include "profile/findings/script.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/loop_regions.h"
#include "profile/findings/tally.h"
#include "profile/model/frame_tree.h"

#include <string.h>

struct script_evidence script_evidence_gather(const struct subject *subject,
                                              uint64_t (*test)(struct model *, const struct script_leaf *))
{
    struct model *model = subject->model;
    const struct script_profile *script = &subject->profile->script;
    CLEANUP(tally_done) struct tally places = {0};
    struct script_evidence evidence = {0};
    for (const struct script_leaf *leaf = script->leaves; leaf < script->leaves + script->leaf_count;
         leaf++) {
        uint64_t ns = test(model, leaf);
        evidence.ns += ns;
        evidence.in_calls_ns += leaf->cell->key.entry ? ns : 0;
        uint32_t place = ns ? script_line_to_charge(model, leaf->script_frame, true) : NONE;
        if (place != NONE)
            tally_add(&places, place, ns);
    }
    uint32_t place = tally_leader(&places, NONE);
    AUTO_FREE char *text = text_format("%s%s", place == NONE ? "" : ", above all", at_line(subject, place));
    evidence.above_all = string_pool_add(&model->strings, text);
    return evidence;
}

static uint64_t time_in_reference_blas(struct model *model, const struct script_leaf *leaf)
{
    return frames_at(&model->frames, leaf->frame)->activities & ACTIVITY_REFERENCE_BLAS ? leaf->times.total_ns
                                                                                        : 0;
}

bool find_reference_blas_in_script(const struct subject *subject, const char *remedy)
{
    struct script_evidence blas = script_evidence_gather(subject, time_in_reference_blas);
    uint64_t whole = subject->profile->script.all.total_ns;
    if (!is_share(subject, blas.ns, whole, 0.15) ||
        !is_share(subject, blas.ns - blas.in_calls_ns, blas.ns, 0.05))
        return false;
    add_finding(subject, NULL, blas.ns,
                text_format("The job spends %.0f%% of its time in the reference BLAS%s. %s",
                            percent(blas.ns, whole), blas.above_all, remedy));
    return true;
}

/* One operation on long vectors also sets off collections, while the heap grows to hold its result. Those
 * cannot be avoided, unlike the ones of a loop, or of a function that a package calls. */
static bool is_repeated(struct model *model, uint32_t id)
{
    for (const struct frame *frame; id != NONE; id = frame->caller) {
        frame = frames_at(&model->frames, id);
        const struct function *function = table_row(&model->stacks.functions, frame->function);
        if (frame->owner != OWNER_USER || function->module != SCRIPT_MODULE)
            continue;
        struct region region = region_of(model, frame);
        bool is_top_level = strcmp(function->name, SCRIPT_TOP_LEVEL) == 0;
        if (region.block || !region.file ||
            (!is_top_level && frame->caller != NONE &&
             frames_at(&model->frames, frame->caller)->owner != OWNER_USER))
            return true;
        if (is_top_level)
            break;
    }
    return false;
}

bool script_of_user_repeats(const struct subject *subject, const struct entry_row *row)
{
    const struct script_profile *script = &subject->profile->script;
    int64_t balance = 0;
    for (const struct script_leaf *leaf = script->leaves; leaf < script->leaves + script->leaf_count;
         leaf++) {
        if (leaf->cell->key.entry != row->entry.id)
            continue;
        bool is_users = frames_at(&subject->model->frames, leaf->script_frame)->owner == OWNER_USER ||
                        is_repeated(subject->model, leaf->script_frame);
        balance += (is_users ? 1 : -1) * (int64_t)leaf->times.total_ns;
    }
    return balance > 0;
}

/* A user can do nothing about the garbage of an installed package, or of loading one. */
static uint64_t time_on_own_garbage(struct model *model, const struct script_leaf *leaf)
{
    if (!leaf->times.gc_ns || leaf->cell->key.entry)
        return 0;
    const struct collector_facts *collector = model->host->collector;
    for (uint32_t id = leaf->script_frame; id != NONE; id = frames_at(&model->frames, id)->caller) {
        const struct frame *frame = frames_at(&model->frames, id);
        const struct function *function = table_row(&model->stacks.functions, frame->function);
        if (frame->owner == OWNER_USER)
            return model_host_of_script(model, function->file ?: "") == model->host && is_repeated(model, id)
                       ? leaf->times.gc_ns
                       : 0;
        bool is_of_package = function->file && text_starts_with(function->file, SCRIPT_PACKAGE);
        if (function->module == SCRIPT_MODULE && strcmp(function->name, collector->job) != 0 &&
            !(is_of_package &&
              collector->allocates_for_caller(function->file + strlen(SCRIPT_PACKAGE), function->name)))
            return 0;
    }
    return 0;
}

void find_gc_pressure_in_script(const struct subject *subject)
{
    const struct host *host = subject->model->host;
    if (!host || !host->collector)
        return;
    struct script_evidence found = script_evidence_gather(subject, time_on_own_garbage);
    uint64_t whole = subject->profile->script.all.total_ns;
    if (is_share(subject, found.ns, whole, 0.25) && found.ns > in_each_task(subject, 250 * MILLISECOND))
        add_finding(
            subject, NULL, found.ns,
            text_format("The script spends %.0f%% of its time in %s, set off by what it allocates%s. %s",
                        percent(found.ns, whole), host->collector->job, found.above_all,
                        host->collector->script_advice));
}

void warn_about_script_lines(const struct subject *subject)
{
    struct model *model = subject->model;
    const struct script_profile *script = &subject->profile->script;
    if (model->host && !model->host->scripts && !model->settings->callers && subject->profile->entry_count)
        add_note(subject,
                 text_format("%s's script stack cannot be read from outside. Add --callers to see which "
                             "script lines call your extensions.",
                             model->host->title));
    if (script_lacks_many_lines(script)) {
        char *advice = script_how_to_get_lines(script, model);
        if (advice)
            add_note(subject, advice);
    }
}
