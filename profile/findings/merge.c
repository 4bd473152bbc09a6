#include "profile/findings/merge.h"

#include "base/memory.h"
#include "profile/findings/rule.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static uint64_t weight_of(const struct note *note)
{
    return note->at_stake_ns * MAX(note->ranks_held_up, 1);
}

/* Findings with as much at stake keep the order of their rules, in which the urgent ones come first. */
static void rank_findings(struct notes *notes)
{
    for (size_t i = 1; i < notes->finding_count; i++) {
        struct note note = notes->notes[i];
        size_t place = i;
        for (; place > 0 && !notes->notes[place - 1].is_urgent &&
               weight_of(&notes->notes[place - 1]) < weight_of(&note);
             place--)
            notes->notes[place] = notes->notes[place - 1];
        notes->notes[place] = note;
    }
}

static const char *after_number(const char *text)
{
    return text + strspn(text, "0123456789");
}

/* The tracer says the same of each process, with only the id changed. */
static bool differ_only_in_numbers(const char *left, const char *right)
{
    for (char before = ' '; *left && *right; before = left[-1]) {
        if (before == ' ' && isdigit((unsigned char)*left) && isdigit((unsigned char)*right))
            left = after_number(left), right = after_number(right);
        else if (*left++ != *right++)
            return false;
    }
    return *left == *right;
}

static bool are_alike(const struct note *first, const struct note *other)
{
    if (!other->text || first->id != other->id || !first->subject != !other->subject)
        return false;
    return first->subject ? first->remedy == other->remedy
                          : !first->id && differ_only_in_numbers(first->text, other->text);
}

/* Leaves the notes that it has taken in with no text. */
static void take_in_like_notes(struct note *first, struct note *end)
{
    AUTO_FREE const char **subjects = NULL;
    size_t count = 0;
    for (struct note *other = first + 1; other < end; other++) {
        if (!are_alike(first, other))
            continue;
        *APPEND(subjects, count) = other->subject;
        first->at_stake_ns += other->at_stake_ns;
        free(other->text);
        other->text = NULL;
    }
    if (!count)
        return;
    AUTO_FREE char *alone = first->text;
    AUTO_FREE char *others = first->subject ? text_list(subjects, count) : text_format("%zu more", count);
    first->text =
        text_format("%s%s The same goes for %s.", alone, text_ends_with(alone, ".") ? "" : ".", others);
}

void notes_merge(struct notes *notes)
{
    rank_findings(notes);
    size_t kept = 0;
    notes->finding_count = 0;
    for (size_t i = 0; i < notes->count; i++) {
        if (!notes->notes[i].text)
            continue;
        take_in_like_notes(&notes->notes[i], notes->notes + notes->count);
        notes->finding_count += notes->notes[i].id != NULL;
        notes->notes[kept++] = notes->notes[i];
    }
    notes->count = kept;
    rank_findings(notes);
}
