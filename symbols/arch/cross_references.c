#include "symbols/arch/cross_references.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    INDIRECT = 0xff,
    INDIRECT_CALL = 0x15,
    INDIRECT_JUMP = 0x25,
    LONGEST_STUB_PREFIX = 5, /* A stub may begin with endbr64 and a bnd prefix. */
    LARGEST_FUNCTION = 4 << 20,
};

struct code {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

static uint64_t target_of(struct code code, const uint8_t *displacement)
{
    int32_t distance;
    memcpy(&distance, displacement, sizeof distance);
    return code.address + (uint64_t)(displacement - code.bytes) + sizeof distance + (uint64_t)distance;
}

/* Returns the next such byte that leaves room for the rest of an instruction, or NULL. */
static const uint8_t *find_byte(struct code code, const uint8_t *from, uint8_t byte)
{
    size_t needed = (size_t)(from - code.bytes) + sizeof(int32_t);
    return needed < code.size ? memchr(from, byte, code.size - needed) : NULL;
}

static bool is_among(uint64_t address, const uint64_t *addresses, size_t count, uint64_t slack)
{
    for (size_t i = 0; i < count; i++)
        if (addresses[i] && addresses[i] - address <= slack)
            return true;
    return false;
}

struct found {
    uint64_t *calls, *stubs;
    size_t call_count, stub_count;
};

static void find_indirect(struct code code, uint8_t kind, const uint64_t *pointers, size_t pointer_count,
                          uint64_t **places, size_t *count)
{
    for (const uint8_t *at = code.bytes; (at = find_byte(code, at + 1, kind));)
        if (at[-1] == INDIRECT && is_among(target_of(code, at + 1), pointers, pointer_count, 0))
            *APPEND(*places, *count) = code.address + (uint64_t)(at - 1 - code.bytes);
}

static void search_segment(const struct image *image, const Elf64_Phdr *segment, const uint64_t *pointers,
                           size_t pointer_count, struct found *found)
{
    struct image_piece piece;
    for (piece.size = 0; image_next_piece(image, segment, &piece);) {
        struct code code = {piece.bytes, piece.size, piece.address};
        find_indirect(code, INDIRECT_CALL, pointers, pointer_count, &found->calls, &found->call_count);
        find_indirect(code, INDIRECT_JUMP, pointers, pointer_count, &found->stubs, &found->stub_count);
    }
    for (piece.size = 0; found->stub_count && image_next_piece(image, segment, &piece);) {
        struct code code = {piece.bytes, piece.size, piece.address};
        for (const uint8_t *at = code.bytes; (at = find_byte(code, at + 1, CALL));)
            if (is_among(target_of(code, at + 1), found->stubs, found->stub_count, LONGEST_STUB_PREFIX))
                *APPEND(found->calls, found->call_count) = code.address + (uint64_t)(at - code.bytes);
    }
}

uint64_t *cross_references_to_imports(const struct image *image, const uint64_t *pointers,
                                      size_t pointer_count, size_t *count)
{
    struct found found = {0};
    for (const Elf64_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            search_segment(image, segment, pointers, pointer_count, &found);
    free(found.stubs);
    *count = found.call_count;
    return found.calls;
}

static bool is_before_operand(const uint8_t *displacement)
{
    return (displacement[-1] & 0xc7) == 0x05 && displacement[-2] != INDIRECT;
}

static bool is_before_branch(const uint8_t *displacement)
{
    return displacement[-1] == JUMP || (displacement[-2] == 0x0f && displacement[-1] >> 4 == 8);
}

/* Lists the targets outside the range, of the displacements that follow such bytes. */
static uint64_t *list_targets(struct image *image, struct address_range range, bool (*test)(const uint8_t *),
                              size_t *count)
{
    size_t size = MIN(range.end - range.start, LARGEST_FUNCTION);
    AUTO_FREE uint8_t *bytes = memory_zeroed(size);
    struct code code = {bytes, image_peek(image, range.start, bytes, size) ? size : 0, range.start};
    uint64_t *targets = NULL;
    *count = 0;
    for (size_t at = 2; at + sizeof(int32_t) <= code.size; at++) {
        uint64_t target = target_of(code, bytes + at);
        if (range_holds(image->extent, target) && test(bytes + at) && !range_holds(range, target))
            *APPEND(targets, *count) = target;
    }
    return targets;
}

uint64_t *cross_references_from(struct image *image, struct address_range code, size_t *count)
{
    return list_targets(image, code, is_before_operand, count);
}

uint64_t *cross_references_of_branches(struct image *image, struct address_range code, size_t *count)
{
    return list_targets(image, code, is_before_branch, count);
}
