#include "ui/tui/pictures.h"

#include "base/memory.h"

static const struct {
    const char *unicode, *ascii, *name;
} split_parts[SPLIT_PARTS] = {
    {"█", "#", "own"}, {"▓", "=", "libraries"}, {"▒", "+", "host"}, {"░", ".", "waiting"}};

static int scaled(uint64_t part, uint64_t whole, int size)
{
    return whole ? (int)((double)MIN(part, whole) / (double)whole * size + 0.5) : 0;
}

void picture_bar(struct spot spot, uint64_t part, uint64_t whole, enum role role)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    int left = MAX(scaled(part, whole, 8 * spot.width), part > 0);
    for (int column = spot.column; left > 0; left -= 8, column++)
        paint_text(spot.row, column, role, paint_glyph(eighths[MIN(left, 8)], left >= 4 ? "#" : "|"));
}

static uint64_t sum_of(const uint64_t parts[SPLIT_PARTS])
{
    uint64_t sum = 0;
    for (int i = 0; i < SPLIT_PARTS; i++)
        sum += parts[i];
    return sum;
}

void picture_split(struct spot spot, const uint64_t parts[SPLIT_PARTS])
{
    uint64_t so_far = 0;
    for (int i = 0, drawn = 0; i < SPLIT_PARTS; i++) {
        so_far += parts[i];
        for (; drawn < scaled(so_far, sum_of(parts), spot.width); drawn++)
            paint_text(spot.row, spot.column + drawn, ROLE_OWN + i,
                       paint_glyph(split_parts[i].unicode, split_parts[i].ascii));
    }
}

int picture_split_legend(int row, int column, const uint64_t parts[SPLIT_PARTS])
{
    for (int i = 0; i < SPLIT_PARTS; i++) {
        column =
            paint_text(row, column, ROLE_OWN + i, paint_glyph(split_parts[i].unicode, split_parts[i].ascii));
        column = paint_format(row, column, ROLE_PLAIN, " %s %d%%  ", split_parts[i].name,
                              scaled(parts[i], sum_of(parts), 100));
    }
    return column;
}

void picture_sparkline(struct spot spot, const uint64_t *values, size_t count)
{
    static const char *const unicode[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const ascii[] = {" ", "_", ".", "-", "~", "=", "*", "#"};
    size_t shown = MIN(count, (size_t)spot.width);
    values += count - shown;
    uint64_t highest = 0;
    for (size_t i = 0; i < shown; i++)
        highest = MAX(highest, values[i]);
    for (size_t i = 0; i < shown; i++) {
        int level = MAX(scaled(values[i], highest, COUNT_OF(unicode) - 1), values[i] > 0);
        paint_text(spot.row, spot.column + spot.width - (int)(shown - i), ROLE_PLAIN,
                   paint_glyph(unicode[level], ascii[level]));
    }
}
