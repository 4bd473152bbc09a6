#include "symbols/hosts/python_layout.h"

#include "base/memory.h"
#include "symbols/exports.h"

#include <limits.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    OLDEST_MINOR = 9,
    FIRST_THAT_PUBLISHES = 13,
    LARGEST_OFFSET = 1 << 20,
    MOST_KEYS = 20000,
};

/* These come from the headers of 3.9 to 3.12. scripts/test-versions proves each. */
/* clang-format off */
static const struct python_offsets unpublished[] = {
    {.first_interpreter = 32, .running_thread = 568, .first_thread = 8, .is_collecting = 816, .modules = 856,
     .next_thread = 8, .thread_id = 176, .top_frame = 24, .caller = 24, .code = 32, .position = 104,
     .file = 104, .name = 112, .first_line = 40, .line_table = 120},
    {.first_interpreter = 32, .running_thread = 568, .first_thread = 8, .is_collecting = 816, .modules = 856,
     .next_thread = 8, .thread_id = 176, .top_frame = 24, .c_frame = 48, .outer_c_frame = 8,
     .caller = 24, .code = 32, .position = 96, .file = 104, .name = 112, .first_line = 40, .line_table = 120},
    {.first_interpreter = 40, .running_thread = 576, .first_thread = 16, .is_collecting = 848, .modules = 888,
     .next_thread = 8, .thread_id = 152, .c_frame = 56, .outer_c_frame = 16, .frame_of_c_frame = 8,
     .caller = 48, .code = 32, .position = 56, .is_entry = 68,
     .file = 112, .name = 128, .first_line = 72, .line_table = 136, .instructions = 184},
    {.first_interpreter = 40, .first_thread = 72, .is_collecting = 312, .modules = 944,
     .next_thread = 8, .thread_id = 136, .status = 24, .c_frame = 56,
     .caller = 8, .position = 56, .owner = 70,
     .file = 112, .name = 128, .first_line = 68, .line_table = 136, .instructions = 192},
};

/* From 3.13 on, each offset is published at this place in the runtime. `is_collecting` is an offset in the
 * collector's state, which has its own in `collector`. */
static const struct {
    uint64_t collector;
    struct python_offsets at;
} published[] = {
    {80, {.first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .is_collecting = 576, .modules = 88,
          .next_thread = 168, .thread_id = 192, .status = 216, .top_frame = 184,
          .caller = 232, .code = 240, .position = 248, .owner = 264,
          .file = 280, .name = 296, .first_line = 312, .line_table = 304, .instructions = 344}},
    {88, {.first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .is_collecting = 656, .modules = 96,
          .next_thread = 192, .thread_id = 216, .status = 240, .top_frame = 208,
          .caller = 256, .code = 264, .position = 272, .owner = 288, .code_copy = 304,
          .file = 320, .name = 336, .first_line = 352, .line_table = 344, .instructions = 384, .code_copies = 392}},
    {88, {.first_interpreter = 40, .next_interpreter = 64, .first_thread = 72, .is_collecting = 760, .modules = 96,
          .next_thread = 192, .thread_id = 240, .status = 264, .top_frame = 208,
          .caller = 320, .code = 328, .position = 336, .owner = 352, .code_copy = 368,
          .file = 384, .name = 400, .first_line = 416, .line_table = 408, .instructions = 448, .code_copies = 456}},
};
/* clang-format on */

static bool read_published(struct python_layout *layout, struct host_reader memory)
{
    uint64_t offsets[sizeof layout->at / WORD], runtime = layout->runtime.start;
    char cookie[WORD];
    size_t release = layout->minor - FIRST_THAT_PUBLISHES;
    if (release >= COUNT_OF(published) || !memory.read(memory.context, runtime, cookie, sizeof cookie) ||
        memcmp(cookie, "xdebugpy", sizeof cookie) != 0)
        return false;
    memcpy(offsets, &published[release].at, sizeof offsets);
    for (size_t i = 0; i < COUNT_OF(offsets); i++)
        if (offsets[i] && (offsets[i] = host_read_word(memory, runtime + offsets[i])) > LARGEST_OFFSET)
            return false;
    memcpy(&layout->at, offsets, sizeof offsets);
    layout->at.is_collecting += host_read_word(memory, runtime + published[release].collector);
    return true;
}

/* Before 3.11 no variable has the version, but each release added a function. */
static unsigned find_minor(struct image *interpreter)
{
    struct address_range place;
    uint64_t version;
    if (image_find_symbol(interpreter, "Py_Version", &place) &&
        image_read(interpreter, place.start, &version, sizeof version))
        return version >> 16 & 0xff;
    return image_exports(interpreter, "PyGC_IsEnabled")  ? 10
           : image_exports(interpreter, "PyCMethod_New") ? 9
                                                         : 8;
}

bool python_layout_read(struct python_layout *layout, struct image *interpreter, uint64_t bias,
                        struct host_reader memory)
{
    struct address_range runtime = {0};
    image_find_symbol(interpreter, "_PyRuntime", &runtime);
    uint64_t start = script_find_variable(interpreter, bias, memory, "_PyRuntime");
    *layout = (struct python_layout){
        .minor = find_minor(interpreter),
        .type_type = script_find_variable(interpreter, bias, memory, "PyType_Type"),
        .text_type = script_find_variable(interpreter, bias, memory, "PyUnicode_Type"),
        .code_type = script_find_variable(interpreter, bias, memory, "PyCode_Type"),
        .module_type = script_find_variable(interpreter, bias, memory, "PyModule_Type"),
        .dict_type = script_find_variable(interpreter, bias, memory, "PyDict_Type"),
        .tuple_type = script_find_variable(interpreter, bias, memory, "PyTuple_Type"),
        .runtime = {start, start + runtime.end - runtime.start}};
    /* The type of types is its own type. */
    layout->is_free_threaded = host_read_word(memory, layout->type_type + WORD) != layout->type_type;
    layout->head = layout->is_free_threaded ? 4 * WORD : 2 * WORD;
    if (!layout->type_type || python_type_of(layout, memory, layout->type_type) != layout->type_type)
        return false;
    if (layout->minor - OLDEST_MINOR < COUNT_OF(unpublished))
        layout->at = unpublished[layout->minor - OLDEST_MINOR];
    layout->has_offsets = layout->minor < FIRST_THAT_PUBLISHES
                              ? layout->minor >= OLDEST_MINOR && !layout->is_free_threaded
                              : read_published(layout, memory);
    return true;
}

/* Python keeps a file name's bytes that are no UTF-8 as lone surrogates. */
static char *put_character(char *to, uint32_t code)
{
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
        *to = (char)code;
        return to + 1;
    }
    int following = 1 + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(0xff80U >> following | code >> 6 * following);
    while (following--)
        *to++ = (char)(0x80 | (code >> 6 * following & 0x3f));
    return to;
}

bool python_read_text(const struct python_layout *layout, struct host_reader memory, uint64_t object,
                      char *text, size_t room)
{
    enum {
        WIDTH = 7,
        IS_COMPACT = 8,
        IS_ASCII = 16,
        LONGEST_CHARACTER = 4
    };
    struct {
        uint64_t type, length, hash, state;
    } head;
    uint8_t units[PATH_MAX * LONGEST_CHARACTER];
    if (!memory.read(memory.context, object + layout->head - WORD, &head, sizeof head) ||
        head.type != layout->text_type || head.length >= MIN(room, PATH_MAX))
        return false;
    uint64_t state = head.state >> (layout->is_free_threaded && layout->minor >= 14 ? 8 : 2);
    size_t width = state & WIDTH, wide_fields = layout->minor < 12 ? WORD : 0;
    uint64_t start =
        object + layout->head + 3 * WORD + wide_fields + (state & IS_ASCII ? 0 : 2 * WORD + wide_fields);
    if (!(state & IS_COMPACT) || width > LONGEST_CHARACTER ||
        !memory.read(memory.context, start, units, head.length * width))
        return false;
    char *end = text;
    for (size_t i = 0; i < head.length; i++) {
        uint32_t code = 0;
        memcpy(&code, units + i * width, width);
        if (!code || (size_t)(end - text) + LONGEST_CHARACTER >= room)
            return false;
        end = put_character(end, code);
    }
    *end = '\0';
    return true;
}

struct dict_rows {
    uint64_t first_key, size, count;
};

/* The rows follow a table of indexes. A row has a hash before its key, unless all keys are known to be str.
 */
static struct dict_rows find_rows(const struct python_layout *layout, struct host_reader memory,
                                  uint64_t keys)
{
    if (layout->minor < 11) {
        uint64_t places = host_read_word(memory, keys + WORD), width = places < 256     ? 1
                                                                       : places < 65536 ? 2
                                                                                        : 4;
        return (struct dict_rows){keys + 6 * WORD + places * width, 3 * WORD,
                                  host_read_word(memory, keys + 4 * WORD)};
    }
    /* The second word has the logarithm of the indexes' size in its second byte, and the kind in its third.
     */
    uint64_t shape = host_read_word(memory, keys + WORD), hash = shape >> 16 & 0xff ? 0 : WORD;
    return (struct dict_rows){keys + 4 * WORD + (UINT64_C(1) << (shape >> 8 & 31)) + hash, 2 * WORD + hash,
                              host_read_word(memory, keys + 3 * WORD)};
}

uint64_t python_dict_find(const struct python_layout *layout, struct host_reader memory, uint64_t dict,
                          const char *key)
{
    if (python_type_of(layout, memory, dict) != layout->dict_type)
        return 0;
    struct dict_rows rows = find_rows(layout, memory, host_read_word(memory, dict + layout->head + 2 * WORD));
    char text[PATH_MAX];
    /* What is looked for was usually added late. */
    for (uint64_t row = MIN(rows.count, MOST_KEYS); row-- > 0;) {
        uint64_t place = rows.first_key + row * rows.size, object = host_read_word(memory, place);
        if (object && host_read_word(memory, object + layout->head) <= strlen(key) &&
            python_read_text(layout, memory, object, text, sizeof text) && strcmp(text, key) == 0)
            return host_read_word(memory, place + WORD);
    }
    return 0;
}
