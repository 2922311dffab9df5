/* What the public functions check first. A misuse fails the call that made it, or the program. */
#pragma once

#include <errno.h>

#include "flow/handles.h"
#include "flow/sites.h"

/* Returns errno. */
int pl_check_caller(const char *function);

static inline void pl_restore_errno(const int *number)
{
    errno = *number;
}

#define PL_ENTER(function)                                                      \
    __attribute__((unused)) const int kept_errno PL_CLEANUP(pl_restore_errno) = \
        pl_check_caller(function)

_Noreturn void pl_refuse_future(const struct pl_value *value, const struct parlens_type *wanted,
                                const char *use, const struct pl_place *place, int parameter);

/* `place` and `parameter` say what it is for, if that is a call. `wanted` may be NULL. */
static inline struct pl_value *pl_check_future(uintptr_t handle, const struct parlens_type *wanted,
                                               const char *use, const struct pl_place *place,
                                               int parameter)
{
    struct pl_value *value = pl_handle_value(handle);
    if (PL_LIKELY(value && (!wanted ||
                            (value->type.size == wanted->size && value->type.sort == wanted->sort &&
                             value->type.is_array == wanted->is_array))))
        return value;
    pl_refuse_future(value, wanted, use, place, parameter);
}
