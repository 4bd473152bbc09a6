#include "tracer/discover/inspect.h"

#include "base/file.h"
#include "symbols/hosts/hosts.h"
#include "tracer/discover/refusal.h"
#include "tracer/os/mapped_file.h"
#include "tracer/os/stop.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

bool inspect_can_attach(struct error *error)
{
    if (!refusal_check_kernel(error))
        return false;
    pid_t subject = fork();
    if (subject == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            pause();
    }
    pid_t sibling = subject > 0 ? fork() : -1;
    if (sibling == 0)
        _exit(stop_seize(subject) ? 0 : errno);
    int status = 0;
    bool works = sibling < 0 ? fail(error, "cannot start a process. Check `ulimit -u`")
                 : waitpid(sibling, &status, 0) == sibling && !status
                     ? true
                     : refusal_explain(subject, WEXITSTATUS(status), error);
    if (subject > 0 && kill(subject, SIGKILL) == 0)
        waitpid(subject, NULL, 0);
    return works;
}

/* Opening a process's memory takes the same permission as attaching to it. */
bool inspect_can_attach_to(pid_t pid, struct error *error)
{
    if (!refusal_check_kernel(error))
        return false;
    AUTO_CLOSE int memory = remote_memory_open(pid);
    int cause = memory < 0 ? errno : EPERM;
    bool is_filtered = !stop_seize(INT_MAX) && errno != ESRCH;
    return (memory >= 0 && !is_filtered && !procfs_status_number(pid, "TracerPid", 0) &&
            procfs_status_number(pid, "VmSize", 0)) ||
           refusal_explain(pid, cause, error);
}

void inspect_visit_modules(pid_t pid, inspect_visitor *visit, void *context)
{
    AUTO_CLOSE int memory = remote_memory_open(pid);
    CLEANUP(maps_done) struct maps maps = {0};
    maps_read(&maps, pid);
    for (const struct map_line *line = maps.lines; line < maps.lines + maps.count; line++) {
        struct error ignored;
        if (!line->executable || !line->inode || map_line_is_ours(line))
            continue;
        int fd = mapped_file_open(pid, memory, &maps, line);
        fd = fd < 0 ? mapped_file_from_memory(memory, &maps, line, &ignored) : fd;
        struct image *image = fd < 0 ? NULL : image_open(fd, &ignored);
        if (!image)
            continue;
        CLEANUP(module_role_done) struct module_role role;
        hosts_inspect(&role, image, line->path);
        visit(line->path, image, &role, context);
        image_close(image);
    }
}
