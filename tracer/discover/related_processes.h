/* This finds the running processes that belong with the one that the user names. That one may be a launcher,
 * an idle front process or a master, and do little itself. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Lists the root's descendants, and the hosts that it started and that were then orphaned. Parents come
 * first, and mextop's own processes are left out. The caller frees the list. */
pid_t *related_processes_list(pid_t root, size_t *count);

/* Goes by the names in the process's memory map, which can be read without the right to trace it. */
bool process_looks_like_host(pid_t pid);
