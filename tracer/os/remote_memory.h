/* This reads and writes a traced process's memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* An address in a traced process has its own type, since it is never a pointer of ours. */
typedef uint64_t remote_address;

/* The descriptor stays with the address space, whichever threads exit. Writes through it reach read-only
 * code. */
int remote_memory_open(pid_t tid);

/* Returns how many bytes could be read before an unmapped page. */
size_t remote_read_some(int memory, remote_address address, void *bytes, size_t size);
bool remote_read(int memory, remote_address address, void *bytes, size_t size);
bool remote_write(int memory, remote_address address, const void *bytes, size_t size);

/* Works like remote_read_some, but is faster where the system allows it. `memory` may be -1. */
size_t remote_read_quickly(pid_t tid, int memory, remote_address address, void *bytes, size_t size);
