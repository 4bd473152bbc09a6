#include "symbols/debug_info.h"

#include "base/memory.h"
#include "symbols/arch/reference.h"
#include "symbols/demangle.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

/* These bound the work that damaged DWARF can cause. */
enum {
    DEEPEST_NESTING = 128,
    MOST_RANGES = 1 << 20
};

/* We index ranges ourselves: libdw's look-up needs .debug_aranges, which clang leaves out, and misses
 * functions nested in others (OpenMP regions, Fortran's CONTAINS). */
struct span {
    struct address_range code;
    Dwarf_Die die;
    size_t unit;
};

struct span_list {
    struct span *spans;
    size_t count;
};

struct unit {
    Dwarf_Die lines, tree; /* These are the same unless the DWARF is split. */
    struct span_list functions;
    bool indexed;
};

struct debug_info {
    const struct image *image;
    struct string_pool *strings;
    struct unit *units;
    size_t unit_count;
    struct span_list unit_spans;
};

static void add_spans(const struct debug_info *info, struct span_list *list, Dwarf_Die *die, size_t unit)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t next = 0;
    for (int i = 0; i < MOST_RANGES && (next = dwarf_ranges(die, next, &base, &start, &end)) > 0; i++)
        /* Code that the linker discarded is left at address 0 or 1. */
        if (start > 1 && start < end && image_is_code(info->image, start))
            *APPEND(list->spans, list->count) = (struct span){{start, end}, *die, unit};
}

static struct span *span_at(const struct span_list *list, uint64_t address)
{
    return range_search(list->spans, list->count, sizeof *list->spans, address);
}

struct debug_info *debug_info_open(Dwarf *dwarf, const struct image *image, struct string_pool *strings)
{
    struct debug_info *info = memory_zeroed(sizeof *info);
    *info = (struct debug_info){.image = image, .strings = strings};
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t type;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_spans(info, &info->unit_spans, &die, info->unit_count);
        *APPEND(info->units, info->unit_count) =
            (struct unit){.lines = die, .tree = type == DW_UT_skeleton && split.addr ? split : die};
    }
    memory_sort(info->unit_spans.spans, info->unit_spans.count, sizeof(struct span), range_compare);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->unit_count; i++)
        free(info->units[i].functions.spans);
    free(info->units);
    free(info->unit_spans.spans);
    free(info);
}

static void index_functions(const struct debug_info *info, struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        if (dwarf_tag(&die) == DW_TAG_subprogram)
            add_spans(info, &unit->functions, &die, 0);
        index_functions(info, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *full_path(struct debug_info *info, struct unit *unit, const char *file)
{
    if (!file)
        return NULL;
    const char *folder = string_attribute(&unit->lines, DW_AT_comp_dir);
    bool join = file[0] != '/' && folder && folder[0] == '/';
    AUTO_FREE char *path = join ? text_format("%s/%s", folder, file) : text_copy(file);
    for (char *dot; (dot = strstr(path, "/./"));)
        memmove(dot, dot + 2, strlen(dot + 2) + 1);
    return string_pool_add(info->strings, text_starts_with(path, "./") ? path + 2 : path);
}

/* File numbers belong to the unit that holds the attribute, which with LTO or dwz is not ours. */
static const char *file_attribute(struct debug_info *info, struct unit *unit, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die owner;
    Dwarf_Files *files;
    Dwarf_Half version;
    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        !dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) ||
        (number == 0 && version < 5) || dwarf_getsrcfiles(&owner, &files, NULL) != 0)
        return NULL;
    return full_path(info, unit, dwarf_filesrc(files, number, NULL, NULL));
}

bool debug_info_is_fortran(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 || language == DW_LANG_Fortran95 ||
           language == DW_LANG_Fortran03 || language == DW_LANG_Fortran08;
}

/* GCC names a lambda only `operator()`, but its object pointer gives it away. */
static bool is_lambda(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Die object;
    return dwarf_formref_die(dwarf_attr_integrate(function, DW_AT_object_pointer, &attribute), &object) &&
           strcmp(string_attribute(&object, DW_AT_name) ?: "", "__closure") == 0;
}

static void name_function(struct debug_info *info, struct unit *unit, Dwarf_Die *die,
                          struct source_frame *frame)
{
    const char *linkage =
        string_attribute(die, DW_AT_linkage_name) ?: string_attribute(die, DW_AT_MIPS_linkage_name);
    const char *plain = is_lambda(die) ? "lambda" : string_attribute(die, DW_AT_name);
    /* The compiler adds Fortran's trailing underscore, so the name in the source is the better one. */
    frame->named_by_source =
        plain && debug_info_is_fortran(&unit->tree) && !(linkage && strstr(linkage, "_MOD_"));
    AUTO_FREE char *name = linkage && !frame->named_by_source ? demangle(linkage) : NULL;
    if (name || plain)
        frame->function = string_pool_add(info->strings, name ?: plain);
    frame->function_file = file_attribute(info, unit, die, DW_AT_decl_file);
}

static bool find_inlined_call(Dwarf_Die *scope, uint64_t address, Dwarf_Die *found, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
            *found = die;
            return true;
        }
        bool block = tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (block && find_inlined_call(&die, address, found, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* Unoptimised code keeps each variable in one place in memory. */
static bool has_variable_outside_memory(Dwarf_Die *scope, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_NESTING || dwarf_child(scope, &die) != 0)
        return false;
    do {
        Dwarf_Attribute location;
        Dwarf_Op *steps;
        size_t count;
        if (dwarf_attr(&die, DW_AT_location, &location) &&
            (dwarf_getlocation(&location, &steps, &count) != 0 ||
             (count && steps->atom >= DW_OP_reg0 && steps->atom <= DW_OP_reg31)))
            return true;
        if (has_variable_outside_memory(&die, depth + 1))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

static bool keeps_frame_pointer(Dwarf_Die *function)
{
    Dwarf_Attribute base;
    Dwarf_Op *steps;
    size_t count;
    return dwarf_attr(function, DW_AT_frame_base, &base) && dwarf_getlocation(&base, &steps, &count) == 0 &&
           count == 1 && steps->atom == DW_OP_reg0 + DWARF_FRAME_POINTER;
}

/* GCC records its options. Clang does not, but describes a function's calls only when it optimises. Before
 * DWARF 4 it never does, so the function must also look unoptimised. */
static bool is_unoptimized(struct unit *unit, Dwarf_Die *function)
{
    const char *producer = string_attribute(&unit->tree, DW_AT_producer) ?: "", *level = NULL;
    for (const char *at = producer; (at = strstr(at, " -O")); at++)
        level = at + strlen(" -O");
    if (level)
        return *level == '0';
    if (text_starts_with(producer, "GNU "))
        return strstr(producer, " -");
    return strstr(producer, "clang version") && !dwarf_hasattr(function, DW_AT_call_all_calls) &&
           !dwarf_hasattr(function, DW_AT_GNU_all_call_sites) && keeps_frame_pointer(function) &&
           !has_variable_outside_memory(function, 0);
}

/* Lists the frames from the outermost. Each but the last gets the line from which the next was called. */
static size_t list_scopes(struct debug_info *info, struct unit *unit, uint64_t address,
                          struct source_frame *frames)
{
    frames[0] = (struct source_frame){0};
    struct span *function = span_at(&unit->functions, address);
    if (!function)
        return 1;
    Dwarf_Die scope = function->die, call;
    name_function(info, unit, &scope, &frames[0]);
    frames[0].unoptimized = is_unoptimized(unit, &scope);
    size_t count = 1;
    for (; count < MOST_SOURCE_FRAMES && find_inlined_call(&scope, address, &call, 0); count++) {
        Dwarf_Attribute attribute;
        Dwarf_Word line = 0;
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line);
        frames[count - 1].file = file_attribute(info, unit, &call, DW_AT_call_file);
        frames[count - 1].line = (unsigned)line;
        frames[count] = (struct source_frame){.function = "[inlined]", .inlined = true};
        name_function(info, unit, &call, &frames[count]);
        scope = call;
    }
    return count;
}

static void set_line(struct debug_info *info, struct unit *unit, Dwarf_Line *line, struct source_frame *frame)
{
    int number;
    if (line && dwarf_lineno(line, &number) == 0 && number > 0) {
        frame->file = full_path(info, unit, dwarf_linesrc(line, NULL, NULL));
        frame->line = (unsigned)number;
    }
}

void debug_info_find_line(struct debug_info *info, uint64_t address, struct source_frame *frame)
{
    const struct span *span = span_at(&info->unit_spans, address);
    if (span)
        set_line(info, &info->units[span->unit], dwarf_getsrc_die(&info->units[span->unit].lines, address),
                 frame);
}

void debug_info_find_first_line(struct debug_info *info, uint64_t address, struct source_frame *frame)
{
    const struct span *span = span_at(&info->unit_spans, address);
    Dwarf_Lines *lines;
    size_t count;
    if (!span || dwarf_getsrclines(&info->units[span->unit].lines, &lines, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *line = dwarf_onesrcline(lines, i);
        Dwarf_Addr start;
        bool is_end, is_statement;
        if (dwarf_lineaddr(line, &start) == 0 && start == address &&
            dwarf_lineendsequence(line, &is_end) == 0 && !is_end &&
            dwarf_linebeginstatement(line, &is_statement) == 0 && is_statement) {
            set_line(info, &info->units[span->unit], line, frame);
            return;
        }
    }
}

size_t debug_info_resolve(struct debug_info *info, uint64_t address, struct source_frame *frames)
{
    const struct span *span = span_at(&info->unit_spans, address);
    if (!span)
        return 0;
    struct unit *unit = &info->units[span->unit];
    if (!unit->indexed) {
        index_functions(info, unit, &unit->tree, 0);
        memory_sort(unit->functions.spans, unit->functions.count, sizeof(struct span), range_compare);
        unit->indexed = true;
    }

    struct source_frame outermost_first[MOST_SOURCE_FRAMES];
    size_t count = list_scopes(info, unit, address, outermost_first);
    for (size_t i = 0; i < count; i++)
        frames[i] = outermost_first[count - 1 - i];

    debug_info_find_line(info, address, frames);
    return count;
}

const char *debug_info_unit_source(struct debug_info *info, size_t index)
{
    struct unit *unit = index < info->unit_count ? &info->units[index] : NULL;
    return unit ? full_path(info, unit, string_attribute(&unit->tree, DW_AT_name) ?: "") : NULL;
}
