#include "symbols/hosts/r_code.h"

#include "base/memory.h"

#include <string.h>

enum type {
    SYMBOL = 1,
    PAIRLIST = 2,
    CLOSURE = 3,
    ENVIRONMENT = 4,
    CALL = 6,
    CHARACTERS = 9,
    INTEGERS = 13,
    STRINGS = 16,
    LIST = 19,
    BYTE_CODE = 21,
};

enum {
    TYPE_BITS = 0x1f,
    IS_ALTREP = 0x80,
    IS_MARKED = 1 << 24,
    VECTOR_DATA = 48,
    LONGEST_CHAIN = 32, /* No list of attributes, hash chain or nest of environments needs more steps. */
    MOST_BUCKETS = 128,
};

/* This is the part that every object has. Only an empty vector is smaller. */
struct object {
    uint64_t flags, attributes, next, previous;
    union {
        struct {
            uint64_t head, tail, tag;
        };
        struct {
            uint64_t variables, enclosure, buckets;
        };
        struct {
            uint64_t length, capacity, first_element;
        };
    };
};

enum memo_kind {
    MEMO_SYMBOL = 1,
    MEMO_FUNCTION,
    MEMO_PACKAGE,
    MEMO_FILE,
    MEMO_PLACE,
    MEMO_TABLE,
    MEMO_TABLE_IN_CALL,
    MEMO_INSTRUCTION,
};

struct key {
    uint64_t words[4];
};

static struct r_memo *slot_for(struct r_code *code, struct key key)
{
    return &code->memos[table_hash(&key, sizeof key, 0) % R_MEMOS];
}

static const struct r_memo *recall(struct r_code *code, struct key key)
{
    const struct r_memo *memo = slot_for(code, key);
    return memcmp(memo->key, &key, sizeof key) == 0 ? memo : NULL;
}

static struct r_memo *remember(struct r_code *code, struct key key, struct r_function value)
{
    struct r_memo *memo = slot_for(code, key);
    memcpy(memo->key, &key, sizeof key);
    memo->value = value;
    return memo;
}

static bool read_any(const struct r_code *code, uint64_t address, struct object *object)
{
    return address && address != code->nil && address % sizeof address == 0 &&
           code->memory.read(code->memory.context, address, object, sizeof *object) &&
           !(object->flags & IS_ALTREP);
}

static bool read_object(const struct r_code *code, uint64_t address, enum type type, struct object *object)
{
    return read_any(code, address, object) && (object->flags & TYPE_BITS) == type;
}

static const char *text_of(const struct r_code *code, uint64_t characters)
{
    struct object object;
    return read_object(code, characters, CHARACTERS, &object)
               ? script_reader_text(code->reader, code->memory, characters + VECTOR_DATA, object.length)
               : NULL;
}

static const char *first_string(const struct r_code *code, uint64_t strings)
{
    struct object object;
    return read_object(code, strings, STRINGS, &object) && object.length ? text_of(code, object.first_element)
                                                                         : NULL;
}

/* R never collects a symbol. */
static const char *name_of(struct r_code *code, uint64_t symbol)
{
    struct key key = {{MEMO_SYMBOL, symbol}};
    const struct r_memo *memo = recall(code, key);
    struct object object;
    if (memo || !read_object(code, symbol, SYMBOL, &object))
        return memo ? memo->value.name : NULL;
    return remember(code, key, (struct r_function){.name = text_of(code, object.head)})->value.name;
}

/* Looks a name up among attributes or variables, and returns its value or 0. */
static uint64_t find_tagged(struct r_code *code, uint64_t list, const char *name)
{
    struct object cell;
    for (int i = 0; i < LONGEST_CHAIN && read_object(code, list, PAIRLIST, &cell); i++, list = cell.tail)
        if (strcmp(name_of(code, cell.tag) ?: "", name) == 0)
            return cell.head;
    return 0;
}

static uint64_t find_variable(struct r_code *code, const struct object *environment, const char *name)
{
    struct object table;
    uint64_t buckets[MOST_BUCKETS], value = find_tagged(code, environment->variables, name);
    if (value || !read_object(code, environment->buckets, LIST, &table) || table.length > MOST_BUCKETS ||
        !code->memory.read(code->memory.context, environment->buckets + VECTOR_DATA, buckets,
                           table.length * sizeof *buckets))
        return value;
    for (size_t i = 0; i < table.length && !value; i++)
        value = find_tagged(code, buckets[i], name);
    return value;
}

/* Text that was parsed from a string or from the console has no file. */
static const char *path_of(struct r_code *code, uint64_t source_file)
{
    struct object environment;
    if (!read_object(code, source_file, ENVIRONMENT, &environment))
        return NULL;
    struct key key = {{MEMO_FILE, source_file, environment.buckets, environment.attributes}};
    const struct r_memo *memo = recall(code, key);
    if (memo)
        return memo->value.name;
    const char *name = first_string(code, find_variable(code, &environment, "filename"));
    name = name && *name && *name != '<' ? name : NULL;
    const char *folder =
        name && !strchr("/~", *name) ? first_string(code, find_variable(code, &environment, "wd")) : NULL;
    AUTO_FREE char *path =
        folder ? text_format("%s/%s", folder, name + (text_starts_with(name, "./") ? 2 : 0)) : NULL;
    name = path ? string_pool_add(code->reader->strings, path) : name;
    return remember(code, key, (struct r_function){.name = name})->value.name;
}

struct r_place r_code_place(struct r_code *code, uint64_t reference)
{
    struct {
        struct object object; /* Its first element holds the first line, and the first byte in it. */
        int32_t last_line, last_byte;
    } vector;
    if (!reference || reference == code->nil ||
        !code->memory.read(code->memory.context, reference, &vector, sizeof vector) ||
        (vector.object.flags & (TYPE_BITS | IS_ALTREP)) != INTEGERS || vector.object.length < 4 ||
        (int32_t)vector.object.first_element <= 0)
        return (struct r_place){0};
    struct key key = {{MEMO_PLACE, reference, vector.object.attributes, vector.object.first_element}};
    const struct r_memo *memo = recall(code, key);
    const char *file =
        memo ? memo->value.name : path_of(code, find_tagged(code, vector.object.attributes, "srcfile"));
    remember(code, key, (struct r_function){.name = file});
    return (struct r_place){file, (uint32_t)vector.object.first_element, (uint32_t)vector.last_line};
}

/* A namespace's enclosure is named "imports:" and the package's name. */
static const char *package_of(struct r_code *code, uint64_t address)
{
    struct object environment;
    for (int i = 0; i < LONGEST_CHAIN && address != code->global; i++, address = environment.enclosure) {
        if (address == code->base_namespace || address == code->base)
            return "base";
        if (!read_object(code, address, ENVIRONMENT, &environment))
            return NULL;
        if (environment.attributes == code->nil)
            continue;
        struct key key = {{MEMO_PACKAGE, address, environment.attributes, environment.enclosure}};
        const struct r_memo *memo = recall(code, key);
        const char *name =
            memo ? memo->value.name : first_string(code, find_tagged(code, environment.attributes, "name"));
        remember(code, key, (struct r_function){.name = name});
        if (name && text_starts_with(name, "imports:"))
            return name + strlen("imports:");
    }
    return NULL;
}

/* Of pkg::name and object$name, the name is kept. */
static const char *name_called_by(struct r_code *code, uint64_t function)
{
    struct object cell;
    const char *name = name_of(code, function);
    if (!name && read_object(code, function, CALL, &cell) &&
        text_matches(name_of(code, cell.head) ?: "", "@(::|:::|$)") && read_any(code, cell.tail, &cell) &&
        read_any(code, cell.tail, &cell))
        name = name_of(code, cell.head);
    return name ?: "(anonymous)";
}

/* A call that has survived a collection is most unlikely to give its address to another call of the same
 * closure. A new one may, so it is remembered only with its environment. */
struct r_function r_code_function(struct r_code *code, uint64_t call, uint64_t closure, uint64_t environment)
{
    struct key lasting = {{MEMO_FUNCTION, call, closure}},
               passing = {{MEMO_FUNCTION, call, closure, environment}};
    const struct r_memo *memo = recall(code, lasting) ?: recall(code, passing);
    if (memo)
        return memo->value;
    struct object cell, object;
    if (!read_object(code, call, CALL, &cell))
        cell = (struct object){0};
    struct r_function function = {.is_lasting = cell.flags & IS_MARKED};
    if (read_object(code, closure, CLOSURE, &object)) {
        function.name = name_called_by(code, cell.head);
        function.package = package_of(code, object.tag);
        function.definition = r_code_place(code, find_tagged(code, object.attributes, "srcref"));
    }
    return remember(code, function.is_lasting ? lasting : passing, function)->value;
}

struct address_range r_code_instructions(struct r_code *code, uint64_t body)
{
    struct object object, vector;
    if (!read_object(code, body, BYTE_CODE, &object) || !read_object(code, object.head, INTEGERS, &vector))
        return (struct address_range){0};
    uint64_t start = object.head + VECTOR_DATA;
    return (struct address_range){start, start + vector.length * sizeof(int32_t)};
}

/* The compiler ends the constants with tables that give each instruction's expression and source reference.
 */
static uint64_t find_reference_table(struct r_code *code, uint64_t constants)
{
    struct object list, table;
    for (uint64_t i = 1; i <= 2 && read_object(code, constants, LIST, &list) && i <= list.length; i++) {
        uint64_t address =
            host_read_word(code->memory, constants + VECTOR_DATA + (list.length - i) * sizeof i);
        if (read_object(code, address, INTEGERS, &table) &&
            strcmp(first_string(code, find_tagged(code, table.attributes, "class")) ?: "", "srcrefsIndex") ==
                0)
            return address;
    }
    return 0;
}

/* Returns false if the vector has no such element. */
static bool read_element(const struct r_code *code, uint64_t vector, enum type type, uint64_t index,
                         void *element, size_t size)
{
    struct object object;
    return read_object(code, vector, type, &object) && index < object.length &&
           code->memory.read(code->memory.context, vector + VECTOR_DATA + index * size, element, size);
}

/* The table is remembered for each call that the body makes too, so that meeting one again costs no read. */
static uint64_t table_of(struct r_code *code, uint64_t body, uint64_t call)
{
    struct key in_call = {{MEMO_TABLE_IN_CALL, body, call}};
    const struct r_memo *memo = call ? recall(code, in_call) : NULL;
    struct object object;
    if (memo || !read_object(code, body, BYTE_CODE, &object))
        return memo ? memo->table : 0;
    struct key key = {{MEMO_TABLE, body, object.head, object.tail}};
    memo = recall(code, key);
    uint64_t table = memo ? memo->table : find_reference_table(code, object.tail);
    remember(code, key, (struct r_function){0})->table = table;
    return remember(code, in_call, (struct r_function){0})->table = table;
}

struct r_place r_code_place_in(struct r_code *code, uint64_t body, uint64_t index, uint64_t variable,
                               uint64_t call)
{
    uint64_t table = table_of(code, body, call), reference;
    uint64_t instruction = table && !index ? host_read_word(code->memory, variable) : 0;
    struct key key = {{MEMO_INSTRUCTION, body, table, index ?: instruction}};
    const struct r_memo *memo = recall(code, key);
    struct object object;
    if (memo || !table || !read_object(code, body, BYTE_CODE, &object))
        return memo ? memo->value.definition : (struct r_place){0};
    index = index ?: (instruction - object.head - VECTOR_DATA) / sizeof index;
    uint32_t constant;
    struct r_place place =
        read_element(code, table, INTEGERS, index, &constant, sizeof constant) &&
                read_element(code, object.tail, LIST, constant, &reference, sizeof reference)
            ? r_code_place(code, reference)
            : (struct r_place){0};
    return remember(code, key, (struct r_function){.definition = place})->value.definition;
}
