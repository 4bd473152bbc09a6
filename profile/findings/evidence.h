/* Rules gather their evidence from an entry's samples with these helpers. */
#pragma once

#include "profile/findings/rule.h"

enum {
    FEWEST_SAMPLES = 15
};

#define FOR_EACH_ENTRY(row, subject) \
    for (const struct entry_row *(row) = (subject)->profile->entries; \
         (row) < (subject)->profile->entries + (subject)->profile->entry_count; (row)++)

/* Returns the leaves of each of the profile's entries. Free them with evidence_free_leaves. */
struct entry_leaves *evidence_sort_leaves(const struct profile *profile);
void evidence_free_leaves(struct entry_leaves *by_entry, const struct profile *profile);

static inline const struct entry_leaves *leaves_of(const struct subject *subject, const struct entry_row *row)
{
    return &subject->by_entry[row - subject->profile->entries];
}

static inline const struct frame *real_frame(const struct subject *subject, const struct leaf *leaf)
{
    return frames_at(&subject->model->frames, leaf->real_frame);
}

struct evidence {
    struct times times;
    uint32_t place;     /* This line of the user's leads to most of the time, or it is NONE. */
    const char *called; /* Most of the time is in this folded function, or it is "". */
};

/* `test` returns how much of the leaf's time counts. With NULL, that is its CPU time. Only leaves that have
 * one of the activities `any`, unless that is 0, and none of `none` are looked at. */
struct evidence evidence_gather(const struct subject *subject, const struct entry_row *row, unsigned any,
                                unsigned none,
                                struct times (*test)(const struct leaf *, const struct frame *));

/* Tells whether the part is at least this share of the whole, and has samples enough to be believed. */
bool is_share(const struct subject *subject, uint64_t part, uint64_t whole, double share);

/* Tells whether the user can change the entry's code. */
bool is_users_entry(const struct subject *subject, const struct entry_row *row);

/* Tells whether the module is the user's, and the latest build of its file. */
bool can_be_rebuilt(const struct model *model, const struct model_module *module);

bool is_unoptimized(const struct model *model, const struct frame *frame);

/* Turns time that is summed over the entry's threads into the time by which it delays the calls. */
uint64_t as_delay(const struct entry_row *row, uint64_t ns);

/* Gives text such as " at fir.c:31", or "" for NONE. It is pooled. */
const char *at_line(const struct subject *subject, uint32_t place);

/* Adds a finding about an entry, which is listed with its line if it is merged into another. */
struct note *add_entry_finding(const struct subject *subject, const struct entry_row *row, uint32_t place,
                               uint64_t at_stake_ns, char *text);
