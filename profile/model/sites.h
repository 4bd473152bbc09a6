/* A site is the line of a stack that the user is shown: the innermost one in the user's own source, or else
 * in a watched module. */
#pragma once

#include "profile/model/model.h"

struct site {
    const char *called; /* This is the function that the module called, without its parameters. */
    uint32_t line;      /* With no such frame, this is the outermost line. */
    uint8_t is_in_extension;
    uint8_t is_innermost;  /* Nothing outside the module was running, so `called` means nothing. */
    uint8_t calls_runtime; /* `called` is in the C or C++ library. */
    uint8_t unused;
};

struct site site_of_stack(struct model *model, uint32_t stack);
