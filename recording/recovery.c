#include "recording/recovery.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

/* The names of a database's files end in these. SQLite makes the last one, "-shm", anew for a copy. */
static const char *const suffixes[] = {"-journal", "-wal", "", "-shm"};

static bool copy_file(int from, const char *path)
{
    AUTO_CLOSE int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = -1;
    while (to >= 0 && (sent = sendfile(to, from, NULL, 1 << 30)) > 0) {
    }
    return sent == 0;
}

static void remove_copy(const char *folder)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *path = text_format("%s/copy%s", folder, suffixes[i]);
        unlink(path);
    }
    rmdir(folder);
}

/* `folder` is a template for mkdtemp. After a failure the folder does not exist. */
static bool make_copy(const char *path, char *folder, struct error *error)
{
    static const char no_room[] = "cannot read %s: it must be recovered in a temporary copy, and none can be "
                                  "made: %s. Set TMPDIR to a folder with room for it";
    if (!mkdtemp(folder))
        return fail(error, no_room, path, strerror(errno));
    /* SQLite keeps the journal beside the file itself, not beside a link to it. */
    AUTO_FREE char *real_path = realpath(path, NULL);
    bool is_made = true;
    for (size_t i = 0; is_made && i < COUNT_OF(suffixes) - 1; i++) {
        AUTO_FREE char *original = text_format("%s%s", real_path ?: path, suffixes[i]);
        AUTO_FREE char *copy = text_format("%s/copy%s", folder, suffixes[i]);
        AUTO_CLOSE int from = file_open_regular(original);
        if (from >= 0)
            is_made = copy_file(from, copy) || fail(error, no_room, path, strerror(errno));
        else if (errno != ENOENT || !*suffixes[i])
            is_made = fail(error, "cannot read %s: cannot open %s: %s", path, original, strerror(errno));
    }
    if (!is_made)
        remove_copy(folder);
    return is_made;
}

static bool is_unchanged(const char *path, const struct stat *before)
{
    struct stat now;
    return stat(path, &now) == 0 && now.st_ino == before->st_ino && now.st_size == before->st_size &&
           now.st_mtim.tv_sec == before->st_mtim.tv_sec && now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

bool recovery_open_copy(struct database *database, const char *path, struct error *error)
{
    const char *const places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    struct stat before = {0};
    stat(path, &before);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        AUTO_FREE char *folder = places[i] && *places[i] ? text_format("%s/mextop-XXXXXX", places[i]) : NULL;
        if (!folder || !make_copy(path, folder, error))
            continue;
        AUTO_FREE char *copy = text_format("%s/copy", folder);
        database_done(database);
        database_init_untrusted(database, copy, SQLITE_OPEN_READWRITE);
        remove_copy(folder);
        /* No lock guards the copying, so a writer could have left the copy half old and half new. */
        if (!is_unchanged(path, &before))
            database->failure = SQLITE_BUSY;
        return true;
    }
    return false;
}
