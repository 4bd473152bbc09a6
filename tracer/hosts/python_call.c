#include "tracer/hosts/python_call.h"

#include "base/memory.h"
#include "symbols/hosts/python.h"
#include "symbols/hosts/python_entries.h"

#include <string.h>

enum {
    MOST_BASES = 100,
    DEEPEST_METACLASS = 4
};

static bool read_memory(void *space, uint64_t address, void *bytes, size_t size)
{
    return remote_read(((const struct address_space *)space)->memory, address, bytes, size);
}

bool python_call_string(const struct python_call *call, remote_address address, char text[LONGEST_NAME])
{
    const struct address_space *space = call->memory.context;
    text[remote_read_some(space->memory, address, text, LONGEST_NAME - 1)] = '\0';
    return *text;
}

remote_address python_call_type_of(const struct python_call *call, remote_address object)
{
    remote_address type = python_type_of(&call->layout, call->memory, object), above = type;
    for (int i = 0; above && above != call->layout.type_type && i < DEEPEST_METACLASS; i++)
        above = python_type_of(&call->layout, call->memory, above);
    return above == call->layout.type_type ? type : 0;
}

uint64_t python_call_type_field(const struct python_call *call, remote_address type, size_t offset)
{
    return type ? python_call_word(call, type + call->layout.head + WORD + offset) : 0;
}

remote_address python_call_find_base(const struct python_call *call, remote_address type,
                                     bool (*test)(const struct python_call *call, remote_address base))
{
    remote_address bases = python_call_type_field(call, type, TYPE_BASES_IN_ORDER);
    uint64_t count = bases ? python_call_word(call, bases + call->layout.head) : 0;
    for (size_t i = 0; i < MIN(count, MOST_BASES); i++) {
        remote_address base = python_tuple_item(&call->layout, call->memory, bases, i);
        if (base && test(call, base))
            return base;
    }
    return 0;
}

bool python_call_init(struct python_call *call, struct tracees *tracees, const struct thread *thread,
                      const struct entry *entry, const registers *values)
{
    struct address_space *space = thread->process->space;
    const struct mapping *python = layout_find_interpreter(space->layout, &python_host);
    *call = (struct python_call){.tracees = tracees,
                                 .modules = space->layout,
                                 .entry = entry,
                                 .function = arch_pc(values) - (entry->site - entry->point.code.start),
                                 .self = arch_argument(values, 0),
                                 .second = arch_argument(values, 1),
                                 .memory = {read_memory, space}};
    const struct python_layout *known = space->routines.host_layout;
    if (!python)
        return false;
    if (known && range_holds(python->range, known->text_type))
        call->layout = *known;
    else if (!python_layout_read(&call->layout, python->module->image, python->bias, call->memory))
        return false;
    space->routines.host_layout = memcpy(memory_resize(space->routines.host_layout, sizeof call->layout),
                                         &call->layout, sizeof call->layout);
    call->type = python_call_type_of(call, call->self);
    python_call_string(call, python_call_type_field(call, call->type, 0), call->type_name);
    return true;
}
