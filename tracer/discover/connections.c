#include "tracer/discover/connections.h"

#include "base/memory.h"
#include "base/text.h"
#include "tracer/os/procfs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct inodes {
    ino_t *numbers;
    size_t count;
};

static void inodes_done(struct inodes *inodes)
{
    free(inodes->numbers);
}

static bool inodes_hold(const struct inodes *inodes, ino_t number)
{
    for (size_t i = 0; i < inodes->count; i++)
        if (inodes->numbers[i] == number)
            return true;
    return false;
}

static struct inodes pipes_and_sockets(pid_t pid, long lowest_fd, long highest_fd)
{
    struct inodes inodes = {0};
    AUTO_FREE char *path = text_format("/proc/%d/fd", pid);
    DIR *folder = opendir(path);
    for (const struct dirent *item; folder && (item = readdir(folder));) {
        char target[32] = "";
        long fd = strtol(item->d_name, NULL, 10);
        /* Go by the link's text, since stat could hang on a file whose server is down. */
        if (fd >= lowest_fd && fd <= highest_fd &&
            readlinkat(dirfd(folder), item->d_name, target, sizeof target - 1) > 0 &&
            (text_starts_with(target, "pipe:[") || text_starts_with(target, "socket:[")))
            *APPEND(inodes.numbers, inodes.count) = strtoull(strchr(target, '[') + 1, NULL, 10);
    }
    if (folder)
        closedir(folder);
    return inodes;
}

struct connection {
    char here[40], there[40]; /* Each has the form address:port, in hexadecimal. */
};

static void add_connections(pid_t pid, const char *table, const struct inodes *own, struct connection **list,
                            size_t *count)
{
    AUTO_FREE char *text = procfs_read(pid, table, NULL);
    char *rest = text;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        struct connection connection;
        char inode[24];
        if (sscanf(line, "%*s %39s %39s %*s %*s %*s %*s %*s %*s %23s", connection.here, connection.there,
                   inode) == 3 &&
            inodes_hold(own, strtoull(inode, NULL, 10)))
            *APPEND(*list, *count) = connection;
    }
}

/* An IPv6 socket shows an IPv4 address at the end of its own. */
static bool is_same_end(const char *a, const char *b)
{
    return text_ends_with(a, b) || text_ends_with(b, a);
}

static bool share_a_connection(const pid_t pids[2], const struct inodes *const own[2])
{
    struct connection *lists[2] = {0};
    size_t counts[2] = {0};
    for (int i = 0; i < 2; i++) {
        add_connections(pids[i], "net/tcp", own[i], &lists[i], &counts[i]);
        add_connections(pids[i], "net/tcp6", own[i], &lists[i], &counts[i]);
    }
    bool found = false;
    for (size_t i = 0; i < counts[0]; i++)
        for (size_t j = 0; j < counts[1]; j++)
            found |= is_same_end(lists[0][i].here, lists[1][j].there) &&
                     is_same_end(lists[0][i].there, lists[1][j].here);
    free(lists[0]);
    free(lists[1]);
    return found;
}

bool connections_join(pid_t first, pid_t second)
{
    CLEANUP(inodes_done) struct inodes standard = pipes_and_sockets(first, 0, STDERR_FILENO);
    CLEANUP(inodes_done) struct inodes firsts = pipes_and_sockets(first, STDERR_FILENO + 1, INT32_MAX);
    CLEANUP(inodes_done) struct inodes seconds = pipes_and_sockets(second, 0, INT32_MAX);
    for (size_t i = 0; i < firsts.count; i++)
        if (inodes_hold(&seconds, firsts.numbers[i]) && !inodes_hold(&standard, firsts.numbers[i]))
            return true;
    return firsts.count && seconds.count &&
           share_a_connection((pid_t[]){first, second}, (const struct inodes *[]){&firsts, &seconds});
}
