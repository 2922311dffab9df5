/* How libparlens reaches the recorder. Programs have this built in, so it never changes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum pl_annotation {
    PL_BEGIN_REGION,
    PL_END_REGION,
    PL_BEGIN_PHASE,
    PL_ADD_TO_COUNTER,
    PL_SET_COUNTER
};

/* The name, `text`, ends at a zero byte or after `length`, and may be NULL. Unknown annotations are
 * ignored. */
void parlens_tool_annotate(const char *text, size_t length, enum pl_annotation annotation,
                           double value);

void parlens_tool_point(const char *name, size_t length);

enum pl_declared {
    PL_DECLARES_VARIABLE,
    PL_DECLARES_AXIS,
    PL_DECLARES_RANGE
};

enum {
    PL_DECLARED_NUMBERS = 5
};

/* `numbers` are the further arguments of the function in parlens.h. `length` is SIZE_MAX from C. */
void parlens_tool_declare(const char *name, size_t length, enum pl_declared what,
                          const int64_t *numbers);
