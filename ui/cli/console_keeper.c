#include "ui/cli/console_keeper.h"

#include "base/file.h"
#include "base/text.h"
#include "ui/escapes.h"
#include "ui/tui/tui.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BLOCK = 16 << 10,
    MOST_KEPT = 16 << 20,  /* This is more than a terminal's scrollback holds. */
    BLOCKS_IN_FLIGHT = 64, /* This is more than a pty holds. It bounds a writer that never pauses. */
};

struct keeper {
    struct keeper_fds fds;
    bool showing, console_closed;
    uint64_t saved, shown;
    char *overflow; /* This holds what came after the spool's disk filled up. */
    size_t overflow_size;
};

static void save(struct keeper *keeper, const char *bytes, size_t size)
{
    if (!keeper->overflow_size && file_write_at(keeper->fds.spool, bytes, size, keeper->saved)) {
        keeper->saved += size;
        if (keeper->saved - keeper->shown > MOST_KEPT + MOST_KEPT / 8) {
            keeper->shown = keeper->saved - MOST_KEPT;
            fallocate(keeper->fds.spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)keeper->shown);
        }
        eventfd_write(keeper->fds.news, 1);
        return;
    }
    if (keeper->overflow_size > MOST_KEPT)
        return;
    keeper->overflow = memory_resize(keeper->overflow, keeper->overflow_size + size);
    memcpy(keeper->overflow + keeper->overflow_size, bytes, size);
    keeper->overflow_size += size;
}

static void take_output(struct keeper *keeper)
{
    char block[BLOCK];
    for (int i = 0; i < BLOCKS_IN_FLIGHT; i++) {
        ssize_t got = read(keeper->fds.master, block, sizeof block);
        if (got <= 0) {
            keeper->console_closed = got == 0 || errno != EAGAIN;
            return;
        }
        if (keeper->showing)
            file_write(STDOUT_FILENO, block, (size_t)got);
        else
            save(keeper, block, (size_t)got);
    }
}

static void replay(struct escapes *escapes, const char *bytes, size_t size)
{
    AUTO_FREE char *safe = escapes_filter(escapes, escapes_for_replay, bytes, size, &size);
    file_write(STDOUT_FILENO, safe, size);
}

static void show(struct keeper *keeper)
{
    char block[BLOCK];
    struct escapes escapes = {0};
    if (keeper->shown && !keeper->showing)
        dprintf(STDOUT_FILENO,
                "mextop: the first %" PRIu64
                " MB of the host's output are left out. With -b, all is printed.\r\n",
                keeper->shown >> 20);
    for (size_t size; keeper->shown < keeper->saved; keeper->shown += size) {
        size = MIN(sizeof block, keeper->saved - keeper->shown);
        if (file_read_at(keeper->fds.spool, block, size, keeper->shown))
            replay(&escapes, block, size);
    }
    replay(&escapes, keeper->overflow, keeper->overflow_size);
    keeper->overflow_size = 0;
    keeper->showing = true;
    take_output(keeper);
}

static void obey(struct keeper *keeper)
{
    int *control = &keeper->fds.control;
    char word = 0;
    if (read(*control, &word, 1) != 1) {
        file_close(control);
        /* Nobody is left to take the view off the screen. */
        AUTO_FREE char *rescue = keeper->showing ? text_copy("") : tui_rescue_sequence(true);
        file_write(STDOUT_FILENO, rescue, strlen(rescue));
    }
    show(keeper);
    file_write(*control, &word, 1);
}

void console_keeper_run(struct keeper_fds fds)
{
    struct keeper keeper = {.fds = fds};
    while (keeper.fds.control >= 0 || !keeper.console_closed) {
        struct pollfd sources[] = {{keeper.console_closed ? -1 : fds.master, POLLIN, 0},
                                   {keeper.fds.control, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[0].revents)
            take_output(&keeper);
        if (sources[1].revents)
            obey(&keeper);
    }
    free(keeper.overflow);
}
