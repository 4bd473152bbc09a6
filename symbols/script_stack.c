#include "symbols/script_stack.h"

#include "symbols/exports.h"

#include <limits.h>
#include <string.h>

enum {
    MOST_STRINGS = 200000 /* A script that makes up names in a loop must not fill memory. */
};

const char *script_reader_keep(const struct script_reader *reader, const char *text)
{
    return reader->strings->strings.count < MOST_STRINGS ? string_pool_add(reader->strings, text) : NULL;
}

const char *script_reader_text(const struct script_reader *reader, struct host_reader memory,
                               uint64_t address, uint64_t size)
{
    char text[PATH_MAX];
    if (size >= sizeof text || (size && !memory.read(memory.context, address, text, size)))
        return NULL;
    text[size] = '\0';
    return strlen(text) == size ? script_reader_keep(reader, text) : NULL;
}

uint64_t script_find_variable(struct image *image, uint64_t bias, struct host_reader memory, const char *name)
{
    struct address_range place;
    if (!image_find_symbol(image, name, &place))
        return 0;
    uint64_t pointer = image_pointer_to(image, place.start);
    return pointer ? host_read_word(memory, bias + pointer) : bias + place.start;
}
