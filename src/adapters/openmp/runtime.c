#include "adapters/openmp/runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "record/modules.h"
#include "record/process.h"
#include "record/symbols.h"

enum {
    REMEMBERED_CALLERS = 16,
    REMEMBERED_MODULES = 64,
};

/* Every runtime has this, and this library does not. */
static const char PROBE[] = "omp_get_thread_num";

static struct pl_omp_function *_Atomic functions;

struct pl_omp_runtime *pl_omp_global_runtime;
PL_TLS struct pl_omp_runtime *pl_omp_latest_runtime;

/* What a stretch of code binds to. */
struct caller {
    uintptr_t start;
    uint32_t epoch;
    struct pl_omp_runtime *runtime;
};

static struct {
    struct pl_lock lock;
    size_t count, modules_seen;
    void *probes[PL_OMP_MOST_RUNTIMES];
    struct pl_omp_runtime at[PL_OMP_MOST_RUNTIMES];
    struct caller modules[REMEMBERED_MODULES];
} runtimes;

void pl_omp_list_function(struct pl_omp_function *function)
{
    function->next = functions;
    functions = function;
}

static void look_up_all(const struct pl_omp_runtime *runtime, void *scope)
{
    for (struct pl_omp_function *function = functions; function; function = function->next) {
        /* Before glibc 2.36, dlsym gives the locks of OpenMP 2.5, which have another layout. */
        void *real = dlvsym(scope, function->name, "OMP_3.0");
        real = real ? real : dlsym(scope, function->name);
        if (!pl_is_own_code((uintptr_t)real))
            function->in_runtime[runtime->number] = (pl_omp_real)real;
    }
}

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
    if (place == runtimes.count && place < PL_OMP_MOST_RUNTIMES) {
        runtimes.probes[runtimes.count++] = probe;
        runtimes.at[place] = (struct pl_omp_runtime){handle, place + 1, has_tool_interface};
    }
    pl_unlock(&runtimes.lock);
    if (place == PL_OMP_MOST_RUNTIMES)
        return NULL;
    /* Even if it is not new: another library's constructor may have come before the list's. */
    look_up_all(&runtimes.at[place], probe == dlsym(RTLD_NEXT, PROBE) ? RTLD_NEXT : handle);
    return &runtimes.at[place];
}

__attribute__((constructor(102))) static void find_global_runtime(void)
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
    struct pl_omp_runtime *runtime = runtime_with(probe);
    /* The caller may have been handed a function of a module that it does not depend on. */
    if (!runtime && !pl_omp_latest_runtime) {
        void *provider = pl_find_provider(PROBE);
        pl_omp_latest_runtime = provider ? runtime_with(dlsym(provider, PROBE)) : NULL;
    }
    dlerror();
    return runtime;
}

struct survey {
    uintptr_t code;
    uintptr_t start; /* of the segment that holds it */
    size_t runtimes; /* going by their files' names */
};

static int survey_module(struct dl_phdr_info *module, size_t size, void *argument)
{
    (void)size;
    struct survey *survey = argument;
    const char *name = module->dlpi_name;
    survey->runtimes += strstr(name, "libgomp") || strstr(name, "libomp.") ||
                        strstr(name, "libomp-") || strstr(name, "libiomp");
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && survey->code - start < segment->p_memsz)
            survey->start = start;
    }
    return 0;
}

/* Listing the modules does not take the lock that is held while constructors run. */
static struct pl_omp_runtime *runtime_of_module(uintptr_t code, uint32_t epoch)
{
    PL_KEEP_ERRNO;
    struct survey survey = {.code = code};
    dl_iterate_phdr(survey_module, &survey);
    struct pl_omp_runtime *runtime = NULL;
    pl_lock(&runtimes.lock);
    for (size_t i = 0; i < REMEMBERED_MODULES; i++)
        if (runtimes.modules[i].start == survey.start && runtimes.modules[i].epoch == epoch &&
            !runtime)
            runtime = runtimes.modules[i].runtime;
    if (!runtime && survey.runtimes == 1 && runtimes.count == 1)
        runtime = &runtimes.at[0];
    pl_unlock(&runtimes.lock);
    if (runtime || !(runtime = ask_loader(code)))
        return runtime;
    pl_lock(&runtimes.lock);
    runtimes.modules[runtimes.modules_seen++ % REMEMBERED_MODULES] =
        (struct caller){survey.start, epoch, runtime};
    pl_unlock(&runtimes.lock);
    return runtime;
}

struct pl_omp_runtime *pl_omp_search_runtime(uintptr_t code)
{
    static struct pl_omp_runtime absent;
    static PL_TLS struct caller callers[REMEMBERED_CALLERS];

    if (pl_is_own_code(code) && pl_omp_latest_runtime)
        return pl_omp_latest_runtime;
    uintptr_t page = code / PL_PAGE;
    uint32_t epoch = pl_recorder.code_epoch;
    struct caller *caller = &callers[page % REMEMBERED_CALLERS];
    if (caller->start != page * PL_PAGE || caller->epoch != epoch)
        *caller = (struct caller){page * PL_PAGE, epoch, runtime_of_module(code, epoch)};
    if (caller->runtime)
        pl_omp_latest_runtime = caller->runtime;
    return pl_omp_latest_runtime ? pl_omp_latest_runtime : &absent;
}

struct pl_omp_runtime *pl_omp_search_llvm_runtime(struct pl_omp_runtime *otherwise)
{
    static struct pl_omp_runtime *_Atomic known;
    if (!known) {
        PL_KEEP_ERRNO;
        void *provider = pl_find_provider("__kmpc_fork_call");
        known = provider ? runtime_with(dlvsym(provider, PROBE, "VERSION")) : NULL;
        dlerror();
    }
    struct pl_omp_runtime *runtime = known;
    return runtime ? runtime : otherwise;
}

pl_omp_real pl_omp_look_up(struct pl_omp_runtime *runtime, struct pl_omp_function *function)
{
    PL_KEEP_ERRNO;
    /* Before the constructors have run, it is in no list. */
    void *real = runtime->handle ? pl_foreign_symbol(runtime->handle, function->name) : NULL;
    /* With libgomp and libomp in one process, some functions are only the other's. */
    void *provider = real ? NULL : pl_find_provider(function->name);
    real = provider ? dlsym(provider, function->name) : real;
    dlerror();
    if (!real)
        return (pl_omp_real)(void (*)(void))pl_absent_function;
    function->in_runtime[runtime->number] = (pl_omp_real)real;
    return (pl_omp_real)real;
}
