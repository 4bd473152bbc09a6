#include "tracer/target/layout.h"

#include "base/memory.h"
#include "symbols/frame_table.h"

#include <stdatomic.h>
#include <stdlib.h>

struct layout *layout_new(struct mapping *mappings, size_t count)
{
    static uint64_t last_id;
    struct layout *layout = memory_zeroed(sizeof *layout);
    *layout = (struct layout){.references = 1, .id = ++last_id, .mappings = mappings, .count = count};
    memory_sort(mappings, count, sizeof *mappings, range_compare);
    bool has_ignored_gateway = false;
    for (size_t i = 0; i < count; i++) {
        const struct module *module = mappings[i].module;
        if (module) {
            layout->host = layout->host ?: module->traits.host;
            if (module->watched)
                layout->watched = (struct address_range){layout->watched.start ?: mappings[i].range.start,
                                                         mappings[i].range.end};
            if (module->traits.converter.end)
                layout->converter = (struct address_range){module->traits.converter.start + mappings[i].bias,
                                                           module->traits.converter.end + mappings[i].bias};
            has_ignored_gateway |= module->traits.has_ignored_gateway;
            layout->has_watched |= module->watched;
            layout->needs_ptrace |= module->traits.needs_ptrace;
            layout->has_cuda_driver |= module->traits.is_cuda_driver;
            layout->has_gpu_agent |= module->traits.is_gpu_agent;
            layout->has_entries |= module->entries != NULL;
        }
    }
    /* An ignored gateway's calls pass through the converter unseen, and would be charged to the last counted
     * one. */
    if (has_ignored_gateway)
        layout->converter = (struct address_range){0};
    return layout;
}

struct layout *layout_retain(struct layout *layout)
{
    atomic_fetch_add(&layout->references, 1);
    return layout;
}

void layout_release(struct layout *layout)
{
    if (layout && atomic_fetch_sub(&layout->references, 1) == 1) {
        free(layout->mappings);
        free(layout);
    }
}

const struct mapping *layout_find(const struct layout *layout, remote_address address)
{
    return range_search(layout->mappings, layout->count, sizeof *layout->mappings, address);
}

const struct mapping *layout_find_code(const struct layout *layout, remote_address address)
{
    const struct mapping *mapping = layout_find(layout, address);
    bool is_code =
        mapping && mapping->module && image_is_code(mapping->module->image, address - mapping->bias);
    return is_code ? mapping : NULL;
}

const struct mapping *layout_find_interpreter(const struct layout *layout, const struct host *host)
{
    for (const struct mapping *mapping = layout->mappings;
         layout->host && mapping < layout->mappings + layout->count; mapping++)
        if (mapping->module && mapping->module->traits.calls_routines && mapping->module->traits.host == host)
            return mapping;
    return NULL;
}

bool layout_is_watched_code(const struct layout *layout, remote_address address)
{
    const struct mapping *mapping =
        range_holds(layout->watched, address) ? layout_find_code(layout, address) : NULL;
    return mapping && mapping->module->watched;
}

bool layout_read(const struct layout *layout, remote_address address, void *bytes, size_t size)
{
    const struct mapping *mapping = layout_find(layout, address);
    return mapping && mapping->module &&
           image_read(mapping->module->image, address - mapping->bias, bytes, size);
}

bool layout_find_function(const struct layout *layout, remote_address address, struct address_range *function)
{
    const struct mapping *mapping = layout_find_code(layout, address);
    struct frame_record record;
    if (!mapping || !frame_table_find(mapping->module->image, address - mapping->bias, &record))
        return false;
    *function =
        (struct address_range){record.function.start + mapping->bias, record.function.end + mapping->bias};
    return true;
}
