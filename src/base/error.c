#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/memory.h"

struct pl_error *pl_errorf(const char *format, ...)
{
    struct pl_error *error = pl_alloc(1, sizeof *error);
    va_list arguments;
    va_start(arguments, format);
    error->message = pl_format_list(format, arguments);
    va_end(arguments);
    return error;
}

struct pl_error *pl_system_errorf(const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *context = pl_format_list(format, arguments);
    va_end(arguments);
    struct pl_error *error = pl_errorf("%s: %s", context, strerror(number));
    error->number = number;
    return error;
}

void pl_error_destroy(struct pl_error *error)
{
    if (error)
        free(error->message);
    free(error);
}

bool pl_failed(struct pl_error *error)
{
    bool failed = error != NULL;
    pl_error_destroy(error);
    return failed;
}

bool pl_is_full_disk(int number)
{
    return number == ENOSPC || number == EDQUOT;
}
