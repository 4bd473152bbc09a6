#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool fail(struct error *error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    errno = cause;
    return false;
}
