#include "symbols/demangle.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The C++ runtime has this function, but its header is for C++ only. */
char *itanium_demangle(const char *name, char *buffer, size_t *size, int *status) __asm__("__cxa_demangle");

static bool is_copy_suffix(const char *part)
{
    static const char *const copies[] = {"cold",     "part", "isra",        "constprop", "localalias",
                                         "lto_priv", "llvm", "specialized", "__uniq"};
    size_t length = strcspn(part, ".");
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        if (strlen(copies[i]) == length && strncmp(part, copies[i], length) == 0)
            return true;
    return false;
}

/* Other suffixes stay: `._omp_fn.0` is a parallel region, not a copy. */
static void drop_copy_suffixes(char *name)
{
    for (char *dot = strchr(name, '.'); dot;) {
        if (!is_copy_suffix(dot + 1)) {
            dot = strchr(dot + 1, '.');
            continue;
        }
        char *rest = strchrnul(dot + 1, '.');
        if (rest[0] && isdigit((unsigned char)rest[1]))
            rest = strchrnul(rest + 1, '.');
        memmove(dot, rest, strlen(rest) + 1);
        dot = strchr(dot, '.');
    }
}

char *demangle(const char *symbol)
{
    AUTO_FREE char *name = text_copy(symbol);
    *strchrnul(name, '@') = '\0';
    drop_copy_suffixes(name);

    const char *suffix = strchrnul(name, '.');
    AUTO_FREE char *stem = text_format("%.*s", (int)(suffix - name), name);
    int status;
    AUTO_FREE char *cxx = text_starts_with(stem, "_Z") ? itanium_demangle(stem, NULL, NULL, &status) : NULL;
    if (cxx)
        return text_format("%s%s", cxx, suffix);

    const char *marker = text_starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
    if (marker)
        return text_format("%.*s::%s", (int)(marker - name - 2), name + 2, marker + strlen("_MOD_"));
    return text_copy(name);
}

/* Returns the length of the operator's name at `at`, or 0. The brackets in such a name pair with nothing. */
static size_t operator_length(const char *at)
{
    if (!text_starts_with(at, "operator"))
        return 0;
    static const char *const signs[] = {"()", "<=>", "<<", ">>", "->", "<", ">"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (text_starts_with(at + strlen("operator"), signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return strlen("operator");
}

/* Replaces what lies between the outermost pairs of these brackets with "..". */
static char *fold(const char *name, char open, char close)
{
    char *folded = memory_zeroed(2 * strlen(name) + 1), *to = folded;
    int depth = 0;
    for (const char *from = name; *from;) {
        size_t length = MAX(operator_length(from), 1);
        if (length == 1 && *from == open && depth++ == 0)
            to += sprintf(to, from[1] == close ? "%c" : "%c..", open);
        else if (length == 1 && *from == close && depth)
            depth--;
        if (!depth)
            to = mempcpy(to, from, length);
        from += length;
    }
    return folded;
}

static void remove_all(char *text, const char *part)
{
    for (char *found; (found = strstr(text, part));)
        memmove(found, found + strlen(part), strlen(found + strlen(part)) + 1);
}

/* Folds the template arguments, and drops the return type. */
static char *without_types(const char *name)
{
    AUTO_FREE char *plain = fold(name, '<', '>');
    remove_all(plain, "(anonymous namespace)::");
    const char *start = plain;
    for (const char *at = plain; *at && *at != '(' && !operator_length(at); at++)
        start = *at == ' ' ? at + 1 : start;
    return text_copy(start);
}

char *demangle_shorten(const char *name)
{
    enum {
        SHORT_ENOUGH = 44
    };
    if (strlen(name) <= SHORT_ENOUGH)
        return text_copy(name);
    const char *address = strstr(name, "+0x"); /* Only the address tells such names apart. */
    if (address)
        return text_format("%.*s..%s", (int)MIN(address - name, SHORT_ENOUGH / 3), name, address);

    AUTO_FREE char *plain = without_types(name);
    return strlen(plain) <= SHORT_ENOUGH ? text_copy(plain) : fold(plain, '(', ')');
}

/* The C++ runtime gives up on some templates. Their scopes can still be read, since each starts with its
 * length. */
static char *scopes_of_mangled(const char *name)
{
    char *scopes = text_copy(""), *at;
    const char *rest = name + strlen("_ZN") + (name[strlen("_ZN")] == 'K');
    for (size_t length; (length = strtoul(rest, &at, 10)) && length <= strlen(at); rest = at + length) {
        AUTO_FREE char *shorter = scopes;
        scopes = text_format("%s%s%.*s", shorter, *shorter ? "::" : "", (int)length, at);
    }
    return scopes;
}

char *demangle_bare(const char *name)
{
    if (text_matches(name, "_ZN?(K)[1-9]*"))
        return scopes_of_mangled(name);
    if (!strpbrk(name, "<("))
        return text_copy(name);
    char *bare = without_types(name), *end = bare;
    remove_all(bare, "<..>");
    remove_all(bare, "<>");
    while (*end && *end != '(')
        end += MAX(operator_length(end), 1);
    while (end > bare && end[-1] == ' ')
        end--;
    *end = '\0';
    return bare;
}

bool demangle_is_address(const char *name)
{
    return strstr(name, "+0x");
}
