#include "ui/report/dump_cause.h"

#include "base/memory.h"
#include "symbols/libraries.h"

#include <inttypes.h>
#include <signal.h>

/* Linux maps nothing below this. */
#define NULL_PAGE_END 4096

#define ALLOCATORS "?(__libc_|__GI___libc_)@(malloc|calloc|realloc|free|cfree|memalign)"

static bool passes_through(const struct dump_stack *stack, size_t inner_count, const char *functions)
{
    for (size_t i = 0; i < inner_count; i++) {
        const struct dump_level *level = &stack->levels[i];
        if (level->file && library_is_runtime(text_file_name(level->file->path)) &&
            text_matches(level->source.function ?: "", functions))
            return true;
    }
    return false;
}

/* The runtime's functions that are on the stack tell why it gave up. */
static const char *reason_to_stop(const struct dump_stack *stack, size_t inner_count)
{
    static const struct {
        const char *functions, *reason;
    } reasons[] = {
        {"*__assert_fail*", "An assertion failed."},
        {"*__stack_chk_fail*", "The stack was found overwritten, as happens when a local array is overrun."},
        {"*__chk_fail*", "The C library stopped a write past the end of a buffer."},
        {"__cxa_pure_virtual", "A pure virtual function was called."},
        {"__cxa_@(throw|rethrow)", "A C++ exception was thrown, and nothing caught it."},
        {ALLOCATORS,
         "The allocator found a bad pointer or a damaged heap. The mistake may lie in code that ran "
         "earlier."},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (passes_through(stack, inner_count, reasons[i].functions))
            return reasons[i].reason;
    return NULL;
}

static char *describe_bad_access(const struct dump_stack *stack)
{
    const struct dump_frame *frame = stack->levels->frame;
    const struct dump_file *file = stack->levels->file;
    if (!file)
        return text_format(frame->address < NULL_PAGE_END
                               ? "It jumped to address 0x%" PRIx64 ", as a call through a null pointer does."
                               : "It was running at address 0x%" PRIx64 ", which is in no file.",
                           frame->address);
    uint64_t pc, used;
    if (!file->image || !stopped_code_pc(&stack->trace->registers, &pc) || pc != frame->address ||
        !stopped_code_memory_used(file->image, dump_frame_address(frame, file->image),
                                  &stack->trace->registers, &used))
        return NULL;
    return text_format("It tried to use address 0x%" PRIx64 "%s.", used,
                       used < NULL_PAGE_END ? ", as happens with a null pointer" : "");
}

char *dump_cause(const struct dump_stack *stack, size_t inner_count)
{
    const struct dump_frame *frame = stack->levels->frame;
    const struct dump_file *file = stack->levels->file;
    int signal = stack->trace->signal;
    if (signal == SIGSEGV || signal == SIGBUS)
        return frame->is_fault ? describe_bad_access(stack) : NULL;
    if (signal == SIGFPE)
        return frame->is_fault && file && file->image &&
                       stopped_code_divides_integers(file->image, dump_frame_address(frame, file->image))
                   ? text_copy("An integer was divided by zero, or the quotient did not fit.")
                   : NULL;
    bool gave_up = signal == SIGABRT || !frame->is_fault || passes_through(stack, inner_count, "*abort");
    const char *reason = gave_up ? reason_to_stop(stack, inner_count) : NULL;
    return reason ? text_copy(reason) : NULL;
}
