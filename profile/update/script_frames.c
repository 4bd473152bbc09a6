#include "profile/update/script_frames.h"

#include "base/file.h"
#include "base/memory.h"
#include "profile/model/ownership.h"

#include <string.h>
#include <sys/stat.h>

static void add_script_module(struct model *model)
{
    struct model_module *module = table_intern_row(&model->modules, &(uint32_t){SCRIPT_MODULE});
    const char *name = string_pool_add(&model->strings, "[script]");
    if (!module->name)
        *module = (struct model_module){
            .id = SCRIPT_MODULE, .build = 1, .name = name, .path = name, .build_id = "", .root = ""};
}

struct event_frame script_frames_intern(struct model *model, struct source_frame frame, enum frame_kind kind)
{
    add_script_module(model);
    const uint64_t key[] = {(uintptr_t)frame.function, (uintptr_t)frame.function_file, frame.line};
    struct event_frame where = {table_hash(key, sizeof key, 0) >> 24, SCRIPT_MODULE, kind};
    struct location *location = table_intern_row(&model->stacks.locations, &where);
    if (!location->line_count)
        stacks_name(&model->stacks, location, &frame, 1);
    return where;
}

static const char *file_for_package(struct model *model, const char *package)
{
    AUTO_FREE char *file = text_format(SCRIPT_PACKAGE "%s", package);
    return string_pool_add(&model->strings, file);
}

struct event_frame script_frames_for_job(struct model *model, const char *job)
{
    return script_frames_intern(
        model,
        (struct source_frame){.function = string_pool_add(&model->strings, job),
                              .function_file = file_for_package(model, model->host->title)},
        FRAME_SCRIPT);
}

/* The kept text has its tabs expanded and its line endings removed, so the file itself is needed. */
static void list_line_starts(struct script_text *script, const char *found_at)
{
    size_t size = 0;
    AUTO_FREE char *text = found_at ? file_read_whole(found_at, &size) : NULL;
    for (size_t at = 0; text && at < size; at++)
        if (!at || text[at - 1] == '\n')
            *APPEND(script->line_starts, script->line_count) = (uint32_t)at;
}

unsigned script_frames_line_of_statement(struct model *model, const char *path, size_t bytes_read)
{
    add_script_module(model);
    const struct outline *outline = model_outline(model, path);
    struct script_text *script = table_intern_row(&model->scripts.texts, &path);
    if (!script->line_count)
        list_line_starts(script, model_source(model, SCRIPT_MODULE, path)->found_at);
    unsigned lines_read = 0;
    while (lines_read < script->line_count && script->line_starts[lines_read] < bytes_read)
        lines_read++;
    const struct block *statement = outline_statement_at(outline, lines_read);
    return statement ? statement->first_line : 0;
}

static unsigned line_of(struct model *model, struct event_script_frame facts, const char *file)
{
    if (facts.bytes_read)
        return script_frames_line_of_statement(model, file, facts.bytes_read);
    const struct block *loop =
        facts.loop_depth ? outline_loop_at(model_outline(model, file), facts.line, facts.loop_depth - 1U)
                         : NULL;
    return loop ? loop->test_line : facts.line;
}

/* Importing a large package runs hundreds of files, whose text nobody is about to edit. */
static bool is_installed(struct model *model, const char *file)
{
    size_t known = model->scripts.texts.count;
    struct script_text *script = table_intern_row(&model->scripts.texts, &file);
    if (model->scripts.texts.count > known)
        script->is_installed = owner_is_installer(file);
    return script->is_installed;
}

bool script_frames_file_was_edited(struct model *model, const char *file)
{
    const char *found_at =
        is_installed(model, file) ? NULL : model_source(model, SCRIPT_MODULE, file)->found_at;
    struct stat status;
    if (!found_at || stat(found_at, &status) != 0)
        return false;
    struct script_text *script = table_intern_row(&model->scripts.texts, &file);
    if (!script->written.tv_sec)
        script->written = status.st_mtim;
    return script->written.tv_sec != status.st_mtim.tv_sec ||
           script->written.tv_nsec != status.st_mtim.tv_nsec;
}

struct event_frame script_frames_make(struct model *model, struct event_script_frame facts,
                                      const char *function, const char *file, const char *package)
{
    add_script_module(model);
    struct source_frame frame = {function, file, file, .line = *file ? line_of(model, facts, file) : 0};
    if (*file) {
        /* The text is kept now, before the user edits it for the next run. */
        if (!is_installed(model, file))
            model_source(model, SCRIPT_MODULE, file);
    } else {
        frame.function_file =
            *package ? file_for_package(model, package) : string_pool_add(&model->strings, SCRIPT_WORKSPACE);
    }
    return script_frames_intern(model, frame,
                                facts.is_called_by_user ? FRAME_SCRIPT_CALLED_BY_USER : FRAME_SCRIPT);
}

void script_frames_announce(struct model *model, struct event_script_frame facts, const char *function,
                            const char *file, const char *package)
{
    if (facts.id != model->scripts.announced_count + 1)
        return;
    struct event_frame where = script_frames_make(model, facts, function, file, package);
    *APPEND(model->scripts.announced, model->scripts.announced_count) = where;
}
