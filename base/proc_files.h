/* These read a process's files in /proc, and the fields of its status. */
#pragma once

#include <sys/types.h>

/* Returns the content of /proc/TID/NAME, or NULL. The caller frees it. */
char *procfs_read(pid_t tid, const char *name, size_t *size);

/* Returns what follows "FIELD:" and its white space in a status file, or "". */
const char *procfs_status_field(const char *status, const char *field);
long procfs_status_number(pid_t tid, const char *field, long fallback);
