#include "ui/report/text_page.h"

#include "base/memory.h"
#include "ui/wording.h"

#include <sys/ioctl.h>

enum {
    FEWEST_COLUMNS = 40,
    USUAL_COLUMNS = 132,
    PROSE_COLUMNS = 100,
};

struct text_page text_page_for(FILE *stream)
{
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    return (struct text_page){stream, size.ws_col,
                              size.ws_col ? MAX(size.ws_col, FEWEST_COLUMNS) : USUAL_COLUMNS};
}

void text_page_prose(const struct text_page *page, const char *first_indent, const char *indent,
                     const char *text)
{
    int columns = page->is_terminal ? MIN(page->columns, PROSE_COLUMNS) - 2 : 1 << 16;
    for (const char *prefix = first_indent; *text; prefix = indent) {
        AUTO_FREE char *line = word_wrap(&text, columns);
        fprintf(page->stream, "%s%s\n", prefix, line);
    }
}

void text_page_grid(const struct text_page *page, const char *title, const struct grid_shape *shape,
                    const void *rows, size_t count, size_t most, uint64_t whole)
{
    if (!count)
        return;
    CLEANUP(grid_done) struct grid grid;
    grid_init(&grid, shape);
    grid_set_rows(&grid, rows, count, whole, "");
    grid_fit(&grid, 0, most, page->columns - 2);
    fprintf(page->stream, count > most ? "\n%s (%zu of %zu; -o FILE.json has all)\n" : "\n%s\n", title, most,
            count);
    for (size_t i = 0; i <= MIN(count, most); i++) {
        AUTO_FREE char *line = grid_line(&grid, i ? grid.rows[i - 1] : NULL);
        fprintf(page->stream, "  %s\n", line);
    }
}
