#include "tracer/sample/unwind_rule.h"

#include "base/memory.h"
#include "symbols/frame_table.h"
#include "tracer/arch/encoding.h"

#include <libunwind.h>
#include <stdlib.h>
#include <string.h>

/* libunwind exports this for libunwind-ptrace, but declares it in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table, unw_proc_info_t *info,
                        int need_unwind_info, void *argument);

enum {
    CACHED_RULES = 1 << 13,
    LARGEST_FRAME = 1 << 30,
    /* This bounds the reads for one frame, since a damaged table's expression may loop. */
    MOST_READS = 200000,
};

/* We find the record ourselves, and show it to libunwind as a one-row table at this unmappable address. */
#define TABLE_ADDRESS UINT64_C(0xffffffffffff0000)

/* A rule is learnt from a step over a made-up frame. Each register points far from the others, and each word
 * of memory holds its own address with a mark. So the results show where they came from. They are odd, so
 * that rounding shows too. */
#define MADE_UP_REGISTER(number) ((UINT64_C(0x4000) + (number)) << 48 | UINT64_C(0x100000001))
#define WAS_READ (UINT64_C(1) << 46)

enum rule_kind {
    RULE_NO_TABLE,
    RULE_OFFSETS,
    RULE_OUTERMOST,
    RULE_IRREGULAR /* This is a signal frame or a DWARF expression, which libunwind steps over each time. */
};

/* The frame's address is the stack pointer of its caller. */
struct rule {
    uint64_t address;
    uint32_t module;
    uint32_t frame_offset; /* The frame's address lies this far above the value of `base`. */
    uint8_t kind, base;
    bool precedes_function; /* The next byte starts a function, and no call leads up to it. */
    uint8_t saved_count;
    struct saved_register {
        uint8_t number;
        uint16_t below; /* It is saved this far below the frame's address. */
    } saved[8];
};

struct unwind_rules {
    unw_addr_space_t space;
    struct rule cache[CACHED_RULES];
};

/* libunwind passes this to the accessors. */
struct step {
    const struct layout *layout;
    const struct frame_registers *frame;
    stack_reader *read;
    void *context;
    int32_t table_row[2];
    unsigned reads, stack_reads;
};

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                         void *argument)
{
    (void)space;
    struct step *step = argument;
    if (write || ++step->reads > MOST_READS)
        return -UNW_EINVAL;
    if (address == TABLE_ADDRESS) {
        memcpy(word, step->table_row, sizeof *word);
        return 0;
    }
    if (layout_read(step->layout, address, word, sizeof *word))
        return 0;
    step->stack_reads++;
    return step->read(step->context, address, word) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *word, int write,
                           void *argument)
{
    (void)space;
    const struct frame_registers *frame = ((const struct step *)argument)->frame;
    if (write || number < 0 || number >= ARCH_DWARF_REGISTERS || !(frame->known >> number & 1))
        return -UNW_EBADREG;
    *word = frame->values[number];
    return 0;
}

/* This never returns UNW_ENOINFO, to which libunwind answers by guessing. */
static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                          void *argument)
{
    struct step *step = argument;
    const struct mapping *mapping = layout_find_code(step->layout, pc);
    struct frame_record record;
    if (!mapping || !frame_table_find(mapping->module->image, pc - mapping->bias, &record))
        return -UNW_EINVAL;
    step->table_row[0] = 0;
    step->table_row[1] = (int32_t)(record.address - record.function.start);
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

struct unwind_rules *unwind_rules_new(void)
{
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = no_dynamic_tables,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    struct unwind_rules *rules = memory_zeroed(sizeof *rules);
    rules->space = unw_create_addr_space(&accessors, 0);
    /* Its own cache goes by address alone, and we walk the stacks of many address spaces. */
    if (rules->space)
        unw_set_caching_policy(rules->space, UNW_CACHE_NONE);
    return rules;
}

void unwind_rules_free(struct unwind_rules *rules)
{
    if (rules->space)
        unw_destroy_addr_space(rules->space);
    free(rules);
}

static enum unwind_step step_with_libunwind(const struct unwind_rules *rules, struct step step,
                                            struct frame_registers *caller)
{
    unw_cursor_t cursor;
    int stepped = rules->space && unw_init_remote(&cursor, rules->space, &step) == 0 ? unw_step(&cursor) : -1;
    /* The outermost frame has no return address. A zero that was read from the stack means a wrong table. */
    if (stepped <= 0)
        return stepped == 0 && !step.stack_reads ? STEP_OUTERMOST : STEP_FAILED;
    struct frame_registers found = {0};
    for (int number = 0; number < ARCH_DWARF_REGISTERS; number++)
        found.known |= (uint32_t)(unw_get_reg(&cursor, number, &found.values[number]) == 0) << number;
    if (!(found.known >> ARCH_DWARF_PC & found.known >> ARCH_DWARF_SP & 1))
        return STEP_FAILED;
    /* This is about the frame that was just left. */
    bool was_signal_frame = unw_is_signal_frame(&cursor) > 0;
    *caller = found;
    return was_signal_frame ? STEP_OUT_OF_SIGNAL : STEP_TO_CALLER;
}

static bool read_made_up_stack(void *context, remote_address address, uint64_t *word)
{
    (void)context;
    *word = address + WAS_READ;
    return true;
}

/* Returns false if the step from `frame` to `caller` takes more than offsets. */
static bool find_offsets(struct rule *rule, const struct frame_registers *frame,
                         const struct frame_registers *caller)
{
    uint64_t address = caller->values[ARCH_DWARF_SP];
    while (rule->base < ARCH_DWARF_PC && address - frame->values[rule->base] >= LARGEST_FRAME)
        rule->base++;
    rule->frame_offset = (uint32_t)(address - frame->values[rule->base]);
    if (rule->base == ARCH_DWARF_PC || rule->frame_offset % sizeof address)
        return false;
    for (unsigned number = 0; number < ARCH_DWARF_REGISTERS; number++) {
        bool is_kept = caller->values[number] == frame->values[number] && number != ARCH_DWARF_PC;
        uint64_t below = address + WAS_READ - caller->values[number];
        if (is_kept || number == ARCH_DWARF_SP)
            continue;
        if (below > UINT16_MAX || rule->saved_count == COUNT_OF(rule->saved))
            return false;
        rule->saved[rule->saved_count++] = (struct saved_register){(uint8_t)number, (uint16_t)below};
    }
    return true;
}

static bool precedes_function(const struct layout *layout, remote_address pc)
{
    struct address_range function;
    uint8_t code[8];
    remote_address target;
    return layout_find_function(layout, pc + 1, &function) && function.start == pc + 1 &&
           layout_read(layout, pc + 1 - sizeof code, code, sizeof code) &&
           arch_call_before(code, pc + 1, &target) == CALL_NONE;
}

static void learn(const struct unwind_rules *rules, const struct layout *layout, remote_address pc,
                  struct rule *rule)
{
    struct frame_registers frame = {.known = UINT32_MAX}, caller;
    for (unsigned number = 0; number < ARCH_DWARF_REGISTERS; number++)
        frame.values[number] = number == ARCH_DWARF_PC ? pc : MADE_UP_REGISTER(number);
    rule->precedes_function = precedes_function(layout, pc);
    enum unwind_step result = step_with_libunwind(
        rules, (struct step){.layout = layout, .frame = &frame, .read = read_made_up_stack}, &caller);
    rule->kind = result == STEP_FAILED                                             ? RULE_NO_TABLE
                 : result == STEP_OUTERMOST                                        ? RULE_OUTERMOST
                 : result == STEP_TO_CALLER && find_offsets(rule, &frame, &caller) ? RULE_OFFSETS
                                                                                   : RULE_IRREGULAR;
}

/* Rules go by module, so they outlast changes of layout and serve every process. */
static const struct rule *rule_at(struct unwind_rules *rules, const struct layout *layout, remote_address pc)
{
    static const struct rule none = {.kind = RULE_NO_TABLE};
    const struct mapping *mapping = layout_find(layout, pc);
    if (!mapping || !mapping->module)
        return &none;
    uint64_t address = pc - mapping->bias;
    uint32_t module = mapping->module->id;
    struct rule *rule = &rules->cache[(address * UINT64_C(0x9e3779b97f4a7c15) >> 40 ^ module) % CACHED_RULES];
    if (rule->address != address || rule->module != module) {
        *rule = (struct rule){.address = address, .module = module};
        learn(rules, layout, pc, rule);
    }
    return rule;
}

static enum unwind_step apply(const struct rule *rule, struct frame_registers *frame, stack_reader *read,
                              void *context)
{
    if (!(frame->known >> rule->base & 1))
        return STEP_FAILED;
    uint64_t address = frame->values[ARCH_DWARF_SP] = frame->values[rule->base] + rule->frame_offset;
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count; saved++) {
        frame->known &= ~(1U << saved->number);
        frame->known |= (uint32_t)read(context, address - saved->below, &frame->values[saved->number])
                        << saved->number;
    }
    return frame->known >> ARCH_DWARF_PC & 1 && frame->values[ARCH_DWARF_PC] ? STEP_TO_CALLER : STEP_FAILED;
}

enum unwind_step unwind_rules_step(struct unwind_rules *rules, const struct layout *layout,
                                   struct frame_registers *frame, bool is_caller, stack_reader *read,
                                   void *context)
{
    const struct rule *rule = rule_at(rules, layout, frame->values[ARCH_DWARF_PC]);
    if (is_caller && rule->precedes_function)
        return STEP_NEVER_CALLED;
    if (rule->kind == RULE_OFFSETS)
        return apply(rule, frame, read, context);
    if (rule->kind == RULE_IRREGULAR)
        return step_with_libunwind(
            rules, (struct step){.layout = layout, .frame = frame, .read = read, .context = context}, frame);
    return rule->kind == RULE_OUTERMOST ? STEP_OUTERMOST : STEP_FAILED;
}
