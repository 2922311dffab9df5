#include "flow/checks.h"

#include <stdio.h>

#include "flow/execution.h"
#include "flow/failures.h"
#include "flow/objects.h"
#include "flow/workers.h"

int pl_check_caller(const char *function)
{
    if (pl_is_in_guard())
        pl_give_up("a guard used %s; it may only look at its object and arguments", function);
    if (!pl_caller)
        pl_give_up("%s was used %s", function,
                   !pl_flow.ranks        ? "before parlens_start"
                   : pl_flow.is_stopping ? "after the program's end"
                                         : "on a thread that is neither main nor running a call");
    return errno;
}

struct type_name {
    char text[96];
};

static struct type_name name_type(struct parlens_type type)
{
    struct type_name name;
    snprintf(name.text, sizeof name.text, "%s%s of %u bytes%s",
             type.is_array ? "an array, with " : "",
             type.sort == 'i'   ? "an integer"
             : type.sort == 'f' ? "a real number"
             : type.sort == 'c' ? "a complex number"
                                : "a structure",
             type.size, type.is_array ? " in each element" : "");
    return name;
}

void pl_refuse_future(const struct pl_value *value, const struct parlens_type *wanted,
                      const char *use, const struct pl_place *place, int parameter)
{
    char what[512];
    if (place)
        snprintf(what, sizeof what, "argument %d of %s (called at %s:%d)", parameter + 1,
                 place->routine->function->name, place->file, place->line);
    else
        snprintf(what, sizeof what, "the argument of %s", use);
    if (!value)
        pl_fail_for("%s is a future that was dropped, has left its scope, or was never set", what);
    pl_fail_for("%s is a future of %s; it must be of %s", what, name_type(value->type).text,
                name_type(*wanted).text);
}
