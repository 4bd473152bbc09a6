#include "symbols/source_file.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LARGEST_SOURCE = 64 << 20,
    TAB_STOP = 4
};

void source_files_init(struct source_files *sources, char *const *folders, size_t folder_count)
{
    *sources = (struct source_files){.folders = folders, .folder_count = folder_count};
    table_init(&sources->files, sizeof(struct source_key), sizeof(struct source_file));
}

void source_files_done(struct source_files *sources)
{
    for (size_t i = 0; i < sources->files.count; i++) {
        struct source_file *file = table_row(&sources->files, i);
        free(file->found_at);
        free(file->text);
        free(file->lines);
    }
    table_done(&sources->files);
}

static bool is_readable_source(const char *path, struct stat *status)
{
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && status->st_size <= LARGEST_SOURCE;
}

/* Tries ever shorter ends of the path, since the tree may have moved since it was built. */
static char *find_under(const char *folder, const char *path, struct stat *status)
{
    for (const char *rest = path; rest; rest = strchr(rest + 1, '/')) {
        char *candidate = text_format("%s/%s", folder, rest);
        if (is_readable_source(candidate, status))
            return candidate;
        free(candidate);
    }
    return NULL;
}

static char *find_source(const struct source_files *sources, const struct source_key *key,
                         struct stat *status)
{
    AUTO_FREE char *in_root = text_format("%s%s", key->root, key->path);
    bool is_here = key->path[0] == '/' && !sources->searches_only_folders;
    if (is_here && is_readable_source(in_root, status))
        return text_copy(in_root);
    if (is_here && is_readable_source(key->path, status))
        return text_copy(key->path);
    AUTO_FREE char *module = text_format("%s%s", key->root, key->module_path);
    AUTO_FREE char *beside_module = text_folder(module);
    char *found = NULL;
    for (size_t i = 0; i < sources->folder_count + !sources->searches_only_folders && !found; i++)
        found =
            find_under(i < sources->folder_count ? sources->folders[i] : beside_module, key->path, status);
    return found;
}

/* Lines are counted as the file's compiler counts them. A lone CR ends one in C and C++, and in Fortran that
 * goes through C's preprocessor, but plain Fortran ignores it. */
void source_file_set_text(struct source_file *file, const char *text, size_t size)
{
    bool ends_at_return = !text_matches(file->key.path ?: "", "*.f?(or|tn|[0-9][0-9])");
    const char *end = text + size;
    size_t tabs = 0;
    for (const char *at = text; at < end; at++)
        tabs += *at == '\t';
    char *to = file->text = memory_zeroed(size + tabs * TAB_STOP + 1), *line = to;
    for (text += size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; text < end; text++) {
        if (*text == '\t') {
            do
                *to++ = ' ';
            while ((to - line) % TAB_STOP);
        } else if (*text != '\r' && *text != '\n') {
            *to++ = *text ?: ' ';
        }
        if ((*text == '\r' && ends_at_return) || *text == '\n' || text + 1 == end) {
            text += *text == '\r' && text + 1 < end && text[1] == '\n';
            while (to > line && to[-1] == ' ')
                to--;
            *to++ = '\0';
            *APPEND(file->lines, file->line_count) = line;
            line = to;
        }
    }
}

bool source_file_has_changed(const struct source_file *file)
{
    struct stat status;
    return file->is_newer || (file->found_at && file->key.built && stat(file->found_at, &status) == 0 &&
                              status.st_mtime > file->key.built);
}

struct source_file *source_files_get(struct source_files *sources, const struct source_key *key)
{
    struct source_file *file = table_intern_row(&sources->files, key);
    if (file->searched)
        return file;
    file->searched = true;
    struct stat status;
    size_t size;
    file->found_at = *key->path ? find_source(sources, key, &status) : NULL;
    AUTO_FREE char *text = file->found_at ? file_read_whole(file->found_at, &size) : NULL;
    if (text)
        source_file_set_text(file, text, size);
    file->is_newer = source_file_has_changed(file);
    return file;
}

const char *source_file_line(const struct source_file *file, unsigned line)
{
    if (!file->text && *file->key.path == '<')
        return "(this code is in no file)";
    if (!file->text)
        return "(source not found: try --source-dir)";
    if (file->is_newer)
        return "(the source is newer than the build)";
    if (!line || line > file->line_count)
        return "(past the end of the source)";
    return file->lines[line - 1] + strspn(file->lines[line - 1], " ");
}

char *source_file_join_lines(const struct source_file *source)
{
    size_t size = 1;
    for (size_t i = 0; i < source->line_count; i++)
        size += strlen(source->lines[i]) + 1;
    char *text = memory_zeroed(size), *end = text;
    for (size_t i = 0; i < source->line_count; i++)
        end = stpcpy(stpcpy(end, source->lines[i]), "\n");
    return text;
}
