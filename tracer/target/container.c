#include "tracer/target/container.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

struct container *container_of(struct container **list, pid_t tid)
{
    AUTO_FREE char *namespace = text_format("/proc/%d/ns/mnt", tid);
    struct stat ours, theirs;
    if (stat("/proc/self/ns/mnt", &ours) != 0 || stat(namespace, &theirs) != 0 ||
        ours.st_ino == theirs.st_ino)
        return NULL;
    for (struct container *known = *list; known; known = known->next)
        if (known->namespace_inode == theirs.st_ino)
            return known;
    AUTO_FREE char *root = text_format("/proc/%d/root", tid);
    struct container *container = memory_zeroed(sizeof *container);
    *container = (struct container){.id = *list ? (*list)->id + 1 : 1,
                                    .namespace_inode = theirs.st_ino,
                                    .namespace = open(namespace, O_RDONLY | O_CLOEXEC),
                                    .root = open(root, O_PATH | O_CLOEXEC),
                                    .next = *list};
    *list = container;
    return container;
}

void container_free_all(struct container *list)
{
    for (struct container *next; list; list = next) {
        next = list->next;
        file_close(&list->namespace);
        file_close(&list->root);
        free(list);
    }
}
