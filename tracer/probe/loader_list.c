#include "tracer/probe/loader_list.h"

#include "base/file.h"
#include "base/text.h"
#include "tracer/os/mapped_file.h"
#include "tracer/probe/entries.h"
#include "tracer/probe/entry_events.h"

#include <limits.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LINKS = 100000 /* A damaged list may loop. */
};

remote_address loader_list_address(const struct mapping *loader)
{
    struct dynamic_symbol symbol;
    for (size_t i = image_symbol_count(loader->module->image); i-- > 0;)
        if (image_symbol(loader->module->image, i, &symbol) && !symbol.is_import &&
            strcmp(symbol.name, "_r_debug") == 0)
            return symbol.code.start + loader->bias;
    return 0;
}

/* Gives the path as the memory map would, with links followed. Returns a descriptor, or -1. */
static int open_library(const struct thread *thread, const struct link_map *link, char path[PATH_MAX])
{
    path[remote_read_some(thread->process->space->memory, (remote_address)link->l_name, path, PATH_MAX - 1)] =
        '\0';
    AUTO_FREE char *as_it_sees =
        text_format("/proc/%d/%s%s", thread->tid, *path == '/' ? "root" : "cwd/", path);
    int fd = file_open_regular(as_it_sees);
    AUTO_FREE char *open_file = text_format("/proc/self/fd/%d", fd);
    ssize_t length = readlink(open_file, path, PATH_MAX - 1);
    path[MAX(length, 0)] = '\0';
    if (length <= 0)
        file_close(&fd);
    return fd;
}

/* Returns false if the library changes more than its own probes, or those cannot be set now. */
static bool add_library(struct tracees *tracees, struct thread *thread, const struct link_map *link)
{
    struct address_space *space = thread->process->space;
    char path[PATH_MAX];
    int fd = open_library(thread, link, path);
    if (fd < 0)
        return false;
    /* No file has this inode, so the file is checked against what is in memory. */
    struct map_line header = {.start = link->l_addr, .inode = UINT64_MAX, .path = path};
    const struct maps maps = {.lines = &header, .count = 1};
    if (!mapped_file_is(fd, space->memory, &maps, &header)) {
        file_close(&fd);
        fd = mapped_file_open(thread->tid, space->memory, &maps, &header);
    }
    struct error ignored;
    const struct module *module =
        fd < 0 ? NULL : module_registry_find_file(&tracees->modules, thread->tid, fd, path, &ignored);
    bool is_first_extension =
        module_is_followed(module) && !(space->layout->has_watched && space->layout->has_entries);
    if (!module || is_first_extension || module->traits.host || module->hook_count ||
        module->traits.needs_ptrace || module->traits.is_cuda_driver || module->traits.is_gpu_agent)
        return false;
    struct mapping mapping = address_space_add_module(space, module, link->l_addr);
    entry_events_report_module(tracees, module);
    return entries_arm_in(tracees, thread, &mapping, 1);
}

/* A library may lie in a gap of another, which is then known only on one side of it. */
static bool is_known(const struct layout *layout, const struct link_map *link)
{
    const struct mapping *at_end = layout_find(layout, (remote_address)link->l_ld),
                         *at_start = layout_find(layout, link->l_addr);
    return (at_end && at_end->bias == link->l_addr) || (at_start && at_start->bias == link->l_addr);
}

bool loader_list_follow(struct tracees *tracees, struct thread *thread, remote_address site)
{
    struct address_space *space = thread->process->space;
    const struct mapping *loader = layout_find_code(space->layout, site);
    struct loader_progress before = space->sync.loader;
    if (!before.state && loader)
        before.state = loader_list_address(loader);
    space->sync.loader = (struct loader_progress){.state = before.state};
    struct r_debug state;
    if (space->sync.is_needed || tracees->is_detaching || before.is_outrun ||
        !remote_read(space->memory, space->sync.loader.state, &state, sizeof state))
        return false;
    if (state.r_state == RT_ADD) {
        space->sync.loader.last_link = before.last_link;
        return true;
    }
    if (state.r_state != RT_CONSISTENT)
        return false;

    struct link_map link;
    bool has_grown = false;
    remote_address at = before.last_link ?: (remote_address)state.r_map;
    for (int i = 0; i < MOST_LINKS && remote_read(space->memory, at, &link, sizeof link); i++) {
        bool is_new = !is_known(space->layout, &link);
        if (is_new && !add_library(tracees, thread, &link))
            return false;
        has_grown |= is_new;
        /* A list that has not grown has lost a module, or the change was in another namespace. */
        if (!link.l_next) {
            space->sync.loader.last_link = has_grown ? at : 0;
            return has_grown;
        }
        at = (remote_address)link.l_next;
    }
    return false;
}
