#include "inject/hosts/mex_arguments.h"

#include "inject/calls/readable.h"

enum kind {
    UNUSED,
    POINTER,
    SIZE,
    INDEX,
    FIELD_NUMBER,
    FIELD_NAME
};

enum {
    NAME_LENGTH = 4 /* Fortran passes the length of mxSetField's name as this extra argument. */
};

static const uint8_t signatures[HEAP_FUNCTIONS][4] = {
    [HEAP_HOST_FREE] = {POINTER},
    [HEAP_DESTROY_ARRAY] = {POINTER},
    [HEAP_HOST_MALLOC] = {SIZE},
    [HEAP_HOST_CALLOC] = {SIZE, SIZE},
    [HEAP_HOST_REALLOC] = {POINTER, SIZE},
    [HEAP_KEEP_MEMORY] = {POINTER},
    [HEAP_KEEP_ARRAY] = {POINTER},
    [HEAP_SET_CELL] = {POINTER, INDEX, POINTER},
    [HEAP_SET_FIELD] = {POINTER, INDEX, FIELD_NAME, POINTER},
    [HEAP_SET_FIELD_BY_NUMBER] = {POINTER, INDEX, FIELD_NUMBER, POINTER},
    [HEAP_GET_DATA] = {POINTER},
    [HEAP_SET_DATA] = {POINTER, POINTER},
};

/* The bytes may be the last of their page, so this tests only the whole words that they lie in. */
static bool is_readable(uint64_t address, uint64_t size)
{
    const uint64_t whole = -(uint64_t)sizeof address;
    return readable_word(address & whole) && readable_word((address + size - 1) & whole);
}

static bool copy_name(const char *name, uint32_t length, struct plain_arguments *plain)
{
    length = length < sizeof plain->name ? length : sizeof plain->name - 1;
    if (!length || !is_readable((uint64_t)name, length))
        return false;
    /* Fortran pads a name with spaces. */
    uint32_t i = 0;
    for (; i < length && name[i] != ' '; i++)
        plain->name[i] = name[i];
    plain->name[i] = '\0';
    return true;
}

bool read_mex_arguments(const struct hooked_call *call, struct plain_arguments *plain)
{
    bool is_fortran = call->slot->entry & HEAP_IN_FORTRAN,
         has_32_bits = call->slot->entry & HEAP_WITH_32_BITS;
    for (size_t i = 0; i < sizeof *signatures; i++) {
        enum kind kind = signatures[HEAP_FUNCTION_OF(call->slot->entry)][i];
        bool is_index = kind == INDEX || kind == FIELD_NUMBER;
        bool is_narrow =
            kind == FIELD_NUMBER || (has_32_bits && (kind == INDEX || (kind == SIZE && is_fortran)));
        uint64_t word = call->arguments[i];
        if (!is_fortran || kind == UNUSED) {
            plain->words[i] = is_narrow ? (uint32_t)word : word;
        } else if (kind == FIELD_NAME) {
            plain->words[i] = (uint64_t)plain->name;
            if (!copy_name((const char *)word, (uint32_t)call->arguments[NAME_LENGTH], plain))
                return false;
        } else if (is_readable(word, is_narrow ? sizeof(uint32_t) : sizeof(uint64_t))) {
            plain->words[i] = (is_narrow ? *(const uint32_t *)word : *(const uint64_t *)word) - is_index;
        } else {
            return false;
        }
    }
    return true;
}
