/* Starting a host so that it can be attached to later. */
#pragma once

/* `mextop allow`: becomes the command, with Yama told that this user may attach. Returns only on failure,
 * with the exit status. */
int allow_and_run(char *const *command);
