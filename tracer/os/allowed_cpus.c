#include "tracer/os/allowed_cpus.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "tracer/os/procfs.h"

#include <stdlib.h>
#include <string.h>

/* cpu.max holds the time allowed, or "max", and the period in which it is allowed. */
static unsigned quota_in(const char *folder)
{
    AUTO_FREE char *path = text_format("%s/cpu.max", folder);
    AUTO_FREE char *text = file_read_whole(path, NULL);
    char *rest;
    unsigned long time = strtoul(text ?: "", &rest, 10), period = strtoul(rest, NULL, 10);
    return period ? (unsigned)howmany(time, period) : 0;
}

/* Every group above the thread's own limits it too. */
static unsigned quota_of(pid_t tid)
{
    static const char top[] = "/sys/fs/cgroup";
    AUTO_FREE char *groups = procfs_read(tid, "cgroup", NULL);
    const char *group = groups ? strstr(groups, "0::/") : NULL;
    if (!group)
        return 0;
    group += strlen("0::");
    AUTO_FREE char *folder = text_format("%s%.*s/", top, (int)strcspn(group, "\n"), group);
    unsigned least = 0;
    for (char *slash; (slash = strrchr(folder + strlen(top), '/'));) {
        *slash = '\0';
        unsigned quota = quota_in(folder);
        least = quota && (!least || quota < least) ? quota : least;
    }
    return least;
}

unsigned allowed_cpus_add(struct allowed_cpus *cpus, pid_t tid)
{
    cpu_set_t set;
    if (sched_getaffinity(tid, sizeof set, &set) == 0) {
        CPU_OR(&cpus->set, &cpus->set, &set);
        cpus->quota = cpus->knows_quota ? cpus->quota : quota_of(tid);
        cpus->knows_quota = true;
    }
    return MIN((unsigned)CPU_COUNT(&cpus->set), cpus->quota ?: CPU_SETSIZE);
}
