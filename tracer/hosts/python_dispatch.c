#include "tracer/hosts/python_dispatch.h"

#include "base/memory.h"
#include "symbols/arch/cross_references.h"
#include "symbols/frame_table.h"
#include "symbols/hosts/python_entries.h"
#include "symbols/hosts/python_names.h"
#include "symbols/libraries.h"

#include <inttypes.h>
#include <string.h>

/* The first five are offsets after an object's head, and the last three in pybind11's function_record. */
enum {
    UFUNC_NAME = 40,
    NANOBIND_CODE = 56,
    NANOBIND_NAME = 88,
    NANOBIND_SCOPE = 104,
    CFFI_ADDRESS = 8,
    PYBIND_METHOD = 96, /* Releases with more flags have this and what follows a word later. */
    PYBIND_SCOPE = 104,
    PYBIND_NEXT = 120,
    MOST_OVERLOADS = 1000,
    MODULE_FIELDS = 6,
};

static const struct module *module_at(const struct python_call *call, remote_address address)
{
    const struct mapping *mapping = layout_find(call->modules, address);
    return mapping && mapping->module ? mapping->module : call->entry->module;
}

static struct entry *entry_named(const struct python_call *call, const struct module *module,
                                 const char *scope, const char *name, const char *method)
{
    AUTO_FREE char *home = python_module_name(module->path);
    AUTO_FREE char *whole = text_format("%s%s%s%s", scope, *scope ? "." : "", name, method);
    AUTO_FREE char *symbol = text_format("%s.%s", home, whole);
    return module->watched ? module_registry_entry_named(&call->tracees->modules, module, whole, symbol,
                                                         (struct address_range){0}, &call->entry->point)
                           : NULL;
}

static struct key_recipe by_name(size_t record, size_t name)
{
    return (struct key_recipe){KEY_OF_NAME, (uint8_t)record, (uint8_t)name};
}

/* A class's own name may lack its module, as with nanobind before Python 3.12. */
static bool name_module_of_class(const struct python_call *call, remote_address type, char name[LONGEST_NAME])
{
    remote_address members = python_call_type_field(call, type, TYPE_DICTIONARY);
    remote_address text = python_dict_find(&call->layout, call->memory, members, "__module__");
    return python_read_text(&call->layout, call->memory, text, name, LONGEST_NAME);
}

static bool name_module(const struct python_call *call, remote_address module, char name[LONGEST_NAME])
{
    for (size_t i = 0; i < MODULE_FIELDS; i++) {
        remote_address text = python_call_word(call, module + call->layout.head + i * WORD);
        if (python_read_text(&call->layout, call->memory, text, name, LONGEST_NAME))
            return true;
    }
    return false;
}

/* The scope is what lies between the extension and the function, such as "inner.Counter". Two submodules may
 * each have a class of one name. */
static void name_scope(const struct python_call *call, const struct module *module, remote_address scope,
                       char name[LONGEST_NAME])
{
    char whole[LONGEST_NAME], class_name[LONGEST_NAME] = "";
    remote_address type = python_call_type_of(call, scope);
    bool is_class = type && type != call->layout.module_type;
    if (is_class)
        python_call_string(call, python_call_type_field(call, scope, 0), class_name);
    if (!(is_class ? name_module_of_class(call, scope, whole) : name_module(call, scope, whole)))
        *whole = '\0';
    AUTO_FREE char *home = python_module_name(module->path), *path = text_format(".%s.", whole),
                   *part = text_format(".%s.", home);
    const char *below = "";
    for (const char *found = path; (found = strstr(found, part)); found++)
        below = found + strlen(part);
    snprintf(name, LONGEST_NAME, "%.*s%s", (int)(strlen(below) - (*below && !is_class)), below,
             python_last_name(class_name));
}

/* A function that has no name is a property's, or was made for one use. */
static struct identity of_binding(const struct python_call *call, struct key_recipe key,
                                  remote_address record, const struct module *module, remote_address scope)
{
    char name[LONGEST_NAME], scope_name[LONGEST_NAME];
    if (!python_call_string(call, python_call_word(call, record + key.field), name))
        return (struct identity){.key = key};
    name_scope(call, module, scope, scope_name);
    return (struct identity){entry_named(call, module, scope_name, name, ""), key};
}

/* Only one record among a function's overloads has the PyMethodDef. */
static bool is_dispatched_here(const struct python_call *call, remote_address record, size_t shift)
{
    for (size_t i = 0; record && i < MOST_OVERLOADS; i++) {
        remote_address method = python_call_word(call, record + PYBIND_METHOD + shift);
        if (method)
            return python_call_word(call, method + offsetof(struct python_method, function)) ==
                   call->function;
        record = python_call_word(call, record + PYBIND_NEXT + shift);
    }
    return false;
}

static struct identity of_pybind11(const struct python_call *call)
{
    remote_address record = python_call_word(call, call->self + call->layout.head);
    for (size_t shift = 0; shift <= WORD; shift += WORD)
        if (is_dispatched_here(call, record, shift))
            return of_binding(call, by_name(call->layout.head, 0), record, call->entry->module,
                              python_call_word(call, record + PYBIND_SCOPE + shift));
    return (struct identity){0};
}

/* The dispatcher may lie in a library that several extensions share. */
static struct identity of_nanobind(const struct python_call *call)
{
    remote_address fields = call->self + call->layout.head,
                   code = python_call_word(call, fields + NANOBIND_CODE);
    char name[LONGEST_NAME];
    const struct address_space *space = call->memory.context;
    if (!layout_find_code(call->modules, code) ||
        !remote_read(space->memory, python_call_word(call, fields + NANOBIND_NAME), name, 1))
        return (struct identity){0};
    return of_binding(call, by_name(0, call->layout.head + NANOBIND_NAME), call->self, module_at(call, code),
                      python_call_word(call, fields + NANOBIND_SCOPE));
}

/* A ufunc's name lies in the file that defines it, which need not be numpy's. */
static struct identity of_ufunc(const struct python_call *call, const char *method)
{
    struct key_recipe key = by_name(0, call->layout.head + UFUNC_NAME);
    remote_address text = python_call_word(call, call->self + key.field);
    char name[LONGEST_NAME];
    AUTO_FREE char *suffix = text_format("%s%s", *method ? "." : "", method);
    return (struct identity){python_call_string(call, text, name)
                                 ? entry_named(call, module_at(call, text), "", name, suffix)
                                 : NULL,
                             key};
}

/* A function such as cos has a version for each kind of processor, and only the code that picks one is named.
 */
static bool find_chooser(struct image *image, uint64_t version, struct dynamic_symbol *found)
{
    struct dynamic_symbol symbol;
    *found->name = '\0';
    for (size_t i = image_symbol_count(image); i-- > 0;) {
        if (!image_symbol(image, i, &symbol) || !symbol.is_chooser ||
            (*found->name && strlen(symbol.name) >= strlen(found->name)))
            continue;
        size_t count;
        AUTO_FREE uint64_t *versions = cross_references_from(image, symbol.code, &count);
        while (count--)
            *found = versions[count] == version ? symbol : *found;
    }
    return *found->name;
}

/* A function that --entry names has a probe of its own. A library such as the BLAS stays a library, although
 * a package asks it for its number of threads. */
static struct entry *entry_at_address(const struct python_call *call, remote_address address)
{
    const struct mapping *mapping = layout_find_code(call->modules, address);
    const struct module *module = mapping ? mapping->module : NULL;
    if (!module || (module->traits.is_part_of_host && !module->watched) || mapping->ours)
        return NULL;
    uint64_t start = address - mapping->bias;
    const struct entry *probed = module_entry_at(module, start);
    if (!module->traits.serves_interpreter && !library_is_well_known(text_file_name(module->path)))
        module_registry_watch(&call->tracees->modules, module);
    if ((probed && !probed->point.is_provisional) ||
        (!module->watched && call->tracees->options->module_pattern_count))
        return NULL;
    struct dynamic_symbol symbol;
    struct frame_record record = {{start, start + 1}, 0};
    frame_table_find(module->image, start, &record);
    if (!image_export_starting_at(module->image, start, &symbol) &&
        !find_chooser(module->image, start, &symbol))
        snprintf(symbol.name, sizeof symbol.name, "%.200s+0x%" PRIx64, text_file_name(module->path), start);
    return module_registry_entry_named(&call->tracees->modules, module, symbol.name, symbol.name,
                                       (struct address_range){start, record.function.end},
                                       &call->entry->point);
}

static struct identity of_foreign_function(const struct python_call *call, size_t record, size_t field)
{
    remote_address holder = record ? python_call_word(call, call->self + record) : call->self;
    return (struct identity){entry_at_address(call, python_call_word(call, holder + field)),
                             {KEY_OF_ADDRESS, (uint8_t)record, (uint8_t)field}};
}

static bool is_vectorcall(const struct python_call *call)
{
    uint64_t offset = python_call_type_field(call, call->type, TYPE_VECTORCALL_OFFSET);
    return offset && python_call_word(call, call->self + offset) == call->function;
}

struct identity python_dispatch_identify(const struct python_call *call)
{
    const struct entry_point *point = &call->entry->point;
    bool is_ufunc = strcmp(call->type_name, "numpy.ufunc") == 0;
    if (point->form == PYTHON_CALL && text_ends_with(point->name, "CFuncPtr.__call__"))
        return of_foreign_function(call, call->layout.head, 0);
    if (point->form == PYTHON_CALL && strcmp(point->name, "_CDataBase.__call__") == 0)
        return of_foreign_function(call, 0, call->layout.head + CFFI_ADDRESS);
    if (is_ufunc && text_starts_with(point->name, "ufunc."))
        return of_ufunc(call, point->form == PYTHON_CALL ? "" : python_last_name(point->name));
    if (point->form != PYTHON_MAY_DISPATCH)
        return (struct identity){0};
    if (is_ufunc && is_vectorcall(call))
        return of_ufunc(call, "");
    if (text_matches(call->type_name, "?(nanobind.)nb_@(func|method)") && is_vectorcall(call))
        return of_nanobind(call);
    return text_matches(call->type_name, "@(PyCapsule|*function_record*)") ? of_pybind11(call)
                                                                           : (struct identity){0};
}
