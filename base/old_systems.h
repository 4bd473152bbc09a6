/* This supplies what is missing from glibc 2.28 and its kernel headers, which many clusters still have. */
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_clone3
#define SYS_clone3 435
#endif

static inline pid_t thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}
