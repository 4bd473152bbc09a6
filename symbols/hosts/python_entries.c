#include "symbols/hosts/python_entries.h"

#include "base/memory.h"
#include "base/text.h"
#include "symbols/exports.h"
#include "symbols/frame_table.h"
#include "symbols/hosts/python_dispatchers.h"
#include "symbols/hosts/python_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    LONGEST_NAME = 160,
    LONGEST_JOINED_NAME = 60, /* Further names of one function are left out. */
    PROPERTY_SIZE = 5 * WORD,
    /* These are offsets in a type, as in python_entries.h. The last three lead to tables of operators. */
    TYPE_FLAGS = 144,
    NUMBER = 72,
    SEQUENCE = 80,
    MAPPING = 88,
    /* A type's specification has these ids for the two tables. */
    SLOT_OF_METHODS = 64,
    SLOT_OF_PROPERTIES = 73,
    LAST_SLOT = 200,
    /* This is the offset of the wrapper in a row of f2py's. */
    FORTRAN_WRAPPER = 352,
};

/* A static type has each slot at an offset, in itself or in one of its tables. A specification has an id. */
static const struct slot {
    const char *name;
    uint16_t id, table, offset;
} slots[] = {
    {"__init__", 60, 0, TYPE_INIT},
    {"__call__", 50, 0, TYPE_CALL},
    {"__new__", 82, 0, 376},
    {"__new__", 65, 0, 288},
    {"__del__", 52, 0, 24},
    {"__repr__", 66, 0, 64},
    {"__hash__", 59, 0, 96},
    {"__str__", 70, 0, 112},
    {"__getattribute__", 58, 0, 120},
    {"__setattr__", 69, 0, 128},
    {"__richcmp__", 67, 0, 176},
    {"__iter__", 62, 0, 192},
    {"__next__", 63, 0, 200},
    {"__len__", 4, MAPPING, 0},
    {"__getitem__", 5, MAPPING, 8},
    {"__setitem__", 3, MAPPING, 16},
    {"__len__", 45, SEQUENCE, 0},
    {"__getitem__", 44, SEQUENCE, 24},
    {"__setitem__", 39, SEQUENCE, 40},
    {"__contains__", 41, SEQUENCE, 56},
    {"__add__", 7, NUMBER, 0},
    {"__sub__", 36, NUMBER, 8},
    {"__mul__", 29, NUMBER, 16},
    {"__mod__", 34, NUMBER, 24},
    {"__pow__", 33, NUMBER, 40},
    {"__neg__", 30, NUMBER, 48},
    {"__abs__", 6, NUMBER, 64},
    {"__and__", 8, NUMBER, 104},
    {"__xor__", 38, NUMBER, 112},
    {"__or__", 31, NUMBER, 120},
    {"__iadd__", 14, NUMBER, 152},
    {"__isub__", 23, NUMBER, 160},
    {"__imul__", 18, NUMBER, 168},
    {"__floordiv__", 12, NUMBER, 232},
    {"__truediv__", 37, NUMBER, 240},
    {"__itruediv__", 24, NUMBER, 256},
    {"__matmul__", 75, NUMBER, 272},
};

struct search {
    struct image *image;
    struct initial_data data;
    const char *module;
    bool is_generated; /* Cython wrote it. Its own code then calls its functions for Python. */
    struct module_role *role;
    size_t first;             /* The role's earlier entries are another host's. */
    struct table by_function; /* Its rows run parallel to the entries from `first` on. */
    struct table helpers;
    struct string_pool fused;
};

const char *python_last_name(const char *name)
{
    return strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
}

static uint64_t word_at(const struct search *search, uint64_t address)
{
    return initial_word(&search->data, address);
}

static uint64_t pointer_at(const struct search *search, uint64_t address)
{
    return initial_pointer(&search->data, address);
}

static bool is_number(const struct search *search, uint64_t address)
{
    return !(word_at(search, address) & IS_POINTER);
}

static bool may_be_pointer(const struct search *search, uint64_t address)
{
    return !word_at(search, address) || !is_number(search, address);
}

static bool read_name(const struct search *search, uint64_t pointer, char name[LONGEST_NAME])
{
    uint64_t address = pointer_at(search, pointer);
    const Elf64_Phdr *segment = address ? image_segment_at(search->image, address) : NULL;
    size_t size = segment ? MIN(LONGEST_NAME, segment->p_vaddr + segment->p_filesz - address) : 0, length = 0;
    if (!image_read(search->image, address, name, size))
        return false;
    while (length < size && name[length] &&
           (name[length] & 0x80 || isalnum((unsigned char)name[length]) || strchr("_.<>", name[length])))
        length++;
    return length && length < size && !name[length];
}

/* One function may stand in several tables, and nothing at a call tells by which of its names it came. */
static void add_name(struct entry_point *known, const char *name)
{
    AUTO_FREE char *all = text_format("|%s|", known->name), *one = text_format("%s|", python_last_name(name));
    const char *found = strstr(all, one);
    bool is_known = found && strchr("|.", found[-1]);
    if (is_known && !strchr(name, '.'))
        return;
    AUTO_FREE char *old = known->name, *whole = text_format("|%s|", name);
    known->name = strstr(all, whole) || text_ends_with(old, "|...") ? text_copy(old)
                  : strlen(old) > LONGEST_JOINED_NAME               ? text_format("%s|...", old)
                                                                    : text_format("%s|%s", old, name);
}

static bool may_dispatch(const char *name, enum python_form form)
{
    return form == PYTHON_MAY_DISPATCH || (form != PYTHON_SAMPLED && text_starts_with(name, "ufunc.")) ||
           (form == PYTHON_CALL && text_matches(name, "@(*CFuncPtr|_CDataBase).__call__"));
}

static void add(struct search *search, uint64_t function, const char *type, const char *name,
                enum python_form form)
{
    struct frame_record record;
    if (!function || !image_is_code(search->image, function) ||
        !frame_table_find(search->image, function, &record) || record.function.start != function)
        return;
    struct module_role *role = search->role;
    AUTO_FREE char *qualified = text_format("%s%s%s", type ?: "", type ? "." : "", name);
    size_t index = search->first + table_intern(&search->by_function, &function);
    if (index == role->entry_count)
        APPEND(role->entries, role->entry_count)->form = PYTHON_SAMPLED;
    struct entry_point *point = &role->entries[index];
    if (point->name && (point->form != PYTHON_SAMPLED || form == PYTHON_SAMPLED)) {
        if (point->form == form && form != PYTHON_MAY_DISPATCH)
            add_name(point, qualified);
        return;
    }
    entry_point_done(point);
    bool is_called_by_own_code =
        search->is_generated || form == PYTHON_FORTRAN || form == PYTHON_MAY_DISPATCH;
    *point = (struct entry_point){
        .name = text_copy(qualified),
        .symbol = text_format("%s.%s", search->module, qualified),
        .code = record.function,
        .kind = ENTRY_ROUTINE,
        .callers = is_called_by_own_code ? CALLERS_ALL : CALLERS_OF_OTHER_MODULES,
        .caller = role->library_of,
        .is_provisional = true,
        .may_dispatch = may_dispatch(qualified, form),
        .form = form,
        .failure = form == PYTHON_INIT ? FAILS_WITH_NEGATIVE : FAILS_WITH_NULL,
        .obstacle =
            form == PYTHON_SAMPLED ? "a probe would slow operators, indexing and properties too much" : NULL};
}

/* Such a type only passes calls on to entries, or is a helper that Cython puts in every module. */
static bool is_plumbing(const struct search *search, const char *type)
{
    static const char *const helpers[] = {
        "cython_function_or_method", "fused_cython_function", "array", "Enum", "memoryview",
        "_memoryviewslice"};
    for (size_t i = 0; search->is_generated && i < COUNT_OF(helpers); i++)
        if (strcmp(type, helpers[i]) == 0)
            return true;
    return strcmp(type, "fortran") == 0 || text_starts_with(type, "__pyx_");
}

static bool has_calling_convention(uint64_t flags)
{
    enum {
        VARARGS = 1,
        KEYWORDS = 2,
        NOARGS = 4,
        ONE = 8,
        CLASS_STATIC_OR_COEXIST = 0x70,
        FASTCALL = 0x80,
        METHOD = 0x200
    };
    flags &= ~(uint64_t)CLASS_STATIC_OR_COEXIST;
    return flags == VARARGS || flags == (VARARGS | KEYWORDS) || flags == NOARGS || flags == ONE ||
           flags == FASTCALL || flags == (FASTCALL | KEYWORDS) || flags == (METHOD | FASTCALL | KEYWORDS);
}

static bool add_method(struct search *search, uint64_t row, const char *type)
{
    char text[LONGEST_NAME];
    uint64_t function = row + offsetof(struct python_method, function);
    if (!has_calling_convention(word_at(search, row + offsetof(struct python_method, flags))) ||
        is_number(search, function) || !may_be_pointer(search, row + offsetof(struct python_method, doc)) ||
        !read_name(search, row, text))
        return false;
    /* The name is like __pyx_fuse_0_1name, and the function's own may begin with an underscore. */
    const char *name = text + (text_starts_with(text, "__pyx_fuse_") ? strlen("__pyx_fuse") : 0);
    while (name > text && name[0] == '_' && isdigit((unsigned char)name[1]))
        name += 1 + strspn(name + 1, "0123456789");
    if (name > text)
        string_pool_add(&search->fused, name);
    /* A third of the methods in a Cython module are helpers that its author never wrote. */
    if (search->is_generated && ((type && is_plumbing(search, type)) || text_ends_with(name, "_cython__") ||
                                 text_starts_with(name, "__pyx_unpickle_")))
        table_intern(&search->helpers, &(uint64_t){pointer_at(search, function)});
    else if (table_find(&search->helpers, &(uint64_t){pointer_at(search, function)}) == TABLE_NONE)
        add(search, pointer_at(search, function), type, name, name > text ? PYTHON_FUSED : PYTHON_METHOD);
    return true;
}

static void add_members(struct search *search, const char *type, uint64_t methods, uint64_t properties)
{
    while (methods && add_method(search, methods, type))
        methods += sizeof(struct python_method);
    for (char name[LONGEST_NAME];
         properties && !is_plumbing(search, type) && read_name(search, properties, name);
         properties += PROPERTY_SIZE)
        add(search, pointer_at(search, properties + WORD), type, name, PYTHON_SAMPLED);
}

static void add_slot(struct search *search, const char *type, const struct slot *slot, uint64_t function)
{
    static const enum python_form first_forms[] = {PYTHON_INIT, PYTHON_CALL, PYTHON_CONSTRUCT};
    if (function && !is_plumbing(search, type))
        add(search, function, type, slot->name,
            slot < slots + COUNT_OF(first_forms) ? first_forms[slot - slots] : PYTHON_SAMPLED);
}

/* Before the name lie a count of references that is not 0, the type's own type, and a size of 0. */
static void add_static_type(struct search *search, uint64_t at)
{
    char name[LONGEST_NAME];
    bool has_head = !word_at(search, at - WORD) && may_be_pointer(search, at - 2 * WORD) &&
                    is_number(search, at - 3 * WORD) &&
                    (word_at(search, at - 3 * WORD) ||
                     (word_at(search, at - 4 * WORD) && is_number(search, at - 4 * WORD)));
    for (size_t i = 0; has_head && i < COUNT_OF(slots); i++)
        has_head = may_be_pointer(search, at + (slots[i].table ?: slots[i].offset));
    if (!has_head || !is_number(search, at + TYPE_FLAGS) || !read_name(search, at, name))
        return;
    const char *type = python_last_name(name);
    add_members(search, type, pointer_at(search, at + TYPE_METHODS),
                pointer_at(search, at + TYPE_PROPERTIES));
    for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++) {
        uint64_t table = slot->table ? pointer_at(search, at + slot->table) : at;
        add_slot(search, type, slot, table ? pointer_at(search, table + slot->offset) : 0);
    }
}

static void add_specified_type(struct search *search, uint64_t at)
{
    char name[LONGEST_NAME];
    uint64_t first = pointer_at(search, at + 3 * WORD), end = first;
    while (first && word_at(search, end) - 1 < LAST_SLOT && may_be_pointer(search, end + WORD))
        end += 2 * WORD;
    if (end == first || word_at(search, end) || !read_name(search, at, name))
        return;
    const char *type = python_last_name(name);
    for (uint64_t row = first; row < end; row += 2 * WORD) {
        uint64_t id = word_at(search, row), target = pointer_at(search, row + WORD);
        add_members(search, type, id == SLOT_OF_METHODS ? target : 0, id == SLOT_OF_PROPERTIES ? target : 0);
        for (const struct slot *slot = slots; slot < slots + COUNT_OF(slots); slot++)
            add_slot(search, type, slot, slot->id == id ? target : 0);
    }
}

/* A routine of f2py's has a rank of -1, and the same as its first dimension. */
static void add_fortran_routine(struct search *search, uint64_t row)
{
    char name[LONGEST_NAME];
    if (word_at(search, row + WORD) == UINT32_MAX && word_at(search, row + 2 * WORD) == ~IS_POINTER &&
        read_name(search, row, name))
        add(search, pointer_at(search, row + FORTRAN_WRAPPER), NULL, name, PYTHON_FORTRAN);
}

/* Types come first, since they give their methods a longer name. */
static void search_data(struct search *search)
{
    uint64_t start = search->data.start, end = start + search->data.count * WORD;
    for (uint64_t at = start; at < end; at += WORD) {
        if (pointer_at(search, at) && is_number(search, at + WORD) && is_number(search, at + 2 * WORD)) {
            add_static_type(search, at);
            add_specified_type(search, at);
            add_fortran_routine(search, at);
        }
    }
    for (uint64_t at = start; at < end; at += WORD)
        if (pointer_at(search, at))
            add_method(search, at, NULL);
}

static void mark_choosers(struct search *search)
{
    const struct module_role *role = search->role;
    for (size_t i = search->first; search->fused.strings.count && i < role->entry_count; i++)
        if (role->entries[i].form == PYTHON_METHOD &&
            string_pool_has(&search->fused, python_last_name(role->entries[i].name)))
            role->entries[i].form = PYTHON_MAY_CHOOSE;
}

static void keep_only_dispatchers(struct search *search)
{
    struct module_role *role = search->role;
    size_t kept = search->first;
    for (size_t i = search->first; i < role->entry_count; i++) {
        if (role->entries[i].may_dispatch)
            role->entries[kept++] = role->entries[i];
        else
            entry_point_done(&role->entries[i]);
    }
    role->entry_count = kept;
}

void python_entries_find(struct image *image, const char *path, bool is_watched, struct module_role *role)
{
    AUTO_FREE char *module = python_module_name(path);
    if (!is_watched && !text_matches(module, "_@(ctypes|cffi_backend|multiarray_umath)"))
        return;
    struct search search = {.image = image,
                            .module = module,
                            .is_generated = image_imports(image, "PyTraceBack_Here"),
                            .role = role,
                            .first = role->entry_count};
    initial_data_init(&search.data, image);
    table_init(&search.by_function, sizeof(uint64_t), sizeof(uint64_t));
    table_init(&search.helpers, sizeof(uint64_t), sizeof(uint64_t));
    string_pool_init(&search.fused);
    search_data(&search);
    mark_choosers(&search);
    size_t count;
    AUTO_FREE uint64_t *candidates =
        python_dispatchers_find(image, &search.data, module, search.is_generated, &count);
    for (size_t i = 0; i < count; i++)
        if (table_find(&search.by_function, &candidates[i]) == TABLE_NONE)
            add(&search, candidates[i], NULL, "(dispatcher)", PYTHON_MAY_DISPATCH);
    if (!is_watched)
        keep_only_dispatchers(&search);
    string_pool_done(&search.fused);
    table_done(&search.helpers);
    table_done(&search.by_function);
    initial_data_done(&search.data);
}
