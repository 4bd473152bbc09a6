#include "tracer/target/address_space.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct address_space *address_space_new(pid_t tid)
{
    struct address_space *space = memory_zeroed(sizeof *space);
    space->users = 1;
    space->memory = remote_memory_open(tid);
    space->layout = layout_new(NULL, 0);
    space->sync.is_needed = true;
    return space;
}

struct address_space *address_space_copy(const struct address_space *parent, pid_t child, unsigned revision)
{
    struct address_space *space = address_space_new(child);
    layout_release(space->layout);
    space->layout = layout_retain(parent->layout);
    space->agent.failure = parent->agent.failure;
    space->routines.has_unseen_libraries = parent->routines.has_unseen_libraries;
    space->routines.library_list = parent->routines.library_list;
    space->agent.misses_frees = parent->agent.misses_frees;
    space->unloaded = parent->unloaded;
    space->has_uncounted_entries = parent->has_uncounted_entries;
    /* The parent goes on reading the script, and moves the position that the two share. */
    space->script.stream = parent->script.stream;
    if (revision != parent->revision || parent->sync.is_needed)
        return space;

    space->sync.is_needed = false;
    space->sync.has_adopted_leftovers = parent->sync.has_adopted_leftovers;
    space->agent.control = parent->agent.control;
    space->agent.guarding = parent->agent.guarding;
    patch_set_copy(&space->patches, &parent->patches);
    counters_inherit(&space->counters, &parent->counters);
    return space;
}

void address_space_release(struct address_space *space)
{
    if (--space->users)
        return;
    counters_done(&space->counters);
    agent_state_done(&space->agent);
    layout_release(space->layout);
    file_close(&space->memory);
    patch_set_done(&space->patches);
    free(space->script.reader);
    free(space->routines.host_layout);
    free(space);
}

static struct mapping mapping_for_arena(remote_address address)
{
    return (struct mapping){.range = {address, address + ARENA_SIZE}, .ours = true};
}

static void replace_layout(struct address_space *space, struct layout *layout)
{
    layout_release(space->layout);
    space->layout = layout;
    space->revision++;
}

void address_space_renew_layout(struct address_space *space)
{
    replace_layout(space, layout_copy(space->layout));
}

static void add_mapping(struct address_space *space, struct mapping mapping)
{
    space->layout = layout_with(space->layout, &mapping);
    space->revision++;
}

struct mapping address_space_add_module(struct address_space *space, const struct module *module,
                                        remote_address bias)
{
    struct address_range extent = module->image->extent;
    struct mapping mapping = {.range = {extent.start + bias, extent.end + bias},
                              .bias = bias,
                              .module = module,
                              .found_at = clock_now(),
                              .unscanned = true,
                              .code.executable = true};
    add_mapping(space, mapping);
    return mapping;
}

struct arena *address_space_add_arena(struct address_space *space, remote_address address)
{
    add_mapping(space, mapping_for_arena(address));
    struct arena *arena = APPEND(space->patches.arenas, space->patches.arena_count);
    arena->address = address;
    return arena;
}

static bool is_same_code(const struct mapping *mapping, const struct map_line *line)
{
    /* Nothing is unloaded without a scan, so this is still what the loader said. */
    if (mapping && mapping->unscanned)
        return true;
    return mapping && mapping->code.executable && mapping->code.inode == line->inode &&
           mapping->code.start - mapping->code.offset == line->start - line->offset;
}

/* With lld and gold, segments share pages of the file, and only an executable one can be this mapping. */
static bool place_module(struct mapping *mapping, const struct module *module, const struct map_line *line)
{
    const struct image *image = module->image;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        struct address_range in_file = {segment->p_offset & -(uint64_t)IMAGE_PAGE,
                                        segment->p_offset + segment->p_filesz};
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X && range_holds(in_file, line->offset)) {
            mapping->module = module;
            mapping->bias = line->start - line->offset - (segment->p_vaddr - segment->p_offset);
            mapping->range = (struct address_range){image->extent.start + mapping->bias,
                                                    image->extent.end + mapping->bias};
            return true;
        }
    }
    return false;
}

static struct mapping new_mapping(const struct address_space *space, struct module_registry *registry,
                                  pid_t tid, const struct maps *maps, const struct map_line *line,
                                  struct queue *queue)
{
    struct mapping mapping = {.range = {line->start, line->end},
                              .found_at = layout_find(space->layout, line->start) ? 0 : clock_now()};
    mapping.ours = map_line_is_ours(line);
    struct error error = {"its segments do not match its mapping"};
    errno = 0;
    const struct module *module = module_registry_find(registry, tid, space->memory, maps, line, &error);
    if (!module && errno == EMFILE)
        fail(&error, "mextop has run out of descriptors; raise `ulimit -n`");
    /* JIT compilers map deleted files that never were ELF. */
    if ((!module || !place_module(&mapping, module, line)) && !line->deleted)
        queue_warning(queue, "%s cannot be read, so its calls are not counted and its time has no names: %s.",
                      line->path, error.text);
    return mapping;
}

static void note_line(struct mapping *mapping, const struct map_line *line)
{
    mapping->code = *line;
    mapping->code.path = NULL;
    mapping->unscanned = false;
}

void address_space_scan(struct address_space *space, struct module_registry *registry, pid_t tid,
                        const struct maps *maps, struct queue *queue)
{
    const struct layout *old = space->layout;
    AUTO_FREE bool *still_there = memory_zeroed(old->count);
    struct mapping *mappings = NULL;
    size_t count = 0;
    /* An inherited layout may show arenas that are not there. */
    bool changed = !space->sync.has_adopted_leftovers;
    for (const struct map_line *line = maps->lines; line < maps->lines + maps->count; line++) {
        bool is_file = line->inode || strcmp(line->path, "[vdso]") == 0;
        const struct mapping *last = count ? &mappings[count - 1] : NULL;
        if (!line->executable || !is_file ||
            (last && line->start < last->range.end && line->inode == last->code.inode))
            continue;
        const struct mapping *known = layout_find(old, line->start);
        if (is_same_code(known, line))
            still_there[known - old->mappings] = true;
        else
            known = NULL;
        /* A deleted file is read from memory, which fails while the loader is still mapping it. */
        bool must_read = !known || (!known->module && line->deleted);
        *APPEND(mappings, count) = must_read ? new_mapping(space, registry, tid, maps, line, queue) : *known;
        changed |= !known || known->unscanned || known->module != mappings[count - 1].module;
        note_line(&mappings[count - 1], line);
    }
    for (size_t i = 0; i < old->count; i++) {
        if (!still_there[i] && old->mappings[i].code.executable) {
            patch_set_forget_code(&space->patches, old->mappings[i].range);
            space->unloaded.mappings[space->unloaded.count++ % MOST_UNLOADED] = old->mappings[i];
            changed = true;
        }
    }
    for (size_t i = 0; i < space->patches.arena_count; i++)
        *APPEND(mappings, count) = mapping_for_arena(space->patches.arenas[i].address);
    if (changed)
        replace_layout(space, layout_new(mappings, count));
    else
        free(mappings);
}

const struct mapping *address_space_unloaded_at(const struct address_space *space, remote_address address)
{
    const struct unloaded_modules *unloaded = &space->unloaded;
    if (layout_find(space->layout, address))
        return NULL;
    for (size_t age = 1; age <= MIN(unloaded->count, MOST_UNLOADED); age++) {
        const struct mapping *mapping = &unloaded->mappings[(unloaded->count - age) % MOST_UNLOADED];
        if (mapping->module && range_holds(mapping->range, address))
            return mapping;
    }
    return NULL;
}
