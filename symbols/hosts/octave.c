/* Octave's .oct files. For each function NAME, one exports an installer GNAME, which hands Octave the
 * address of the function itself. That one is often hidden, so the installer's code is the way to it. */
#include "symbols/hosts/hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/frame_table.h"

#include <string.h>

const struct host octave_host = {
    .id = "octave",
    .title = "Octave",
    .extension = "MEX or .oct file",
    .how_to_load = "`which NAME` in Octave gives such a file and not an .m file",
    .debug_build = "mkoctfile --mex -g -O2",
};

enum {
    LONGEST_INSTALLER = 4096,
    REFERENCE_SIZE = 7
};

static bool starts_function(struct image *image, uint64_t address, struct address_range *function)
{
    struct frame_record record;
    if (!frame_table_find(image, address, &record) || record.function.start != address)
        return false;
    *function = record.function;
    return true;
}

/* The address that a rip-relative lea or mov at `code` puts in a register, or 0. */
static uint64_t address_taken(struct image *image, const uint8_t code[REFERENCE_SIZE], uint64_t at)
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

static bool find_installed(struct image *image, struct address_range installer,
                           struct address_range *function)
{
    uint8_t code[LONGEST_INSTALLER];
    size_t size = MIN(installer.end - installer.start, sizeof code);
    if (!image_read(image, installer.start, code, size))
        return false;
    for (size_t at = 0; at + REFERENCE_SIZE <= size; at++) {
        uint64_t taken = address_taken(image, code + at, installer.start + at);
        if (taken && starts_function(image, taken, function))
            return true;
    }
    return false;
}

/* An exported function is known for certain by its name, in either of its two forms. */
static char *find_exported(struct image *image, const char *name, struct address_range *function)
{
    static const char *const parameters[] = {"RK17octave_value_listi",
                                             "RN6octave11interpreterERK17octave_value_listi"};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        AUTO_FREE char *symbol = text_format("_Z%zuF%s%s", strlen(name) + 1, name, parameters[i]);
        if (image_find_export(image, symbol, function))
            return text_copy(symbol);
    }
    return NULL;
}

void inspect_for_oct(struct image *image, const char *file_name, struct module_role *role)
{
    if (text_starts_with(file_name, "liboctinterp.so")) {
        role->host = &octave_host;
        role->calls_routines = true;
    }
    /* Octave asks its graphics toolkits a question at every start. */
    role->is_part_of_host |= text_starts_with(file_name, "__init_") && text_ends_with(file_name, "__.oct");
    struct dynamic_symbol installer;
    for (size_t i = text_ends_with(file_name, ".oct") ? image_symbol_count(image) : 0; i-- > 0;) {
        if (!image_symbol(image, i, &installer) || !installer.is_function || installer.name[0] != 'G')
            continue;
        const char *name = installer.name + 1;
        struct address_range code;
        char *symbol = find_exported(image, name, &code);
        if (symbol || find_installed(image, installer.code, &code))
            *APPEND(role->entries, role->entry_count) =
                (struct entry_point){.name = text_copy(name),
                                     .symbol = symbol ?: text_format("F%s", name),
                                     .code = code,
                                     .kind = ENTRY_ROUTINE,
                                     .caller = &octave_host};
    }
}
