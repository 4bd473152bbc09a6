#include "symbols/hosts/python_names.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

char *python_module_name(const char *path)
{
    const char *name = text_file_name(path);
    return text_format("%.*s", (int)strcspn(name, "."), name);
}

/* A program in a bin folder, such as ipython, only starts a package. */
bool python_is_installed_file(const char *path)
{
    const char *name = text_file_name(path);
    return strstr(path, "/site-packages/") || strstr(path, "/dist-packages/") ||
           strstr(path, "/lib/python3") || strstr(path, "/lib64/python3") ||
           (name - path >= 5 && text_starts_with(name - 5, "/bin/") &&
            (text_starts_with(name, "ipython") || text_starts_with(name, "jupyter")));
}

/* Each scope is its length, its name and an underscore. A function's name may follow a serial number, which
 * looks the same, so only a name that begins as a class's does is taken for a scope. */
char *python_name_in_source(const char *symbol, const char *module_path)
{
    if (!text_starts_with(symbol, "__pyx_") ||
        !text_matches(symbol, "?(__pyx_fuse+(_+([0-9])))__pyx_@(f|pf|pw|gb)_[0-9]*"))
        return NULL;
    const char *file = text_file_name(module_path);
    int length = (int)strcspn(file, ".");
    AUTO_FREE char *module = text_format("_%d%.*s_", length, length, file);
    const char *rest = strstr(symbol, module);
    if (!rest)
        return NULL;
    while (strstr(rest + 1, module) == rest + strlen(module) - 1)
        rest += strlen(module) - 1; /* A package may have the name of its module. */
    rest += strlen(module);
    char *scope;
    size_t size = strtoul(rest, &scope, 10);
    bool is_class = size && size + 1 < strlen(scope) && scope[size] == '_' &&
                    isupper((unsigned char)scope[strspn(scope, "_")]);
    rest = is_class ? scope + size + 1 : rest;
    rest += strspn(rest, DIGITS);
    /* In C++ the parameters follow, which are not those that the author wrote. */
    const char *parameters = strchrnul(rest, '('), *after = *parameters ? strrchr(rest, ')') : NULL;
    return text_format("%.*s%s%.*s%s", is_class ? (int)size : 0, scope, is_class ? "." : "",
                       (int)(parameters - rest), rest, after ? after + 1 : "");
}
