#include "tracer/arch/far_jumps.h"

#include "base/file.h"
#include "tracer/arch/encoding.h"

#include <stdlib.h>

/* A stretch is searched with this much on either side, in about 20 ms at the most. */
enum {
    STRETCH = 8 << 20
};

struct stretch {
    uint64_t start;
    uint8_t *landings; /* This has one bit for each byte of code. */
    uint64_t size;
};

void far_jumps_init(struct table *known)
{
    table_init(known, sizeof(uint64_t), sizeof(struct stretch));
}

void far_jumps_done(struct table *known)
{
    for (size_t i = 0; i < known->count; i++)
        free(((struct stretch *)table_row(known, i))->landings);
    table_done(known);
}

static void search(struct stretch *stretch, const struct image *image, const Elf64_Phdr *segment)
{
    uint64_t segment_end = segment->p_vaddr + segment->p_filesz;
    uint64_t start = MAX(segment->p_vaddr, stretch->start - MIN(stretch->start, STRETCH));
    size_t size = MIN(segment_end, stretch->start + 2 * (uint64_t)STRETCH) - start;
    stretch->size = MIN(STRETCH, segment_end - stretch->start);
    stretch->landings = memory_zeroed(howmany(stretch->size, NBBY));
    AUTO_FREE uint8_t *code = memory_resize(NULL, size);
    if (file_read_at(image->fd, code, size, start - segment->p_vaddr + segment->p_offset))
        arch_mark_far_jumps(code, size, start, stretch->start, stretch->size, stretch->landings);
}

bool far_jumps_may_land_in(struct table *known, const struct image *image, struct address_range code)
{
    for (uint64_t address = code.start; address < code.end; address++) {
        const Elf64_Phdr *segment = image_segment_at(image, address);
        if (!segment)
            continue;
        uint64_t offset = (address - segment->p_vaddr) % STRETCH;
        struct stretch *stretch = table_intern_row(known, &(uint64_t){address - offset});
        if (!stretch->landings)
            search(stretch, image, segment);
        if (isset(stretch->landings, offset))
            return true;
    }
    return false;
}
