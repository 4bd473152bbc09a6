#include "tracer/probe/agent_link.h"

#include "base/file.h"
#include "base/text.h"
#include "tracer/arch/stubs.h"
#include "tracer/os/memory_file.h"
#include "tracer/probe/arena.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/dispatchers.h"
#include "tracer/probe/entry_events.h"
#include "tracer/probe/host_memory.h"
#include "tracer/probe/patch.h"
#include "tracer/probe/scan.h"
#include "tracer/probe/table_link.h"
#include "wire/gpu.h"

#include <string.h>

static bool needs_full_agent(const struct tracees *tracees)
{
    return tracees->options->heap || tracees->options->callers;
}

/* A copy of an agent shows among the modules before its dlopen has finished. In a child that was forked
 * meanwhile, that dlopen never finishes. A module with no mark is taken as loaded. */
static bool is_fully_loaded(const struct address_space *space, const struct mapping *mapping)
{
    struct address_range mark;
    remote_address value = 0;
    if (!image_find_symbol(mapping->module->image, NAME_OF(AGENT_LOADED), &mark))
        return true;
    remote_read(space->memory, mark.start + mapping->bias, &value, sizeof value);
    return value == mark.start + mapping->bias;
}

/* Searches from the highest address down, so that it meets the first copy of libc first. */
static remote_address find_export(const struct address_space *space, const char *file_prefix,
                                  const char *name)
{
    struct address_range code;
    for (size_t i = space->layout->count; i-- > 0;) {
        const struct mapping *mapping = &space->layout->mappings[i];
        if (mapping->module && text_starts_with(text_file_name(mapping->module->path), file_prefix) &&
            image_find_export(mapping->module->image, name, &code) && is_fully_loaded(space, mapping))
            return code.start + mapping->bias;
    }
    return 0;
}

/* Finds the real function, and not a wrapper of it. Older versions of glibc have dlopen in libdl. */
static remote_address find_in_libc(const struct address_space *space, const char *name)
{
    static const char *const files[] = {"libc.so", "libc-", "libdl.so", "libdl-", "ld-musl"};
    remote_address found = 0;
    for (size_t i = 0; i < COUNT_OF(files) && !found; i++)
        found = find_export(space, files[i], name);
    return found;
}

/* Before glibc 2.34, a program without libdl has only the version that libc keeps for itself. */
static remote_address find_dlopen(const struct address_space *space)
{
    return find_in_libc(space, "dlopen") ?: find_in_libc(space, "__libc_dlopen_mode");
}

/* The loader remembers libraries by name, so each copy of an agent needs a path that neither the host nor an
 * earlier copy has used. The padding spells the number of earlier copies in binary. */
static void name_descriptor(const struct layout *layout, struct stub_answer *answer, int number)
{
    unsigned copies = 0;
    for (const struct mapping *copy = layout->mappings; copy < layout->mappings + layout->count; copy++)
        copies += copy->ours && copy->module;
    char padding[] = "././././././././././";
    for (size_t i = 0; padding[i]; i += 2, copies /= 2)
        padding[i] = copies % 2 ? '/' : '.';
    snprintf(answer->path, sizeof answer->path, "/proc/thread-self/fd/%s%d", padding, number);
}

static void offer_call(const struct address_space *space, struct stub_answer *answer, remote_address function)
{
    answer->errno_location = find_in_libc(space, "__errno_location");
    answer->dlopen = answer->errno_location ? function : 0;
    answer->has_xsave = arch_has_xsave();
}

/* When --gpu on is given with -p, this has the thread load the GPU agent if need be, and then start it.
 * Returns false if there is nothing for the thread to do. */
static bool offer_gpu_agent(struct tracees *tracees, struct thread *thread, int file, int number,
                            struct stub_answer *answer)
{
    struct process *process = thread->process;
    if (tracees->options->command || !*tracees->options->gpu_socket || process->gpu_offer == GPU_STARTED ||
        process->is_copy)
        return false;
    if (process->gpu_offer == GPU_LOADING && !thread->loading_gpu_agent)
        return false;
    scan_modules(tracees, thread);
    const struct address_space *space = process->space;
    remote_address start = find_export(space, "", NAME_OF(GPU_START));
    if (!start && process->gpu_offer == GPU_NOT_OFFERED &&
        file_write(file, gpu_agent_image, (size_t)(gpu_agent_image_end - gpu_agent_image))) {
        process->gpu_offer = GPU_LOADING;
        thread->loading_gpu_agent = true;
        name_descriptor(space->layout, answer, number);
        offer_call(space, answer, find_dlopen(space));
        return true;
    }
    process->gpu_offer = GPU_STARTED;
    if (!start)
        queue_warning(tracees->queue,
                      "Process %d could not load the GPU agent, so its GPU work is not traced.",
                      process->pid);
    snprintf(answer->path, sizeof answer->path, "%s", tracees->options->gpu_socket);
    offer_call(space, answer, start);
    return true;
}

static const char *offer_agent(const struct tracees *tracees, struct thread *thread, int file, int number,
                               struct stub_answer *answer)
{
    const struct address_space *space = thread->process->space;
    if (thread->loading_agent)
        return "the process could not load the call agent" TRY_TRAPS;
    offer_call(space, answer, find_dlopen(space));
    if (!answer->dlopen)
        return "the process has no dlopen to load the call agent with" TRY_TRAPS;
    const uint8_t *image = needs_full_agent(tracees) ? full_agent_image : agent_image,
                  *end = needs_full_agent(tracees) ? full_agent_image_end : agent_image_end;
    if (!file_write(file, image, (size_t)(end - image)))
        return "a limit on file size (ulimit -f) leaves no room for the call agent" TRY_TRAPS;
    name_descriptor(space->layout, answer, number);
    thread->loading_agent = true;
    return NULL;
}

static const char *connect_channel(struct tracees *tracees, struct thread *thread, int file, int number,
                                   remote_address handler)
{
    struct address_space *space = thread->process->space;
    struct control_page control = {0};
    remote_read(space->memory, space->agent.control, &control, sizeof control);
    const char *reason;
    enum outcome outcome = host_memory_map_parts(thread, tracees->options, file, number, &control, &reason);
    if (outcome != OUTCOME_DONE)
        return outcome == OUTCOME_LATER ? NULL : reason; /* The thread will ask again. */
    if (tracees->options->check && !space->agent.guarding.is_set && !space->agent.misses_frees) {
        space->agent.guarding = (struct guarding){handler, host_memory_place_guarded_heap(thread->tid), true};
        arena_set_control(space, space->agent.control);
    }
    if (space->counters.channel || !counters_open_channel(&space->counters, file) ||
        (control.tables && !table_link_open(tracees, thread->process, file)))
        return NO_ADDRESS_SPACE;
    dispatchers_forget_keys(space);
    control.handler = handler;
    control.clock_gettime = find_export(space, "[vdso]", "__vdso_clock_gettime");
    control.cycle_ns = cycles_length_since(tracees->began);
    control.main_stack_top = procfs_main_stack_top(thread->tid);
    return control_page_start_counting(space, &control) ? NULL : PATCH_NOT_WRITTEN;
}

/* A thread that finds no agent ready loads a copy of its own, since waiting for another thread's could
 * deadlock. */
static remote_address find_handler(struct tracees *tracees, struct thread *thread)
{
    const struct guarding *guarding = &thread->process->space->agent.guarding;
    if (guarding->is_set && needs_full_agent(tracees))
        return guarding->handler;
    const char *name = needs_full_agent(tracees) ? NAME_OF(FULL_AGENT_HANDLER) : NAME_OF(AGENT_HANDLER);
    remote_address handler = find_export(thread->process->space, text_file_name(STUB_FILE_PATH), name);
    if (handler)
        return handler;
    scan_modules(tracees, thread);
    return find_export(thread->process->space, text_file_name(STUB_FILE_PATH), name);
}

/* Returns NULL on success, and otherwise the reason for the failure. */
static const char *serve(struct tracees *tracees, struct thread *thread, int number,
                         struct stub_answer *answer)
{
    AUTO_CLOSE int file = memory_file_open(thread->tid, number);
    if (file < 0)
        return "the process could not make a file in memory for the call agent" TRY_TRAPS;
    remote_address handler = find_handler(tracees, thread);
    if (handler && offer_gpu_agent(tracees, thread, file, number, answer))
        return NULL;
    return handler ? connect_channel(tracees, thread, file, number, handler)
                   : offer_agent(tracees, thread, file, number, answer);
}

static void give_up(struct tracees *tracees, struct address_space *space, const char *reason)
{
    space->agent.failure = reason;
    control_page_stop_counting(space);
    for (size_t i = 0; i < space->patches.count; i++)
        if (space->patches.list[i].kind == PROBE_JUMP && space->patches.list[i].entry)
            entry_events_report_uncounted(tracees, space, space->patches.list[i].entry, reason);
}

void agent_link_answer(struct tracees *tracees, struct thread *thread, const registers *values)
{
    struct address_space *space = thread->process->space;
    struct stub_answer answer = {.given = true};
    uint8_t state = control_page_state(space);
    bool settled = state == STATE_COUNTING || state == STATE_PASSING;
    const char *failure = NULL;
    if (!settled)
        failure = space->agent.failure ?: serve(tracees, thread, arch_asking_file(values), &answer);
    if (failure) {
        answer.dlopen = 0;
        give_up(tracees, space, failure);
    }
    thread->loading_agent &= control_page_state(space) != STATE_COUNTING;
    remote_write(space->memory, arch_sp(values), &answer, sizeof answer);
}
