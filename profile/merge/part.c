#include "profile/merge/part.h"

/* The kernel gives no process a pid above this. */
#define HIGHEST_PID (1 << 22)

int32_t part_pid(struct merge_part *part, int32_t pid)
{
    size_t known = part->pids.count;
    struct id_pair *pair = table_intern_row(&part->pids, &pid);
    if (part->pids.count == known)
        return (int32_t)pair->to;
    struct merger *merger = part->merger;
    while (table_find(&merger->pids, &pid) != TABLE_NONE)
        pid = HIGHEST_PID + ++merger->last_spare_pid;
    table_intern(&merger->pids, &pid);
    pair->to = (uint32_t)pid;
    return pid;
}
