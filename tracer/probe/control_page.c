#include "tracer/probe/control_page.h"

#include "tracer/probe/arena.h"
#include "tracer/probe/host_memory.h"

#include <sys/mman.h>
#include <sys/syscall.h>

uint8_t control_page_state(const struct address_space *space)
{
    uint8_t state = STATE_PASSING;
    remote_read(space->memory, space->agent.control + CONTROL_STATE, &state, sizeof state);
    return state;
}

static void set_state(const struct address_space *space, uint8_t state)
{
    if (space->agent.control)
        remote_write(space->memory, space->agent.control + CONTROL_STATE, &state, sizeof state);
}

void control_page_reset(const struct address_space *space)
{
    /* The value must be new, so that a thread that an earlier tracer left unanswered does not give up on
     * us. */
    uint8_t old = space->agent.control ? control_page_state(space) : 0;
    set_state(space, old == STATE_PASSING + 1 ? STATE_PASSING + 2 : STATE_PASSING + 1);
}

void control_page_forget_lookups(const struct address_space *space)
{
    static const uint64_t none[LOOKUP_COUNT];
    if (space->agent.control)
        remote_write(space->memory, space->agent.control + CONTROL_LOOKUPS, none, sizeof none);
}

bool control_page_start_counting(const struct address_space *space, const struct control_page *control)
{
    /* A thread from an earlier attach may be changing the rest. */
    size_t bank = (control->channel - space->agent.control) / BANK_SIZE % BANK_COUNT;
    size_t ends = offsetof(struct control_page, part_ends);
    remote_address page = space->agent.control;
    return remote_write(space->memory, page + ends + bank * sizeof *control->part_ends,
                        control->part_ends[bank], sizeof *control->part_ends) &&
           remote_write(space->memory, page + CONTROL_HANDLER, &control->handler, ends - CONTROL_HANDLER) &&
           remote_write(space->memory, page + CONTROL_STATE, &(uint8_t){STATE_COUNTING}, sizeof(uint8_t));
}

void control_page_stop_counting(const struct address_space *space)
{
    set_state(space, STATE_PASSING);
}

enum outcome control_page_prepare(struct thread *thread, struct error *error)
{
    struct address_space *space = thread->process->space;
    if (space->agent.control)
        return OUTCOME_DONE;
    remote_address page, ignored;
    enum outcome outcome = host_memory_map_page(thread, &page, error);
    if (outcome != OUTCOME_DONE)
        return outcome;
    /* Unlike pthread_atfork, this also works for _Fork and a raw clone. Where it fails, we do the wiping. */
    remote_syscall(thread, (uint64_t[7]){SYS_madvise, page, IMAGE_PAGE, MADV_WIPEONFORK}, &ignored, error);
    arena_set_control(space, page);
    return OUTCOME_DONE;
}
