/* This is the process that holds a console. A byte on its control socket makes it show the output, and it
 * answers with a byte. */
#pragma once

/* These are its ends of the descriptors in struct console. */
struct keeper_fds {
    int master, control, spool, news;
};

/* Returns when the rest of mextop, and everyone who could write to the console, have gone. */
void console_keeper_run(struct keeper_fds fds);
