/* The process behind ui/cli/console.h. A byte on the control socket has it show the output; it answers with
 * one. */
#pragma once

#include "ui/cli/console.h"

/* Returns when the rest of mextop, and everyone who could write to the console, have gone. */
void console_keeper_run(struct console *console);
