#include "symbols/hosts/python_cells.h"

#include "base/memory.h"
#include "symbols/hosts/python_names.h"

#include <limits.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    LARGEST_TEXT = 64 << 10,
    LINES_IN_ROW = 2, /* A row of the cache is a tuple, which has the list of lines here. */
};

static uint64_t find_cache(const struct python_layout *layout, struct host_reader memory,
                           uint64_t interpreter)
{
    uint64_t module = python_dict_find(layout, memory,
                                       host_read_word(memory, interpreter + layout->at.modules), "linecache");
    return module ? python_dict_find(layout, memory, host_read_word(memory, module + layout->head), "cache")
                  : 0;
}

static const char *join_lines(const struct python_layout *layout, const struct script_reader *reader,
                              struct host_reader memory, uint64_t list)
{
    AUTO_FREE char *text = memory_zeroed(LARGEST_TEXT + PATH_MAX + 1);
    uint64_t count = host_read_word(memory, list + layout->head),
             items = host_read_word(memory, list + layout->head + WORD);
    size_t size = 0;
    for (uint64_t i = 0; i < count && size < LARGEST_TEXT; i++) {
        if (!python_read_text(layout, memory, host_read_word(memory, items + i * WORD), text + size,
                              PATH_MAX))
            text[size] = '\0';
        size += strcspn(text + size, "\n");
        text[size++] = '\n';
        text[size] = '\0';
    }
    return script_reader_keep(reader, text);
}

const char *python_cell_text(struct python_cells *cells, const struct python_layout *layout,
                             const struct script_reader *reader, struct host_reader memory,
                             uint64_t interpreter, const char *file)
{
    if ((!strstr(file, "/ipykernel_") || python_is_installed_file(file)) &&
        !text_starts_with(file, "<ipython-input-"))
        return NULL;
    for (size_t i = 0; i < MIN(cells->count, COUNT_OF(cells->known)); i++)
        if (cells->known[i].file == file)
            return cells->known[i].text;
    cells->cache = cells->cache ?: find_cache(layout, memory, interpreter);
    uint64_t row = python_dict_find(layout, memory, cells->cache, file);
    bool has_lines = python_type_of(layout, memory, row) == layout->tuple_type &&
                     host_read_word(memory, row + layout->head) > LINES_IN_ROW;
    const char *text =
        has_lines ? join_lines(layout, reader, memory, python_tuple_item(layout, memory, row, LINES_IN_ROW))
                  : NULL;
    cells->known[cells->count++ % COUNT_OF(cells->known)] = (struct python_cell){file, text};
    return text;
}
