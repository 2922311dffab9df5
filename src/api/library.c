/* libparlens: static, so that a program needs nothing of Parlens at run time. Those that are
 * measured end in a jump to the recorder, and so leave no frame in the call path. */
#include "api/parlens.h"

#include <stdint.h>

#include "format/annotation.h"

#pragma weak parlens_tool_annotate
#pragma weak parlens_tool_point
#pragma weak parlens_tool_declare

static inline void annotate(const char *name, size_t length, enum pl_annotation annotation,
                            double value)
{
    if (parlens_tool_annotate)
        parlens_tool_annotate(name, length, annotation, value);
}

/* Fortran passes all by reference, and a text's length last. Older compilers make that an int. */
#define WITH_NAME(function, annotation)                  \
    void function(const char *name)                      \
    {                                                    \
        annotate(name, SIZE_MAX, annotation, 0);         \
    }                                                    \
    void function##_(const char *name, unsigned length); \
    void function##_(const char *name, unsigned length)  \
    {                                                    \
        annotate(name, length, annotation, 0);           \
    }

#define WITH_VALUE(function, annotation, value)                            \
    void function(const char *name, double value)                          \
    {                                                                      \
        annotate(name, SIZE_MAX, annotation, value);                       \
    }                                                                      \
    void function##_(const char *name, const double *at, unsigned length); \
    void function##_(const char *name, const double *at, unsigned length)  \
    {                                                                      \
        annotate(name, length, annotation, *at);                           \
    }

WITH_NAME(parlens_region_begin, PL_BEGIN_REGION)
WITH_NAME(parlens_region_end, PL_END_REGION)
WITH_NAME(parlens_phase, PL_BEGIN_PHASE)
WITH_VALUE(parlens_counter_add, PL_ADD_TO_COUNTER, amount)
WITH_VALUE(parlens_counter_set, PL_SET_COUNTER, value)

void parlens_point(const char *name)
{
    if (parlens_tool_point)
        parlens_tool_point(name, SIZE_MAX);
}

void parlens_point_(const char *name, unsigned length);
void parlens_point_(const char *name, unsigned length)
{
    if (parlens_tool_point)
        parlens_tool_point(name, length);
}

#define DECLARE(name, length, what, ...) \
    if (parlens_tool_declare)            \
    parlens_tool_declare(name, length, what, (const int64_t[PL_DECLARED_NUMBERS]){__VA_ARGS__})

void parlens_variable(const char *name, const void *address, enum parlens_type type, long count,
                      enum parlens_access access)
{
    DECLARE(name, SIZE_MAX, PL_DECLARES_VARIABLE, (intptr_t)address, type, count, access);
}

void parlens_variable_(const char *name, const void *address, const int *type, const int *count,
                       const int *access, unsigned length);
void parlens_variable_(const char *name, const void *address, const int *type, const int *count,
                       const int *access, unsigned length)
{
    DECLARE(name, length, PL_DECLARES_VARIABLE, (intptr_t)address, *type, *count, *access);
}

#define ABOUT_AXIS(function, what, third_type, third, fourth)                                     \
    void function(const char *name, int axis, long size, third_type third, long fourth, int halo) \
    {                                                                                             \
        DECLARE(name, SIZE_MAX, what, axis, size, third, fourth, halo);                           \
    }                                                                                             \
    void function##_(const char *name, const int *axis, const int *size, const int *third_at,     \
                     const int *fourth_at, const int *halo, unsigned length);                     \
    void function##_(const char *name, const int *axis, const int *size, const int *third_at,     \
                     const int *fourth_at, const int *halo, unsigned length)                      \
    {                                                                                             \
        DECLARE(name, length, what, *axis, *size, *third_at, *fourth_at, *halo);                  \
    }

ABOUT_AXIS(parlens_axis, PL_DECLARES_AXIS, int, ranks, block)
ABOUT_AXIS(parlens_axis_range, PL_DECLARES_RANGE, long, first, count)
