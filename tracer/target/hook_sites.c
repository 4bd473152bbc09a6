#include "tracer/target/hook_sites.h"

#include "base/memory.h"
#include "base/text.h"
#include "wire/stub.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *symbol;
    uint8_t role;
} runtime_hooks[] = {
    {"_dl_debug_state", ROLE_LOADER},  {"execve", ROLE_EXEC},        {"longjmp", ROLE_LONGJMP},
    {"_longjmp", ROLE_LONGJMP},        {"siglongjmp", ROLE_LONGJMP}, {"__longjmp_chk", ROLE_LONGJMP},
    {"__cxa_begin_catch", ROLE_CATCH}, {"dlsym", ROLE_LOOKUP},
};

static void find_runtime_hooks(struct module *module)
{
    struct address_range code;
    const char *name = text_file_name(module->path);
    bool is_libc = image_exports(module->image, "__libc_start_main") || text_starts_with(name, "libdl.so") ||
                   text_starts_with(name, "libdl-");
    for (size_t i = 0; i < COUNT_OF(runtime_hooks); i++) {
        uint8_t role = runtime_hooks[i].role;
        /* Wrappers elsewhere end up in libc's, and may have another jmp_buf. */
        if ((is_libc || role == ROLE_LOADER || role == ROLE_CATCH) &&
            image_find_export(module->image, runtime_hooks[i].symbol, &code))
            *APPEND(module->hooks, module->hook_count) = (struct hook){code, role, 0};
    }
    const char *registration = module->traits.host ? module->traits.host->registration_function : NULL;
    if (registration && image_find_export(module->image, registration, &code))
        *APPEND(module->hooks, module->hook_count) = (struct hook){code, ROLE_REGISTER, 0};
}

/* Frees come first, so that no block is ever tracked without them. */
static const struct heap_pattern allocator_patterns[] = {
    {"@(free|cfree|free_sized|free_aligned_sized|sdallocx|dallocx)", HEAP_FREE},
    {"@(realloc|rallocx)", HEAP_REALLOC},
    {"malloc", HEAP_MALLOC},
    {"@(valloc|pvalloc|mallocx|_Zn[wa]mSt11align_val_t*)", HEAP_SPECIAL_MALLOC},
    {"calloc", HEAP_CALLOC},
    {"@(memalign|aligned_alloc)", HEAP_MEMALIGN},
    {"posix_memalign", HEAP_POSIX_MEMALIGN},
    {"malloc_usable_size", HEAP_USABLE_SIZE},
};

/* The C++ runtime's new and delete end in malloc and free, so only --check needs to see them. An allocator's
 * own do not. */
static const struct heap_pattern operator_patterns[] = {
    {"_ZdlPv*", HEAP_DELETE},
    {"_ZdaPv*", HEAP_DELETE_ARRAY},
    {"_Znwm?(RKSt9nothrow_t)", HEAP_NEW},
    {"_Znam?(RKSt9nothrow_t)", HEAP_NEW_ARRAY},
};

static const struct heap_pattern descriptor_patterns[] = {
    {"@(close|__close_nocancel)", HEAP_CLOSE},
    {"fclose", HEAP_CLOSE_STREAM},
    {"closedir", HEAP_CLOSE_FOLDER},
    {"@(@(open|openat|creat|mkstemp|mkostemp)?(64)|__open?(at)?(64)_2|dup|socket|accept?(4)|memfd_create)",
     HEAP_OPEN},
    {"pipe?(2)", HEAP_OPEN_PAIR},
    {"@(fopen?(64)|tmpfile?(64)|popen)", HEAP_OPEN_STREAM},
    {"opendir", HEAP_OPEN_FOLDER},
    {"@(fdopen|fdopendir|_IO_file_doallocate)", HEAP_SERVE_STREAM},
    {"@(read|pread?(64)|recv?(from))", HEAP_FILL_BUFFER},
    {"@(write|pwrite?(64)|send?(to))", HEAP_SEND_BUFFER},
};

static const struct heap_pattern critical_patterns[] = {
    {"@(GOMP_@(critical?(_name)|ordered)_start|__kmpc_@(critical|ordered))", HEAP_ENTER_CRITICAL},
    {"@(GOMP_@(critical?(_name)|ordered)_end|__kmpc_end_@(critical|ordered))", HEAP_LEAVE_CRITICAL},
};

static int compare_hooks(const void *a, const void *b)
{
    return COMPARE(HEAP_FUNCTION_OF(((const struct hook *)a)->function),
                   HEAP_FUNCTION_OF(((const struct hook *)b)->function));
}

static bool may_be_operator(const char *name)
{
    return name[0] == '_' && name[1] == 'Z' && (name[2] == 'n' || name[2] == 'd');
}

static bool may_be_allocator(const char *name)
{
    return *name == '_' ? may_be_operator(name)
                        : strstr(name, "alloc") || strstr(name, "free") || strstr(name, "align");
}

static bool may_use_descriptor(const char *name)
{
    static const char *const parts[] = {"open",   "close",  "creat",      "temp", "tmpfile", "dup",  "pipe",
                                        "socket", "accept", "doallocate", "read", "write",   "recv", "send"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return false;
}

static bool may_be_critical(const char *name)
{
    return strstr(name, "critical") || strstr(name, "ordered");
}

#define HEAP_API(patterns, may_match) \
    (&(const struct heap_api){patterns, COUNT_OF(patterns), may_match, NULL, false})

static bool is_only_for_check(enum heap_function function)
{
    return function >= HEAP_FILL_BUFFER || function == HEAP_HOST_VECTOR || function == HEAP_USABLE_SIZE;
}

static void add_matches(struct module *module, const struct heap_api *api, bool for_check)
{
    size_t first = module->hook_count;
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(module->image); i-- > 0;) {
        if (!image_symbol(module->image, i, &symbol) || !symbol.is_function || !api->may_match(symbol.name))
            continue;
        for (const struct heap_pattern *pattern = api->patterns; pattern < api->patterns + api->pattern_count;
             pattern++)
            if ((for_check || !is_only_for_check(HEAP_FUNCTION_OF(pattern->function))) &&
                fnmatch(pattern->names, symbol.name, FNM_EXTMATCH) == 0)
                *APPEND(module->hooks, module->hook_count) =
                    (struct hook){symbol.code, ROLE_HEAP, pattern->function};
    }
    if (module->hook_count > first)
        memory_sort(module->hooks + first, module->hook_count - first, sizeof *module->hooks, compare_hooks);
}

/* A linker may have folded delete and delete[] into one function, which then says nothing of its caller. */
static void drop_if_folded(struct module *module, size_t first)
{
    for (size_t i = first; i < module->hook_count; i++)
        for (size_t j = first; j < i; j++)
            if (module->hooks[i].code.start == module->hooks[j].code.start &&
                module->hooks[i].function != module->hooks[j].function)
                module->hook_count = first;
}

void hook_sites_find(struct module *module, const struct tracer_options *options)
{
    find_runtime_hooks(module);
    if (!options->heap)
        return;
    const char *name = text_file_name(module->path);
    bool is_allocator = module->traits.is_runtime && !module->traits.is_loader;
    if (is_allocator)
        add_matches(module, HEAP_API(allocator_patterns, may_be_allocator), options->check);
    size_t first_operator = module->hook_count;
    if (is_allocator || (options->check && text_matches(name, "lib@(stdc++|c++|c++abi).so*")))
        add_matches(module, HEAP_API(operator_patterns, may_be_operator), options->check);
    if (!is_allocator)
        drop_if_folded(module, first_operator);
    /* Before glibc 2.34, libpthread has its own versions of some. */
    if (image_exports(module->image, "__libc_start_main") || text_matches(name, "libpthread[.-]*"))
        add_matches(module, HEAP_API(descriptor_patterns, may_use_descriptor), options->check);
    if (options->check && text_matches(name, "lib@(gomp|omp|iomp5)[.-]*"))
        add_matches(module, HEAP_API(critical_patterns, may_be_critical), options->check);
    for (const struct heap_api *api = module->traits.api_of ? module->traits.api_of->heap_api : NULL; api;
         api = api->more)
        if (!options->check || !api->is_uncheckable)
            add_matches(module, api, options->check);
}
