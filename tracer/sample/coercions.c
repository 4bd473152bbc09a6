#include "tracer/sample/coercions.h"

#include "base/memory.h"

#include <string.h>

enum {
    /* The coercer's own frame, with those of the helpers that its loop calls, takes fewer words than this. */
    STACK_WORDS = 32
};

static bool read_memory(void *space, uint64_t address, void *bytes, size_t size)
{
    return remote_read(((const struct address_space *)space)->memory, address, bytes, size);
}

void coercions_report(struct tracees *tracees, struct thread *thread, const struct raw_sample *sample)
{
    struct address_space *space = thread->process->space;
    const struct layout *layout = space->layout;
    if (!layout->coercer.end || !layout->host->describe_coercion || !sample->own.entry ||
        sample->stack != RAW_COPY || sample->data_size < ARCH_RED_ZONE ||
        sample->own.id == thread->sampling.coercing_call)
        return;
    uint64_t words[ARCH_DWARF_REGISTERS + STACK_WORDS] = {0};
    for (unsigned i = 0; i < ARCH_DWARF_REGISTERS; i++)
        words[i] = arch_dwarf_register(&sample->view.registers, i);
    memcpy(words + ARCH_DWARF_REGISTERS, sample->data + ARCH_RED_ZONE,
           MIN(sample->data_size - ARCH_RED_ZONE, STACK_WORDS * sizeof *words));
    bool is_coercing = false;
    for (size_t i = ARCH_DWARF_PC; i < COUNT_OF(words); i++)
        is_coercing |= range_holds(layout->coercer, words[i]);
    struct coercion coercion;
    if (!is_coercing || !queue_has_room(tracees->queue) ||
        !layout->host->describe_coercion(words, COUNT_OF(words), (struct host_reader){read_memory, space},
                                         &coercion))
        return;
    thread->sampling.coercing_call = sample->own.id;
    queue_event_strings(tracees->queue,
                        (struct event){EVENT_COERCION, .coercion = {sample->own.entry, coercion.bytes}},
                        (const char *[]){coercion.from, coercion.to}, 2);
}
