#include "profile/query/crash.h"

#include "base/memory.h"
#include "profile/model/expand.h"
#include "profile/model/ownership.h"
#include "profile/query/stacks.h"
#include "symbols/libraries.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct {
    const char *id, *text;
} causes[CRASH_CAUSES] = {
    [CAUSE_UNKNOWN] = {"unknown", ""},
    [CAUSE_NULL_POINTER] = {"null-pointer", "The cause is a null pointer."},
    [CAUSE_BAD_ADDRESS] = {"bad-address", "The cause is a bad pointer or index"},
    [CAUSE_WILD_POINTER] = {"bad-pointer",
                            "The cause is a pointer that holds no address, or is not aligned as its "
                            "instruction needs."},
    [CAUSE_STACK_OVERFLOW] = {"stack-overflow",
                              "The cause is a stack overflow, from deep recursion or large local "
                              "arrays. Bound the recursion, or put the arrays on the heap."},
    [CAUSE_UNLOADED_MODULE] = {"unloaded-module", ""},
    [CAUSE_CORRUPT_HEAP] = {"corrupt-heap",
                            "The cause is a corrupt heap, and the damage may have been done earlier."},
    [CAUSE_SMASHED_STACK] = {"smashed-stack", "The cause is a write past the end of a local array."},
    [CAUSE_PAST_GUARD] = {"past-guard", "It ran too far out of a block for --check to let it go on."},
    [CAUSE_UNCAUGHT_EXCEPTION] = {"uncaught-exception", "The cause is a C++ exception that nothing caught."},
    [CAUSE_ABORT] = {"abort", "The code gave up by calling abort."},
    [CAUSE_DIVISION] = {"division", "The cause is an integer division by zero, or one that overflows."},
    [CAUSE_ILLEGAL_INSTRUCTION] =
        {"illegal-instruction",
         "The cause is an instruction that this processor lacks, as after -march=native "
         "on another machine, or a trap that the compiler put in."},
    [CAUSE_MISSING_PAGE] = {"missing-page",
                            "The cause is a mapped file that has become shorter or cannot be read, "
                            "as when a library is overwritten while it is loaded."},
    [CAUSE_READ_ONLY] = {"read-only",
                         "The cause is a write to read-only memory, such as a string literal or a constant."},
    [CAUSE_DESTROYED_OBJECT] =
        {"destroyed-object",
         "The cause is a call of a C++ object that had been destroyed, or was not yet whole."},
};

static void list_frames(struct crash_report *report, struct model *model)
{
    const struct frames *frames = &model->frames;
    uint32_t stack = report->crash.stack;
    for (uint32_t id = stack == NO_STACK ? NONE : frames_of_stack(model, stack); id != NONE;
         id = frames_at(frames, id)->caller) {
        struct spot_row spot = spot_of_line(model, frames_at(frames, id)->line);
        const struct model_module *module = model_module(model, spot.module);
        spot.text = owner_of_module(model, module) == OWNER_LIBRARY ? "" : spot.text;
        *APPEND(report->frames, report->frame_count) = spot;
        if (module && module->watched)
            report->frames_to_entry = report->frame_count;
    }
    report->frames_to_entry = report->frames_to_entry ?: report->frame_count;
}

/* A C or C++ runtime only carries out an abort, or is the victim of a bad pointer. */
static struct spot_row innermost_of_note(const struct crash_report *report)
{
    for (size_t i = 0; i < report->frame_count; i++)
        if (*report->frames[i].module_name && !library_is_runtime(report->frames[i].module_name))
            return report->frames[i];
    return *report->frames;
}

/* A package's line serves if the user has none on the stack. */
static struct spot_row script_spot(struct model *model, uint32_t stack)
{
    const struct frames *frames = &model->frames;
    uint32_t chosen = NONE;
    for (uint32_t id = stack == NO_STACK ? NONE : frames_of_stack(model, stack); id != NONE;
         id = frames_at(frames, id)->caller) {
        const struct frame *frame = frames_at(frames, id);
        const struct line *line = query_line(model, frame->line);
        if (!line->number || !line->file || !*line->file)
            continue;
        bool is_users = frame->place != NONE && frames_place(frames, frame->place)->owner == OWNER_USER;
        chosen = is_users || chosen == NONE ? frame->line : chosen;
        if (is_users)
            break;
    }
    return chosen == NONE ? (struct spot_row){0} : spot_of_line(model, chosen);
}

static char *tell_cause(const struct model *model, const struct crash *crash)
{
    const struct crash_facts *facts = &crash->facts;
    const struct model_module *unloaded = model_module(model, facts->module);
    if (facts->cause == CAUSE_UNLOADED_MODULE)
        return text_format(
            "The cause is a pointer into %s, which had been unloaded. Stop its threads and remove its "
            "callbacks before that, or keep it loaded.",
            unloaded ? unloaded->name : "a module");
    if (facts->cause == CAUSE_BAD_ADDRESS)
        return text_format("%s, which led to the address %#" PRIx64 ".", causes[facts->cause].text,
                           facts->address);
    bool quotes = crash->message && *crash->message && facts->cause != CAUSE_SMASHED_STACK;
    return quotes ? text_format("%s The message was \"%s\".", causes[facts->cause].text, crash->message)
                  : text_copy(causes[facts->cause].text);
}

static char *tell_call(const struct crash_report *report)
{
    const struct crash_facts *facts = &report->crash.facts;
    AUTO_FREE char *script = report->script.is_known
                                 ? text_format(", with the script at %s", report->script.place)
                                 : text_copy("");
    if (!report->entry_name)
        return *script ? text_format("The script was at %s.", report->script.place) : text_copy("");
    return text_format(facts->is_on_worker ? "It came on a worker thread during a call of %s%s."
                       : facts->is_in_call ? "It came during a call of %s%s."
                                           : "No call was open. The last was of %s%s.",
                       report->entry_name, script);
}

static const char *tell_next_step(const struct model *model, const struct crash_report *report)
{
    enum crash_cause cause = report->crash.facts.cause;
    bool may_be_damage = cause == CAUSE_CORRUPT_HEAP || cause == CAUSE_BAD_ADDRESS ||
                         cause == CAUSE_WILD_POINTER || cause == CAUSE_DESTROYED_OBJECT ||
                         (cause == CAUSE_NULL_POINTER && !report->spot.is_in_extension);
    if (!may_be_damage || !report->entry_name)
        return "";
    return !model->settings->check ? "Run again with --check, which looks for the line that did it."
           : model->problems.count ? "A problem that --check found may have led to it."
                                   : "";
}

static const char *join_sentences(struct model *model, const char *const *sentences, size_t count)
{
    AUTO_FREE char *text = text_copy("");
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *shorter = text;
        text = text_format("%s%s%s", shorter, *shorter && *sentences[i] ? " " : "", sentences[i]);
    }
    return string_pool_add(&model->strings, text);
}

void crash_report_init(struct crash_report *report, struct model *model)
{
    *report = (struct crash_report){.crash = model->crash};
    const struct crash_facts *facts = &report->crash.facts;
    if (!facts->signal)
        return;
    const struct model_entry *entry = model_entry(model, facts->entry);
    report->cause = causes[facts->cause].id;
    report->entry_name = entry ? entry->name : NULL;
    list_frames(report, model);
    report->spot = spot_of_stack(model, report->crash.stack);
    if (!report->spot.is_in_extension && report->frame_count)
        report->spot = innermost_of_note(report);
    report->script = script_spot(model, report->crash.script_stack);

    AUTO_FREE char *where = report->spot.is_known ? spot_phrase(&report->spot) : text_copy("with no stack");
    AUTO_FREE char *headline =
        text_format("%s %s%s%s", text_of_signal(facts->signal).text, where,
                    report->spot.called ? ", in its call of " : "", report->spot.called ?: "");
    AUTO_FREE char *cause = tell_cause(model, &report->crash), *call = tell_call(report);
    AUTO_FREE char *outcome = text_format(
        facts->is_endless ? "%s's handler returns to the same instruction, so it hangs until you kill it."
                          : "%s caught it, and ended the call with an error.",
        model->host ? model->host->title : "The host");
    const char *const sentences[] = {cause, call, facts->has_survived || facts->is_endless ? outcome : "",
                                     tell_next_step(model, report)};
    report->headline = string_pool_add(&model->strings, headline);
    report->text = join_sentences(model, sentences, COUNT_OF(sentences));
}

void crash_report_done(struct crash_report *report)
{
    free(report->frames);
    *report = (struct crash_report){0};
}
