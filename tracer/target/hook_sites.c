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

/* Frees come first, so that no block is ever tracked without them. libstdc++'s new and delete end in malloc
 * and free, while an allocator's own do not. */
static const struct heap_pattern allocator_patterns[] = {
    {"@(free|cfree|free_sized|free_aligned_sized|sdallocx|dallocx|_Zd[la]Pv*)", HEAP_FREE},
    {"@(realloc|rallocx)", HEAP_REALLOC},
    {"@(malloc|valloc|pvalloc|mallocx|_Zn[wa]m*)", HEAP_MALLOC},
    {"calloc", HEAP_CALLOC},
    {"@(memalign|aligned_alloc)", HEAP_MEMALIGN},
    {"posix_memalign", HEAP_POSIX_MEMALIGN},
};

static int compare_hooks(const void *a, const void *b)
{
    return COMPARE(HEAP_FUNCTION_OF(((const struct hook *)a)->function),
                   HEAP_FUNCTION_OF(((const struct hook *)b)->function));
}

static bool may_be_allocator(const char *name)
{
    if (*name == '_')
        return name[1] == 'Z' && (name[2] == 'n' || name[2] == 'd');
    return strstr(name, "alloc") || strstr(name, "free") || strstr(name, "align");
}

static const struct heap_api allocator_api = {allocator_patterns, COUNT_OF(allocator_patterns),
                                              may_be_allocator};

static void add_matches(struct module *module, const struct heap_api *api)
{
    size_t first = module->hook_count;
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(module->image); i-- > 0;) {
        if (!image_symbol(module->image, i, &symbol) || !symbol.is_function || !api->may_match(symbol.name))
            continue;
        for (const struct heap_pattern *pattern = api->patterns; pattern < api->patterns + api->pattern_count;
             pattern++)
            if (fnmatch(pattern->names, symbol.name, FNM_EXTMATCH) == 0)
                *APPEND(module->hooks, module->hook_count) =
                    (struct hook){symbol.code, ROLE_HEAP, pattern->function};
    }
    if (module->hook_count > first)
        memory_sort(module->hooks + first, module->hook_count - first, sizeof *module->hooks, compare_hooks);
}

void hook_sites_find(struct module *module, bool for_heap)
{
    find_runtime_hooks(module);
    if (for_heap && module->traits.is_runtime && !module->traits.is_loader)
        add_matches(module, &allocator_api);
    if (for_heap && module->traits.api_of && module->traits.api_of->heap_api)
        add_matches(module, module->traits.api_of->heap_api);
}
