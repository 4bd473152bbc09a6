#include "base/proc_files.h"

#include "base/file.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

char *procfs_read(pid_t tid, const char *name, size_t *size)
{
    AUTO_FREE char *path = text_format("/proc/%d/%s", tid, name);
    return file_read_whole(path, size);
}

const char *procfs_status_field(const char *status, const char *field)
{
    AUTO_FREE char *label = text_format("\n%s:", field);
    const char *found = status ? strstr(status, label) : NULL;
    return found ? found + strlen(label) + strspn(found + strlen(label), " \t") : "";
}

long procfs_status_number(pid_t tid, const char *field, long fallback)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    const char *value = procfs_status_field(status, field);
    return *value ? strtol(value, NULL, 10) : fallback;
}
