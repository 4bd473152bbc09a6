#include "recording/tables_code.h"

#include "base/memory.h"

#include <string.h>

static bool is_known(const struct reader *reader, const struct model_module *module, uint64_t address,
                     const char *path)
{
    return reader->reading.is_known &&
           reader->reading.is_known(reader->reading.context, module, address, path);
}

void read_source(struct reader *reader)
{
    const struct model_module *module = model_module(reader->model, module_id(reader));
    const char *path = file(reader);
    reader->is_sound &= module && path;
    if (!module || !path || is_known(reader, module, 0, path))
        return;
    struct source_file *source =
        table_intern_row(&reader->model->sources.files,
                         &(struct source_key){path, module->path, module->root, module->built, module->id});
    source->is_newer = number(reader);
    const char *content = (const char *)sqlite3_column_text(reader->row, reader->column);
    if (!source->searched)
        source_file_set_text(source, content ?: "", content ? strlen(content) : 0);
    source->searched = true;
}

static void read_marks(struct reader *reader, uint64_t id, struct machine_code *code)
{
    static const char query[] =
        "SELECT address, file, line, target FROM code_marks WHERE code = ? ORDER BY address";
    database_bind(reader->database, query, (int64_t)id);
    while ((reader->row = database_next_row(reader->database, query))) {
        reader->column = 0;
        struct code_mark *mark = APPEND(code->marks, code->mark_count);
        mark->address = number(reader);
        mark->file = file(reader);
        mark->line = (unsigned)number(reader);
        mark->target = text_or_null(reader);
    }
}

void read_code(struct reader *reader)
{
    uint64_t id = number(reader);
    expect_position(reader, id, reader->block_count++);
    struct model_module *module = model_module(reader->model, module_id(reader));
    uint64_t start = number(reader);
    reader->is_sound &= module != NULL;
    if (!module || is_known(reader, module, start, NULL))
        return;
    struct machine_code *code = *APPEND(module->code, module->code_count) = memory_zeroed(sizeof *code);
    code->name = text(reader);
    const void *bytes = sqlite3_column_blob(reader->row, reader->column);
    size_t size = (size_t)sqlite3_column_bytes(reader->row, reader->column);
    code->range = (struct address_range){start, start + size};
    code->bytes = bytes ? memcpy(memory_resize(NULL, size), bytes, size) : NULL;
    read_marks(reader, id, code);
}
