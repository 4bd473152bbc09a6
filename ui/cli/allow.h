/* `mextop allow` starts a host so that it can be attached to later. */
#pragma once

/* Tells Yama that this user may attach, and becomes the command. Returns only on failure, with the exit
 * status. */
int allow_and_run(char *const *command);
