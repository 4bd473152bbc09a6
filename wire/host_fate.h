/* The view tells its guardian process about a launched host here, in memory that the two share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct host_fate {
    pid_t pid;     /* It is 0 unless a host has been launched. */
    uint64_t born; /* The host's process existed by this time. */
    bool has_ended;
    int status;
};
