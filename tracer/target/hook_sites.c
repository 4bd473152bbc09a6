#include "tracer/target/hook_sites.h"

#include "base/memory.h"
#include "wire/heap_table.h"
#include "wire/stub.h"

#include <fnmatch.h>
#include <string.h>

struct pattern {
    const char *names;
    enum heap_function function;
};

/* Frees come first, so that no block is ever tracked without them. libstdc++'s new and delete end in malloc
 * and free, while an allocator's own do not. */
static const struct pattern of_allocators[] = {
    {"@(free|cfree|free_sized|free_aligned_sized|sdallocx|dallocx|_Zd[la]Pv*)", HEAP_FREE},
    {"@(realloc|rallocx)", HEAP_REALLOC},
    {"@(malloc|valloc|pvalloc|mallocx|_Zn[wa]m*)", HEAP_MALLOC},
    {"calloc", HEAP_CALLOC},
    {"@(memalign|aligned_alloc)", HEAP_MEMALIGN},
    {"posix_memalign", HEAP_POSIX_MEMALIGN},
};

#define VERSIONS "?(_interleaved|_730|_800)"

static const struct pattern of_hosts[] = {
    {"mxFree" VERSIONS, HEAP_FREE},
    {"mxDestroyArray" VERSIONS, HEAP_DESTROY_ARRAY},
    {"R_chk_realloc", HEAP_REALLOC},
    {"R_chk_calloc", HEAP_CALLOC},
    {"mxRealloc" VERSIONS, HEAP_HOST_REALLOC},
    {"mxMalloc" VERSIONS, HEAP_HOST_MALLOC},
    {"mxArrayTo?(UTF8)String" VERSIONS, HEAP_HOST_STRING},
    {"mxCalloc" VERSIONS, HEAP_HOST_CALLOC},
    {"@(mxCreate?(Uninit)@(Cell|Char|Double|Logical|Numeric|Struct)@(Array|Matrix|Scalar)|mxCreate@(String|"
     "Sparse|SparseLogicalMatrix|CharMatrixFromStrings)|mxDuplicateArray)" VERSIONS,
     HEAP_HOST_CREATE},
    {"mexMakeMemoryPersistent" VERSIONS, HEAP_KEEP_MEMORY},
    {"mexMakeArrayPersistent" VERSIONS, HEAP_KEEP_ARRAY},
    {"mxSetCell" VERSIONS, HEAP_SET_CELL},
    {"mxSetField" VERSIONS, HEAP_SET_FIELD},
    {"mxSetFieldByNumber" VERSIONS, HEAP_SET_FIELD_BY_NUMBER},
};

static int compare_hooks(const void *a, const void *b)
{
    return COMPARE(((const struct hook *)a)->function, ((const struct hook *)b)->function);
}

/* The host waits meanwhile, and the patterns are slow. */
static bool is_likely(const char *name)
{
    if (*name == '_')
        return name[1] == 'Z' && (name[2] == 'n' || name[2] == 'd');
    return strstr(name, "alloc") || strstr(name, "free") || strstr(name, "align") ||
           strstr(name, "Persistent") || (name[0] == 'm' && name[1] == 'x' && strchr("ACDFS", name[2]));
}

static void add_matches(struct module *module, const struct pattern *patterns, size_t count)
{
    size_t first = module->hook_count;
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(module->image); i-- > 0;) {
        if (!image_symbol(module->image, i, &symbol) || !symbol.is_function || !is_likely(symbol.name))
            continue;
        for (const struct pattern *pattern = patterns; pattern < patterns + count; pattern++)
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
        add_matches(module, of_allocators, COUNT_OF(of_allocators));
    if (module->is_part_of_host && (module->host || image_exports(image, "mxMalloc")))
        add_matches(module, of_hosts, COUNT_OF(of_hosts));
}
