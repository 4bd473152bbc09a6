/* This puts numbers and the state of a run into words, for the live view and the text report alike. Every
 * `char *` is the caller's to free. */
#pragma once

#include "profile/findings/notes.h"
#include "profile/query/callers.h"

struct short_text word_duration(uint64_t ns);
struct short_text word_count(uint64_t count);
struct short_text word_rate(uint64_t in_a_thousand_seconds);
struct short_text word_share(uint64_t part, uint64_t whole);

char *word_command(const struct model *model);
/* Gives the pid, or for a merge its job. */
char *word_origin(const struct model *model);
char *word_note(const struct note *note);
char *word_scaling(const struct scaling *scaling);
char *word_heap(const struct model *model);
char *word_state(const struct model *model);
char *word_time_split(const struct profile *profile, const struct model *model);
char *word_samples(const struct profile *profile, const struct model *model);

/* Takes the next line of at most `columns` off `*text`, breaking at a space, made safe for a terminal. */
char *word_wrap(const char **text, int columns);
