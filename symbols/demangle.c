#include "symbols/demangle.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* From the C++ runtime, whose header is C++ only. */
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
