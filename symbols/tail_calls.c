#include "symbols/tail_calls.h"

#include "base/memory.h"
#include "symbols/arch/reference.h"
#include "symbols/exports.h"
#include "symbols/frame_table.h"

enum {
    LARGEST_SEARCH = 1 << 20 /* Disassembling more would keep the user waiting. */
};

struct search {
    struct symbolizer *caller;
    struct image *image, *callee;
    uint64_t callee_address;
    uint64_t found;
    bool is_ambiguous;
};

static bool leads_to_callee(const struct search *search, const struct instruction *jump)
{
    struct dynamic_symbol import;
    struct address_range code;
    uint64_t pointer = jump->target ? reference_of_stub(search->image, jump->target) : 0;
    return pointer && image_symbol_behind(search->image, pointer, &import) &&
           image_find_export(search->callee, import.name, &code) && range_holds(code, search->callee_address);
}

static bool are_one_line(struct symbolizer *symbolizer, uint64_t first, uint64_t second)
{
    struct source_frame left[MOST_SOURCE_FRAMES], right[MOST_SOURCE_FRAMES];
    symbolizer_resolve(symbolizer, first, left);
    symbolizer_resolve(symbolizer, second, right);
    return left->function == right->function && left->file == right->file && left->line == right->line;
}

static void search_in(struct search *search, struct address_range range)
{
    size_t size = range.end - range.start;
    AUTO_FREE uint8_t *bytes = size <= LARGEST_SEARCH ? memory_zeroed(size) : NULL;
    if (!bytes || !image_read(search->image, range.start, bytes, size))
        return;
    struct disassembler *disassembler = disassembler_new(bytes, range);
    for (struct instruction step; disassembler_next(disassembler, &step);) {
        /* A stub is further away than a short jump reaches, and that spares most of them the test. */
        if ((step.flow != FLOW_JUMP && step.flow != FLOW_BRANCH) || step.range.end - step.range.start < 5 ||
            !leads_to_callee(search, &step))
            continue;
        search->is_ambiguous |=
            search->found && !are_one_line(search->caller, search->found, step.range.start);
        search->found = step.range.start;
    }
    disassembler_free(disassembler);
}

uint64_t tail_call_find(struct symbolizer *caller, uint64_t function, struct symbolizer *callee,
                        uint64_t callee_address)
{
    struct search search = {caller, symbolizer_image(caller), symbolizer_image(callee), callee_address, 0,
                            false};
    struct frame_record record;
    if (!search.image || !search.callee)
        return 0;
    if (function && frame_table_find(search.image, function, &record))
        search_in(&search, record.function);
    for (size_t i = 0; !search.found && i < search.image->segment_count; i++) {
        const Elf64_Phdr *segment = &search.image->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            search_in(&search,
                      (struct address_range){segment->p_vaddr, segment->p_vaddr + segment->p_filesz});
    }
    return search.is_ambiguous ? 0 : search.found;
}
