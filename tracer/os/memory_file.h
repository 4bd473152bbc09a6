/* A host names the file that it has made for an agent by a number in a register. That may as well be the
 * number of the user's results, so nothing is opened for writing on the host's word. */
#pragma once

#include <sys/types.h>

/* Opens the thread's descriptor for reading and writing if it is an empty file in memory with our name, and
 * makes that private. Returns -1 otherwise. */
int memory_file_open(pid_t tid, int number);
