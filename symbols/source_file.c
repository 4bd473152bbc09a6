#include "symbols/source_file.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LARGEST_SOURCE = 64 << 20
};

struct source_file {
    struct source_key key;
    const char *excuse;
    char *text;
    char **lines;
    size_t line_count;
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
    if (key->path[0] == '/' && is_readable_source(in_root, status))
        return text_copy(in_root);
    if (key->path[0] == '/' && is_readable_source(key->path, status))
        return text_copy(key->path);
    AUTO_FREE char *module = text_format("%s%s", key->root, key->module_path);
    AUTO_FREE char *beside_module = text_folder(module);
    char *found = NULL;
    for (size_t i = 0; i <= sources->folder_count && !found; i++)
        found =
            find_under(i < sources->folder_count ? sources->folders[i] : beside_module, key->path, status);
    return found;
}

/* As compilers do, this takes LF, CRLF and a lone CR for line ends. */
static void split_lines(struct source_file *file)
{
    char *line = file->text + (text_starts_with(file->text, "\xef\xbb\xbf") ? 3 : 0);
    while (*line) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
        while (end > line && isspace((unsigned char)end[-1]))
            end--;
        *end = '\0';
        for (char *tab = line; (tab = strchr(tab, '\t'));)
            *tab = ' ';
        *APPEND(file->lines, file->line_count) = line + strspn(line, " ");
        line = next;
    }
}

static void load(const struct source_files *sources, struct source_file *file)
{
    struct stat status;
    AUTO_FREE char *path = *file->key.path ? find_source(sources, &file->key, &status) : NULL;
    file->excuse = "(source not found: try --source-dir)";
    if (path && file->key.built && status.st_mtime > file->key.built) {
        file->excuse = "(the source is newer than the build)";
    } else if (path && (file->text = file_read_whole(path, NULL))) {
        file->excuse = "(past the end of the source)";
        split_lines(file);
    }
}

const char *source_files_line(struct source_files *sources, const struct source_key *key, unsigned line)
{
    struct source_file *file = table_intern_row(&sources->files, key);
    if (!file->excuse)
        load(sources, file);
    return line && line <= file->line_count ? file->lines[line - 1] : file->excuse;
}
