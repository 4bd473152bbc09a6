#include "tracer/hosts/r_routines.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/frame_table.h"
#include "symbols/hosts/r.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* This is R's limit, less those in registers. R does not always check the count in a table. */
    STACK_ARGUMENTS = 65 - 6,
    MOST_ROUTINES = 20000,   /* This bounds one table, which may be damaged. */
    MOST_UNCONFIRMED = 2000, /* This bounds the unconfirmed entries of one library. */
    LONGEST_NAME = 256,
};

static bool read_name(const struct address_space *space, remote_address address, char name[LONGEST_NAME])
{
    name[remote_read_some(space->memory, address, name, LONGEST_NAME - 1)] = '\0';
    return *name;
}

/* Takes over the point's strings. */
static void add_routine(struct tracees *tracees, const struct module *module, struct entry_point point)
{
    point.callers = CALLERS_IN_INTERPRETER;
    point.caller = &r_host;
    module_registry_add_entry(&tracees->modules, module, point);
}

static void add_export(struct tracees *tracees, const struct module *module, const char *symbol,
                       struct address_range code, enum entry_kind kind)
{
    code.end = MAX(code.end, code.start + 1);
    add_routine(
        tracees, module,
        (struct entry_point){
            .name = r_routine_name(symbol, module_registry_record(&tracees->modules, module)->has_fortran),
            .symbol = text_copy(symbol),
            .code = code,
            .kind = kind,
            .stack_arguments = STACK_ARGUMENTS});
}

/* Marks the module as a library of R's, and returns whether it is watched. */
static bool take_for_library(struct tracees *tracees, const struct module *module)
{
    if (module->traits.host || module->traits.is_runtime)
        return false;
    if (!r_is_base_library(module->path))
        module_registry_watch(&tracees->modules, module);
    struct module_record *record = module_registry_record(&tracees->modules, module);
    if (module->watched && record->library_of != &r_host) {
        record->library_of = &r_host;
        record->has_fortran = r_has_fortran(module->image);
    }
    return module->watched;
}

/* A handle of the loader's points to its record of the file. */
static const struct module *module_of_handle(const struct address_space *space, remote_address handle)
{
    struct {
        remote_address bias, name, dynamic_section;
    } link_map;
    const struct mapping *mapping = remote_read(space->memory, handle, &link_map, sizeof link_map)
                                        ? layout_find(space->layout, link_map.dynamic_section)
                                        : NULL;
    return mapping && mapping->bias == link_map.bias ? mapping->module : NULL;
}

const struct module *r_routines_add_library(struct tracees *tracees, const struct address_space *space,
                                            remote_address handle)
{
    const struct module *module = module_of_handle(space, handle);
    return module && take_for_library(tracees, module) ? module : NULL;
}

/* R also looks up a function of the BLAS just to learn its file, and other code may look up anything. */
static bool seeks_routine(struct tracees *tracees, const struct address_space *space, remote_address handle)
{
    const struct module *module = module_of_handle(space, handle);
    return module &&
           (module->watched || tracees->options->module_pattern_count || r_is_base_library(module->path));
}

void r_routines_add_table(struct tracees *tracees, const struct address_space *space,
                          enum r_interface interface, remote_address table, size_t most)
{
    struct {
        remote_address name, function;
        int32_t argument_count;
    } row;
    /* For .C and .Fortran, a row also has a pointer to the arguments' types. */
    size_t row_size = sizeof row + (interface == R_DOT_C || interface == R_DOT_FORTRAN ? 8 : 0);
    char name[LONGEST_NAME];
    for (size_t i = 0; table && i < MIN(most, MOST_ROUTINES) &&
                       remote_read(space->memory, table + i * row_size, &row, sizeof row) && row.name;
         i++) {
        const struct mapping *mapping = layout_find_code(space->layout, row.function);
        if (!mapping || mapping->module->traits.host || mapping->module->traits.is_runtime ||
            !read_name(space, row.name, name))
            continue;
        uint64_t start = row.function - mapping->bias;
        struct frame_record record;
        bool is_known = frame_table_find(mapping->module->image, start, &record);
        add_routine(
            tracees, mapping->module,
            (struct entry_point){.name = text_copy(name),
                                 .symbol = text_copy(name),
                                 .code = {start, is_known ? record.function.end : start + 1},
                                 .kind = ENTRY_ROUTINE,
                                 .stack_arguments = interface == R_DOT_EXTERNAL ? 0 : STACK_ARGUMENTS,
                                 .argument_count =
                                     interface == R_DOT_EXTERNAL ? 1 : (unsigned)MAX(row.argument_count, 0),
                                 .obstacle = is_known ? NULL : "it has no unwind table to give its extent"});
    }
}

void r_routines_add_unconfirmed(struct tracees *tracees, const struct module *module)
{
    struct dynamic_symbol symbol;
    size_t count = 0;
    for (size_t i = image_symbol_count(module->image); i-- > 0;)
        if (image_symbol(module->image, i, &symbol) && symbol.is_function && r_may_call(symbol.name) &&
            ++count <= MOST_UNCONFIRMED)
            add_export(tracees, module, symbol.name, symbol.code, ENTRY_UNCONFIRMED);
    if (count > MOST_UNCONFIRMED)
        queue_warning(tracees->queue,
                      "%s exports %zu functions, and on attach only %d are watched for calls from R. Start R "
                      "under mextop to count them all.",
                      module->path, count, MOST_UNCONFIRMED);
}

static bool add_where_exported(struct tracees *tracees, const struct layout *layout, const char *name,
                               bool in_r_libraries)
{
    bool found = false;
    struct address_range code;
    for (size_t i = 0; i < layout->count; i++) {
        const struct module *module = layout->mappings[i].module;
        if (module &&
            (module_registry_record(&tracees->modules, module)->library_of == &r_host) == in_r_libraries &&
            image_find_export(module->image, name, &code) && take_for_library(tracees, module)) {
            add_export(tracees, module, name, code, ENTRY_ROUTINE);
            found = true;
        }
    }
    return found;
}

bool r_routines_on_lookup(struct tracees *tracees, const struct thread *thread, const registers *values)
{
    const struct address_space *space = thread->process->space;
    char name[LONGEST_NAME];
    if (!read_name(space, arch_argument(values, 1), name))
        return false;
    if (text_starts_with(name, "R_init_"))
        return r_routines_add_library(tracees, space, arch_argument(values, 0));

    /* R tries one library after another, and we hear of each name only once. dlsym also searches the
     * libraries that one depends on. */
    return !text_starts_with(name, "R_unload_") &&
           (add_where_exported(tracees, space->layout, name, true) ||
            (seeks_routine(tracees, space, arch_argument(values, 0)) &&
             add_where_exported(tracees, space->layout, name, false)));
}

bool r_routines_on_register(struct tracees *tracees, const struct thread *thread, const registers *values)
{
    const struct address_space *space = thread->process->space;
    struct {
        remote_address path, name, handle;
    } library;
    if (!remote_read(space->memory, arch_argument(values, 0), &library, sizeof library) ||
        !r_routines_add_library(tracees, space, library.handle))
        return false;

    for (int i = 0; i < R_INTERFACES; i++)
        r_routines_add_table(tracees, space, i, arch_argument(values, 1 + (unsigned)i), SIZE_MAX);
    return true;
}
