#include "tracer/target/hook_sites.h"

#include "base/memory.h"
#include "wire/stub.h"

#include <fnmatch.h>
#include <string.h>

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
    return COMPARE(((const struct hook *)a)->function, ((const struct hook *)b)->function);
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
                    (struct hook){symbol.code, ROLE_HEAP, (uint8_t)pattern->function};
    }
    if (module->hook_count > first)
        memory_sort(module->hooks + first, module->hook_count - first, sizeof *module->hooks, compare_hooks);
}

void heap_hooks_find(struct module *module)
{
    struct image *image = module->image;
    if (module->is_runtime && !image_exports(image, "_dl_debug_state"))
        add_matches(module, &allocator_api);
    if (module->api_of && module->api_of->heap_api)
        add_matches(module, module->api_of->heap_api);
}
