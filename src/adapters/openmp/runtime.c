#include "adapters/openmp/runtime.h"

#include <dlfcn.h>
#include <link.h>

#include "record/modules.h"
#include "record/process.h"
#include "record/symbols.h"

enum {
    MOST_RUNTIMES = 16,
    REMEMBERED_CALLERS = 16,
};

/* Every runtime has this, and this library does not. */
static const char PROBE[] = "omp_get_thread_num";

struct pl_omp_runtime *pl_omp_global_runtime;
PL_TLS struct pl_omp_runtime *pl_omp_latest_runtime;

static struct {
    struct pl_lock lock;
    size_t count;
    void *probes[MOST_RUNTIMES];
    struct pl_omp_runtime at[MOST_RUNTIMES];
} runtimes;

/* The handle is never closed, as the table keeps pointing into it. */
static struct pl_omp_runtime *runtime_with(void *probe)
{
    Dl_info module;
    void *handle =
        probe && dladdr(probe, &module) ? dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    bool has_tool_interface = pl_foreign_symbol(handle, "__kmpc_fork_call");
    pl_lock(&runtimes.lock);
    size_t place = 0;
    while (place < runtimes.count && runtimes.probes[place] != probe)
        place++;
    if (place == runtimes.count && place < MOST_RUNTIMES) {
        runtimes.probes[runtimes.count++] = probe;
        runtimes.at[place].handle = handle;
        runtimes.at[place].has_tool_interface = has_tool_interface;
    }
    pl_unlock(&runtimes.lock);
    return place < MOST_RUNTIMES ? &runtimes.at[place] : NULL;
}

__attribute__((constructor(101))) static void find_global_runtime(void)
{
    PL_KEEP_ERRNO;
    pl_omp_global_runtime = runtime_with(dlsym(RTLD_NEXT, PROBE));
    dlerror();
}

/* As the loader would: the global scope first, and then what the module depends on. */
static struct pl_omp_runtime *ask_loader(uintptr_t code)
{
    void *probe = dlsym(RTLD_NEXT, PROBE);
    Dl_info module;
    if (!probe && dladdr((void *)code, &module)) {
        void *handle = dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        probe = handle ? dlsym(handle, PROBE) : NULL;
        if (handle)
            pl_close_unchanged(handle);
    }
    return runtime_with(probe);
}

struct pl_omp_runtime *pl_omp_search_runtime(uintptr_t code)
{
    static struct pl_omp_runtime absent;
    static PL_TLS struct caller {
        uintptr_t page;
        uint32_t epoch;
        struct pl_omp_runtime *runtime;
    } callers[REMEMBERED_CALLERS];

    if (pl_is_own_code(code) && pl_omp_latest_runtime)
        return pl_omp_latest_runtime;
    uintptr_t page = code / PL_PAGE;
    struct caller *caller = &callers[page % REMEMBERED_CALLERS];
    if (caller->page != page || caller->epoch != pl_recorder.code_epoch) {
        PL_KEEP_ERRNO;
        *caller = (struct caller){page, pl_recorder.code_epoch, ask_loader(code)};
        /* The caller may have been handed a function of a module that it does not depend on. */
        if (!caller->runtime && !pl_omp_latest_runtime) {
            void *provider = pl_find_provider(PROBE);
            pl_omp_latest_runtime = provider ? runtime_with(dlsym(provider, PROBE)) : NULL;
        }
        dlerror();
    }
    if (caller->runtime)
        pl_omp_latest_runtime = caller->runtime;
    return pl_omp_latest_runtime ? pl_omp_latest_runtime : &absent;
}

pl_omp_real pl_omp_look_up(struct pl_omp_runtime *runtime, struct pl_omp_function *function)
{
    static uint32_t numbered;
    PL_KEEP_ERRNO;
    pl_lock(&runtimes.lock);
    if (!function->number && numbered + 1 < PL_OMP_MOST_FUNCTIONS)
        function->number = ++numbered;
    pl_unlock(&runtimes.lock);

    void *real = runtime == pl_omp_global_runtime ? dlsym(RTLD_NEXT, function->name)
                 : runtime->handle                ? dlsym(runtime->handle, function->name)
                                                  : NULL;
    /* With libgomp and libomp in one process, some functions are only the other's. */
    void *provider = real ? NULL : pl_find_provider(function->name);
    real = provider ? dlsym(provider, function->name) : real;
    dlerror();
    if (!real)
        return (pl_omp_real)(void (*)(void))pl_absent_function;
    if (function->number)
        runtime->functions[function->number] = (pl_omp_real)real;
    return (pl_omp_real)real;
}
