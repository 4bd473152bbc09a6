#include "tracer/faults/accesses.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/arch/machine_code.h"
#include "tracer/arch/encoding.h"

#include <string.h>

enum {
    LARGEST_FUNCTION = 1 << 20
};

/* Instructions differ in length, so one that ends at a known place is found from its function's start. */
static bool decode(const struct layout *layout, remote_address from, remote_address inside,
                   struct instruction *instruction)
{
    struct address_range range = {from, inside + ARCH_LONGEST_INSTRUCTION};
    if (range.end - range.start > LARGEST_FUNCTION)
        return false;
    AUTO_FREE uint8_t *bytes = memory_zeroed(range.end - range.start);
    if (!layout_read(layout, from, bytes, range.end - range.start) &&
        !layout_read(layout, from, bytes, inside + 1 - from))
        return false;
    struct disassembler *disassembler = disassembler_new(bytes, range);
    bool is_found = false;
    while (disassembler && !is_found && disassembler_next(disassembler, instruction))
        is_found = range_holds(instruction->range, inside);
    disassembler_free(disassembler);
    return is_found;
}

/* libc's copying functions have no names of their own, but their callers ask for them by name. */
static bool calls_exact_function(const struct layout *layout, remote_address return_address)
{
    const struct mapping *caller = layout_find_code(layout, return_address);
    uint8_t code[16];
    remote_address target;
    if (!caller || !layout_read(layout, return_address - 8, code, 8))
        return false;
    enum call_kind kind = arch_call_before(code, return_address, &target);
    if (kind != CALL_THROUGH_POINTER &&
        (kind != CALL_DIRECT || !layout_read(layout, target, code, sizeof code) ||
         !arch_linker_stub_pointer(code, target, &target)))
        return false;
    struct dynamic_symbol symbol;
    return image_symbol_behind(caller->module->image, target - caller->bias, &symbol) &&
           text_matches(symbol.name, "?(__)mem@(cpy|pcpy|move|set)?(_chk)");
}

bool access_is_meant(const struct address_space *space, const struct native_stack *stack, bool is_write)
{
    const struct layout *layout = space->layout;
    remote_address pc = stack->frames[0].pc;
    const struct mapping *mapping = layout_find_code(layout, pc);
    if (!mapping || mapping->module->traits.is_part_of_host)
        return false;
    bool is_runtime = mapping->module->traits.is_runtime;
    if (is_runtime && !(stack->count > 1 && layout_is_watched_code(layout, stack->frames[1].pc) &&
                        calls_exact_function(layout, stack->frames[1].pc + 1)))
        return false;
    struct address_range function;
    struct instruction instruction;
    /* memcpy and memset keep their vectors within bounds. But on AMD's processors, a masked store that takes
     * a page fault sets off a watchpoint on the bytes that its mask leaves out. */
    return is_write ||
           (layout_find_function(layout, pc, &function) && decode(layout, function.start, pc, &instruction) &&
            !(is_runtime ? instruction.is_masked : instruction.has_wide_operand));
}

bool access_is_store(const struct address_space *space, remote_address pc)
{
    struct instruction instruction;
    return decode(space->layout, pc, pc, &instruction) && instruction.stores;
}

bool access_is_return(const struct address_space *space, remote_address pc)
{
    struct instruction instruction;
    return decode(space->layout, pc, pc, &instruction) && instruction.flow == FLOW_JUMP &&
           text_matches(instruction.text, "?(rep?(z) )ret*");
}
