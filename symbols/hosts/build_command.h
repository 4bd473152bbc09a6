/* Hosts put their build commands together in the same way. */
#pragma once

/* Appends the sources to `command`. With none known, it guesses one from the module's name and `ending`.
 * The caller frees the result. */
char *build_command(const char *command, const char *module_path, const char *sources, const char *ending);
