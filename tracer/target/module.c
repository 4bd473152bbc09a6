#include "tracer/target/module.h"

struct entry *module_entry_at(const struct module *module, uint64_t address)
{
    struct entry *entry = module->entries;
    while (entry && !range_holds(entry->point.code, address))
        entry = entry->next;
    return entry;
}
