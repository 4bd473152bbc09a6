/* The list has no exported name, and has changed its form: an array of records in R's own data, then a
 * pointer to one, then a pointer to pointers. Its first record is always that of "base", so it is found by
 * following each word of R's data until that leads to such a record. */
#include "tracer/hosts/r_libraries.h"

#include "base/memory.h"
#include "symbols/hosts/r.h"
#include "tracer/hosts/r_routines.h"

#include <string.h>

enum {
    MOST_LIBRARIES = 1000, /* This is R's own limit. */
    LARGEST_DATA = 64 << 20,
    LOWEST_POINTER = 1 << 16,
    MOST_POINTERS = 2, /* No more than this many lie between R's data and a record. */
};

/* This mirrors R's DllInfo. */
struct library_record {
    remote_address path, name, handle;
    int32_t looks_up_by_name, c_count;
    remote_address c_table;
    struct {
        int32_t count;
        remote_address table;
    } others[R_INTERFACES - 1];
    int32_t forces_symbols;
};

static bool may_be_heap(const struct address_space *space, remote_address word)
{
    return word >= LOWEST_POINTER && word >> 47 == 0 && word % sizeof word == 0 &&
           !layout_find(space->layout, word);
}

static bool is_base(const struct address_space *space, remote_address text)
{
    char found[sizeof "base"];
    return remote_read(space->memory, text, found, sizeof found) && memcmp(found, "base", sizeof found) == 0;
}

/* Returns how many pointers lie between `address`, which holds `word`, and the first record, or else -1. */
static int distance_to_base(const struct address_space *space, remote_address address, remote_address word)
{
    for (int distance = 0; distance <= MOST_POINTERS && may_be_heap(space, word); distance++) {
        remote_address next, name;
        if (!remote_read(space->memory, word, &next, sizeof next))
            break;
        if (memcmp(&next, "base", sizeof "base") == 0)
            return remote_read(space->memory, address + sizeof address, &name, sizeof name) &&
                           is_base(space, name)
                       ? distance
                       : -1;
        address = word;
        word = next;
    }
    return -1;
}

static void add_library(struct tracees *tracees, const struct address_space *space,
                        const struct library_record *record)
{
    const struct module *module = r_routines_add_library(tracees, space, record->handle);
    if (!module)
        return;
    r_routines_add_table(tracees, space, R_DOT_C, record->c_table, (size_t)MAX(record->c_count, 0));
    for (int i = R_DOT_CALL; i < R_INTERFACES; i++)
        r_routines_add_table(tracees, space, i, record->others[i - 1].table,
                             (size_t)MAX(record->others[i - 1].count, 0));
    if (record->looks_up_by_name)
        r_routines_add_unconfirmed(tracees, module);
}

/* Returns how many records follow that of "base". */
static size_t read_list(struct tracees *tracees, const struct address_space *space, remote_address address,
                        remote_address word)
{
    int distance = distance_to_base(space, address, word);
    size_t count = 0;
    for (struct library_record record; distance >= 0 && count < MOST_LIBRARIES; count++) {
        remote_address place = (distance ? word : address) + (count + 1) * sizeof record;
        if ((distance == MOST_POINTERS &&
             !remote_read(space->memory, word + (count + 1) * sizeof place, &place, sizeof place)) ||
            !remote_read(space->memory, place, &record, sizeof record) || !may_be_heap(space, record.path))
            break;
        add_library(tracees, space, &record);
    }
    return count;
}

/* Other variables may lead to the first record too. The list is the one with the most records after it. */
static bool search_segment(struct tracees *tracees, struct address_space *space, remote_address start,
                           size_t size, size_t *longest)
{
    size = MIN(size, LARGEST_DATA);
    AUTO_FREE remote_address *words = memory_resize(NULL, size);
    size_t count = remote_read_some(space->memory, start, words, size) / sizeof *words;
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        remote_address address = start + i * sizeof *words;
        if (distance_to_base(space, address, words[i]) < 0)
            continue;
        size_t length = read_list(tracees, space, address, words[i]);
        if (length > *longest)
            space->routines.library_list = address;
        *longest = MAX(*longest, length);
        found = true;
    }
    return found;
}

static bool search(struct tracees *tracees, struct address_space *space, const struct mapping *r)
{
    const struct image *image = r->module->image;
    size_t longest = 0;
    bool found = false;
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            found |=
                search_segment(tracees, space, roundup(segment->p_vaddr + r->bias, sizeof(remote_address)),
                               segment->p_memsz, &longest);
    return found;
}

static bool has_loaded_a_library(const struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++)
        if (layout->mappings[i].module && r_is_base_library(layout->mappings[i].module->path))
            return true;
    return false;
}

void r_libraries_read(struct tracees *tracees, const struct thread *thread)
{
    struct address_space *space = thread->process->space;
    const struct mapping *r = layout_find_interpreter(space->layout, &r_host);
    remote_address word;

    if (space->routines.library_list &&
        remote_read(space->memory, space->routines.library_list, &word, sizeof word))
        read_list(tracees, space, space->routines.library_list, word);
    else if (!search(tracees, space, r) && has_loaded_a_library(space->layout))
        queue_warning(
            tracees->queue,
            "The list of libraries in R (process %d) was not found, so those that it has already loaded "
            "are missed. Start R under mextop instead.",
            thread->process->pid);
    address_space_renew_layout(space);
}
