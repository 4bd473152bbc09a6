#include "tracer/probe/agent_link.h"

#include "base/file.h"
#include "base/text.h"
#include "tracer/arch/stubs.h"
#include "tracer/probe/control_page.h"
#include "tracer/probe/entry_events.h"
#include "tracer/probe/scan.h"
#include "tracer/probe/table_link.h"
#include "wire/gpu.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TRY_TRAPS "; --probes trap needs none"

/* The file has room for two channels, and each attach uses the half that the last did not. So a thread that
 * has been stuck inside the agent since the last attach finishes its writes where nobody reads them. */
#define CHANNEL_SIZE roundup(sizeof(struct channel), IMAGE_PAGE)

static bool needs_full_agent(const struct tracees *tracees)
{
    return tracees->options->heap || tracees->options->callers;
}

static size_t half_of_file(const struct tracees *tracees)
{
    return CHANNEL_SIZE + (needs_full_agent(tracees) ? roundup(sizeof(struct shared_tables), IMAGE_PAGE) : 0);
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
        offer_call(space, answer, find_in_libc(space, "dlopen"));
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
    offer_call(space, answer, find_in_libc(space, "dlopen"));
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

/* Finds the channel of an earlier attach or of the parent process, which the new one replaces. */
static remote_address find_old_channel(pid_t tid, size_t size)
{
    CLEANUP(maps_done) struct maps maps;
    maps_read(&maps, tid);
    for (const struct map_line *line = maps.lines; line < maps.lines + maps.count; line++)
        if (map_line_is_ours(line) && line->end - line->start == size)
            return line->start;
    return 0;
}

static const char *connect_channel(struct tracees *tracees, struct thread *thread, int file, int number,
                                   remote_address handler)
{
    struct address_space *space = thread->process->space;
    size_t half = half_of_file(tracees), size = 2 * half;
    if (ftruncate(file, (off_t)size) != 0)
        return "a limit on file size (ulimit -f) leaves no room for the call agent's counters" TRY_TRAPS;
    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK); /* A host that shrank the file would give us SIGBUS. */

    struct control_page old = {0};
    remote_read(space->memory, space->agent.control, &old, sizeof old);
    remote_address place = find_old_channel(thread->tid, size);
    size_t offset = place && old.channel == place ? half : 0;
    struct control_page control = {.handler = handler,
                                   .clock_gettime = find_export(space, "[vdso]", "__vdso_clock_gettime"),
                                   .cycle_ns = cycles_length_since(tracees->began)};
    const uint64_t map[] = {
        SYS_mmap,         place, size, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0),
        (uint64_t)number, 0};
    struct error ignored;
    enum outcome outcome = remote_syscall(thread, map, &place, &ignored);
    control.channel = place + offset;
    control.tables = needs_full_agent(tracees) ? control.channel + CHANNEL_SIZE : 0;
    if (outcome == OUTCOME_LATER)
        return NULL; /* The thread will ask again. */
    if (outcome == OUTCOME_REFUSED || space->counters.channel ||
        !counters_open_channel(&space->counters, file, offset) ||
        (control.tables && !table_link_open(tracees, thread->process, file, offset + CHANNEL_SIZE)))
        return "there is no memory for the call agent's counters" TRY_TRAPS;
    if (control.tables) /* A core file would otherwise grow by the whole size of the tables. */
        remote_syscall(thread, (uint64_t[7]){SYS_madvise, place, size, MADV_DONTDUMP}, &(remote_address){0},
                       &ignored);
    remote_write(space->memory, space->agent.control + CONTROL_HANDLER, &control.handler,
                 sizeof control - CONTROL_HANDLER);
    control_page_set_state(space, STATE_COUNTING);
    return NULL;
}

/* A thread that finds no agent ready loads a copy of its own, since waiting for another thread's could
 * deadlock. */
static remote_address find_handler(struct tracees *tracees, struct thread *thread)
{
    const char *name = needs_full_agent(tracees) ? NAME_OF(FULL_AGENT_HANDLER) : NAME_OF(AGENT_HANDLER);
    remote_address handler = find_export(thread->process->space, "memfd:" STUB_FILE_NAME, name);
    if (handler)
        return handler;
    scan_modules(tracees, thread);
    return find_export(thread->process->space, "memfd:" STUB_FILE_NAME, name);
}

/* Returns NULL on success, and otherwise the reason for the failure. */
static const char *serve(struct tracees *tracees, struct thread *thread, int number,
                         struct stub_answer *answer)
{
    AUTO_FREE char *path = text_format("/proc/%d/fd/%d", thread->tid, number);
    AUTO_CLOSE int file = number < 0 ? -1 : open(path, O_RDWR | O_CLOEXEC);
    if (file < 0 || fchmod(file, 0600) != 0)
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
