#include "ui/export/output_file.h"

#include "base/file.h"
#include "base/text.h"
#include "ui/export/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40, /* The kernel has the same limit. */
    MOST_NAMES = 1000,
    /* Some file systems enforce locks, so ours lies beyond the content, and apart from SQLite's. */
    LOCKED_BYTE = INT32_MAX - 1
};

/* Unlike realpath, this follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *reached = text_copy(path), target[PATH_MAX];
    ssize_t size;
    for (int i = 0; i < MOST_LINKS && (size = readlink(reached, target, sizeof target - 1)) > 0; i++) {
        target[size] = '\0';
        AUTO_FREE char *folder = text_folder(reached);
        free(reached);
        reached = *target == '/' ? text_copy(target) : text_format("%s/%s", folder, target);
    }
    return reached;
}

static struct flock use_lock(void)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = LOCKED_BYTE, .l_len = 1};
}

/* Fails only if someone else has the lock. A file system without locks is still written to. */
static bool take_lock(int fd)
{
    struct flock lock = use_lock();
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool output_file_init(struct output_file *file, const char *path)
{
    *file = (struct output_file){.path = follow_links(path), .own = -1};
    AUTO_CLOSE int fd = open(file->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT;
    struct flock lock = use_lock();
    file->was_taken = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return fstat(fd, &file->old) == 0;
}

void output_file_done(struct output_file *file)
{
    if (file->path)
        file_close(&file->own);
    free(file->path);
}

bool draft_init(struct draft *draft, const struct output_file *file)
{
    AUTO_FREE char *folder = text_folder(file->path);
    draft->path = text_format("%s/.mextop-XXXXXX", folder);
    draft->fd = mkostemp(draft->path, O_CLOEXEC);
    if (draft->fd < 0)
        *draft->path = '\0';
    return draft->fd >= 0;
}

void draft_done(struct draft *draft)
{
    int cause = errno;
    if (*draft->path)
        unlink(draft->path);
    file_close(&draft->fd);
    free(draft->path);
    errno = cause;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* An inode's number is soon reused, so the time of the last change must agree too. */
static bool is_still_the_old_one(const struct output_file *file, const struct stat *now)
{
    return !file->was_taken && is_same_file(&file->old, now) &&
           memcmp(&file->old.st_mtim, &now->st_mtim, sizeof now->st_mtim) == 0;
}

/* Of several that try at once, one succeeds, and the others get EEXIST. */
static bool create(const char *path, const struct draft *draft)
{
    mode_t mask = umask(0);
    umask(mask);
    fchmod(draft->fd, 0666 & ~mask);
    if (link(draft->path, path) == 0)
        return unlink(draft->path) == 0;
    /* Not every file system has hard links. */
    AUTO_CLOSE int placeholder = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return placeholder >= 0 && rename(draft->path, path) == 0;
}

/* Fails with EEXIST if the name is someone else's. */
static bool take_name(const struct output_file *file, const struct draft *draft)
{
    AUTO_CLOSE int fd = open(file->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT && create(file->path, draft);
    /* Whoever has the lock is alone in replacing the file, unless another did so just before. */
    bool is_locked = take_lock(fd);
    struct stat opened, named, own;
    if (fstat(fd, &opened) != 0)
        return false;
    bool is_ours = file->own >= 0 ? fstat(file->own, &own) == 0 && is_same_file(&own, &opened)
                                  : is_locked && is_still_the_old_one(file, &opened);
    if (!is_ours || stat(file->path, &named) != 0 || !is_same_file(&opened, &named)) {
        errno = EEXIST;
        return false;
    }
    fchmod(draft->fd, opened.st_mode & 0777);
    return rename(draft->path, file->path) == 0;
}

/* run.speedscope.json becomes run.1234.speedscope.json, since the ending gives the format. */
static char *name_with_number(const char *path, long number)
{
    const char *name = text_file_name(path);
    for (const char *dot = name + strlen(name); dot > name; dot--) {
        if (*dot != '.')
            continue;
        char *other = text_format("%.*s.%ld%s", (int)(dot - path), path, number, dot);
        if (format_for_path(other) == format_for_path(path))
            return other;
        free(other);
    }
    return text_format("%s.%ld", path, number);
}

static bool take_other_name(struct output_file *file, const struct draft *draft)
{
    /* Processes on different nodes can have the same id. */
    for (long number = getpid(); errno == EEXIST && number < getpid() + MOST_NAMES; number++) {
        AUTO_FREE char *other = name_with_number(file->path, number);
        if (create(other, draft)) {
            free(file->path);
            file->path = text_copy(other);
            return file->is_diverted = true;
        }
    }
    return false;
}

bool output_file_replace(struct output_file *file, struct draft *draft)
{
    take_lock(draft->fd);
    if (fsync(draft->fd) != 0 || !(take_name(file, draft) || take_other_name(file, draft)))
        return false;
    *draft->path = '\0';
    file_close(&file->own);
    file->own = draft->fd;
    draft->fd = -1;
    return true;
}
