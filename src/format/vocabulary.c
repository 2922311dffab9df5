#include "format/vocabulary.h"

#define KIND_NAME(id, name) name,

const char *pl_kind_name(enum pl_kind kind)
{
    static const char *const names[] = {PL_KINDS(KIND_NAME)};
    return (size_t)kind < PL_COUNT(names) ? names[kind] : "unknown";
}

const char *pl_mishap_name(unsigned code)
{
    return code == PL_OP_FAILED ? "error" : code == PL_OP_ABANDONED ? "abandoned" : "unfinished";
}
