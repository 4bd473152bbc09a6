/* Strings. Every `char *` returned here is the caller's to free. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_file_name(const char *path);
char *text_folder(const char *path);

/* Valid UTF-8: a byte that is not part of a character is read as Latin-1. */
char *text_as_utf8(const char *text);

/* Safe for a terminal in the current locale: control characters become ^X, and what the locale cannot
 * show becomes '?'. Shortened with ".." to at most `columns`; `*used`, if given, is the width. */
char *text_for_terminal(const char *text, int columns, int *used);

/* Returned by value, so that several can be used in one printf. */
struct short_text {
    char text[32];
};

struct short_text text_of_signal(int signal);
struct short_text text_of_bytes(uint64_t bytes);

/* A set of strings, so that equal ones share an address. They live until string_pool_done. */
struct string_pool {
    struct table strings;
};

void string_pool_init(struct string_pool *pool);
void string_pool_done(struct string_pool *pool);
const char *string_pool_add(struct string_pool *pool, const char *text);
