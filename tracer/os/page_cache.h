/* This serves the many small reads of one stop. A system call costs several times as much as one more page
 * within it, so the pages that the last stop needed are all fetched at once. */
#pragma once

#include "tracer/os/remote_memory.h"

enum {
    CACHED_PAGE_SIZE = 1024,
    MOST_CACHED_PAGES = 256,
};

struct page_list {
    remote_address pages[MOST_CACHED_PAGES];
    size_t count;
};

struct page_cache {
    pid_t tid;
    int memory;
    struct page_list held;
    bool is_used[MOST_CACHED_PAGES];
    uint8_t bytes[MOST_CACHED_PAGES][CACHED_PAGE_SIZE];
};

/* Forgets all that the cache held, and fetches these pages. */
void page_cache_begin(struct page_cache *cache, pid_t tid, int memory, const struct page_list *expected);

bool page_cache_read(struct page_cache *cache, remote_address address, void *bytes, size_t size);

/* Lists the pages that have been read from since the beginning. */
void page_cache_list_used(const struct page_cache *cache, struct page_list *used);
