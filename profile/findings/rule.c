#include "profile/findings/rule.h"

#include "base/memory.h"

#include <stdlib.h>

struct note *add_note(const struct subject *subject, char *text)
{
    struct note *note = APPEND(subject->notes->notes, subject->notes->count);
    *note = (struct note){.id = subject->id, .text = text};
    return note;
}

void add_entry_warning(const struct subject *subject, const struct entry_row *row, const void *kind,
                       char *text)
{
    struct note *note = add_note(subject, text);
    note->subject = row->label;
    note->remedy = kind;
}

struct note *add_finding(const struct subject *subject, const char *entry, uint64_t at_stake_ns, char *text)
{
    struct note *note = add_note(subject, text);
    note->entry = note->subject = entry;
    note->at_stake_ns = at_stake_ns;
    return note;
}

double percent(uint64_t part, uint64_t whole)
{
    return 100 * (double)MIN(part, whole) / (double)MAX(whole, 1);
}
