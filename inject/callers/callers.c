#include "inject/callers/callers.h"

#include "inject/arch/machine.h"
#include "inject/callers/answer.h"

enum {
    FIRST_CALLS = 200,
    FIRST_SHARE = 50,    /* At first, one part in this many of the run's time goes to the draws. */
    DRAWS_PER_STEP = 64, /* That share falls with each step of this many draws, since each draw tells less. */
    MOST_STEPS = 8,      /* The share ends up this many times smaller. */
    AHEAD_FACTOR = 4,    /* Asking as a call begins is allowed this many times more rarely than a draw. */
    LEAST_SLOW_NS = 100,
    MOST_SLOW_NS = 1000000,
    LONGEST_STACK = 4096,
};

static bool find_site(struct caller_table *callers, uint32_t entry, const struct text_buffer *stack,
                      uint32_t *site)
{
    uint64_t hash = entry + 1;
    for (size_t i = 0; i < stack->size; i++)
        hash = (hash ^ (uint8_t)stack->text[i]) * UINT64_C(0x100000001b3);
    uint16_t *slot = NULL;
    for (unsigned i = 0; i < 2 * CALLER_SITES; i++) {
        slot = &callers->site_slots[((hash >> 32) + i) % (2 * (uint64_t)CALLER_SITES)];
        *site = (uint32_t)(*slot - 1) % CALLER_SITES;
        if (!*slot || callers->sites[*site].hash == hash)
            break;
    }
    if (*slot)
        return true;
    uint32_t start = callers->text_size;
    *site = callers->site_count;
    if (*site >= CALLER_SITES || start > CALLER_TEXT - LONGEST_STACK ||
        !MAKE_ROOM(PART_CALLER_TEXT, &callers->text[start + stack->size]))
        return false;
    for (size_t i = 0; i < stack->size; i++)
        callers->text[start + i] = stack->text[i];
    callers->text_size += (uint32_t)stack->size;
    callers->sites[*site] = (struct caller_site){hash, 0, entry, start, (uint32_t)stack->size};
    *slot = (uint16_t)(*site + 1);
    CHANNEL_WRITE(callers->site_count, *site + 1);
    return true;
}

static void tell(struct caller_table *callers, const struct caller_note *note)
{
    uint64_t position = callers->note_count;
    struct caller_note *place = &callers->notes[position % CALLER_NOTES];
    if (!MAKE_ROOM(PART_CALLER_NOTES, place))
        return;
    *place = *note;
    CHANNEL_WRITE(place->sequence, position + 1);
    CHANNEL_WRITE(callers->note_count, position + 1);
}

static uint64_t id_of(const struct channel_thread *thread, uint32_t depth)
{
    return (uint64_t)thread->tid << 32 | thread->calls[depth].serial;
}

/* Returns how long to leave between two draws. */
static uint64_t gap_of(const struct caller_table *callers, const struct caller_entry *entry)
{
    return callers->cost_ns * FIRST_SHARE * (DRAWS_PER_STEP + entry->draws) / DRAWS_PER_STEP;
}

__attribute__((noinline)) static void ask(struct shared_tables *tables, const struct channel_thread *thread,
                                          uint32_t depth, uint64_t result)
{
    struct caller_table *callers = &tables->callers;
    struct open_question *open = &callers->open[depth];
    uint32_t index = thread->calls[depth].entry % CHANNEL_ENTRIES;
    const struct caller_entry *entry = &callers->entries[index];
    char stack[LONGEST_STACK];
    *stack = *open->note.arguments = '\0';
    struct answer answer = {
        {stack, 0, sizeof stack}, {open->note.arguments, 0, sizeof open->note.arguments}, 0};
    const uint64_t *registers = open->registers, start = agent_clock();
    int *error = (int *)call_host(tables, HOST_ERRNO_LOCATION, (const uint64_t[5]){0}) ?: &(int){0},
        saved_error = *error;
    host_asker *ask_host = host_askers[entry->style % STYLE_COUNT];
    open->is_answered = ask_host && ask_host(tables, entry, registers, result, &answer) &&
                        find_site(callers, index, &answer.stack, &open->note.site);
    *error = saved_error;
    open->note.call_id = id_of(thread, depth);
    open->note.elements = answer.elements;
    callers->last_asked = agent_clock();
    uint64_t cost = callers->last_asked - start;
    callers->cost_ns = callers->cost_ns && cost > 2 * callers->cost_ns ? callers->cost_ns * 9 / 8 : cost;
}

void callers_on_begin(struct shared_tables *tables, struct channel_thread *thread, uint32_t depth)
{
    struct caller_table *callers = &tables->callers;
    struct channel_call *call = &thread->calls[depth];
    callers->interpreter = callers->interpreter ?: arch_thread_key();
    if (RARELY(callers->interpreter != arch_thread_key()))
        return;
    struct caller_entry *entry = &callers->entries[call->entry % CHANNEL_ENTRIES];
    struct open_question *open = &callers->open[depth];
    for (int i = 0; i < 6; i++)
        open->registers[i] = ((const uint64_t *)call->stack)[WRAPPER_ARGUMENTS + i];
    open->is_answered = false;
    open->is_exact = ++entry->calls <= FIRST_CALLS || entry->last_ns >= MOST_SLOW_NS ||
                     call->start_ns - callers->last_asked > AHEAD_FACTOR * gap_of(callers, entry);
    if (USUALLY(!open->is_exact))
        return;
    ask(tables, thread, depth, 0);
    open->note.start_ns = call->start_ns = agent_clock();
    open->note.duration_ns = 0;
    if (open->is_answered && !channel_is_recursive(thread, depth))
        tell(callers, &open->note);
}

/* Returns the time that this call stands for, which is 0 unless it is drawn. */
static uint64_t draw(struct caller_table *callers, struct caller_entry *entry, uint64_t duration)
{
    uint64_t weight = 0;
    entry->spent_ns += duration;
    for (int i = 0; RARELY(entry->spent_ns >= entry->interval_ns) && i < 8; i++) {
        weight += entry->interval_ns;
        entry->spent_ns -= entry->interval_ns;
        callers->random = callers->random * UINT64_C(6364136223846793005) + 1;
        entry->interval_ns = entry->slow_ns / 2 + ((callers->random >> 48) * entry->slow_ns >> 16);
    }
    return weight;
}

void callers_on_return(struct shared_tables *tables, const struct channel_thread *thread, uint32_t depth,
                       uint64_t now)
{
    struct caller_table *callers = &tables->callers;
    const struct channel_call *call = &thread->calls[depth];
    struct caller_entry *entry = &callers->entries[call->entry % CHANNEL_ENTRIES];
    struct open_question *open = &callers->open[depth];
    if (RARELY(open->is_exact))
        return;
    uint64_t duration = now > call->start_ns ? now - call->start_ns : 0;
    open->is_exact = duration >= entry->slow_ns;
    open->weight_ns = open->is_exact ? 0 : draw(callers, entry, duration);
    if (RARELY(open->is_exact || open->weight_ns)) {
        uint64_t slow = now - callers->last_asked < gap_of(callers, entry) ? entry->slow_ns * 5 / 4
                                                                           : entry->slow_ns * 4 / 5;
        entry->slow_ns = slow < LEAST_SLOW_NS ? LEAST_SLOW_NS : slow > MOST_SLOW_NS ? MOST_SLOW_NS : slow;
        entry->draws += entry->draws < (MOST_STEPS - 1) * DRAWS_PER_STEP;
    } else if (USUALLY(duration <= *entry->records_ns && callers->sampled_call != id_of(thread, depth))) {
        return;
    }
    ask(tables, thread, depth, ((const uint64_t *)call->stack)[WRAPPER_RESULT]);
}

void callers_on_end(struct shared_tables *tables, const struct channel_thread *thread, uint32_t depth,
                    uint64_t duration)
{
    struct caller_table *callers = &tables->callers;
    struct caller_entry *entry = &callers->entries[thread->calls[depth].entry % CHANNEL_ENTRIES];
    struct open_question *open = &callers->open[depth];
    entry->last_ns = duration;
    for (int i = 0; RARELY(duration > entry->records_ns[i]); i++) {
        bool moves_up = i + 1 < CALLER_RECORDS && duration > entry->records_ns[i + 1];
        entry->records_ns[i] = moves_up ? entry->records_ns[i + 1] : duration;
        if (!moves_up)
            break;
    }
    if (USUALLY(!open->is_answered))
        return;
    open->is_answered = false;
    if (!channel_is_recursive(thread, depth))
        CHANNEL_ADD(callers->sites[open->note.site % CALLER_SITES].ns,
                    open->is_exact ? duration : open->weight_ns);
    open->note.start_ns = thread->calls[depth].start_ns;
    open->note.duration_ns = duration ?: 1;
    tell(callers, &open->note);
}
