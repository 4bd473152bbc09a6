#include "profile/query/problem_wording.h"

#include "base/memory.h"
#include "base/text.h"

#include <inttypes.h>

enum {
    JUST_OUTSIDE = 16 /* The first wrong byte is known only to within a block's alignment. */
};

static const struct check_words plain_words = {
    .outputs = "outputs",
    .inputs = "inputs",
    .input_advice = "Work on a copy.",
    .thread_advice = "Call it before or after the threads run.",
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static char *name_doer(const struct problem_row *row, const struct host *host)
{
    const struct spot_row *spot = &row->culprit;
    if (row->problem.action == ACTION_UNSEEN_WRITE)
        return text_copy("Something");
    if (!spot->is_known)
        return text_copy(host ? host->title : "Code outside the extension");
    if (row->is_in_last_call)
        return text_format("%s, in its last statement,", spot->label);
    return spot->file ? text_format("%s at %s", spot->label, spot->place) : text_copy(spot->label);
}

static char *name_block(const struct problem_row *row, const struct check_words *words)
{
    const struct model_problem *problem = &row->problem;
    if (problem->family == FAMILY_INPUT)
        return text_format("argument %u", problem->argument);
    if (problem->family == FAMILY_INPUT_LIST || problem->family == FAMILY_OUTPUT_LIST)
        return text_copy(problem->family == FAMILY_INPUT_LIST ? words->inputs : words->outputs);
    if (problem->family == FAMILY_NOT_HEAP)
        return text_copy("a variable, which is on the stack or static");
    AUTO_FREE char *what = problem->family == FAMILY_HOST_ARRAY
                               ? text_copy("an array")
                               : text_format("a %s of %" PRIu64 " byte%s",
                                             problem->family == FAMILY_HOST_VECTOR ? "vector" : "block",
                                             problem->size, plural(problem->size));
    const struct spot_row *spot = &row->allocated;
    if (!spot->is_known)
        return text_copy(what);
    return text_format("%s from %s %s %s", what, spot->called ?: "the host", spot->file ? "at" : "in",
                       spot->place);
}

static char *tell_of_freeing(const struct problem_row *row, const struct host *host,
                             const struct check_words *words)
{
    const char *advice = words->keeping_advice[row->problem.family], *at = row->freed.file ? "at" : "in";
    if (row->freed.is_known && row->problem.family == FAMILY_HOST_VECTOR && advice)
        return text_format("The garbage collector freed it during a call %s %s. %s", at, row->freed.place,
                           advice);
    if (row->freed.is_known)
        return text_format("It was freed %s %s.", at, row->freed.place);
    if (row->problem.freed == TABLE_NONE || !host)
        return text_copy("It had been freed.");
    if (row->problem.kind == PROBLEM_DOUBLE_FREE && !row->culprit.is_known)
        return text_copy("It had two owners, as when one array is put in two places. Give each a copy.");
    return text_format("%s had freed it.%s%s", host->title, advice ? " " : "", advice ?: "");
}

static const char *verb_of(const struct problem_row *row)
{
    return row->problem.action == ACTION_READ    ? "reads"
           : row->problem.action == ACTION_WRITE ? "writes"
                                                 : "wrote";
}

static char *describe_list_access(const struct problem_row *row, const char *doer,
                                  const struct check_words *words)
{
    const struct model_problem *problem = &row->problem;
    uint64_t room = problem->size / sizeof(void *);
    int64_t index = problem->offset / (int64_t)sizeof(void *);
    if (problem->family == FAMILY_INPUT_LIST)
        return text_format("%s %s %s[%" PRId64 "], but the call had %" PRIu64 " input%s. Test %s first.",
                           doer, verb_of(row), words->inputs, index, room, plural(room),
                           words->input_count ?: "their number");
    return text_format(
        "%s %s %s[%" PRId64 "], but the call had room for %" PRIu64 " output%s. Set an output only "
        "if %s shows that it was asked for.",
        doer, verb_of(row), words->outputs, index, room, plural(room), words->output_count ?: "their number");
}

static const char *hint_at_cause(const struct problem_row *row)
{
    const struct model_problem *problem = &row->problem;
    if (problem->action == ACTION_UNSEEN_WRITE)
        return " Only the damage was seen, so look at the code that fills it.";
    bool reads_count = problem->family == FAMILY_NEW && problem->offset == -(int64_t)sizeof(size_t) &&
                       row->culprit.text && text_matches(row->culprit.text, "*delete*( )[[]*");
    return reads_count ? " delete[] looks there for a number of objects. Release it with delete." : "";
}

static char *describe_stray_access(const struct problem_row *row, const char *doer, const char *block,
                                   const char *through)
{
    const struct model_problem *problem = &row->problem;
    bool is_after = problem->kind == PROBLEM_OVERFLOW;
    uint64_t distance = is_after ? (uint64_t)problem->offset - problem->size : -(uint64_t)problem->offset;
    AUTO_FREE char *how_far =
        distance < JUST_OUTSIDE ? text_copy("just") : text_format("%" PRIu64 " bytes", distance);
    AUTO_FREE char *size = problem->family == FAMILY_INPUT ? text_format(", which has %" PRIu64 " byte%s",
                                                                         problem->size, plural(problem->size))
                                                           : text_copy("");
    return text_format("%s %s %s %s of %s%s%s.%s", doer, verb_of(row), how_far,
                       is_after ? "past the end" : "before the start", block, size, through,
                       hint_at_cause(row));
}

static const char *right_release(enum block_family family, const struct check_words *words)
{
    static const char *const of_allocators[BLOCK_FAMILIES] = {
        [FAMILY_MALLOC] = "Release it with free.",
        [FAMILY_NEW] = "Release it with delete.",
        [FAMILY_NEW_ARRAY] = "Release it with delete[].",
        [FAMILY_NOT_HEAP] = "Do not release it.",
        [FAMILY_INPUT] = "It is the caller's, so do not release it.",
    };
    return of_allocators[family] ?: words->release_advice[family] ?: "";
}

static char *describe_wrong_free(const struct problem_row *row, const char *doer, const char *block,
                                 const struct check_words *words)
{
    static const char *const releases[PROBLEM_ACTIONS] = {
        [ACTION_DELETE] = "delete", [ACTION_DELETE_ARRAY] = "delete[]"};
    const struct model_problem *problem = &row->problem;
    const char *function = releases[problem->action] ?: row->culprit.called ?: "free";
    const char *advice = problem->action == ACTION_HAND_OVER ? words->hand_over_advice ?: ""
                                                             : right_release(problem->family, words);
    /* new[] puts the number of objects in front of them, so delete gets an address inside the block. */
    bool is_inside = problem->offset &&
                     !(problem->family == FAMILY_NEW_ARRAY && problem->action != ACTION_DELETE_ARRAY) &&
                     !(problem->family == FAMILY_NEW && problem->action == ACTION_DELETE_ARRAY) &&
                     problem->family != FAMILY_HOST_VECTOR;
    if (is_inside)
        return text_format("%s calls %s on an address %" PRId64
                           " bytes from the start of %s. Pass the address that "
                           "was allocated.",
                           doer, function, problem->offset, block);
    return text_format("%s calls %s on %s.%s%s", doer, function, block, *advice ? " " : "", advice);
}

static char *describe_change(const struct problem_row *row, const char *doer, const char *block,
                             const char *through, const struct check_words *words)
{
    bool is_unseen = row->problem.action == ACTION_UNSEEN_WRITE;
    return text_format("%s %s %s in place%s, and so every variable that shares its data.%s %s", doer,
                       is_unseen ? "in the call changed" : "changes", block, through,
                       !is_unseen ? ""
                       : row->allocated.file
                           ? " The write itself was not seen, and comes after the line shown."
                           : " The write itself was not seen.",
                       row->is_in_package ? "That is in an installed package, which may do so on purpose."
                                          : words->input_advice);
}

static char *describe(const struct problem_row *row, const struct host *host)
{
    const struct model_problem *problem = &row->problem;
    const struct check_words *words = host && host->check_words ? host->check_words : &plain_words;
    AUTO_FREE char *doer = name_doer(row, host), *block = name_block(row, words),
                   *freeing = tell_of_freeing(row, host, words);
    const char *called = row->culprit.is_known ? row->culprit.called : NULL;
    AUTO_FREE char *through = called ? text_format(", in a call of %s", called) : text_copy("");
    switch (problem->kind) {
    case PROBLEM_OVERFLOW:
    case PROBLEM_UNDERFLOW:
        return problem->family == FAMILY_INPUT_LIST || problem->family == FAMILY_OUTPUT_LIST
                   ? describe_list_access(row, doer, words)
                   : describe_stray_access(row, doer, block, through);
    case PROBLEM_USE_AFTER_FREE:
        if (problem->action == ACTION_RETURN)
            return text_format(
                "%s destroys %s, which is then returned as output %u. Leave an output to the host.", doer,
                block, problem->argument);
        return text_format("%s %s %s%s. %s", doer,
                           problem->action == ACTION_WRITE  ? "writes to"
                           : problem->action == ACTION_READ ? "reads"
                                                            : "uses",
                           block, through, freeing);
    case PROBLEM_DOUBLE_FREE:
        return text_format("%s frees %s a second time. %s", doer, block, freeing);
    case PROBLEM_WRONG_FREE:
        return describe_wrong_free(row, doer, block, words);
    case PROBLEM_INPUT_MODIFIED:
        return describe_change(row, doer, block, through, words);
    default:
        return text_format("%s calls %s on a worker thread, where the host's API is not safe. %s", doer,
                           called ?: "the host", words->thread_advice);
    }
}

char *problem_describe(const struct problem_row *row, const struct host *host)
{
    AUTO_FREE char *text = describe(row, host);
    bool is_for_authors = row->is_in_package && row->problem.kind != PROBLEM_INPUT_MODIFIED;
    return text_format("%s%s", text,
                       is_for_authors ? " That is in an installed package, so tell its authors." : "");
}
