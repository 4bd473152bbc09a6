#include "base/text.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

char *text_copy(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(memory_resize(NULL, size), text, size);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return length < 0 ? text_copy("") : text;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_matches(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

const char *text_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *text_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(".");
    return text_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

/* Decodes one UTF-8 character whatever the locale is, since names and sources do not follow the locale. */
static uint32_t next_character(const char **cursor)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)*cursor;
    int following = bytes[0] >= 0xf8 ? 0 : bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : bytes[0] >= 0xc0;
    uint32_t code = bytes[0] & (0x3fU >> following);
    int taken = 0;
    while (taken < following && (bytes[taken + 1] & 0xc0) == 0x80)
        code = code << 6 | (bytes[++taken] & 0x3fU);
    bool valid = following && taken == following && code >= smallest[following] && code <= 0x10ffff &&
                 (code < 0xd800 || code > 0xdfff);
    *cursor += valid ? following + 1 : 1;
    return valid ? code : bytes[0];
}

char *text_as_utf8(const char *text)
{
    char *result = memory_zeroed(strlen(text) * 2 + 1), *end = result;
    while (*text) {
        const char *start = text;
        uint32_t code = next_character(&text);
        if (code >= 0x80 && text - start == 1) {
            *end++ = (char)(0xc0 | code >> 6);
            *end++ = (char)(0x80 | (code & 0x3f));
        } else {
            end = mempcpy(end, start, (size_t)(text - start));
        }
    }
    return result;
}

/* Writes one character as the terminal should get it, and returns its width. */
static int show_character(uint32_t code, char **end)
{
    if (code < 0x20 || code == 0x7f) {
        *(*end)++ = '^';
        *(*end)++ = (char)(code ^ 0x40);
        return 2;
    }
    mbstate_t state = {0};
    int width = wcwidth((wchar_t)code);
    size_t size = width < 0 ? (size_t)-1 : wcrtomb(*end, (wchar_t)code, &state);
    if (size == (size_t)-1) {
        *(*end)++ = '?';
        return 1;
    }
    *end += size;
    return width;
}

char *text_for_terminal(const char *text, int columns, int *used)
{
    char *result = memory_resize(NULL, strlen(text) * 4 + MB_LEN_MAX), *end = result, *cut = result;
    int width = 0, width_at_cut = 0;
    while (*text && width <= columns) {
        width += show_character(next_character(&text), &end);
        if (width <= columns - 2) {
            cut = end;
            width_at_cut = width;
        }
    }
    if (width > columns) {
        int dots = MAX(0, MIN(2, columns));
        end = mempcpy(cut, "..", (size_t)dots);
        width = width_at_cut + dots;
    }
    *end = '\0';
    if (used)
        *used = width;
    return result;
}

struct short_text text_of_signal(int signal)
{
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",   [SIGTRAP] = "TRAP",
        [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",   [SIGKILL] = "KILL", [SIGUSR1] = "USR1",
        [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2", [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM",
        [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS"};
    struct short_text result;
    if ((size_t)signal < COUNT_OF(names) && names[signal])
        snprintf(result.text, sizeof result.text, "SIG%s (signal %d)", names[signal], signal);
    else
        snprintf(result.text, sizeof result.text, "signal %d", signal);
    return result;
}

struct pooled_string {
    uint64_t hash;
    char *text;
};

void string_pool_init(struct string_pool *pool)
{
    table_init(&pool->strings, sizeof(uint64_t), sizeof(struct pooled_string));
}

void string_pool_done(struct string_pool *pool)
{
    for (size_t i = 0; i < pool->strings.count; i++)
        free(((struct pooled_string *)table_row(&pool->strings, i))->text);
    table_done(&pool->strings);
}

const char *string_pool_add(struct string_pool *pool, const char *text)
{
    for (uint64_t hash = table_hash(text, strlen(text), 0);; hash++) {
        struct pooled_string *row = table_intern_row(&pool->strings, &hash);
        if (!row->text)
            row->text = text_copy(text);
        if (strcmp(row->text, text) == 0)
            return row->text;
    }
}

bool string_pool_has(const struct string_pool *pool, const char *text)
{
    uint64_t hash = table_hash(text, strlen(text), 0);
    for (uint32_t row; (row = table_find(&pool->strings, &hash)) != TABLE_NONE; hash++)
        if (strcmp(((const struct pooled_string *)table_row(&pool->strings, row))->text, text) == 0)
            return true;
    return false;
}

struct short_text text_of_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit && value < 99.95, value, units[unit]);
    return result;
}

char *text_list(const char *const *names, size_t count)
{
    enum {
        MOST_LISTED = 10
    };
    char *list = text_copy(count ? names[0] : "none");
    for (size_t i = 1; i < MIN(count, MOST_LISTED + 1); i++) {
        AUTO_FREE char *shorter = list;
        list = i < MOST_LISTED ? text_format("%s, %s", shorter, names[i])
                               : text_format("%s and %zu more", shorter, count - i);
    }
    return list;
}

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

char *text_number_ranges(int32_t *numbers, size_t count)
{
    memory_sort(numbers, count, sizeof *numbers, compare_numbers);
    CLEANUP(string_pool_done) struct string_pool pool;
    string_pool_init(&pool);
    AUTO_FREE const char **ranges = NULL;
    size_t range_count = 0;
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && (int64_t)numbers[last + 1] - numbers[last] <= 1)
            last++;
        AUTO_FREE char *range =
            numbers[first] == numbers[last]
                ? text_format("%d", numbers[first])
                : text_format("%d%s%d", numbers[first], numbers[last] - 1 == numbers[first] ? ", " : "-",
                              numbers[last]);
        *APPEND(ranges, range_count) = string_pool_add(&pool, range);
    }
    return count ? text_list(ranges, range_count) : text_copy("");
}
