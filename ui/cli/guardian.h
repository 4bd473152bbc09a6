/* Under the live view, the process that the shell started only stands guard, and the view is its child.
 * Whether the view quits, crashes or is killed, the guardian then restores the terminal and connects it to a
 * launched host that still runs. It is too small to go wrong, or to be chosen when memory runs out. */
#pragma once

#include "ui/cli/console.h"
#include "ui/cli/relay.h"

/* Takes in a child's status from wait. */
void host_fate_note(struct host_fate *fate, pid_t child, int status);

typedef int view_function(struct host_fate *fate, void *context);

/* Runs `view` in a child, and returns mextop's exit status in each of the two. `relay` is NULL unless a host
 * is launched. */
int guardian_run(struct console *console, struct relay *relay, view_function *view, void *context);
