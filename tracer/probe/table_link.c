#include "tracer/probe/table_link.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/hosts/hosts.h"
#include "symbols/named_entries.h"
#include "wire/shared_memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* If we were killed, a signal that the host catches would reach its handler. */
static uint8_t spare_signal(pid_t pid)
{
    return procfs_disposition(pid, SIGURG) != DISPOSITION_CAUGHT     ? SIGURG
           : procfs_disposition(pid, SIGWINCH) != DISPOSITION_CAUGHT ? SIGWINCH
                                                                     : 0;
}

static bool is_short_of_mappings(pid_t pid)
{
    enum {
        USUAL_MAPPINGS = 65530
    };
    struct rlimit space = {RLIM_INFINITY, RLIM_INFINITY}, data = space;
    prlimit(pid, RLIMIT_AS, NULL, &space);
    prlimit(pid, RLIMIT_DATA, NULL, &data);
    AUTO_FREE char *most = file_read_whole("/proc/sys/vm/max_map_count", &(size_t){0});
    return space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY ||
           (most && strtol(most, NULL, 10) < USUAL_MAPPINGS);
}

static void prepare_check(const struct tracees *tracees, const struct process *process,
                          struct check_table *check)
{
    const struct address_space *space = process->space;
    size_t allocators = 0;
    for (size_t i = 0; i < space->layout->count; i++) {
        const struct module *module = space->layout->mappings[i].module;
        allocators += module && module->traits.is_runtime && !module->traits.is_loader;
    }
    check->run = tracees->began.ns;
    check->guarded_heap = space->agent.misses_frees ? 0 : space->agent.guarding.heap;
    check->is_frugal = is_short_of_mappings(process->pid);
    check->has_one_allocator = allocators == 1 && !space->agent.misses_frees;
    check->signal = spare_signal(process->pid);
}

bool table_link_open(struct tracees *tracees, const struct process *process, int file)
{
    const size_t offset = offsetof(struct shared_memory, tables);
    static uint32_t last_id;
    struct address_space *space = process->space;
    struct shared_tables *tables =
        mmap(NULL, TABLE_LINK_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (tables == MAP_FAILED)
        return false;
    space->agent.link = (struct table_link){.tables = tables, .queue = tracees->queue, .id = ++last_id};
    tables->epoch = clock_now();
    tables->wants_heap = tracees->options->heap;
    tables->wants_check = tracees->options->check;
    if (tables->wants_check)
        prepare_check(tracees, process, &tables->check);
    table_link_update(tracees, space);
    queue_event_with_file(
        tracees->queue,
        (struct event){EVENT_TABLES, .pid = process->pid, .module = {.id = last_id, .offset = offset}},
        fcntl(file, F_DUPFD_CLOEXEC, 0));
    return true;
}

static enum module_kind kind_of(const struct mapping *mapping)
{
    const struct module *module = mapping->module;
    if (mapping->ours || !module || module->id >= LISTED_MODULE_IDS)
        return mapping->ours ? MODULE_OURS : MODULE_UNKNOWN;
    if (module->watched)
        return MODULE_WATCHED;
    return module->traits.is_part_of_host || module->traits.is_cuda_driver || module->traits.is_gpu_agent ||
                   module->traits.is_loader
               ? MODULE_HOST
               : MODULE_LIBRARY;
}

/* The first module that has a function keeps it, as with the loader. */
static void find_function(uint64_t *address, const struct mapping *mapping, const char *symbol)
{
    struct address_range code;
    if (!*address && image_find_symbol(mapping->module->image, symbol, &code))
        *address = code.start + mapping->bias;
}

static void find_host_functions(struct shared_tables *tables, const struct mapping *mapping)
{
    const struct module *module = mapping->module;
    if (module->traits.is_runtime) {
        find_function(&tables->host_functions[HOST_ERRNO_LOCATION], mapping, "__errno_location");
        find_function(&tables->host_functions[HOST_STREAMS], mapping, "_IO_list_all");
    }
    if (module->traits.is_runtime && !module->traits.is_loader) {
        find_function(&tables->host_functions[HOST_MALLOC], mapping, "malloc");
        find_function(&tables->host_functions[HOST_FREE], mapping, "free");
    }
    const struct agent_api *api = module->traits.api_of ? module->traits.api_of->agent_api : NULL;
    for (size_t i = 0; api && i < api->function_count; i++) {
        const struct agent_function *function = &api->functions[i];
        uint64_t *address = &tables->host_functions[function->id];
        for (const char *const *suffix = api->preferred_suffixes; suffix && *suffix; suffix++) {
            AUTO_FREE char *preferred = text_format("%s%s", function->symbol, *suffix);
            find_function(address, mapping, preferred);
        }
        find_function(address, mapping, function->symbol);
    }
}

static void list_modules(struct shared_tables *tables, const struct layout *layout, bool has_heap)
{
    uint64_t epoch = tables->epoch + 1;
    struct listed_modules *list = &tables->modules[epoch & 1];
    size_t count = MIN(layout->count, LISTED_MODULES);
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = &layout->mappings[i];
        const struct module *module = mapping->module;
        const Elf64_Phdr *index = module ? image_segment_of_type(module->image, PT_GNU_EH_FRAME) : NULL;
        list->sorted[i] =
            (struct listed_module){mapping->range.start,    mapping->range.end,
                                   mapping->bias,           index ? index->p_vaddr + mapping->bias : 0,
                                   module ? module->id : 0, kind_of(mapping)};
        if (module && module->traits.is_loader && has_heap) {
            tables->heap.loader_start = mapping->range.start;
            tables->heap.loader_size = mapping->range.end - mapping->range.start;
        }
        if (module)
            find_host_functions(tables, mapping);
    }
    list->count = count;
    CHANNEL_WRITE(tables->epoch, epoch);
}

static struct checked_entry style_of(const struct entry *entry, const struct host *host_of_process)
{
    const struct entry_point *point = &entry->point;
    uint32_t count = point->argument_count;
    if (point->caller && point->caller->needs_argument_count && !count && !module_is_huge(entry->module))
        count = (uint32_t)named_entry_parameter_words(entry->module->image, point->code.start);
    return (struct checked_entry){
        host_caller_style(point->caller ?: host_of_process, point->kind, point->symbol), count};
}

void table_link_update(struct tracees *tracees, struct address_space *space)
{
    struct table_link *link = &space->agent.link;
    struct shared_tables *tables = link->tables;
    if (!tables)
        return;
    if (link->layout_id != space->layout->id)
        list_modules(tables, space->layout, tracees->options->heap);
    link->layout_id = space->layout->id;
    for (; link->entry_count < space->counters.count; link->entry_count++) {
        const struct entry *entry = space->counters.rows[link->entry_count].entry;
        tables->entries[link->entry_count].id = entry->id;
        tables->entries[link->entry_count].frame =
            (uint64_t)entry->module->id << HEAP_ADDRESS_BITS | entry->point.code.start;
        if (!tracees->options->callers && !tracees->options->check)
            continue;
        struct checked_entry style = style_of(entry, space->layout->host);
        tables->check.entries[link->entry_count] = style;
        if (!style.style && entry->point.caller)
            tables->check.entries[link->entry_count].style = entry->point.caller->routine_check_style;
        if (tracees->options->callers) {
            tables->callers.entries[link->entry_count].argument_count = style.argument_count;
            tables->callers.entries[link->entry_count].style = style.style;
        }
    }
    if (tracees->options->heap && (space->agent.misses_frees || space->layout->count > LISTED_MODULES) &&
        !tables->heap.lost)
        tables->heap.lost = 1;

    uint64_t in_use = CHANNEL_READ(tables->modules_in_use);
    for (size_t i = 0;
         in_use != link->modules_in_use && i < MIN(tracees->modules.count, LISTED_MODULE_IDS - 1); i++)
        if (tables->is_in_use[i + 1])
            announcer_send_later(tracees->announcer, tracees->queue, &tracees->modules.records[i]->module);
    link->modules_in_use = in_use;
}
