#include "symbols/arch/reference.h"

#include "symbols/exports.h"

#include <string.h>

uint64_t reference_target(struct image *image, const uint8_t code[REFERENCE_SIZE], uint64_t at)
{
    enum {
        LEA = 0x8d,
        MOV = 0x8b
    };
    if ((code[0] & 0xfb) != 0x48 || (code[1] != LEA && code[1] != MOV) || (code[2] & 0xc7) != 0x05)
        return 0;
    int32_t distance;
    memcpy(&distance, code + 3, sizeof distance);
    uint64_t operand = at + REFERENCE_SIZE + (uint64_t)distance;
    return code[1] == LEA ? operand : image_pointer_at(image, operand);
}

struct call_reference reference_of_call(struct image *image, uint64_t return_address)
{
    uint8_t code[6];
    int32_t distance;
    if (!image_read(image, return_address - sizeof code, code, sizeof code))
        return (struct call_reference){0};
    memcpy(&distance, code + 2, sizeof distance);
    uint64_t operand = return_address + (uint64_t)distance;
    return (struct call_reference){code[1] == 0xe8 && image_is_code(image, operand) ? operand : 0,
                                   code[0] == 0xff && code[1] == 0x15 ? operand : 0};
}
