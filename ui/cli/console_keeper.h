/* The process behind ui/cli/console.h. */
#pragma once

#include "ui/cli/console.h"

/* One byte each on the control socket; the keeper answers with a byte when it has obeyed. */
enum {
    KEEPER_SHOW = 's',
    KEEPER_HIDE = 'h'
};

/* Returns when the view and everyone who could write to the console have gone. */
void console_keeper_run(struct console *console);
