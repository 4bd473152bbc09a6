/* A container is a mount namespace, other than ours, that a traced process is in. Each is held open, so that
 * debug files and sources can still be read there once the processes have ended. */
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

/* Returns the thread's container, and adds it to the list if it is new. Returns NULL if it shares our
 * mounts. */
struct container *container_of(struct container **list, pid_t tid);

void container_free_all(struct container *list);
