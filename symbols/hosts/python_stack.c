#include "symbols/hosts/python_stack.h"

#include "base/memory.h"
#include "symbols/hosts/python_cells.h"
#include "symbols/hosts/python_lines.h"
#include "symbols/hosts/python_names.h"

#include <limits.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    MOST_THREADS = 4096,
    MOST_STEPS = 8 * MOST_SCRIPT_CALLS, /* The walk goes on this far, to find the top-level line. */
    LARGEST_OBJECT = 512,
    LARGEST_LINE_TABLE = 256 << 10,
    KNOWN_PLACES = 4096,
    KERNEL_ID_IN_THREAD = 0x2d0, /* glibc's record of a thread has its id here. Debuggers rely on that. */
    IS_ACTIVE = 1 << 4,          /* This bit of a thread's status says that it has the GIL. */
    FIRST_OWNER_IN_C = 3,        /* Such a frame lies on the native stack, where C code called Python. */
    TAG_BITS = 3,
};

#define IMPORT "import"

struct place {
    struct place_key {
        uint64_t code, name, file, line_table;
        int64_t first_line, position;
    } key;
    struct script_frame frame;
};

struct python_reader {
    struct script_reader base;
    struct python_layout layout;
    size_t frame_size, code_size; /* This much of each object is needed. */
    uint64_t interpreter, thread; /* These were selected last. */
    const char *import, *command;
    bool is_command_of_package;
    struct python_cells cells;
    struct place known[KNOWN_PLACES];
    uint8_t line_table[LARGEST_LINE_TABLE];
};

static uint64_t field(const uint8_t *object, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, object + offset, size);
    return value;
}

static int32_t read_number(struct host_reader memory, uint64_t address)
{
    int32_t number;
    return memory.read(memory.context, address, &number, sizeof number) ? number : 0;
}

/* The state's own copy of the kernel's id is missing before 3.11, and is stale after some forks. */
static bool is_state_of(const struct python_reader *reader, struct host_reader memory, uint64_t state,
                        pid_t tid)
{
    uint64_t thread = state ? host_read_word(memory, state + reader->layout.at.thread_id) : 0;
    return thread && read_number(memory, thread + KERNEL_ID_IN_THREAD) == tid;
}

static uint64_t top_frame_of(const struct python_reader *reader, struct host_reader memory, uint64_t state)
{
    const struct python_offsets *at = &reader->layout.at;
    uint64_t top = host_read_word(memory, state + (at->top_frame ?: at->c_frame));
    return at->top_frame || !top ? top : host_read_word(memory, top + at->frame_of_c_frame);
}

/* A thread may have a state in each of several interpreters, and a new state has its maker's id at first. */
static bool select_thread(struct script_reader *base, struct host_reader memory, pid_t tid)
{
    struct python_reader *reader = (struct python_reader *)base;
    const struct python_offsets *at = &reader->layout.at;
    size_t steps = 0;
    for (reader->interpreter = host_read_word(memory, reader->layout.runtime.start + at->first_interpreter);
         reader->interpreter && steps++ < MOST_THREADS;
         reader->interpreter = host_read_word(memory, reader->interpreter + at->next_interpreter)) {
        for (reader->thread = host_read_word(memory, reader->interpreter + at->first_thread);
             reader->thread && steps++ < MOST_THREADS;
             reader->thread = host_read_word(memory, reader->thread + at->next_thread)) {
            base->top_variable = reader->thread + (at->top_frame ?: at->c_frame);
            if (is_state_of(reader, memory, reader->thread, tid) &&
                top_frame_of(reader, memory, reader->thread))
                return true;
        }
    }
    return false;
}

static const char *pooled_text(const struct python_reader *reader, struct host_reader memory, uint64_t object)
{
    char text[PATH_MAX];
    return python_read_text(&reader->layout, memory, object, text, sizeof text)
               ? script_reader_keep(&reader->base, text)
               : NULL;
}

static uint32_t line_at(struct python_reader *reader, struct host_reader memory, const struct place_key *key)
{
    uint64_t fields = key->line_table + reader->layout.head;
    size_t size = MIN(host_read_word(memory, fields), sizeof reader->line_table);
    if (!memory.read(memory.context, fields + 2 * WORD, reader->line_table, size))
        return 0;
    int64_t below = python_lines_below_first(reader->layout.minor, reader->line_table, size, key->position);
    return (uint32_t)MAX(key->first_line + below, 1);
}

/* Modules that are built into the interpreter have a file name such as "<frozen importlib._bootstrap>".
 * Other names in angle brackets are of code that the user has typed, or that a package has made up. */
static bool describe(struct python_reader *reader, struct host_reader memory, struct place *place)
{
    const char *name = pooled_text(reader, memory, place->key.name),
               *file = pooled_text(reader, memory, place->key.file);
    if (!name || !file)
        return false;
    place->frame = (struct script_frame){.function = strcmp(name, "<module>") == 0 ? SCRIPT_TOP_LEVEL : name};
    if (text_starts_with(file, "<frozen ")) {
        const char *module = file + strlen("<frozen ");
        AUTO_FREE char *package = text_format("%.*s", (int)strcspn(module, ".>"), module);
        place->frame.package = script_reader_keep(&reader->base, package);
        place->frame.function = strcmp(package, "importlib") == 0 ? reader->import : name;
        return place->frame.package;
    }
    if (*file == '<' &&
        !text_matches(file, "<@(string|stdin|console|input|?(i)python-input|time|magic-|doctest)*")) {
        place->frame.package = PYTHON_MADE_UP_CODE;
        return true;
    }
    place->frame.file = file;
    place->frame.text =
        python_cell_text(&reader->cells, &reader->layout, &reader->base, memory, reader->interpreter, file);
    place->frame.line = line_at(reader, memory, &place->key);
    return true;
}

/* Without a GIL, each thread runs its own copy of the instructions. */
static int64_t position_of(const struct python_reader *reader, struct host_reader memory,
                           const uint8_t *frame, uint64_t address, const uint8_t *code)
{
    const struct python_offsets *at = &reader->layout.at;
    if (!at->instructions)
        return (int32_t)field(frame, at->position, sizeof(int32_t));
    uint64_t copy = at->code_copy ? field(frame, at->code_copy, sizeof(int32_t)) : 0;
    uint64_t first = copy ? host_read_word(memory, field(code, at->code_copies, WORD) + (copy + 1) * WORD)
                          : address + at->instructions;
    return (int64_t)(field(frame, at->position, WORD) - first) / (int64_t)sizeof(uint16_t);
}

/* The code of a cell or a typed statement is freed once it has run, and the next may take all of its
 * addresses. An installed module keeps the name of its file for good, and that is a part of the key. */
static bool can_be_remembered(const struct script_frame *frame)
{
    return frame->function && (strcmp(frame->function, SCRIPT_TOP_LEVEL) != 0 ||
                               (frame->file && python_is_installed_file(frame->file)));
}

static bool read_place(struct python_reader *reader, struct host_reader memory, const uint8_t *frame,
                       struct script_frame *found)
{
    const struct python_layout *layout = &reader->layout;
    uint8_t code[LARGEST_OBJECT];
    uint64_t address = field(frame, layout->at.code, WORD) & ~(uint64_t)TAG_BITS;
    if (!memory.read(memory.context, address, code, reader->code_size) ||
        field(code, layout->head - WORD, WORD) != layout->code_type)
        return false;
    struct place place = {.key = {address, field(code, layout->at.name, WORD),
                                  field(code, layout->at.file, WORD),
                                  field(code, layout->at.line_table, WORD),
                                  (int32_t)field(code, layout->at.first_line, sizeof(int32_t)),
                                  position_of(reader, memory, frame, address, code)}};
    struct place *known = &reader->known[table_hash(&place.key, sizeof place.key, 0) % KNOWN_PLACES];
    if (memcmp(&known->key, &place.key, sizeof place.key) == 0)
        place = *known;
    /* The interpreter's own frame around a class's __init__ has no lines, and gets no row. */
    else if (place.key.first_line && !describe(reader, memory, &place))
        return false;
    if (can_be_remembered(&place.frame))
        *known = place;
    *found = place.frame;
    return true;
}

/* The frames since the last call from C are run by one native frame, which holds this address. */
static void place_latest(struct script_stack *stack, size_t *placed, uint64_t address)
{
    while (*placed < stack->count)
        stack->frames[(*placed)++].address = address;
}

/* Lists the innermost frame first. */
static bool walk(struct python_reader *reader, struct host_reader memory, struct script_stack *stack)
{
    const struct python_offsets *at = &reader->layout.at;
    uint64_t address = top_frame_of(reader, memory, reader->thread);
    uint64_t c_frame = at->outer_c_frame ? host_read_word(memory, reader->thread + at->c_frame) : 0;
    size_t placed = stack->count = 0;
    uint8_t frame[LARGEST_OBJECT];
    for (size_t steps = 0; address && steps < MOST_STEPS; steps++, address = field(frame, at->caller, WORD)) {
        if (!memory.read(memory.context, address, frame, reader->frame_size))
            return false;
        if (at->owner && frame[at->owner] >= FIRST_OWNER_IN_C) {
            place_latest(stack, &placed, address);
            continue;
        }
        stack->count -= stack->count == MOST_SCRIPT_CALLS;
        placed = MIN(placed, stack->count);
        struct script_frame *found = &stack->frames[stack->count++];
        if (!read_place(reader, memory, frame, found))
            return false;
        found->landmark = at->owner || at->c_frame ? LANDMARK_NONE : LANDMARK_SCRIPT_CALL;
        if (c_frame && (!at->is_entry || frame[at->is_entry])) {
            place_latest(stack, &placed, c_frame);
            c_frame = host_read_word(memory, c_frame + at->outer_c_frame);
        }
    }
    /* A walk that was cut short has not come to the outermost call from C. */
    if (at->owner || at->c_frame)
        place_latest(stack, &placed, UINT64_MAX);
    return stack->count;
}

/* A pool starts its workers and its helpers with `python -c`. */
static void note_argument(struct script_reader *base, const char *argument)
{
    ((struct python_reader *)base)->is_command_of_package |=
        text_matches(argument, "?(import sys; )from @(multiprocessing|joblib|loky).* import ?(spawn_)main;*");
}

/* An import is one frame, however many its machinery takes. "<string>" is the command when it comes first.
 * Elsewhere a package has made up the code, as dataclasses do. */
static void tidy(const struct python_reader *reader, struct script_stack *stack)
{
    struct script_frame *first = stack->frames;
    if (first->file == reader->command && reader->is_command_of_package)
        first->function = first->file = NULL;
    for (struct script_frame *frame = first + stack->count - 1; frame > first; frame--) {
        if (frame->function == reader->import && frame[-1].function == reader->import)
            frame->function = NULL;
        if (frame->file == reader->command && first->file != reader->command)
            *frame = (struct script_frame){frame->function, .package = PYTHON_MADE_UP_CODE,
                                           .address = frame->address, .landmark = frame->landmark};
    }
}

static bool has_gil(const struct python_reader *reader, struct host_reader memory)
{
    const struct python_offsets *at = &reader->layout.at;
    return at->status
               ? read_number(memory, reader->thread + at->status) & IS_ACTIVE
               : host_read_word(memory, reader->layout.runtime.start + at->running_thread) == reader->thread;
}

static bool read_stack(struct script_reader *base, struct host_reader memory, struct script_stack *stack)
{
    struct python_reader *reader = (struct python_reader *)base;
    if (!walk(reader, memory, stack))
        return false;
    stack->evaluator = stack->frames->address;
    stack->is_collecting =
        read_number(memory, reader->interpreter + reader->layout.at.is_collecting) && has_gil(reader, memory);
    for (struct script_frame *inner = stack->frames, *outer = inner + stack->count - 1; inner < outer;
         inner++, outer--) {
        struct script_frame held = *inner;
        *inner = *outer;
        *outer = held;
    }
    tidy(reader, stack);
    return true;
}

static size_t size_to_reach(const uint64_t *offsets, size_t count)
{
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++)
        last = MAX(last, offsets[i]);
    return last + WORD;
}

struct script_reader *python_stack_new(const struct python_layout *layout, struct string_pool *strings)
{
    const struct python_offsets *at = &layout->at;
    const uint64_t in_frame[] = {at->caller, at->code, at->position, at->owner, at->is_entry, at->code_copy};
    const uint64_t in_code[] = {layout->head,   at->file,       at->name,
                                at->first_line, at->line_table, at->code_copies};
    size_t frame_size = size_to_reach(in_frame, COUNT_OF(in_frame)),
           code_size = size_to_reach(in_code, COUNT_OF(in_code));
    if (MAX(frame_size, code_size) > LARGEST_OBJECT)
        return NULL;
    struct python_reader *reader = memory_zeroed(sizeof *reader);
    /* The runtime has no other lock on which a thread sleeps in place. */
    reader->base = (struct script_reader){.read = read_stack,
                                          .strings = strings,
                                          .select_thread = select_thread,
                                          .note_argument = note_argument,
                                          .global_lock = layout->runtime};
    reader->layout = *layout;
    reader->frame_size = frame_size;
    reader->code_size = code_size;
    reader->import = string_pool_add(strings, IMPORT);
    reader->command = string_pool_add(strings, "<string>");
    return &reader->base;
}

struct script_reader *python_stack_open(struct image *image, uint64_t bias, struct host_reader memory,
                                        struct string_pool *strings)
{
    struct python_layout layout;
    return python_layout_read(&layout, image, bias, memory) && layout.has_offsets
               ? python_stack_new(&layout, strings)
               : NULL;
}
