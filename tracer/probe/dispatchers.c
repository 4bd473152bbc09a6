#include "tracer/probe/dispatchers.h"

#include "base/memory.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/entries.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    TABLE_SIZE = KEY_PLACES * sizeof(uint64_t)
};

static uint64_t read_word(const struct address_space *space, remote_address address)
{
    uint64_t word = 0;
    remote_read(space->memory, address, &word, sizeof word);
    return word;
}

static remote_address table_variable(const struct address_space *space)
{
    return space->agent.control + offsetof(struct control_page, call_keys);
}

void dispatchers_forget_keys(struct address_space *space)
{
    static const uint64_t none[KEY_PLACES];
    remote_address table = space->agent.control ? read_word(space, table_variable(space)) : 0;
    if (table)
        remote_write(space->memory, table, none, sizeof none);
    free(space->agent.call_keys);
    space->agent.call_keys = NULL;
    space->agent.call_key_count = 0;
}

/* The host can only read the table, so a stray pointer cannot change it. */
static enum outcome find_table(struct thread *thread, remote_address *table, struct error *error)
{
    const struct address_space *space = thread->process->space;
    const uint64_t map[] = {SYS_mmap, 0, TABLE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, (uint64_t)-1, 0};
    *table = read_word(space, table_variable(space));
    enum outcome outcome = *table ? OUTCOME_DONE : remote_syscall(thread, map, table, error);
    if (outcome == OUTCOME_DONE && !remote_write(space->memory, table_variable(space), table, sizeof *table))
        return OUTCOME_REFUSED;
    return outcome;
}

static uint64_t key_of_call(const struct address_space *space, const struct slot_descriptor *probe,
                            remote_address record)
{
    record = probe->key.record ? read_word(space, record + probe->key.record) : record;
    uint64_t field = read_word(space, record + probe->key.field);
    char name[KEY_NAME_LENGTH] = "";
    if (probe->key.kind == KEY_OF_ADDRESS)
        return call_key_of(probe->site, field, NULL);
    remote_read_some(space->memory, field, name, sizeof name);
    return call_key_of(probe->site, record, name);
}

static bool add_key(struct address_space *space, remote_address table, uint64_t key, unsigned index)
{
    struct agent_state *agent = &space->agent;
    if (agent->call_key_count >= KEY_PLACES / 2)
        dispatchers_forget_keys(space);
    agent->call_keys = agent->call_keys ?: memory_zeroed(TABLE_SIZE);
    uint64_t *word = &agent->call_keys[call_key_place(agent->call_keys, key)];
    agent->call_key_count += !*word;
    *word = key | index;
    return remote_write(space->memory, table + (uint64_t)(word - agent->call_keys) * sizeof *word, word,
                        sizeof *word);
}

void dispatchers_answer(struct tracees *tracees, struct thread *thread, remote_address slot,
                        const registers *at_site)
{
    struct address_space *space = thread->process->space;
    struct slot_descriptor probe;
    if (!remote_read(space->memory, slot, &probe, sizeof probe) || !probe.key.kind ||
        probe.role != ROLE_ENTRY || control_page_state(space) != STATE_COUNTING)
        return;
    const struct patch *patch = patch_set_at(&space->patches, probe.site);
    struct entry *dispatcher = patch && patch->slot == slot ? patch->entry : NULL;
    struct error error = {"its table cannot be written"};
    remote_address table = 0;
    enum outcome outcome = dispatcher ? find_table(thread, &table, &error) : OUTCOME_REFUSED;
    if (outcome == OUTCOME_DONE) {
        int index = entries_index_of_call(tracees, thread, dispatcher, at_site);
        if (!add_key(space, table, key_of_call(space, &probe, arch_argument(at_site, 0)),
                     index < 0 ? KEY_IS_UNCOUNTED : (unsigned)index))
            outcome = OUTCOME_REFUSED;
    }
    if (outcome != OUTCOME_REFUSED)
        return;
    /* The thread would otherwise ask for ever. */
    remote_write(space->memory, slot + SLOT_ROLE, &(uint8_t){ROLE_IDLE}, sizeof(uint8_t));
    if (dispatcher)
        queue_warning(tracees->queue, "The calls that %s dispatches are not counted in process %d: %s.",
                      text_file_name(dispatcher->module->path), thread->process->pid, error.text);
}
