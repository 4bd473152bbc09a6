/* A launched host gets a terminal of its own, so that its output cannot garble the live view. A small
 * process, the keeper, holds it and outlives the view. The keeper saves the output while the view is up, and
 * prints it when asked, or when all the rest of mextop is gone. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct console {
    int master;                 /* This is for typing and resizing. Only the keeper reads it. */
    int control;                /* This socket leads to the keeper. */
    int spool;                  /* The keeper saves the output in this file. */
    int news;                   /* This eventfd signals that the spool has grown. */
    int slave, keepers_control; /* These are open only until the fork. */
};

#define NO_CONSOLE ((struct console){-1, -1, -1, -1, -1, -1})

bool console_init(struct console *console, struct error *error);
void console_done(struct console *console);

/* Works like fork, but the child has the console as its terminal, and is the keeper's child. The parent gets
 * the keeper's id. The keeper closes `others`, which are not its business. */
pid_t console_fork(struct console *console, const int *others, size_t count);

/* A process calls this if it shares the console and is not the one to fork. */
void console_leave_keepers_ends(struct console *console);

/* Prints what was saved, and lets further output through. Returns once all so far is on the terminal. */
void console_show(const struct console *console);

void console_match_size(const struct console *console);

/* Signals the job in the console's foreground, as a key would. */
void console_signal(const struct console *console, int signal);
