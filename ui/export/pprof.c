/* This writes pprof's profile.proto, gzipped. It needs only two of the protocol buffers' wire types. */

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/export/export.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* These are the numbers of the fields. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD
};
/* A pair is a type and its unit, or a label and its text. */
enum {
    PAIR_FIRST = 1,
    PAIR_SECOND
};
enum {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL
};
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_INLINES = 10
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_FILE = 4
};

#define MODULE_SPACING (UINT64_C(1) << 40) /* Each module gets addresses of its own. */

struct message {
    uint8_t *bytes;
    size_t size;
};

static void put_varint(struct message *message, uint64_t value)
{
    do {
        *APPEND(message->bytes, message->size) = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);
    } while (value >>= 7);
}

static void put_number(struct message *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3);
    put_varint(message, value);
}

static void put_bytes(struct message *message, unsigned field, const void *bytes, size_t size)
{
    put_varint(message, field << 3 | 2);
    put_varint(message, size);
    for (size_t i = 0; i < size; i++)
        *APPEND(message->bytes, message->size) = ((const uint8_t *)bytes)[i];
}

/* Leaves the inner one empty. */
static void put_message(struct message *message, unsigned field, struct message *inner)
{
    put_bytes(message, field, inner->bytes, inner->size);
    free(inner->bytes);
    *inner = (struct message){0};
}

struct encoder {
    struct model *model;
    struct message profile;
    struct table strings, functions; /* These hold what has been written. */
    bool has_heap;
    bool *has_location;
    const char **function_names;
};

static uint64_t string_id(struct encoder *encoder, const char *text)
{
    size_t known = encoder->strings.count;
    uint32_t id = table_intern(&encoder->strings,
                               &(const char *){string_pool_add(query_strings(encoder->model), text)});
    if (id == known) {
        AUTO_FREE char *valid = text_as_utf8(text);
        put_bytes(&encoder->profile, PROFILE_STRING, valid, strlen(valid));
    }
    return id;
}

static void put_pair(struct encoder *encoder, struct message *message, unsigned field, const char *first,
                     const char *second)
{
    struct message pair = {0};
    put_number(&pair, PAIR_FIRST, string_id(encoder, first));
    put_number(&pair, PAIR_SECOND, string_id(encoder, second));
    put_message(message, field, &pair);
}

/* pprof takes a line's file from its function. With no system name, it leaves our names as they are. */
static uint64_t function_id(struct encoder *encoder, const struct line *line)
{
    uint64_t key[] = {string_id(encoder, encoder->function_names[line->function]),
                      string_id(encoder, line->file ?: "")};
    size_t known = encoder->functions.count;
    uint64_t id = table_intern(&encoder->functions, key) + 1;
    if (id > known) {
        struct message function = {0};
        put_number(&function, FUNCTION_ID, id);
        put_number(&function, FUNCTION_NAME, key[0]);
        put_number(&function, FUNCTION_FILE, key[1]);
        put_message(&encoder->profile, PROFILE_FUNCTION, &function);
    }
    return id;
}

static uint64_t location_id(struct encoder *encoder, uint32_t id)
{

    const struct location *known = query_location(encoder->model, id);
    if (encoder->has_location[id])
        return id + 1;
    encoder->has_location[id] = true;
    struct message location = {0}, inner = {0};
    put_number(&location, LOCATION_ID, id + 1);
    put_number(&location, LOCATION_MAPPING,
               query_module(encoder->model, known->frame.module) ? known->frame.module : 0);
    put_number(&location, LOCATION_ADDRESS, known->frame.module * MODULE_SPACING + known->frame.address);
    for (uint32_t i = 0; i < known->line_count; i++) {
        const struct line *line = query_location_line(encoder->model, known, i);
        put_number(&inner, LINE_FUNCTION, function_id(encoder, line));
        put_number(&inner, LINE_NUMBER, line->number);
        put_message(&location, LOCATION_LINE, &inner);
    }
    put_message(&encoder->profile, PROFILE_LOCATION, &location);
    return id + 1;
}

enum {
    TIME_VALUES = 3,
    HEAP_VALUES = 4
};

/* The heap's values come first, if there are any. `thread` may be NULL. */
static void put_sample(struct encoder *encoder, uint32_t stack,
                       const uint64_t values[HEAP_VALUES + TIME_VALUES], uint32_t entry_id,
                       const struct model_thread *thread)
{
    const struct model *model = encoder->model;
    struct message sample = {0}, packed = {0};
    for (uint32_t id = stack; id != NO_STACK;) {
        const struct stack_node *node = query_stack_node(model, id);
        put_varint(&packed, location_id(encoder, node->location));
        id = node->caller;
    }
    put_message(&sample, SAMPLE_LOCATION, &packed);
    for (size_t i = encoder->has_heap ? 0 : HEAP_VALUES; i < HEAP_VALUES + TIME_VALUES; i++)
        put_varint(&packed, values[i]);
    put_message(&sample, SAMPLE_VALUE, &packed);

    AUTO_FREE char *name = thread ? text_format("%d %s", thread->tid, thread->name ?: "") : NULL;
    if (name)
        put_pair(encoder, &sample, SAMPLE_LABEL, "thread", name);
    const struct model_entry *entry = query_entry(model, entry_id);
    if (entry)
        put_pair(encoder, &sample, SAMPLE_LABEL, "entry", entry->name);
    put_message(&encoder->profile, PROFILE_SAMPLE, &sample);
}

static void put_samples(struct encoder *encoder, const struct report *report)
{
    static const char *const types[][2] = {{"alloc_objects", "count"}, {"alloc_space", "bytes"},
                                           {"inuse_objects", "count"}, {"inuse_space", "bytes"},
                                           {"samples", "count"},       {"wait", "nanoseconds"},
                                           {"cpu", "nanoseconds"} /* The last type is the default. */};
    const struct profile *profile = report->exported;
    for (size_t i = encoder->has_heap ? 0 : HEAP_VALUES; i < COUNT_OF(types); i++)
        put_pair(encoder, &encoder->profile, PROFILE_SAMPLE_TYPE, types[i][0], types[i][1]);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++)
        put_sample(encoder, leaf->stack,
                   (uint64_t[]){[HEAP_VALUES] = leaf->cell->samples, leaf->times.wait_ns, leaf->times.cpu_ns},
                   leaf->cell->key.entry, query_thread(report->model, leaf->cell->key.thread));
    for (size_t i = 0; i < report->period.heap_sum_count; i++) {
        const struct heap_sum *sum = &report->period.heap_sums[i];
        const struct heap_counts *counts = &sum->counts;
        /* The allocator is left out, or it would be the one function at the top. */
        uint32_t caller = query_stack_node(report->model, sum->stack)->caller;
        put_sample(encoder, caller,
                   (uint64_t[HEAP_VALUES + TIME_VALUES]){counts->allocations, counts->bytes,
                                                         counts->live_allocations, counts->live_bytes},
                   sum->entry, NULL);
    }
}

/* It says that names are known, or pprof would look them up in a file that may have been rebuilt. */
static void put_mapping(struct encoder *encoder, const struct model_module *module)
{
    struct message mapping = {0};
    put_number(&mapping, MAPPING_ID, module->id);
    put_number(&mapping, MAPPING_START, module->id * MODULE_SPACING);
    put_number(&mapping, MAPPING_LIMIT, (module->id + 1) * MODULE_SPACING);
    put_number(&mapping, MAPPING_FILE, string_id(encoder, module->path));
    put_number(&mapping, MAPPING_BUILD_ID, string_id(encoder, module->build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(&mapping, field, true);
    put_message(&encoder->profile, PROFILE_MAPPING, &mapping);
}

static void write_gzipped(struct message *message, FILE *stream)
{
    enum {
        WINDOW_WITH_GZIP_HEADER = 16 + MAX_WBITS,
        MEMORY_LEVEL = 8
    };
    z_stream zip = {.next_in = message->bytes, .avail_in = (uInt)message->size};
    int result = deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        uint8_t block[1 << 14];
        zip.next_out = block;
        zip.avail_out = sizeof block;
        result = deflate(&zip, Z_FINISH);
        fwrite(block, 1, sizeof block - zip.avail_out, stream);
    }
    deflateEnd(&zip);
}

void export_pprof(struct report *report, FILE *stream)
{
    const struct profile *profile = report->exported;
    AUTO_FREE bool *has_location = memory_zeroed(query_id_counts(report->model).locations);
    AUTO_FREE const char **names = export_function_names(report, true);
    struct encoder encoder = {.model = report->model,
                              .has_heap = query_run(report->model).settings->heap,
                              .has_location = has_location,
                              .function_names = names};
    table_init(&encoder.strings, sizeof(const char *), sizeof(const char *));
    table_init(&encoder.functions, 2 * sizeof(uint64_t), 2 * sizeof(uint64_t));
    string_id(&encoder, "");
    put_pair(&encoder, &encoder.profile, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
    put_number(&encoder.profile, PROFILE_PERIOD, SECOND / MAX(query_run(report->model).settings->rate_hz, 1));
    put_number(&encoder.profile, PROFILE_DURATION, profile->wall_ns);
    /* pprof names the profile after the first mapping. */
    for (int watched = true; watched >= false; watched--)
        for (size_t i = 0; i < profile->module_count; i++)
            if (profile->modules[i].module.watched == watched)
                put_mapping(&encoder, &profile->modules[i].module);
    put_samples(&encoder, report);
    write_gzipped(&encoder.profile, stream);
    free(encoder.profile.bytes);
    table_done(&encoder.strings);
    table_done(&encoder.functions);
}
