/* The mount namespaces, other than ours, that traced processes are in. They are held open, so that debug
 * files and sources can still be read there once the processes have ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct container {
    uint32_t id;
    ino_t namespace_inode;
    int namespace, root;

    struct container *next;
};

/* NULL if the thread shares our mounts. Adds to the list. */
struct container *container_of(struct container **list, pid_t tid);

void container_free_all(struct container *list);
