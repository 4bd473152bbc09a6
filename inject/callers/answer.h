/* What an interpreter says about a call: its script stack, and its arguments' classes and sizes. */
#pragma once

#include "inject/full_agent.h"

/* It keeps room for a last NUL, and drops what does not fit. */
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
    struct text_buffer stack, arguments; /* as in a caller_site and a caller_note */
    uint64_t elements;
};

/* `result` is what the call has returned, or 0. These may leave by an exception or longjmp, as on Ctrl-C. */
bool ask_mex_host(const struct shared_tables *tables, const struct caller_entry *entry,
                  const uint64_t registers[6], struct answer *answer);
bool ask_r(const struct shared_tables *tables, const struct caller_entry *entry, const uint64_t registers[6],
           uint64_t result, struct answer *answer);
