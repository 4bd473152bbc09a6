#include "tracer/os/procfs.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "wire/stub.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STAT_FAULTS = 10,
    STAT_USER_TIME = 14,
    STAT_SYSTEM_TIME = 15,
    STAT_RESIDENT_PAGES = 24,
    STAT_STACK_START = 28,
    STAT_CPU = 39,
    STAT_HEAP_START = 47
};

static bool has_bit(const char *status, const char *field, int bit)
{
    return strtoull(procfs_status_field(status, field), NULL, 16) >> bit & 1;
}

enum disposition procfs_disposition(pid_t tid, int signal)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    return has_bit(status, "SigCgt", signal - 1)   ? DISPOSITION_CAUGHT
           : has_bit(status, "SigIgn", signal - 1) ? DISPOSITION_IGNORED
                                                   : DISPOSITION_DEFAULT;
}

bool procfs_would_handle(pid_t tid, int signal)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    return has_bit(status, "SigCgt", signal - 1) && !has_bit(status, "SigBlk", signal - 1) &&
           *procfs_status_field(status, "State") != 'Z';
}

bool procfs_may_trace_anyone(void)
{
    AUTO_FREE char *status = procfs_read(getpid(), "status", NULL);
    return has_bit(status, "CapEff", CAP_SYS_PTRACE);
}

pid_t procfs_inner_tid(pid_t tid)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    char *end;
    for (const char *ids = procfs_status_field(status, "NSpid");; ids = end) {
        long id = strtol(ids, &end, 10);
        if (end == ids)
            return tid;
        tid = (pid_t)id;
    }
}

/* Fields are numbered as in proc(5). Field 2, the name, may hold spaces and parentheses. */
static uint64_t stat_field(const char *stat, int number)
{
    const char *at = stat ? strrchr(stat, ')') : NULL;
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoull(at, NULL, 10) : 0;
}

remote_address procfs_main_stack_top(pid_t tid)
{
    AUTO_FREE char *stat = procfs_read(tid, "stat", NULL);
    return stat_field(stat, STAT_STACK_START);
}

remote_address procfs_heap_start(pid_t tid)
{
    AUTO_FREE char *stat = procfs_read(tid, "stat", NULL);
    return stat_field(stat, STAT_HEAP_START);
}

pid_t *procfs_list_threads(pid_t pid, size_t *count)
{
    AUTO_FREE char *path = text_format("/proc/%d/task", pid);
    pid_t *tids = NULL;
    *count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;
    for (const struct dirent *item; (item = readdir(folder));)
        if (item->d_name[0] != '.')
            *APPEND(tids, *count) = (pid_t)strtol(item->d_name, NULL, 10);
    closedir(folder);
    return tids;
}

void thread_files_init(struct thread_files *files, pid_t pid, pid_t tid)
{
    *files = (struct thread_files){pid, tid, -1, -1, -1};
}

void thread_files_done(struct thread_files *files)
{
    file_close(&files->activity);
    file_close(&files->times);
    file_close(&files->status);
}

static bool reread(const struct thread_files *files, int *fd, const char *name, char *text, size_t size)
{
    if (*fd < 0) {
        char path[80];
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", files->pid, files->tid, name);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t got = pread(*fd, text, size - 1, 0);
    text[MAX(got, 0)] = '\0';
    /* Most descriptors are left for modules, without which calls would be missed. */
    static long most_kept;
    most_kept = most_kept ?: sysconf(_SC_OPEN_MAX) / 4;
    if (*fd >= most_kept)
        file_close(fd);
    return got > 0;
}

struct thread_status thread_files_status(struct thread_files *files)
{
    char text[1024];
    bool is_read = reread(files, &files->status, "stat", text, sizeof text);
    const char *name = strchr(text, '('), *after_name = strrchr(text, ')');
    if (!is_read || !name || !after_name)
        return (struct thread_status){.cpu = -1};
    uint64_t tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    struct thread_status status = {.is_alive = !strchr("ZX", after_name[2]),
                                   .is_running = after_name[2] == 'R',
                                   .cpu = (int)stat_field(text, STAT_CPU),
                                   .user_ns = stat_field(text, STAT_USER_TIME) * tick_ns,
                                   .system_ns = stat_field(text, STAT_SYSTEM_TIME) * tick_ns,
                                   .faults = stat_field(text, STAT_FAULTS),
                                   .resident_bytes =
                                       stat_field(text, STAT_RESIDENT_PAGES) * (uint64_t)getpagesize()};
    memcpy(status.name, name + 1, MIN((size_t)(after_name - name - 1), sizeof status.name - 1));
    return status;
}

struct thread_activity thread_files_activity(struct thread_files *files)
{
    struct thread_activity activity = {.state = ACTIVITY_GONE, .syscall = -1};
    char text[256], *next;
    if (!reread(files, &files->activity, "syscall", text, sizeof text)) {
        struct thread_status status = thread_files_status(files);
        activity.state = status.is_running ? ACTIVITY_RUNNING
                         : status.is_alive ? ACTIVITY_BLOCKED
                                           : ACTIVITY_GONE;
        return activity;
    }
    if (text_starts_with(text, "running"))
        return (struct thread_activity){.state = ACTIVITY_RUNNING};
    activity.syscall = strtol(text, &next, 10);
    for (size_t i = 0; activity.syscall >= 0 && i < COUNT_OF(activity.arguments); i++)
        activity.arguments[i] = strtoull(next, &next, 16);
    activity.sp = strtoull(next, &next, 16);
    activity.pc = strtoull(next, &next, 16);
    activity.state = activity.sp ? ACTIVITY_BLOCKED : ACTIVITY_GONE;
    /* A thread that we resumed looks blocked until its CPU wakes, which in a virtual machine takes a while.
     */
    activity.is_waking = activity.sp && activity.syscall < 0 && thread_files_status(files).is_running;
    if (activity.is_waking)
        activity.state = ACTIVITY_RUNNING;
    return activity;
}

bool thread_files_times(struct thread_files *files, struct thread_times *times)
{
    char text[128], *next;
    if (reread(files, &files->times, "schedstat", text, sizeof text)) {
        times->cpu_ns = strtoull(text, &next, 10);
        times->queued_ns = strtoull(next, &next, 10);
        times->runs = strtoull(next, &next, 10);
        return true;
    }
    /* Some kernels have no such file, and count CPU time only in hundredths of a second. */
    struct thread_status status = thread_files_status(files);
    uint64_t cpu_ns = status.user_ns + status.system_ns;
    if (status.cpu >= 0)
        *times = (struct thread_times){cpu_ns, 0, cpu_ns};
    return status.cpu >= 0;
}

static void parse_path(char *path, struct map_line *line)
{
    static const char deleted[] = " (deleted)", newline[] = "\\012";
    line->deleted = text_ends_with(path, deleted);
    if (line->deleted)
        path[strlen(path) - strlen(deleted)] = '\0';
    for (char *escape; (escape = strstr(path, newline));) {
        *escape = '\n';
        memmove(escape + 1, escape + strlen(newline), strlen(escape + strlen(newline)) + 1);
    }
    line->path = path;
}

/* A line has the form "start-end rwxp offset major:minor inode path". */
static void parse_map_line(char *text, struct map_line *line)
{
    line->start = strtoull(text, &text, 16);
    line->end = strtoull(text + 1, &text, 16);
    line->executable = text[3] == 'x' && text[4] == 'p';
    line->offset = strtoull(text + 5, &text, 16);
    line->inode = strtoull(strchrnul(text + 1, ' '), &text, 10);
    parse_path(text + strspn(text, " "), line);
}

bool map_line_is_ours(const struct map_line *line)
{
    return strcmp(line->path, STUB_FILE_PATH) == 0;
}

bool maps_read(struct maps *maps, pid_t tid)
{
    *maps = (struct maps){.text = procfs_read(tid, "maps", NULL)};
    for (char *line = maps->text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        parse_map_line(line, APPEND(maps->lines, maps->count));
    }
    return maps->count > 0;
}

void maps_done(struct maps *maps)
{
    free(maps->text);
    free(maps->lines);
}
