#include "tracer/probe/privilege.h"

#include "base/memory.h"
#include "base/text.h"
#include "tracer/probe/probes.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool would_lose_privileges(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    bool privileged = status.st_mode & S_ISUID || (status.st_mode & S_ISGID && status.st_mode & S_IXGRP) ||
                      getxattr(path, "security.capability", NULL, 0) > 0;
    return privileged && !procfs_may_trace_anyone();
}

static void warn_not_profiled(struct tracees *tracees, const char *program)
{
    queue_warning(tracees->queue,
                  "%s needs its setuid privileges, which tracing would take away, so neither it nor "
                  "what it starts is profiled. Run mextop as root, or inside it.",
                  program);
}

void privilege_before_exec(struct tracees *tracees, struct thread *thread, remote_address path)
{
    struct process *process = thread->process;
    char name[PATH_MAX] = "";
    remote_read_some(process->space->memory, path, name, sizeof name - 1);
    AUTO_FREE char *resolved =
        text_format("/proc/%d/%s/%s", thread->tid, name[0] == '/' ? "root" : "cwd", name);
    if (!would_lose_privileges(resolved))
        return;
    thread->leaving = true;
    /* The exec may fail. A vfork child then only exits, and its memory is its parent's. */
    if (process->space->users == 1)
        probes_remove_all(tracees, thread);
    if (process->pid == tracees->root) {
        warn_not_profiled(tracees, name);
        tracees->root_ended = true;
    }
}

void privilege_after_exec(struct tracees *tracees, const struct thread *thread)
{
    AUTO_FREE char *program = text_format("/proc/%d/exe", thread->tid);
    if (would_lose_privileges(program))
        queue_warning(tracees->queue,
                      "%s ran without its setuid privileges: it was not started through libc's "
                      "execve, so mextop could not detach in time.",
                      thread->process->arguments);
}

static char *find_on_path(const char *command)
{
    AUTO_FREE char *folders = text_copy(getenv("PATH") ?: "/bin:/usr/bin");
    char *rest = strchr(command, '/') ? NULL : folders;
    for (const char *folder; (folder = strsep(&rest, ":"));) {
        char *path = text_format("%s/%s", *folder ? folder : ".", command);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return text_copy(command);
}

bool privilege_leave_command_alone(struct tracees *tracees, const char *command)
{
    AUTO_FREE char *path = find_on_path(command);
    if (!would_lose_privileges(path))
        return false;
    warn_not_profiled(tracees, command);
    return true;
}
