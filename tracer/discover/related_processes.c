#include "tracer/discover/related_processes.h"

#include "base/memory.h"
#include "base/old_systems.h"
#include "base/text.h"
#include "symbols/hosts/hosts.h"
#include "tracer/discover/connections.h"
#include "tracer/os/procfs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct listed_process {
    pid_t pid, parent, session;
    uint64_t started;
    bool only_forked;
    bool is_member;
};

struct process_list {
    struct listed_process *all; /* The oldest comes first. */
    size_t count;
    const struct listed_process *root;
};

static bool read_process(pid_t pid, struct listed_process *process)
{
    enum {
        PARENT = 4,
        SESSION = 6,
        FLAGS = 9,
        STARTED = 22, /* These four are field numbers in /proc/PID/stat. */
        FORKED_WITHOUT_EXEC = 0x40
    };
    AUTO_FREE char *line = procfs_read(pid, "stat", NULL);
    char *next = line ? strrchr(line, ')') : NULL;
    if (!next || strlen(next) < strlen(") S "))
        return false;
    uint64_t fields[STARTED + 1];
    next += strlen(") S");
    for (int i = PARENT; i <= STARTED; i++)
        fields[i] = strtoull(next, &next, 10);
    *process = (struct listed_process){pid,
                                       (pid_t)fields[PARENT],
                                       (pid_t)fields[SESSION],
                                       fields[STARTED],
                                       fields[FLAGS] & FORKED_WITHOUT_EXEC,
                                       false};
    return true;
}

static int compare_ages(const void *a, const void *b)
{
    const struct listed_process *left = a, *right = b;
    return COMPARE(left->started, right->started) ?: COMPARE(left->pid, right->pid);
}

static struct listed_process *find(const struct process_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i].pid == pid)
            return &list->all[i];
    return NULL;
}

static void list_processes(struct process_list *list)
{
    DIR *folder = opendir("/proc");
    struct listed_process process;
    for (const struct dirent *item; folder && (item = readdir(folder));) {
        pid_t pid = (pid_t)strtol(item->d_name, NULL, 10);
        if (pid > 0 && pid != getpid() && pid != getppid() && read_process(pid, &process))
            *APPEND(list->all, list->count) = process;
    }
    if (folder)
        closedir(folder);
    memory_sort(list->all, list->count, sizeof *list->all, compare_ages);
}

bool process_looks_like_host(pid_t pid)
{
    AUTO_FREE char *maps = procfs_read(pid, "maps", NULL);
    return maps && hosts_recognise(NAME_OF_MEMORY_MAP, maps);
}

static bool is_same_file(pid_t a, pid_t b, const char *name)
{
    AUTO_FREE char *first = text_format("/proc/%d/%s", a, name);
    AUTO_FREE char *second = text_format("/proc/%d/%s", b, name);
    struct stat left, right;
    return stat(first, &left) == 0 && stat(second, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino;
}

static bool is_marked_as_worker(pid_t pid)
{
    size_t size = 0;
    AUTO_FREE char *arguments = procfs_read(pid, "cmdline", &size);
    for (size_t at = 0; at < size; at += strlen(arguments + at) + 1)
        if (hosts_recognise(NAME_OF_WORKER_ARGUMENT, arguments + at))
            return true;
    return false;
}

/* Guesses which older process of the same program a worker works for. It takes the one that shares the most
 * open files with the worker, and of equals the latest. */
static const struct listed_process *front_of(const struct process_list *list,
                                             const struct listed_process *worker)
{
    static const char *const inherited[] = {"fd/0", "fd/1", "fd/2", "cwd"};
    const struct listed_process *front = NULL;
    int most = 0;
    for (const struct listed_process *older = list->all; older < worker; older++) {
        if (!is_same_file(older->pid, worker->pid, "exe") || is_marked_as_worker(older->pid))
            continue;
        int common = 0;
        for (size_t i = 0; i < COUNT_OF(inherited); i++)
            common += is_same_file(older->pid, worker->pid, inherited[i]);
        if (common >= most) {
            most = common;
            front = older;
        }
    }
    return front;
}

/* An orphan goes to init, or to an ancestor that has asked for orphans. The root's siblings are not
 * orphans. */
static bool is_orphan(const struct process_list *list, const struct listed_process *process)
{
    if (process->parent == 1)
        return true;
    if (process->parent == list->root->parent)
        return process->session != list->root->session;
    const struct listed_process *ancestor = list->root;
    for (size_t steps = 0; ancestor && ancestor->pid != process->parent && steps < list->count; steps++)
        ancestor = find(list, ancestor->parent);
    return ancestor;
}

static bool is_orphaned_member(const struct process_list *list, const struct listed_process *process)
{
    if (process->started < list->root->started || !is_orphan(list, process) ||
        procfs_status_number(process->pid, "Uid", -1) != procfs_status_number(list->root->pid, "Uid", -2))
        return false;
    const struct listed_process *front = is_marked_as_worker(process->pid) ? front_of(list, process) : NULL;
    if (front && front->is_member)
        return true;
    if (!process_looks_like_host(process->pid))
        return false;
    for (const struct listed_process *member = list->all; member < process; member++)
        if (member->is_member && connections_join(member->pid, process->pid))
            return true;
    return false;
}

/* Until it execs, a vfork child runs in its parent's memory, which must not be patched twice over. */
static bool may_share_memory(const struct listed_process *child)
{
    size_t count = 0;
    AUTO_FREE pid_t *tids = child->only_forked ? procfs_list_threads(child->parent, &count) : NULL;
    bool cloning = false;
    for (size_t i = 0; i < count && !cloning; i++) {
        CLEANUP(thread_files_done) struct thread_files files;
        thread_files_init(&files, child->parent, tids[i]);
        struct thread_activity activity = thread_files_activity(&files);
        cloning = activity.state == ACTIVITY_BLOCKED &&
                  (activity.syscall == SYS_vfork || activity.syscall == SYS_clone ||
                   activity.syscall == SYS_clone3);
    }
    return cloning;
}

pid_t *related_processes_list(pid_t root, size_t *count)
{
    struct process_list list = {0};
    list_processes(&list);
    AUTO_FREE struct listed_process *all = list.all;
    struct listed_process *first = find(&list, root);
    pid_t *members = NULL;
    *count = 0;
    if (!first)
        return NULL;
    list.root = first;
    first->is_member = true;
    /* A parent is older than its child, so one pass in order of age finds them all. */
    for (struct listed_process *process = first + 1; process < all + list.count; process++) {
        const struct listed_process *parent = find(&list, process->parent);
        process->is_member = (parent && parent->is_member) || is_orphaned_member(&list, process);
        if (process->is_member && !may_share_memory(process))
            *APPEND(members, *count) = process->pid;
    }
    return members;
}
