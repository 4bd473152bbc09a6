/* The files that read a recording's tables share these helpers. An invalid row clears `is_sound`. */
#pragma once

#include "profile/model/model.h"
#include "recording/database.h"

/* A merge reads many recordings, and so reads no more of each than it needs. */
struct reading {
    bool is_for_merge, only_tasks;
    /* Unless this is NULL, it tells which machine code and sources can be left out. `path` is NULL for code.
     */
    bool (*is_known)(void *context, const struct model_module *module, uint64_t address, const char *path);
    void *context;
};

struct reader {
    struct database *database;
    struct run_settings *settings;
    struct model *model;
    struct reading reading;
    sqlite3_stmt *row;
    int column;
    bool is_sound;

    const char **files;
    struct function *functions;
    uint32_t *depths; /* This holds the depth of each stack. */
    size_t file_count, function_count, block_count, depth_count, word_count, run_count;
    struct source_frame frames[MOST_SOURCE_FRAMES]; /* These belong to the location being read. */
    size_t frame_count;
    uint64_t all_ns;
};

/* The functions below read the row's next column. All but is_null then move past it. */
static inline bool is_null(const struct reader *reader)
{
    return sqlite3_column_type(reader->row, reader->column) == SQLITE_NULL;
}

static inline int64_t signed_number(struct reader *reader)
{
    return sqlite3_column_int64(reader->row, reader->column++);
}

static inline uint64_t number(struct reader *reader)
{
    return (uint64_t)signed_number(reader);
}

static inline uint32_t number_below(struct reader *reader, size_t limit)
{
    uint64_t value = number(reader);
    reader->is_sound &= value < limit;
    return value < limit ? (uint32_t)value : 0;
}

static inline uint32_t id_or_none(struct reader *reader, size_t limit)
{
    if (!is_null(reader))
        return number_below(reader, limit);
    reader->column++;
    return NONE;
}

static inline int32_t rank_or_none(struct reader *reader)
{
    uint32_t rank = id_or_none(reader, (size_t)INT32_MAX + 1);
    return rank == NONE ? NO_RANK : (int32_t)rank;
}

/* This reads two columns, the code and the signal. */
static inline struct host_exit exit_status(struct reader *reader)
{
    struct host_exit exit = {.known = !is_null(reader)};
    exit.code = (int)number(reader);
    exit.known |= !is_null(reader);
    exit.signal = (int)number(reader);
    return exit;
}

static inline const char *text_or_null(struct reader *reader)
{
    const char *text = (const char *)sqlite3_column_text(reader->row, reader->column++);
    return text ? string_pool_add(&reader->model->strings, text) : NULL;
}

static inline const char *text(struct reader *reader)
{
    return text_or_null(reader) ?: string_pool_add(&reader->model->strings, "");
}

static inline const char *file(struct reader *reader)
{
    uint32_t id = id_or_none(reader, reader->file_count);
    return id < reader->file_count ? reader->files[id] : NULL;
}

/* Returns the module's id, or 0 if the column names no known module. */
static inline uint32_t module_id(struct reader *reader)
{
    uint32_t id = number_below(reader, UINT32_MAX);
    reader->is_sound &= !id || model_module(reader->model, id);
    return model_module(reader->model, id) ? id : 0;
}

/* Returns NULL if the column names no known entry. */
static inline struct model_entry *entry(struct reader *reader)
{
    uint32_t id = number_below(reader, UINT32_MAX), row = table_find(&reader->model->entries, &id);
    reader->is_sound &= row != TABLE_NONE;
    return row == TABLE_NONE ? NULL : table_row(&reader->model->entries, row);
}

/* Rows that others refer to by position must come in order, with no gaps or repeats. */
static inline void expect_position(struct reader *reader, uint64_t id, size_t position)
{
    reader->is_sound &= id == position;
}

typedef void row_reader(struct reader *reader);
