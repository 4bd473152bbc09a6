#include "collect/tables_source.h"

#include "base/file.h"
#include "wire/shared_tables.h"

#include <sys/mman.h>

static uint64_t keep_up(void *state, struct collection *collection)
{
    (void)state;
    collection->scans_began = clock_now();
    return UINT64_MAX;
}

static void map_tables(struct collection *collection, const struct event *event, int fd)
{
    size_t size = offsetof(struct shared_tables, heap.blocks);
    const struct shared_tables *tables =
        mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)event->module.offset);
    file_close(&fd);
    if (tables == MAP_FAILED)
        model_add_warning(&collection->model,
                          "The heap or the callers of a process are missing, for lack of descriptors or "
                          "address space. Check `ulimit -n` and `ulimit -v`.");
    else
        *APPEND(collection->mapped, collection->mapped_count) =
            (struct mapped_tables){tables, size, event->module.id, event->pid};
}

static void see(void *state, struct collection *collection, const struct event *event, int fd)
{
    (void)state;
    if (event->type == EVENT_TABLES)
        map_tables(collection, event, fd);
    for (size_t i = collection->mapped_count; event->type == EVENT_TABLES_DONE && i-- > 0;) {
        struct mapped_tables *mapped = &collection->mapped[i];
        if (mapped->id == event->module.id) {
            munmap((void *)mapped->tables, mapped->size);
            *mapped = collection->mapped[--collection->mapped_count];
        }
    }
}

/* Tables that the tracer has left open end like any others, so their readers make a last scan. */
static void finish(void *state, struct collection *collection)
{
    (void)state;
    while (collection->mapped_count)
        collection->deliver(collection,
                            &(struct event){.type = EVENT_TABLES_DONE,
                                            .time = collection->model.latest,
                                            .module.id = collection->mapped->id},
                            -1);
}

const struct source tables_source = {.keep_up = keep_up, .see = see, .finish = finish};
