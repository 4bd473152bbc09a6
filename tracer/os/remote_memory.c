#include "tracer/os/remote_memory.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

int remote_memory_open(pid_t tid)
{
    AUTO_FREE char *path = text_format("/proc/%d/mem", tid);
    return open(path, O_RDWR | O_CLOEXEC);
}

size_t remote_read_some(int memory, remote_address address, void *bytes, size_t size)
{
    ssize_t got = pread(memory, bytes, size, (off_t)address);
    return got < 0 ? 0 : (size_t)got;
}

bool remote_read(int memory, remote_address address, void *bytes, size_t size)
{
    return remote_read_some(memory, address, bytes, size) == size;
}

bool remote_write(int memory, remote_address address, const void *bytes, size_t size)
{
    return file_write_at(memory, bytes, size, address);
}

size_t remote_read_quickly(pid_t tid, int memory, remote_address address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {(void *)address, size};
    ssize_t got = process_vm_readv(tid, &here, 1, &there, 1, 0);
    if (got >= 0)
        return (size_t)got;
    return errno == EFAULT || memory < 0 ? 0 : remote_read_some(memory, address, bytes, size);
}
