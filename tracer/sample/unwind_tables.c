#include "tracer/sample/unwind_tables.h"

#include "base/memory.h"
#include "base/table.h"
#include "symbols/frame_table.h"

#include <libunwind.h>
#include <stdlib.h>
#include <string.h>

/* libunwind exports this for libunwind-ptrace, but declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table, unw_proc_info_t *info,
                        int need_unwind_info, void *argument);

enum {
    CACHED_LAYOUTS = 8,  /* Forked workers share a layout, so few are in use at once. */
    CACHED_RULES = 2048, /* Each layout caches this many addresses. libunwind's default of 128 thrashes. */
    CACHED_PAGES = 8,
    /* This bounds the reads for one frame, since a damaged table's expression may loop. */
    MOST_READS = 200000,
};

/* We find the record ourselves, and show it to libunwind as a one-row table at this unmappable address. */
#define TABLE_ADDRESS UINT64_C(0xffffffffffff0000)

struct unwinder {
    struct rule_cache {
        unw_addr_space_t space;
        uint64_t layout_id, last_use;
    } caches[CACHED_LAYOUTS], *cache;
    uint64_t uses;

    const struct stack_view *view;
    const struct resume_point *from;
    int32_t table_row[2];
    unsigned reads, stack_reads; /* These count the reads for the current frame. */
    struct live_page {
        remote_address address;
        size_t size;
        uint8_t bytes[IMAGE_PAGE + sizeof(uint64_t)];
    } pages[CACHED_PAGES];
};

bool unwinder_read_stack(struct unwinder *unwinder, remote_address address, uint64_t *word)
{
    const struct stack_view *view = unwinder->view;
    const uint8_t *bytes = view->copy;
    size_t offset = address - view->copy_start, size = view->copy_size;
    if (!bytes) {
        struct live_page *page = &unwinder->pages[address / IMAGE_PAGE % CACHED_PAGES];
        offset = address % IMAGE_PAGE;
        if (page->address != address - offset) {
            page->address = address - offset;
            page->size =
                remote_read_quickly(view->tid, view->memory, page->address, page->bytes, sizeof page->bytes);
        }
        bytes = page->bytes;
        size = page->size;
    }
    if (size < sizeof *word || offset > size - sizeof *word)
        return false;
    memcpy(word, bytes + offset, sizeof *word);
    return true;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                         void *argument)
{
    (void)space;
    struct unwinder *unwinder = argument;
    if (write || ++unwinder->reads > MOST_READS)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        memcpy(word, unwinder->table_row, sizeof *word);
        return 0;
    }
    if (layout_read(unwinder->view->layout, address, word, sizeof *word))
        return 0;
    unwinder->stack_reads++;
    return unwinder_read_stack(unwinder, address, word) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *word, int write,
                           void *argument)
{
    (void)space;
    const struct unwinder *unwinder = argument;
    const registers *values = &unwinder->view->registers;
    const struct resume_point *from = unwinder->from;
    if (write || number < 0 || number >= ARCH_DWARF_REGISTERS)
        return -UNW_EBADREG;
    if (number == ARCH_DWARF_PC || number == ARCH_DWARF_SP)
        *word = !from                     ? arch_dwarf_register(values, (unsigned)number)
                : number == ARCH_DWARF_PC ? from->pc
                                          : from->sp;
    else if (from && number == ARCH_DWARF_FRAME_POINTER && from->frame_pointer)
        *word = from->frame_pointer;
    else if (!from && !unwinder->view->only_sp_and_pc)
        *word = arch_dwarf_register(values, (unsigned)number);
    else
        return -UNW_EBADREG;
    return 0;
}

/* This never returns UNW_ENOINFO, to which libunwind answers by guessing. */
static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct unwinder *unwinder = argument;
    const struct mapping *mapping = layout_find_code(unwinder->view->layout, pc);
    struct frame_record record;
    if (!mapping || !frame_table_find(mapping->module->image, pc - mapping->bias, &record))
        return -UNW_EINVAL;
    unwinder->table_row[0] = 0;
    unwinder->table_row[1] = (int32_t)(record.address - record.function.start);
    unw_dyn_info_t table = {
        .start_ip = record.function.start + mapping->bias,
        .end_ip = record.function.end + mapping->bias,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = record.function.start + mapping->bias,
                  .table_len = 1,
                  .table_data = TABLE_ADDRESS},
    };
    return search_unwind_table(space, pc, &table, info, need_unwind_info, argument) < 0 ? -UNW_EINVAL : 0;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
    (void)space, (void)info, (void)argument;
}

static int no_dynamic_tables(unw_addr_space_t space, unw_word_t *address, void *argument)
{
    (void)space, (void)argument;
    *address = 0;
    return -UNW_ENOINFO;
}

static unw_addr_space_t new_address_space(void)
{
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = no_dynamic_tables,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
    if (space) {
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
        /* libunwind 1.6 ignores the first of these. */
        unw_set_cache_size(space, CACHED_RULES / 2, 0);
        unw_set_cache_size(space, CACHED_RULES, 0);
    }
    return space;
}

struct unwinder *unwinder_new(void)
{
    return memory_zeroed(sizeof(struct unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
    for (size_t i = 0; i < CACHED_LAYOUTS; i++)
        if (unwinder->caches[i].space)
            unw_destroy_addr_space(unwinder->caches[i].space);
    free(unwinder);
}

static struct rule_cache *cache_for(struct unwinder *unwinder, uint64_t layout_id)
{
    struct rule_cache *oldest = unwinder->caches;
    for (struct rule_cache *cache = unwinder->caches; cache < unwinder->caches + CACHED_LAYOUTS; cache++) {
        if (cache->layout_id == layout_id)
            return cache;
        if (cache->last_use < oldest->last_use)
            oldest = cache;
    }
    if (oldest->space)
        unw_flush_cache(oldest->space, 0, 0);
    else
        oldest->space = new_address_space();
    oldest->layout_id = layout_id;
    return oldest;
}

void unwinder_select(struct unwinder *unwinder, const struct stack_view *view)
{
    unwinder->view = view;
    unwinder->cache = cache_for(unwinder, view->layout->id);
    unwinder->cache->last_use = ++unwinder->uses;
    for (size_t i = 0; i < CACHED_PAGES; i++)
        unwinder->pages[i].address = unwinder->pages[i].size = 0;
}

bool unwinder_follow_tables(struct unwinder *unwinder, const struct resume_point *from,
                            struct native_stack *stack)
{
    const struct stack_view *view = unwinder->view;
    struct native_frame frame = {from ? from->pc : arch_pc(&view->registers),
                                 from ? from->sp : arch_sp(&view->registers), false};
    unwinder->from = from;
    unw_cursor_t cursor;
    bool usable = unwinder->cache->space && unw_init_remote(&cursor, unwinder->cache->space, unwinder) == 0;

    while (stack->count < MOST_FRAMES) {
        stack->frames[stack->count++] = frame;
        unwinder->reads = unwinder->stack_reads = 0;
        int stepped = usable ? unw_step(&cursor) : -UNW_EINVAL;
        /* The outermost frame has no return address. A zero that was read from the stack means a wrong
         * table. */
        if (stepped == 0 && !unwinder->stack_reads)
            return !view->ends_at_entry;
        unw_word_t pc, sp;
        if (stepped <= 0 || unw_get_reg(&cursor, UNW_REG_IP, &pc) || unw_get_reg(&cursor, UNW_REG_SP, &sp))
            /* A process's or thread's first instructions have no table, and nothing above them. */
            return !view->ends_at_entry && view->end - frame.sp <= 2 * sizeof(uint64_t);
        if (view->ends_at_entry && sp == view->end + sizeof(uint64_t))
            return true;

        bool interrupted = unw_is_signal_frame(&cursor) > 0; /* This is about the frame just left. */
        bool went_astray = sp <= frame.sp || (view->ends_at_entry && frame.sp <= view->end && sp > view->end);
        frame = (struct native_frame){interrupted ? pc : pc - 1, sp, interrupted};
        if (!interrupted && (went_astray || !layout_find(view->layout, frame.pc)))
            return false;
    }
    return false;
}
