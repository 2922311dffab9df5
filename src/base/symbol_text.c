#include "base/symbol_text.h"

#include <ctype.h>

#include "base/text.h"

static void drop_parameters(char *name)
{
    char *close = strrchr(name, ')');
    if (!close || strstr(close, "::"))
        return;
    int depth = 0;
    for (char *at = close; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            return;
        }
    }
}

/* Only templates have one. It ends at the last space outside brackets. */
static void drop_return_type(char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at && !pl_starts_with(at, "operator"); at++) {
        depth += (strchr("<({", *at) != NULL) - (strchr(">)}", *at) != NULL);
        if (*at == ' ' && !depth && at > name && at[-1] != ')')
            start = at + 1;
    }
    memmove(name, start, strlen(start) + 1);
}

static void drop_abi_tags(char *name)
{
    for (char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

void pl_drop_clone_suffixes(char *name)
{
    static const char *const suffixes[] = {"@",      ".constprop",   ".isra",     ".part.",
                                           ".cold",  ".llvm.",       ".lto_priv", ".localalias",
                                           "._omp_", ".omp_outlined"};
    for (size_t i = 0; i < PL_COUNT(suffixes); i++) {
        char *found = strstr(name, suffixes[i]);
        if (found && found > name)
            *found = '\0';
    }
}

void pl_shorten_demangled(char *name)
{
    drop_abi_tags(name);
    drop_parameters(name);
    drop_return_type(name);
}

const char *pl_undecorate_fortran(char *symbol, bool maybe_fortran)
{
    const char *in_module = pl_starts_with(symbol, "__") ? strstr(symbol, "_MOD_") : NULL;
    if (in_module)
        return in_module + strlen("_MOD_");
    size_t length = strlen(symbol);
    if (maybe_fortran && length > 1 && islower((unsigned char)symbol[0]) &&
        symbol[length - 1] == '_')
        symbol[length - 1] = '\0';
    return symbol;
}
