#include "symbols/named_entries.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/file_symbols.h"
#include "symbols/frame_table.h"

#include <ctype.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fnmatch.h>
#include <string.h>

/* Mangled names spell identifiers out, which spares demangling nearly all of them. */
static bool holds_last_identifier(const char *symbol, const char *wanted)
{
    const char *end = wanted + strcspn(wanted, "(<"), *start = end;
    while (start > wanted && (isalnum((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    return strstr(wanted, "operator") || strstr(symbol, "_MOD_") || strchr(symbol, '.') ||
           memmem(symbol, strlen(symbol), start, (size_t)(end - start));
}

/* Leaves out template arguments, ABI tags, the parameters and a template's result type. */
static void reduce_to_name(char *readable)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *to = readable;
    int depth = 0;
    for (const char *from = readable; *from; from++) {
        if (text_starts_with(from, anonymous)) {
            from += strlen(anonymous) - 1;
        } else if (*from == '(' && !depth) {
            /* What follows the parameters with :: is a lambda or a local class, not the function. */
            to = strstr(from, ")::") || strstr(from, " const::") ? readable : to;
            break;
        } else if (strchr("<>[]", *from)) {
            depth += strchr("<[", *from) ? 1 : -1;
        } else if (!depth && *from == ' ') {
            to = readable;
        } else if (!depth) {
            *to++ = *from;
        }
    }
    *to = '\0';
}

/* Tells whether `wanted` is the whole name, apart from scopes or a result type in front, and parameters or
 * `const` behind. */
static bool is_spelled_out(const char *wanted, const char *readable, bool ignores_case)
{
    size_t length = strlen(wanted);
    int depth = 0;
    for (const char *at = readable; *at && *at != '('; at++) {
        bool starts = !depth && (at == readable || at[-1] == ':' || at[-1] == ' ');
        if (starts && (ignores_case ? strncasecmp : strncmp)(at, wanted, length) == 0 &&
            (!at[length] || at[length] == '(' || strcmp(at + length, " const") == 0))
            return !strstr(at, ")::") && !strstr(at, " const::");
        depth += (*at == '<') - (*at == '>');
    }
    return false;
}

bool named_entry_matches(const char *wanted, const char *symbol)
{
    /* Parts of a function (.part, .cold, ._omp_fn) are entered from inside it, which does not count as a
     * call. */
    const char *suffix = symbol + strcspn(symbol, ".@");
    if (!holds_last_identifier(symbol, wanted) ||
        fnmatch("?(.+([0-9]))*(.@(constprop|isra|lto_priv|llvm|__uniq).+([0-9]))?(@*)", suffix,
                FNM_EXTMATCH) != 0)
        return false;
    size_t length = strlen(wanted), stem = (size_t)(suffix - symbol);
    /* A Fortran procedure inside another has a number after its name. */
    bool is_fortran = strstr(symbol, "_MOD_") || (*suffix == '.' && isdigit((unsigned char)suffix[1]));
    if ((is_fortran ? strncasecmp : strncmp)(symbol, wanted, length) == 0 && stem == length)
        return true;
    if (text_starts_with(symbol, "_ZT")) /* This is a thunk, which only leads to the function. */
        return false;
    AUTO_FREE char *readable = demangle(symbol);
    if (is_spelled_out(wanted, readable, is_fortran))
        return true;
    reduce_to_name(readable);
    return is_spelled_out(wanted, readable, is_fortran);
}

/* Returns the size in words, or 0 if the file does not say. */
static uint64_t size_of_parameters(Dwarf *dwarf, uint64_t address)
{
    Dwarf_Die unit, *found = NULL, parameter, type;
    int count = dwarf_addrdie(dwarf, address, &unit) ? dwarf_getscopes(&unit, address, &found) : 0;
    AUTO_FREE Dwarf_Die *scopes = found;
    uint64_t words = 0;
    for (int i = 0; i < count; i++) {
        if (dwarf_tag(&scopes[i]) != DW_TAG_subprogram)
            continue;
        for (int end = dwarf_child(&scopes[i], &parameter); !end;
             end = dwarf_siblingof(&parameter, &parameter)) {
            Dwarf_Attribute attribute;
            Dwarf_Word size;
            if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
                continue;
            /* Fortran passes addresses, whatever the type. */
            bool sized = !debug_info_is_fortran(&unit) &&
                         dwarf_formref_die(dwarf_attr_integrate(&parameter, DW_AT_type, &attribute), &type) &&
                         dwarf_aggregate_size(&type, &size) == 0;
            words += sized ? howmany(size, sizeof(uint64_t)) : 1;
        }
    }
    return words;
}

uint64_t named_entry_parameter_words(struct image *image, uint64_t address)
{
    Dwarf *dwarf = dwarf_begin(image->fd, DWARF_C_READ);
    uint64_t words = dwarf ? size_of_parameters(dwarf, address) : 0;
    dwarf_end(dwarf);
    return words;
}

struct search {
    struct image *image;
    char *const *names;
    size_t name_count;
    unsigned stack_arguments;
    struct module_role *role;
    Dwarf *dwarf;
};

static const char *obstacle_for(struct search *search, const struct file_symbol *symbol)
{
    if (symbol->type == STT_GNU_IFUNC)
        return "it only picks one of several versions when it is loaded; give --entry the version that shows "
               "among the functions";
    if (strcmp(symbol->name, "_start") == 0)
        return "it is jumped to, not called";
    search->dwarf = search->dwarf ?: dwarf_begin(search->image->fd, DWARF_C_READ);
    bool too_large =
        search->dwarf && size_of_parameters(search->dwarf, symbol->code.start) > search->stack_arguments;
    return too_large ? "its arguments take more room than a probe can pass on" : NULL;
}

static bool is_fortran_name(const char *wanted, const char *symbol)
{
    size_t length = strlen(wanted);
    return strncasecmp(symbol, wanted, length) == 0 && strcmp(symbol + length, "_") == 0;
}

static void consider(const struct file_symbol *symbol, void *context)
{
    struct search *search = context;
    struct module_role *role = search->role;
    if ((symbol->type != STT_FUNC && symbol->type != STT_GNU_IFUNC) ||
        !image_is_code(search->image, symbol->code.start))
        return;
    for (size_t i = 0; i < search->name_count; i++) {
        const char *wanted = search->names[i];
        /* A C wrapper and the Fortran routine behind it may differ only by the underscore. */
        if (!named_entry_matches(wanted, symbol->name) &&
            (!is_fortran_name(wanted, symbol->name) || image_exports(search->image, wanted)))
            continue;
        struct address_range code = symbol->code;
        struct frame_record record;
        if (code.end == code.start && frame_table_find(search->image, code.start, &record))
            code.end = record.function.end;
        *APPEND(role->entries, role->entry_count) =
            (struct entry_point){.name = text_copy(wanted),
                                 .symbol = text_copy(symbol->name),
                                 .code = code,
                                 .kind = ENTRY_NAMED,
                                 .callers = CALLERS_ALL,
                                 .stack_arguments = search->stack_arguments,
                                 .obstacle = obstacle_for(search, symbol)};
        return;
    }
}

void named_entries_find(struct image *image, char *const *names, size_t name_count, unsigned stack_arguments,
                        struct module_role *role)
{
    struct search search = {image, names, name_count, stack_arguments, role, NULL};
    if (name_count)
        file_symbols_visit(image, consider, &search);
    dwarf_end(search.dwarf);
}
