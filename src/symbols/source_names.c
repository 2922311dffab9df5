#include "symbols/source_names.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/symbol_text.h"
#include "base/text.h"

static char *(*demangler)(const char *, char *, size_t *, int *);

/* Loaded, not linked: a machine that has run a C++ program has one of these. */
static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library || (library = dlopen("libc++abi.so.1", RTLD_LAZY)))
        demangler = dlsym(library, "__cxa_demangle");
}

bool pl_is_outlined(const char *symbol)
{
    return strstr(symbol, "._omp_") || strstr(symbol, ".omp_") || pl_starts_with(symbol, ".omp.");
}

char *pl_source_name(const char *symbol, bool maybe_fortran)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    PL_AUTO_FREE char *plain = pl_copy_text(symbol);
    pl_drop_clone_suffixes(plain);
    if (pl_is_outlined(symbol) && pl_matches(plain, ".omp* MAIN__"))
        return pl_copy_text("");
    if (!pl_starts_with(plain, "_Z"))
        return pl_copy_text(pl_undecorate_fortran(plain, maybe_fortran));
    pthread_once(&once, load_demangler);
    int status = 0;
    char *name = demangler ? demangler(plain, NULL, NULL, &status) : NULL;
    if (!name)
        return pl_copy_text(plain);
    pl_shorten_demangled(name);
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
