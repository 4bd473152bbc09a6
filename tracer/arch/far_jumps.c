#include "tracer/arch/far_jumps.h"

#include "base/file.h"
#include "symbols/arch/cross_references.h"
#include "symbols/frame_table.h"
#include "tracer/arch/relocate.h"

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

static bool part_jumps_into(struct image *image, struct address_range part, struct address_range code)
{
    size_t size = MIN(part.end - part.start, STRETCH);
    AUTO_FREE uint8_t *bytes = memory_resize(NULL, size);
    return !image_peek(image, part.start, bytes, size) ||
           arch_jumps_into(bytes, size, part.start, code.start, code.end);
}

/* The compiler moves a function's rare paths far away, and gives them an unwind record of their own. */
bool far_jumps_of_function_land_in(struct image *image, struct address_range function,
                                   struct address_range code)
{
    size_t count;
    AUTO_FREE uint64_t *targets = cross_references_of_branches(image, function, &count);
    struct frame_record part = {0};
    for (size_t i = 0; i < count; i++)
        if (!range_holds(part.function, targets[i]) && frame_table_find(image, targets[i], &part) &&
            part_jumps_into(image, part.function, code))
            return true;
    return part_jumps_into(image, function, code);
}
