/* These are helpers for strings. The caller frees every `char *` that they return. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The pattern is a shell's, with its extensions such as @(a|b). A star also matches a slash. */
bool text_matches(const char *text, const char *pattern);

const char *text_file_name(const char *path);
char *text_folder(const char *path);

/* Joins the names for a message, and shortens a long list. */
char *text_list(const char *const *names, size_t count);

/* Sorts the numbers, and lists them as in "0-3, 8". With none, the text is empty. */
char *text_number_ranges(int32_t *numbers, size_t count);

/* Converts the text to valid UTF-8. A byte that is not part of a character is read as Latin-1. */
char *text_as_utf8(const char *text);

/* Makes the text safe for a terminal in the current locale. Control characters become ^X, and what the locale
 * cannot show becomes '?'. A text wider than `columns` is cut with "..". `used` gets the width, and may be
 * NULL. */
char *text_for_terminal(const char *text, int columns, int *used);

/* This is returned by value, so that one printf can use several. */
struct short_text {
    char text[32];
};

struct short_text text_of_signal(int signal);
struct short_text text_of_bytes(uint64_t bytes);

/* A pool keeps one copy of each string, so equal strings share an address. They live until
 * string_pool_done. */
struct string_pool {
    struct table strings;
};

void string_pool_init(struct string_pool *pool);
void string_pool_done(struct string_pool *pool);
const char *string_pool_add(struct string_pool *pool, const char *text);
bool string_pool_has(const struct string_pool *pool, const char *text);
