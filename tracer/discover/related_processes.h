/* The running processes that belong with the one that the user names: a launcher, an idle front process or a
 * master does little itself. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Its descendants, and the hosts that it started and that were then orphaned, parents first. Never mextop's
 * own processes. The caller frees them. */
pid_t *related_processes_list(pid_t root, size_t *count);

/* Going by the names in its memory map, which takes no right to trace it. */
bool process_looks_like_host(pid_t pid);
