#include "tracer/hosts/python.h"

#include "base/memory.h"
#include "symbols/hosts/python.h"
#include "symbols/hosts/python_entries.h"
#include "symbols/hosts/python_names.h"
#include "tracer/hosts/python_dispatch.h"

#include <string.h>

enum {
    /* Cython's function object has its qualified name between these offsets after its head. */
    CYTHON_FIELDS = 5 * WORD,
    CYTHON_FIELDS_END = 12 * WORD,
};

/* The class's dictionary has a method's descriptor, or a function of Cython's. Each leads to its table's row.
 */
static bool has_method(const struct python_call *call, remote_address type)
{
    remote_address fields =
        python_dict_find(&call->layout, call->memory, python_call_type_field(call, type, TYPE_DICTIONARY),
                         call->entry->point.name);
    const size_t places[] = {0, 3 * WORD};
    for (size_t i = 0; fields && i < COUNT_OF(places); i++) {
        remote_address row = python_call_word(call, fields + call->layout.head + places[i]);
        remote_address function =
            row ? python_call_word(call, row + offsetof(struct python_method, function)) : 0;
        /* The dictionary has the chooser of a fused function. */
        if (function == call->function || (function && call->entry->point.form == PYTHON_FUSED))
            return true;
    }
    return false;
}

static bool is_type_of_types(const struct python_call *call, remote_address type)
{
    return type == call->layout.type_type;
}

/* Another table may have the shape of Python's by chance. A function with no object of its own gets NULL. */
static bool has_objects(const struct python_call *call)
{
    return call->self ? call->type != 0
                      : call->entry->module->traits.is_extension || python_call_type_of(call, call->second);
}

/* The chooser's first argument is the dictionary of the function's versions. */
static bool only_chooses(const struct python_call *call)
{
    const struct python_layout *layout = &call->layout;
    return call->type == layout->dict_type ||
           (python_call_type_of(call, call->second) == layout->tuple_type &&
            python_call_word(call, call->second + layout->head) == 4 &&
            python_call_type_of(call, python_tuple_item(layout, call->memory, call->second, 0)) ==
                layout->dict_type);
}

/* No table tells the class of a method that Cython or the module's own code adds as the module starts. The
 * caller frees the name. */
static char *qualified_name(const struct python_call *call)
{
    const char *name = call->entry->point.name;
    char text[LONGEST_NAME];
    if (strchr(name, '.') || !call->type || call->type == call->layout.module_type)
        return text_copy(name);
    AUTO_FREE char *ending = text_format(".%s", name);
    for (size_t at = CYTHON_FIELDS; strstr(call->type_name, "cython_function") && at < CYTHON_FIELDS_END;
         at += WORD) {
        if (!python_read_text(&call->layout, call->memory,
                              python_call_word(call, call->self + call->layout.head + at), text, sizeof text))
            continue;
        text[strcspn(text, "[")] = '\0';
        if (text_ends_with(text, ending) && !strpbrk(text, " \n"))
            return text_copy(text);
    }
    /* A class method gets the class itself. */
    remote_address owner = python_call_find_base(call, call->type, has_method);
    if (!owner && python_call_find_base(call, call->type, is_type_of_types))
        owner = python_call_find_base(call, call->self, has_method);
    return python_call_string(call, python_call_type_field(call, owner, 0), text)
               ? text_format("%s%s", python_last_name(text), ending)
               : text_copy(name);
}

/* An __init__ of another module can only be reached through its slot, and is counted there. */
static struct entry *init_of_type(const struct python_call *call)
{
    remote_address init = python_call_type_field(call, call->self, TYPE_INIT);
    const struct mapping *mapping = layout_find(call->modules, init);
    struct entry *entry = mapping && mapping->module == call->entry->module
                              ? module_entry_at(mapping->module, init - mapping->bias)
                              : NULL;
    return entry && entry->point.form == PYTHON_INIT ? entry : NULL;
}

static void warn_if_version_lacks_probe(const struct python_call *call, struct address_space *space,
                                        const char *name)
{
    const struct entry *own = call->entry;
    remote_address bias = call->function - own->point.code.start;
    for (const struct entry *entry = own->module->entries; entry; entry = entry->next) {
        const struct patch *patch =
            entry->point.form == PYTHON_FUSED && strcmp(entry->point.name, own->point.name) == 0
                ? patch_set_at(&space->patches, entry->site + bias)
                : NULL;
        if (patch && patch->kind == PROBE_NONE)
            queue_warning(
                call->tracees->queue,
                "%s may have more calls than are counted, since Cython's version of it for one type "
                "has no probe. --probes trap counts them all.",
                name);
    }
}

static struct identity identify(struct tracees *tracees, const struct thread *thread, struct entry *entry,
                                const registers *values)
{
    struct python_call call;
    enum python_form form = entry->point.form;
    if (!python_call_init(&call, tracees, thread, entry, values) || !has_objects(&call))
        return (struct identity){0};
    if (form == PYTHON_CONSTRUCT)
        return (struct identity){.entry = init_of_type(&call)};
    struct identity dispatched = call.type ? python_dispatch_identify(&call) : (struct identity){0};
    if (dispatched.key.kind || form == PYTHON_MAY_DISPATCH || !entry->module->watched ||
        (form == PYTHON_MAY_CHOOSE && only_chooses(&call)))
        return dispatched;
    AUTO_FREE char *name = qualified_name(&call), *module = python_module_name(entry->module->path);
    if (form != PYTHON_FUSED && strcmp(name, entry->point.name) == 0)
        return (struct identity){.entry = entry};
    if (form == PYTHON_FUSED)
        warn_if_version_lacks_probe(&call, thread->process->space, name);
    AUTO_FREE char *symbol = text_format("%s.%s", module, name);
    return (struct identity){.entry =
                                 module_registry_entry_named(&tracees->modules, entry->module, name, symbol,
                                                             (struct address_range){0}, &entry->point)};
}

const struct live_host python_live_host = {.host = &python_host, .identify = identify};
