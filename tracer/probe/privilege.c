#include "tracer/probe/privilege.h"

#include "base/memory.h"
#include "base/text.h"
#include "tracer/probe/probes.h"
#include "tracer/probe/remote_syscall.h"
#include "tracer/probe/scan.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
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

static bool starts_containers(const char *program)
{
    return strcmp(text_file_name(program), "starter-suid") == 0;
}

static void warn_not_profiled(struct tracees *tracees, const char *program)
{
    queue_warning(tracees->queue,
                  "%s needs its setuid privileges, which tracing would take away, so neither it nor "
                  "what it starts is profiled. %s",
                  program,
                  starts_containers(program)
                      ? "Run mextop inside the container, as in `apptainer exec IMAGE mextop -- COMMAND`."
                      : "Run mextop as root, or inside it.");
}

static void let_go(struct tracees *tracees, struct thread *thread, const char *program)
{
    thread->leaving = true;
    tracees->root_ended |= thread->process->pid == tracees->root;
    if (thread->process->pid == tracees->root || starts_containers(program))
        warn_not_profiled(tracees, program);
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
    let_go(tracees, thread, name);
    /* The exec may fail. A vfork child then only exits, and its memory is its parent's. */
    if (process->space->users == 1)
        probes_remove_all(tracees, thread);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat first, second;
    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* The program has yet to run an instruction, and its stack starts with the count of its arguments, the
 * arguments and the environment. */
static bool start_again(struct tracees *tracees, struct thread *thread, const char *path, remote_address sp)
{
    const int memory = thread->process->space->memory;
    remote_address arguments = sp + sizeof sp, name = sp - 2 * (remote_address)PATH_MAX;
    uint64_t count;
    scan_modules(tracees, thread);
    return remote_read(memory, sp, &count, sizeof count) &&
           remote_write(memory, name, path, strlen(path) + 1) &&
           remote_syscall_when_resumed(
               thread, (uint64_t[7]){SYS_execve, name, arguments, arguments + (count + 1) * sizeof sp});
}

bool privilege_after_exec(struct tracees *tracees, struct thread *thread, const registers *values)
{
    AUTO_FREE char *program = text_format("/proc/%d/exe", thread->tid);
    if (!would_lose_privileges(program))
        return false;
    char path[PATH_MAX] = "";
    bool has_path = readlink(program, path, sizeof path - 1) > 0;
    AUTO_FREE char *as_it_sees = text_format("/proc/%d/root%s", thread->tid, path);
    if (has_path && is_same_file(program, as_it_sees) && arch_is_native(values) &&
        start_again(tracees, thread, path, arch_sp(values))) {
        let_go(tracees, thread, path);
        return true;
    }
    queue_warning(
        tracees->queue,
        "%s ran without its setuid privileges, since mextop could not detach from it in time. Start "
        "it outside mextop.",
        thread->process->arguments);
    return false;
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
