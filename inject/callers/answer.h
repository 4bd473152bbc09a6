/* An answer is what an interpreter says about a call: its script stack, and its arguments' classes and
 * sizes. */
#pragma once

#include "inject/calls/tables.h"

/* The buffer keeps room for a last NUL, and drops what does not fit. */
struct text_buffer {
    char *text;
    size_t size, room;
};

static inline void text_put(struct text_buffer *buffer, const char *text)
{
    for (; text && *text && buffer->size + 1 < buffer->room; text++)
        buffer->text[buffer->size++] = *text;
    buffer->text[buffer->size] = '\0';
}

static inline void text_put_number(struct text_buffer *buffer, uint64_t number)
{
    char digits[24], *at = digits + sizeof digits;
    *--at = '\0';
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    text_put(buffer, at);
}

static inline void text_end_string(struct text_buffer *buffer)
{
    buffer->size += buffer->size + 1 < buffer->room;
    buffer->text[buffer->size] = '\0';
}

struct answer {
    struct text_buffer stack, arguments; /* These have the forms that a caller_site and a caller_note hold. */
    uint64_t elements;
};

/* `registers` hold the call's first arguments, and `result` is what it has returned, or 0. Returns false if
 * the host would not say. It may also leave by an exception or longjmp, as on Ctrl-C. */
typedef bool host_asker(const struct shared_tables *tables, const struct caller_entry *entry,
                        const uint64_t registers[6], uint64_t result, struct answer *answer);

/* inject/hosts/hosts.c has one for each enum caller_style but STYLE_NONE. */
extern host_asker *const host_askers[STYLE_COUNT];
