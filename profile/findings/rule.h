/* A rule examines a profile and adds notes. The table of rules is in notes.c. */
#pragma once

#include "profile/findings/crowding.h"
#include "profile/findings/note.h"
#include "profile/model/model.h"
#include "profile/query/profile.h"

/* These are the leaves of one entry, on all threads. */
struct entry_leaves {
    const struct leaf **leaves;
    size_t count;
    uint64_t fault_ns;
    unsigned activities; /* Some leaf has each of these. */
};

struct subject {
    struct model *model;
    const struct profile *profile;
    struct notes *notes;
    const char *id;
    const struct entry_leaves *by_entry; /* These are in the order of the profile's entries. */
    struct crowding crowding;
};

/* Takes over the text. */
struct note *add_note(const struct subject *subject, char *text);

/* Warnings that have the same `kind`, which is any address, are merged into the first. */
void add_entry_warning(const struct subject *subject, const struct entry_row *row, const void *kind,
                       char *text);

struct note *add_finding(const struct subject *subject, const char *entry, uint64_t at_stake_ns, char *text);

/* A trifle is still a trifle when each of a thousand tasks has it, so a least amount is asked of each on
 * average. */
static inline uint64_t in_each_task(const struct subject *subject, uint64_t least)
{
    return least * subject->model->task_count;
}

/* The result is at most 100, since a part that is sampled may exceed its whole. */
double percent(uint64_t part, uint64_t whole);

typedef void note_rule(const struct subject *subject);
