#include "exchange/otf2/library.h"

#include "base/memory.h"
#include "exchange/otf2/archive.h"

#define OWN_NAME(id, name) PL_OWN_PREFIX name,
const char *const pl_own_attributes[] = {PL_OWN_ATTRIBUTES(OWN_NAME)};
const char *const pl_own_parameters[] = {PL_OWN_PARAMETERS(OWN_NAME)};

bool pl_ignores_own_attributes;

static char *first_error;

const char *pl_otf2_lack(void)
{
    return NULL;
}

PL_PRINTF(6, 0)
static OTF2_ErrorCode keep_error(void *unused, const char *file, uint64_t line,
                                 const char *function, OTF2_ErrorCode code, const char *format,
                                 va_list arguments)
{
    (void)unused, (void)file, (void)line, (void)function;
    if (!first_error && code != OTF2_WARNING && code != OTF2_DEPRECATED) {
        PL_AUTO_FREE char *detail = format ? pl_format_list(format, arguments) : pl_copy_text("");
        first_error = pl_format("%s (%s)", OTF2_Error_GetDescription(code), detail);
    }
    return code;
}

void pl_catch_otf2_errors(void)
{
    OTF2_Error_RegisterCallback(keep_error, NULL);
}

struct pl_error *pl_take_otf2_error(const char *format, ...)
{
    PL_AUTO_FREE char *cause = first_error;
    first_error = NULL;
    if (!cause)
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *what = pl_format_list(format, arguments);
    va_end(arguments);
    return pl_errorf("%s: %s", what, cause);
}
