/* This is the one error type. A function that fails returns false or NULL, and leaves a message for the
 * user. */
#pragma once

#include <stdbool.h>

struct error {
    char text[2048];
};

/* Sets the message and keeps errno. Always returns false, so that a caller can write `return fail(error,
 * ...)`. */
bool fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
