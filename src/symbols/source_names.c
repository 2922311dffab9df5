#include "symbols/source_names.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/text.h"

static char *(*demangler)(const char *, char *, size_t *, int *);

/* Loaded, not linked: a machine that has run a C++ program has one of these. */
static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library || (library = dlopen("libc++abi.so.1", RTLD_LAZY)))
        demangler = dlsym(library, "__cxa_demangle");
}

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

static void drop_suffixes(char *name)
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

static char *fortran_name(const char *symbol, bool maybe_fortran)
{
    const char *in_module = pl_starts_with(symbol, "__") ? strstr(symbol, "_MOD_") : NULL;
    if (in_module)
        return pl_copy_text(in_module + strlen("_MOD_"));
    size_t length = strlen(symbol);
    bool external = maybe_fortran && length > 1 && islower((unsigned char)symbol[0]) &&
                    symbol[length - 1] == '_';
    return pl_copy_span(symbol, length - external);
}

bool pl_is_outlined(const char *symbol)
{
    return strstr(symbol, "._omp_") || strstr(symbol, ".omp_") || pl_starts_with(symbol, ".omp.");
}

char *pl_source_name(const char *symbol, bool maybe_fortran)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    PL_AUTO_FREE char *plain = pl_copy_text(symbol);
    drop_suffixes(plain);
    if (pl_is_outlined(symbol) && pl_matches(plain, ".omp* MAIN__"))
        return pl_copy_text("");
    if (!pl_starts_with(plain, "_Z"))
        return fortran_name(plain, maybe_fortran);
    pthread_once(&once, load_demangler);
    int status = 0;
    char *name = demangler ? demangler(plain, NULL, NULL, &status) : NULL;
    if (!name)
        return pl_copy_text(plain);
    drop_abi_tags(name);
    drop_parameters(name);
    drop_return_type(name);
    return name;
}

bool pl_names_same_template(const char *plain, const char *demangled)
{
    PL_AUTO_FREE char *stem = pl_copy_span(plain, strcspn(plain, "<"));
    const char *found = *stem && pl_ends_with(plain, ">") ? strstr(demangled, stem) : NULL;
    return found && found[strlen(stem)] == '<';
}

bool pl_names_same_call(const char *called, const char *callee)
{
    if (pl_equal(called, callee))
        return true;
    /* PMPI_Send, mpi_send_ and mpi_send_f08 are all MPI_Send. */
    size_t length = strlen(callee);
    called += strncasecmp(called, "pmpi_", 5) == 0;
    return strncasecmp(called, callee, length) == 0 &&
           (!called[length] || pl_matches(called + length, "_ __ _f08*"));
}
