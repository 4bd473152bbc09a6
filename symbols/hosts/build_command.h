/* Hosts put their build commands together in the same way. The caller frees every text. */
#pragma once

#include "symbols/image.h"

/* This is what is known of how a module was built. */
struct build {
    const char *module_path;
    const char *sources; /* These are the words of a command, or NULL if they are not known. */
    const char *gateway; /* This is the symbol of one of its entries, or NULL. */
    const char *options; /* The compiler is to get these, as in "-g". */
};

enum language {
    LANGUAGE_C = 1,
    LANGUAGE_CXX = 2,
    LANGUAGE_CUDA = 4,
    LANGUAGE_FORTRAN = 8,
};

/* Does the work of hosts_list_sources. `is_hosts` tells the files that a host's build command adds. */
char *build_list_sources(struct image *image, bool (*is_hosts)(const char *name));

/* Returns the languages of the sources, as a set of bits. */
unsigned build_languages(const struct build *build);

/* Appends the sources to `command`, or words that ask for them. The tools name their output after the first
 * source, so `output_option` and `output` are added where that would be wrong. */
char *build_command(const struct build *build, const char *command, const char *output_option,
                    const char *output);
