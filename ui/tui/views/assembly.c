/* This view shows a function's instructions with their time, between the source lines that they come from. An
 * inlined function is shown in each of the functions that hold it. */
#include "base/memory.h"
#include "profile/query/addresses.h"
#include "profile/query/modules.h"
#include "profile/query/stacks.h"
#include "symbols/demangle.h"
#include "ui/tui/listing.h"
#include "ui/tui/pages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BLOCKS = 16
};

struct assembly_row {
    uint64_t key;
    enum {
        ROW_INSTRUCTION,
        ROW_SOURCE,
        ROW_FUNCTION
    } kind;
    struct address_range range; /* It is empty unless the row is an instruction. */
    char *address, *text;
    const char *file;
    unsigned line;
    uint64_t self_ns, total_ns;
};

struct assembly_state {
    const struct machine_code *blocks[MOST_BLOCKS]; /* These are in order of address. */
    size_t block_count;
    struct assembly_row *rows;
    size_t count;
    bool has_lines;
    uint64_t hottest; /* This is an address. */
};

#define ROW(field) offsetof(struct assembly_row, field)

static const struct placed_column columns[] = {
    COLUMN("SHARE", COLUMN_SHARE, ROW(total_ns), 0, false),
    COLUMN("SELF", COLUMN_DURATION, ROW(self_ns), 2, false),
    COLUMN("ADDRESS", COLUMN_TEXT, ROW(address), 1, false),
    COLUMN("INSTRUCTION", COLUMN_TEXT, ROW(text), 0, false),
};

static const struct grid_shape shape = {columns, COUNT_OF(columns), sizeof(struct assembly_row),
                                        .first_sort = AS_GIVEN};

static enum role role_of(const struct list *list, const void *item)
{
    const struct assembly_row *row = item;
    return row->kind == ROW_SOURCE     ? ROLE_OWN
           : row->kind == ROW_FUNCTION ? ROLE_TITLE
                                       : listing_heat(row->total_ns, list->grid.whole);
}

static void done(struct page *page)
{
    struct assembly_state *state = page->state;
    for (size_t i = 0; i < state->count; i++) {
        free(state->rows[i].address);
        free(state->rows[i].text);
    }
    free(state->rows);
    state->rows = NULL;
    state->count = 0;
}

static void add_row(struct assembly_state *state, uint64_t address, struct assembly_row row)
{
    row.key = address * 4 + row.kind;
    *APPEND(state->rows, state->count) = row;
}

static void list_block(struct assembly_state *state, struct model *model, uint32_t module,
                       const struct machine_code *code)
{
    AUTO_FREE char *name = demangle_shorten(code->name);
    add_row(state, code->range.start,
            (struct assembly_row){.kind = ROW_FUNCTION, .text = text_format("%s:", name)});
    struct disassembler *disassembler = disassembler_new(code->bytes, code->range);
    struct code_mark now = {0};
    size_t next_mark = 0;
    for (struct instruction instruction; disassembler_next(disassembler, &instruction);) {
        uint64_t address = instruction.range.start;
        struct code_mark before = now;
        now.target = NULL;
        while (next_mark < code->mark_count && code->marks[next_mark].address <= address)
            now = code->marks[next_mark++];
        if (now.file && (now.file != before.file || now.line != before.line)) {
            const struct source_file *source = query_source(model, module, now.file);
            add_row(state, address,
                    (struct assembly_row){
                        .kind = ROW_SOURCE,
                        .file = now.file,
                        .line = now.line,
                        .text = text_format("%s:%u  %s", text_file_name(now.file), now.line,
                                            source->text ? source_file_line(source, now.line) : "")});
            state->has_lines = true;
        }
        AUTO_FREE char *target = now.target ? demangle_shorten(now.target) : NULL;
        add_row(state, address,
                (struct assembly_row){
                    .range = instruction.range,
                    .file = now.file,
                    .line = now.line,
                    .address = text_format("%" PRIx64, address),
                    .text = text_format(target ? "  %s  <%s>" : "  %s", instruction.text, target)});
    }
    disassembler_free(disassembler);
}

static int compare_blocks(const void *a, const void *b)
{
    return range_compare(*(const struct machine_code *const *)a, *(const struct machine_code *const *)b);
}

static int compare_hotness(const void *a, const void *b)
{
    return COMPARE(((const struct address_row *)b)->total_ns, ((const struct address_row *)a)->total_ns);
}

/* Returns whether there are new ones. */
static bool add_blocks(struct assembly_state *state, struct model *model, uint32_t module,
                       const struct address_row *addresses, size_t count)
{
    AUTO_FREE struct address_row *own = NULL;
    size_t own_count = 0, known_count = state->block_count;
    for (size_t i = 0; i < count; i++)
        if (addresses[i].in_function)
            *APPEND(own, own_count) = addresses[i];
    memory_sort(own, own_count, sizeof *own, compare_hotness);
    for (size_t i = 0; i < own_count && state->block_count < MOST_BLOCKS; i++) {
        const struct machine_code *code = query_code_at(model, module, own[i].address);
        for (size_t j = 0; code && j < state->block_count; j++)
            code = state->blocks[j] == code ? NULL : code;
        if (code)
            state->blocks[state->block_count++] = code;
    }
    state->hottest = own_count ? own->address : state->hottest;
    memory_sort(state->blocks, state->block_count, sizeof *state->blocks, compare_blocks);
    return state->block_count > known_count;
}

static void spread_times(struct assembly_state *state, const struct address_row *addresses, size_t count)
{
    size_t next = 0;
    for (struct assembly_row *row = state->rows; row < state->rows + state->count; row++) {
        row->self_ns = row->total_ns = 0;
        for (; next < count && addresses[next].address < row->range.end; next++) {
            if (range_holds(row->range, addresses[next].address)) {
                row->self_ns += addresses[next].self_ns;
                row->total_ns += addresses[next].total_ns;
            }
        }
    }
}

static void jump_to_address(struct page *page, uint64_t address)
{
    const struct assembly_state *state = page->state;
    for (size_t i = 0; i < state->count; i++)
        if (range_holds(state->rows[i].range, address))
            list_jump_to(page->lists, state->rows[i].key);
}

static uint64_t address_to_start_on(const struct tui *tui, const struct page *page,
                                    const struct address_row *addresses, size_t count)
{
    const struct address_row *hottest = NULL;
    for (const struct address_row *row = addresses; page->subject.file && row < addresses + count; row++)
        if (row->in_function && (!hottest || row->total_ns > hottest->total_ns) &&
            profile_address_is_at(tui->model, row, page->subject.file, page->subject.line))
            hottest = row;
    return hottest ? hottest->address : ((const struct assembly_state *)page->state)->hottest;
}

static void build(struct tui *tui, struct page *page, bool hold)
{
    struct assembly_state *state = page->state;
    uint32_t function = page->subject.function, module = query_function(tui->model, function)->module;
    size_t count;
    AUTO_FREE struct address_row *addresses = profile_addresses(&tui->profile, tui->model, function, &count);
    bool is_first = !state->count;
    if (add_blocks(state, tui->model, module, addresses, count)) {
        done(page);
        for (size_t i = 0; i < state->block_count; i++)
            list_block(state, tui->model, module, state->blocks[i]);
    }
    spread_times(state, addresses, count);
    page->lists->role_of = role_of;
    list_set_rows(page->lists, &shape, state->rows, state->count, tui->profile.selected_ns, "", hold);
    if (is_first)
        jump_to_address(page, address_to_start_on(tui, page, addresses, count));
    page_set_title(page, text_format("Assembly of %s", query_function_label(tui->model, function)));
}

static void draw(struct tui *tui, struct page *page, struct area area)
{
    const struct assembly_state *state = page->state;
    if (!state->has_lines && (state->count || !query_function(tui->model, page->subject.function)->module)) {
        AUTO_FREE char *advice = listing_advice(tui, page->subject.function);
        paint_prose(&area, area.height / 3, ROLE_NOTE, advice);
    } else if (!state->count) {
        paint_prose(&area, 2, ROLE_NOTE,
                    "This function has no sample here, or no code of its own, or its file could not be read. "
                    "5 shows what it calls.");
    }
    list_draw(page->lists, area, true);
}

/* The function's own file is preferred to that of code inlined into it. */
static struct subject selection(const struct tui *tui, const struct page *page)
{
    const struct assembly_row *row = page_selected_row(page);
    const struct function_row *function = profile_function(&tui->profile, page->subject.function);
    const struct place *hottest =
        function && function->hottest_place != NONE ? query_place(tui->model, function->hottest_place) : NULL;
    struct subject subject = page->subject;
    if (row && row->file && (!hottest || row->file == hottest->file))
        return (struct subject){.function = subject.function, .file = row->file, .line = row->line};
    if (!subject.file && hottest)
        return (struct subject){.function = subject.function, .file = hottest->file, .line = hottest->number};
    return subject;
}

static bool act(struct tui *tui, struct page *page, enum action action)
{
    const struct assembly_row *row = page_selected_row(page);
    if (action == ACTION_HOTTEST)
        jump_to_address(page, ((const struct assembly_state *)page->state)->hottest);
    if (action == ACTION_OPEN && row) {
        uint32_t callee = profile_callee_of_instruction(
            &tui->profile, tui->model, query_function(tui->model, page->subject.function)->module,
            row->range);
        if (callee != NONE)
            listing_open_callee(tui, callee);
    }
    return action == ACTION_HOTTEST || action == ACTION_OPEN;
}

const struct view assembly_view = {.name = "Assembly",
                                   .state_size = sizeof(struct assembly_state),
                                   .searches = true,
                                   .build = build,
                                   .draw = draw,
                                   .selection = selection,
                                   .act = act,
                                   .done = done};
