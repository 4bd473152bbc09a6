#include "symbols/hosts/python_lines.h"

/* Each pair has the bytes of code up to a change of line, and that change. */
static int64_t from_changes(const uint8_t *table, size_t size, int64_t offset)
{
    int64_t lines = 0;
    for (size_t at = 0; at + 1 < size && (offset -= table[at]) >= 0; at += 2)
        lines += (int8_t)table[at + 1];
    return lines;
}

/* Each pair has the bytes of a range of code, and the change of line that leads to it. */
static int64_t from_ranges(const uint8_t *table, size_t size, int64_t offset)
{
    int64_t lines = 0;
    for (size_t at = 0; at + 1 < size && offset >= 0; offset -= table[at], at += 2)
        lines += (int8_t)table[at + 1] == INT8_MIN ? 0 : (int8_t)table[at + 1];
    return lines;
}

static int64_t read_signed(const uint8_t *at, const uint8_t *end)
{
    enum {
        GOES_ON = 64
    };
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 32; shift += 6) {
        value |= (uint64_t)(*at % GOES_ON) << shift;
        if (!(*at++ & GOES_ON))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only the first byte of a record has its top bit set. It has the record's form, and its instructions. */
static int64_t from_locations(const uint8_t *table, size_t size, int64_t index)
{
    enum {
        FIRST_WITH_STEP = 10,
        FIRST_WITH_NUMBER = 13,
        NO_LOCATION = 15
    };
    int64_t lines = 0;
    for (const uint8_t *at = table; at < table + size && index >= 0; at++) {
        if (!(*at & 0x80))
            continue;
        unsigned form = *at >> 3 & 15;
        if (form >= FIRST_WITH_STEP && form != NO_LOCATION)
            lines += form < FIRST_WITH_NUMBER ? form - FIRST_WITH_STEP : read_signed(at + 1, table + size);
        index -= (*at & 7) + 1;
    }
    return lines;
}

int64_t python_lines_below_first(unsigned minor, const uint8_t *table, size_t size, int64_t position)
{
    return minor < 10    ? from_changes(table, size, position)
           : minor == 10 ? from_ranges(table, size, position * 2)
                         : from_locations(table, size, position);
}
