#include "tracer/target/layout.h"

#include "base/memory.h"
#include "symbols/frame_table.h"
#include "symbols/hosts/hosts.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static uint64_t last_id;

static void take_note_of(struct layout *layout, const struct mapping *mapping)
{
    const struct module *module = mapping->module;
    if (!module)
        return;
    const struct host *host = host_preferred(layout->host, module->traits.host);
    if (host != layout->host)
        layout->interpreter = (struct mapping){0};
    layout->host = host;
    if (module->traits.calls_routines && module->traits.host == host && !layout->interpreter.module)
        layout->interpreter = *mapping;
    if (module->watched)
        layout->watched =
            (struct address_range){MIN(layout->watched.start ?: UINT64_MAX, mapping->range.start),
                                   MAX(layout->watched.end, mapping->range.end)};
    if (module->traits.converter.end)
        layout->converter = (struct address_range){module->traits.converter.start + mapping->bias,
                                                   module->traits.converter.end + mapping->bias};
    if (module->traits.coercer.end)
        layout->coercer = (struct address_range){module->traits.coercer.start + mapping->bias,
                                                 module->traits.coercer.end + mapping->bias};
    layout->has_ignored_gateway |= module->traits.has_ignored_gateway;
    layout->has_watched |= module->watched;
    layout->needs_ptrace |= module->traits.needs_ptrace;
    layout->has_cuda_driver |= module->traits.is_cuda_driver;
    layout->has_gpu_agent |= module->traits.is_gpu_agent;
    layout->has_entries |= module->entries != NULL;
    /* An ignored gateway's calls pass through the converter unseen, and would be charged to the last counted
     * one. */
    if (layout->has_ignored_gateway)
        layout->converter = (struct address_range){0};
}

/* The kernel leaves the gaps between a loader's segments unmapped. On RHEL 8 one is 2 MB wide, and small
 * libraries land in it. The module around them keeps the side that has its code. */
static void separate(struct mapping *mappings, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct mapping outer = mappings[i - 1], inner = mappings[i];
        if (outer.range.end <= inner.range.start)
            continue;
        if (outer.code.start < inner.range.end) {
            mappings[i - 1].range.end = inner.range.start;
        } else {
            outer.range.start = inner.range.end;
            mappings[i - 1] = inner;
            mappings[i] = outer;
        }
    }
}

struct layout *layout_new(struct mapping *mappings, size_t count)
{
    struct layout *layout = memory_zeroed(sizeof *layout);
    *layout = (struct layout){.references = 1, .id = ++last_id, .mappings = mappings, .count = count};
    memory_sort(mappings, count, sizeof *mappings, range_compare);
    separate(mappings, count);
    for (size_t i = 0; i < count; i++)
        take_note_of(layout, &mappings[i]);
    return layout;
}

static struct mapping *copy_mappings(const struct layout *layout)
{
    size_t size = layout->count * sizeof *layout->mappings;
    struct mapping *copy = memory_resize(NULL, size + sizeof *copy);
    return size ? memcpy(copy, layout->mappings, size) : copy;
}

struct layout *layout_copy(const struct layout *layout)
{
    return layout_new(copy_mappings(layout), layout->count);
}

struct layout *layout_with(struct layout *layout, const struct mapping *mapping)
{
    /* No sample holds most of the layouts that a host passes through as it loads many files. */
    if (layout->references > 1) {
        struct layout *shared = layout;
        layout = memcpy(memory_resize(NULL, sizeof *layout), shared, sizeof *layout);
        layout->references = 1;
        layout->mappings = copy_mappings(shared);
        layout_release(shared);
    }
    size_t at = layout->count;
    for (size_t low = 0; low < at;) {
        size_t middle = (low + at) / 2;
        if (layout->mappings[middle].range.start < mapping->range.start)
            low = middle + 1;
        else
            at = middle;
    }
    layout->mappings = memory_resize(layout->mappings, ++layout->count * sizeof *mapping);
    memmove(layout->mappings + at + 1, layout->mappings + at, (layout->count - 1 - at) * sizeof *mapping);
    layout->mappings[at] = *mapping;
    separate(layout->mappings + at - (at > 0), at ? 2 : 1);
    layout->id = ++last_id;
    take_note_of(layout, mapping);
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
