#include "tracer/os/page_cache.h"

#include "base/memory.h"

#include <string.h>
#include <sys/uio.h>

/* The read ends at the first page that is gone. Those after it are fetched when they are asked for. */
void page_cache_begin(struct page_cache *cache, pid_t tid, int memory, const struct page_list *expected)
{
    struct iovec here = {cache->bytes, expected->count * CACHED_PAGE_SIZE}, there[MOST_CACHED_PAGES];
    size_t runs = 0;
    for (size_t i = 0; i < expected->count; i++) {
        cache->held.pages[i] = expected->pages[i];
        cache->is_used[i] = false;
        if (i && expected->pages[i] == expected->pages[i - 1] + CACHED_PAGE_SIZE)
            there[runs - 1].iov_len += CACHED_PAGE_SIZE;
        else
            there[runs++] = (struct iovec){(void *)expected->pages[i], CACHED_PAGE_SIZE};
    }
    ssize_t got = runs ? process_vm_readv(tid, &here, 1, there, runs, 0) : 0;
    cache->held.count = (size_t)MAX(got, 0) / CACHED_PAGE_SIZE;
    cache->tid = tid;
    cache->memory = memory;
}

static size_t place_of(const struct page_cache *cache, remote_address page)
{
    size_t at = 0;
    while (at < cache->held.count && cache->held.pages[at] != page)
        at++;
    return at;
}

bool page_cache_read(struct page_cache *cache, remote_address address, void *bytes, size_t size)
{
    for (uint8_t *to = bytes; size;) {
        size_t offset = address % CACHED_PAGE_SIZE, part = MIN(size, CACHED_PAGE_SIZE - offset);
        size_t at = place_of(cache, address - offset);
        if (at == MOST_CACHED_PAGES)
            return remote_read_quickly(cache->tid, cache->memory, address, to, size) == size;
        if (at == cache->held.count) {
            if (remote_read_quickly(cache->tid, cache->memory, address - offset, cache->bytes[at],
                                    CACHED_PAGE_SIZE) != CACHED_PAGE_SIZE)
                return false;
            cache->held.pages[cache->held.count++] = address - offset;
        }
        cache->is_used[at] = true;
        memcpy(to, cache->bytes[at] + offset, part);
        to += part;
        address += part;
        size -= part;
    }
    return true;
}

void page_cache_list_used(const struct page_cache *cache, struct page_list *used)
{
    used->count = 0;
    for (size_t i = 0; i < cache->held.count; i++)
        if (cache->is_used[i])
            used->pages[used->count++] = cache->held.pages[i];
}
