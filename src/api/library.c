/* libparlens: static, so that a program needs nothing of Parlens at run time. Each function ends in
 * a jump to the recorder, and so leaves no frame in the call path. */
#include "api/parlens.h"

#include <stdint.h>

#include "format/annotation.h"

#pragma weak parlens_tool_annotate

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
