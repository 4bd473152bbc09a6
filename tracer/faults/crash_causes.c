#include "tracer/faults/crash_causes.h"

#include "base/text.h"
#include "tracer/faults/accesses.h"

#include <string.h>

enum {
    NULL_PAGES = 64 << 10, /* The kernel maps nothing this low, so a field or an index off NULL lands here. */
    LONGEST_MESSAGE = 400,
};

char *crash_abort_message(const struct address_space *space)
{
    char text[LONGEST_MESSAGE + 1] = "";
    struct address_range variable;
    remote_address message;
    for (const struct mapping *mapping = space->layout->mappings;
         mapping < space->layout->mappings + space->layout->count; mapping++)
        if (mapping->module && mapping->module->traits.is_runtime &&
            image_find_symbol(mapping->module->image, "__abort_msg", &variable) &&
            remote_read(space->memory, variable.start + mapping->bias, &message, sizeof message) && message)
            remote_read_some(space->memory, message + sizeof(uint32_t), text, LONGEST_MESSAGE);
    text[strcspn(text, "\n")] = '\0';
    return text_copy(text);
}

/* Tells whether one of these functions is among the frames inside the innermost of an extension or a host. */
static bool is_inside(const struct crash_scene *scene, const char *const *names)
{
    for (size_t i = scene->first; i < scene->stack->count; i++) {
        remote_address pc = scene->stack->frames[i].pc;
        const struct mapping *mapping = layout_find_code(scene->thread->process->space->layout, pc);
        if (mapping && (mapping->module->watched || mapping->module->traits.host))
            break;
        struct address_range code;
        for (const char *const *name = names; mapping && *name; name++)
            if (image_find_export(mapping->module->image, *name, &code) &&
                range_holds(code, pc - mapping->bias))
                return true;
    }
    return false;
}

static bool is_in_allocator(const struct crash_scene *scene)
{
    return is_inside(scene, (const char *const[]){"malloc", "calloc", "realloc", "free", NULL});
}

/* A thread's stack is all there from its pointer up, unless the pointer has left it. */
static bool is_stack_overflow(const struct crash_scene *scene, remote_address address)
{
    const struct thread *thread = scene->thread;
    remote_address sp = scene->stack->frames[scene->first].sp;
    bool has_left = !remote_read_quickly(thread->tid, -1, sp, &(char){0}, 1);
    return address + IMAGE_PAGE >= sp && address < thread->stack_top && sp >= NULL_PAGES &&
           (has_left || address < sp + ARCH_RED_ZONE);
}

static enum crash_cause cause_of_abort(const struct crash_scene *scene)
{
    if (strstr(scene->message, "stack smashing"))
        return CAUSE_SMASHED_STACK;
    if (is_in_allocator(scene) ||
        text_matches(scene->message,
                     "@(@(free|malloc*|realloc|*_chunk)[(][)]:|double free|corrupted|*malloc assertion)*"))
        return CAUSE_CORRUPT_HEAP;
    if (is_inside(scene, (const char *const[]){"__cxa_pure_virtual", NULL}))
        return CAUSE_DESTROYED_OBJECT;
    return is_inside(scene, (const char *const[]){"_ZSt9terminatev", "__cxa_throw", "__cxa_rethrow", NULL})
               ? CAUSE_UNCAUGHT_EXCEPTION
               : CAUSE_ABORT;
}

static enum crash_cause cause_of_bad_access(const struct crash_scene *scene, struct crash_facts *facts)
{
    const struct address_space *space = scene->thread->process->space;
    bool has_address = scene->info->si_code != SI_KERNEL;
    remote_address address = facts->address = has_address ? (remote_address)scene->info->si_addr : 0,
                   heap = space->agent.guarding.heap;
    const struct mapping *unloaded = address_space_unloaded_at(space, address);
    if (has_address && scene->first < scene->stack->count && is_stack_overflow(scene, address))
        return CAUSE_STACK_OVERFLOW;
    if (unloaded) {
        facts->module = unloaded->module->id;
        return CAUSE_UNLOADED_MODULE;
    }
    if (is_in_allocator(scene))
        return CAUSE_CORRUPT_HEAP;
    remote_address pc = scene->first < scene->stack->count ? scene->stack->frames[scene->first].pc : 0;
    if (!has_address && access_is_return(space, pc))
        return CAUSE_SMASHED_STACK;
    if (scene->info->si_code == SEGV_ACCERR && address != pc &&
        remote_read_quickly(scene->thread->tid, -1, address, &(char){0}, 1))
        return CAUSE_READ_ONLY;
    return !has_address                                       ? CAUSE_WILD_POINTER
           : address < NULL_PAGES                             ? CAUSE_NULL_POINTER
           : heap && !((address - heap) >> GUARDED_HEAP_BITS) ? CAUSE_PAST_GUARD
                                                              : CAUSE_BAD_ADDRESS;
}

void crash_find_cause(const struct crash_scene *scene, struct crash_facts *facts)
{
    int signal = facts->signal, code = scene->info->si_code;
    if (signal == SIGABRT)
        facts->cause =
            is_inside(scene, (const char *const[]){"abort", NULL}) ? cause_of_abort(scene) : CAUSE_UNKNOWN;
    else if (code <= 0)
        facts->cause = CAUSE_UNKNOWN;
    else if (signal == SIGSEGV || (signal == SIGBUS && code == SI_KERNEL))
        facts->cause = cause_of_bad_access(scene, facts);
    else if (signal == SIGBUS && code == BUS_ADRERR)
        facts->cause = CAUSE_MISSING_PAGE;
    else if (signal == SIGFPE && code == FPE_INTDIV)
        facts->cause = CAUSE_DIVISION;
    else if (signal == SIGILL)
        facts->cause = CAUSE_ILLEGAL_INSTRUCTION;
}
