#include "tracer/target/container.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct container *container_of(struct container **list, pid_t tid)
{
    AUTO_FREE char *namespace = text_format("/proc/%d/ns/mnt", tid);
    /* Reading the two links is quicker than following them. */
    char our_name[64] = "", their_name[sizeof our_name] = "";
    struct stat theirs;
    if (readlink("/proc/self/ns/mnt", our_name, sizeof our_name - 1) < 0 ||
        readlink(namespace, their_name, sizeof their_name - 1) < 0 || strcmp(our_name, their_name) == 0 ||
        stat(namespace, &theirs) != 0)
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
