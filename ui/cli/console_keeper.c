#include "ui/cli/console_keeper.h"

#include "base/file.h"
#include "ui/tui/tui.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    BLOCK = 16 << 10,
    BLOCKS_IN_FLIGHT = 64, /* more than a pty holds; the bound is for a writer that never pauses */
};

struct keeper {
    struct console *console;
    bool showing, console_closed;
    uint64_t saved, shown;
    char *overflow; /* what came after the spool's disk filled up */
    size_t overflow_size;
};

static void save(struct keeper *keeper, const char *bytes, size_t size)
{
    if (!keeper->overflow_size && file_write_at(keeper->console->spool, bytes, size, keeper->saved)) {
        keeper->saved += size;
        eventfd_write(keeper->console->news, 1);
        return;
    }
    keeper->overflow = memory_resize(keeper->overflow, keeper->overflow_size + size);
    memcpy(keeper->overflow + keeper->overflow_size, bytes, size);
    keeper->overflow_size += size;
}

static void take_output(struct keeper *keeper)
{
    char block[BLOCK];
    for (int i = 0; i < BLOCKS_IN_FLIGHT; i++) {
        ssize_t got = read(keeper->console->master, block, sizeof block);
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

static void show(struct keeper *keeper)
{
    char block[BLOCK];
    for (size_t size; keeper->shown < keeper->saved; keeper->shown += size) {
        size = MIN(sizeof block, keeper->saved - keeper->shown);
        if (file_read_at(keeper->console->spool, block, size, keeper->shown))
            file_write(STDOUT_FILENO, block, size);
    }
    file_write(STDOUT_FILENO, keeper->overflow, keeper->overflow_size);
    keeper->overflow_size = 0;
    keeper->showing = true;
    take_output(keeper);
}

static void obey(struct keeper *keeper)
{
    int *control = &keeper->console->keepers_control;
    char word = 0;
    if (read(*control, &word, 1) != 1) {
        file_close(control);
        /* Nobody is left to take the view off the screen. */
        AUTO_FREE char *rescue = keeper->showing ? text_copy("") : tui_rescue_sequence();
        file_write(STDOUT_FILENO, rescue, strlen(rescue));
    }
    show(keeper);
    file_write(*control, &word, 1);
}

void console_keeper_run(struct console *console)
{
    struct keeper keeper = {.console = console};
    while (console->keepers_control >= 0 || !keeper.console_closed) {
        struct pollfd sources[] = {{keeper.console_closed ? -1 : console->master, POLLIN, 0},
                                   {console->keepers_control, POLLIN, 0}};
        poll(sources, COUNT_OF(sources), -1);
        if (sources[0].revents)
            take_output(&keeper);
        if (sources[1].revents)
            obey(&keeper);
    }
    free(keeper.overflow);
}
