#include "profile/findings/heap.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/model/ownership.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

static bool is_in_fortran(const struct heap_row *row)
{
    return row->file && fnmatch("*.f?(or|9?|0?)", row->file, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* Returns what undoes the row's allocator, or NULL if that is not known. */
static const char *releaser_of(const struct heap_row *row)
{
    static const struct {
        const char *allocator, *releaser;
    } pairs[] = {
        {"@(?(_IO_?(new_))fopen?(64)|tmpfile?(64))", "fclose"},
        {"?(_IO_?(new_))popen", "pclose"},
        {"opendir", "closedir"},
        {"operator new*", "delete, or delete[] for an array,"},
        {"@(?(m|c|re|aligned_|v)alloc|?(posix_)memalign|?(__)str?(n)dup|?(v)asprintf|realpath|getline|"
         "getdelim)",
         "free"},
    };
    if (is_in_fortran(row))
        return row->resource == RESOURCE_DESCRIPTOR ? "CLOSE" : "DEALLOCATE";
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (text_matches(row->allocator, pairs[i].allocator))
            return pairs[i].releaser;
    bool is_systems =
        row->resource == RESOURCE_DESCRIPTOR && !strstr(row->allocator, "::") &&
        text_matches(row->allocator, "*(_)@(open|creat|mk?(o)stemp|dup|socket|accept|pipe|memfd)*");
    return is_systems ? "close" : hosts_releaser_of(row->allocator);
}

/* A library that is asked for something new in each call, as ICU is for time zones, may keep all its answers.
 * That has the pattern of a leak. */
static bool may_be_cache_of_library(const struct heap_row *row)
{
    return row->resource == RESOURCE_MEMORY && row->verdict == HEAP_GROWS && !row->calls_runtime &&
           !releaser_of(row) && !hosts_allocator_advice(row->allocator);
}

static bool is_in_package(const struct model *model, const struct heap_row *row)
{
    return owner_of_module(model, model_module(model, row->module)) == OWNER_PACKAGE;
}

/* The user of a package cannot tell a leak from a cache either, and minds only the memory. */
static bool is_worth_reporting(const struct model *model, const struct heap_row *row)
{
    enum {
        NOTICEABLE_BYTES = 10 * 1000 * 1000
    };
    return row->verdict >= HEAP_LOST_ON_ERROR &&
           !(is_in_package(model, row) && may_be_cache_of_library(row) &&
             row->counts.leaked_bytes < NOTICEABLE_BYTES);
}

static char *remedy_for(const struct model *model, const struct heap_row *row)
{
    if (is_in_package(model, row))
        return text_copy("That is in an installed package, so tell its authors.");
    const char *advice = hosts_allocator_advice(row->allocator), *releaser = releaser_of(row);
    if (advice)
        return text_copy(advice);
    bool is_on_error = row->verdict != HEAP_GROWS;
    const struct host *host = host_of_extension(model->host, row->module_name);
    advice = host && host->leak_advice ? host->leak_advice(row->module_name, is_on_error) : NULL;
    advice = advice
                 ?: is_on_error ? "A C++ container would do that by itself."
                                : "Or keep one, and use it again.";
    bool has_more = row->resource == RESOURCE_MEMORY && row->entry_name && !is_in_fortran(row);
    return text_format("%s it%s%s %s.%s%s", row->resource == RESOURCE_DESCRIPTOR ? "Close" : "Release",
                       releaser ? " with " : "", releaser ?: "",
                       is_on_error                        ? "before the error is raised"
                       : !row->entry_name                 ? "when its work is done"
                       : row->resource == RESOURCE_MEMORY ? "before the call returns"
                                                          : "on every way out, or once it has served",
                       has_more ? " " : "", has_more ? advice : "");
}

/* A recording from before version 5 does not know in how many calls a line leaked. */
static char *describe_amount(const struct heap_row *row)
{
    const struct heap_counts *counts = &row->counts;
    if (!counts->leaking_calls || !row->entry_name)
        return text_format("%s a call", text_of_bytes(counts->growth_bytes).text);
    return text_format("%s%s in %" PRIu64 " of %" PRIu64 " calls,",
                       text_of_bytes(counts->leaked_bytes / counts->leaking_calls).text,
                       counts->leaking_calls == counts->calls ? " a call," : "", counts->leaking_calls,
                       counts->calls);
}

static char *describe_leak(const struct model *model, const struct heap_row *row)
{
    const struct heap_counts *counts = &row->counts;
    struct short_text leaked = text_of_bytes(counts->leaked_bytes);
    AUTO_FREE char *source = text_format("%s%s%s in %s", row->allocator, row->file ? " at " : "",
                                         row->file ? row->place : "", row->label);
    AUTO_FREE char *remedy = remedy_for(model, row), *amount = describe_amount(row);
    AUTO_FREE char *calls =
        row->entry_name && counts->leaking_calls
            ? text_format(" in %" PRIu64 " of %" PRIu64 " calls", counts->leaking_calls, counts->calls)
            : text_copy("");
    const char *who = row->entry_name ? row->entry_label : "Code that runs between calls";
    const char *when = row->verdict == HEAP_LOST_ON_ERROR ? " on error exits" : "";
    if (row->resource == RESOURCE_DESCRIPTOR)
        return text_format("%s leaves a file open%s%s, from %s, %" PRIu64 " in all. %s", who, when, calls,
                           source, counts->leaked_allocations, remedy);
    if (row->resource == RESOURCE_PRESERVED)
        return text_format("%s leaves %" PRIu64
                           " object%s preserved%s%s, by %s. The host keeps all that they refer to. %s",
                           who, counts->leaked_allocations, counts->leaked_allocations == 1 ? "" : "s", when,
                           calls, source, remedy);
    if (*when)
        return text_format("%s has lost %s%s%s, from %s. %s", who, leaked.text, when, calls, source, remedy);
    return text_format("%s leaks %s from %s, %s in all%s. %s", who, amount, source, leaked.text,
                       may_be_cache_of_library(row) ? ", unless that library keeps it as a cache" : "",
                       remedy);
}

void find_leaks(const struct subject *subject)
{
    enum {
        MOST_NAMED = 10
    };
    const struct heap_profile *heap = &subject->profile->heap;
    size_t count = 0;
    uint64_t unnamed_bytes = 0;
    for (const struct heap_row *row = heap->rows; row < heap->rows + heap->count; row++) {
        if (!is_worth_reporting(subject->model, row))
            continue;
        if (++count <= MOST_NAMED)
            add_note(subject, describe_leak(subject->model, row))->entry = row->entry_name;
        else
            unnamed_bytes += row->counts.leaked_bytes;
    }
    if (count > MOST_NAMED)
        add_note(subject,
                 text_format("%zu more site%s %s in all. The heap view and the JSON report list every one.",
                             count - MOST_NAMED, count == MOST_NAMED + 1 ? " leaks" : "s leak",
                             text_of_bytes(unnamed_bytes).text));
}

void warn_about_unjudged_memory(const struct subject *subject)
{
    const struct profile *profile = subject->profile;
    AUTO_FREE const char **names = NULL;
    size_t count = 0;
    for (size_t i = 0; subject->model->ended && i < profile->entry_count; i++) {
        const struct entry_row *entry = &profile->entries[i];
        bool keeps = false;
        for (size_t j = 0; entry->calls < HEAP_CALLS_FOR_GROWTH && j < profile->heap.count; j++)
            keeps |= profile->heap.rows[j].entry == entry->entry.id &&
                     (profile->heap.rows[j].verdict == HEAP_CACHE ||
                      profile->heap.rows[j].verdict == HEAP_UNLOADED);
        const struct host *host = subject->model->host;
        if (keeps && !(host && host->has_busy_packages && !is_users_entry(subject, entry)))
            *APPEND(names, count) = entry->label;
    }
    AUTO_FREE char *list = text_list(names, count);
    if (count)
        add_note(subject, text_format("It takes three calls to tell a leak from a cache. These kept memory, "
                                      "but were called less often: %s.",
                                      list));
}

void warn_about_heap(const struct subject *subject)
{
    const struct model *model = subject->model;
    if (model->heap.lost)
        add_note(subject,
                 text_format("%" PRIu64 " heap events were dropped: there were over 4 million live blocks or "
                             "16,000 stacks, address space ran out (`ulimit -v`), or a function could not be "
                             "hooked. The heap's "
                             "figures are incomplete, and no leak is claimed for that process.",
                             model->heap.lost));
    if (model->settings->heap && !model->heap.has_begun && model->ended)
        add_note(
            subject,
            text_format("%s starts at the first counted call, and none came.%s",
                        model->settings->check ? "Nothing was checked: --check"
                                               : "There is no heap profile: tracking",
                        model_is_of_a_program(model) ? " For an ordinary program, add --entry main." : ""));
    const struct profile *profile = subject->profile;
    for (size_t i = 0; model->settings->heap && i < profile->entry_count; i++)
        if (hosts_recognise(NAME_OF_UNSEEN_ARRAY_USER, profile->entries[i].entry.symbol))
            add_entry_warning(
                subject, &profile->entries[i], "unseen arrays",
                text_format("The heap profile lacks the arrays that %s makes through the C++ Data API, "
                            "which free themselves. Its malloc and new are tracked.",
                            profile->entries[i].label));
}
