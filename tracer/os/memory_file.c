#include "tracer/os/memory_file.h"

#include "base/file.h"
#include "base/text.h"
#include "wire/stub.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Any deleted file can be given such a name, but only files in memory share a device with one of our own. */
static bool is_ours(int fd, const char *path)
{
    static const char name[] = STUB_FILE_PATH " (deleted)";
    char found[sizeof name + 1] = "";
    struct stat theirs, ours;
    AUTO_CLOSE int own = file_create_in_memory(STUB_FILE_NAME);
    return fstat(fd, &theirs) == 0 && fstat(own, &ours) == 0 && S_ISREG(theirs.st_mode) &&
           theirs.st_dev == ours.st_dev && !theirs.st_size && readlink(path, found, sizeof found - 1) > 0 &&
           strcmp(found, name) == 0;
}

int memory_file_open(pid_t tid, int number)
{
    /* O_PATH does not open the file, and pins it whatever the host does with its number meanwhile. */
    AUTO_FREE char *theirs = text_format("/proc/%d/fd/%d", tid, number);
    AUTO_CLOSE int pinned = open(theirs, O_PATH | O_CLOEXEC);
    AUTO_FREE char *path = text_format("/proc/self/fd/%d", pinned);
    int file = is_ours(pinned, path) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file >= 0 && fchmod(file, 0600) != 0)
        file_close(&file);
    return file;
}
