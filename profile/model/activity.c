#include "profile/model/activity.h"

#include "base/text.h"
#include "symbols/hosts/hosts.h"

#include <fnmatch.h>
#include <string.h>

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

enum activity activity_of_function(const char *name, const char *module_path, bool is_hosts)
{
    const char *module = text_file_name(module_path);
    if (is_hosts)
        return hosts_recognise(NAME_OF_ARGUMENT_COPIER, name) ? ACTIVITY_COPYING
               : hosts_recognise(NAME_OF_CALLBACK, name) ||
                       hosts_recognise(NAME_OF_INTERPRETER_LIBRARY, module)
                   ? ACTIVITY_CALLBACK
                   : ACTIVITY_OTHER;
    if (!text_starts_with(module, "lib") && *module != '[')
        return ACTIVITY_OTHER;
    if (matches("lib@(gomp|omp|iomp5)[.-]*", module) || strcmp(name, "blas_thread_server") == 0 ||
        strcmp(name, "exec_blas_async_wait") == 0)
        return ACTIVITY_THREADING;
    /* Links in the path have been followed, and no fast BLAS is named with the reference's version. */
    if (matches("@(libblas.so.3.[0-9]*|libRblas.so|librefblas*)", module))
        return ACTIVITY_REFERENCE_BLAS;
    return matches("@(libc[.-]|libpthread|?vdso)*", module) ? ACTIVITY_C_LIBRARY : ACTIVITY_OTHER;
}

enum activity activity_below(enum activity callers, enum activity own)
{
    if (own == ACTIVITY_C_LIBRARY || callers == ACTIVITY_CALLBACK || callers == ACTIVITY_COPYING)
        return callers;
    return own;
}
