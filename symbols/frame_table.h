/* This finds the .eh_frame record that covers an address. The record gives the unwinder its rules, and gives
 * stripped code its function boundaries. */
#pragma once

#include "symbols/image.h"

struct frame_record {
    struct address_range function;
    uint64_t address; /* The record itself, an FDE, lies here. */
};

bool frame_table_find(struct image *image, uint64_t address, struct frame_record *record);
