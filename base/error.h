/* The one error type: a failing function returns false or NULL and leaves a message for the user. */
#pragma once

#include <stdbool.h>

struct error {
    char text[2048];
};

/* Always false, so that a caller can write `return fail(error, ...)`. Keeps errno. */
bool fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
