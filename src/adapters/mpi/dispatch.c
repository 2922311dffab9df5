/* Finds out, at the first MPI call, which MPI the program uses, and points the stubs at the
 * wrappers made for it. This library is linked to no MPI. */
#include "adapters/mpi/dispatch.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/text.h"
#include "record/symbols.h"
#include "record/thread.h"

#define CALL_TYPE(name, kind, traits) {"MPI_" #name, PL_KIND_##kind, traits},
const struct pl_call_type pl_mpi_call_types[PL_MPI_CALL_COUNT] = {PL_MPI_CALLS(CALL_TYPE)};

pl_function pl_mpi_real[PL_MPI_CALL_COUNT];

/* In stubs.S: for each call, the targets of its MPI_ and its PMPI_ stub. */
extern __attribute__((visibility("hidden"))) pl_function pl_mpi_targets[PL_MPI_CALL_COUNT][2];

/* The handle of a module through which MPI's symbols are found, or RTLD_NEXT. */
static void *library;
static bool bound;

void *pl_mpi_symbol(const char *name)
{
    /* The executable may hold a copy of a variable, and then that is the one in use. */
    void *symbol = pl_foreign_symbol(RTLD_DEFAULT, name);
    return symbol ? symbol : pl_foreign_symbol(library, name);
}

static const pl_function *connect_back_end(void)
{
    Dl_info module;
    void *init = pl_foreign_symbol(library, "PMPI_Init");
    if (!init || !dladdr(init, &module))
        return NULL; /* a serial stand-in for MPI */
    const pl_function *wrappers = NULL;
    bool standard_abi = strstr(pl_base_name(module.dli_fname), "mpi_abi");
#ifdef PL_HAVE_OPENMPI
    if (!standard_abi && pl_mpi_symbol("ompi_mpi_comm_world"))
        wrappers = pl_openmpi_connect();
#endif
#ifdef PL_HAVE_MPICH
    if (!standard_abi && !wrappers && pl_mpi_symbol("MPIR_Dup_fn"))
        wrappers = pl_mpich_connect();
#endif
    (void)standard_abi;
    if (!wrappers)
        pl_count_loss(PL_LOSS_UNKNOWN_RUNTIME);
    return wrappers;
}

static void *find_twin(void *handle, size_t call, bool profiling)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", profiling ? "P" : "", pl_mpi_call_types[call].name);
    return pl_foreign_symbol(handle, name);
}

static bool in_same_module(const void *a, const void *b)
{
    Dl_info first;
    Dl_info second;
    return a == b ||
           (dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase);
}

static void bind_all(bool measuring)
{
    const pl_function *wrappers = measuring ? connect_back_end() : NULL;
    for (size_t call = 0; call < PL_MPI_CALL_COUNT; call++) {
        void *plain = find_twin(library, call, false);
        void *profiling = find_twin(library, call, true);
        pl_mpi_real[call] = (pl_function)profiling;
        atomic_thread_fence(memory_order_release);
        pl_function target = wrappers ? wrappers[call] : (pl_function)profiling;
        if (profiling)
            pl_mpi_targets[call][1] = target;
        /* Another profiling library keeps its place, and its PMPI_ call comes back to us. */
        if (plain)
            pl_mpi_targets[call][0] =
                profiling && in_same_module(plain, profiling) ? target : (pl_function)plain;
    }
}

/* Only a program that probes for MPI by a weak symbol or dlsym can reach a call that it lacks. */
static int absent(void)
{
    enum {
        GENERIC_ERROR = 16
    };
    return GENERIC_ERROR;
}

pl_function pl_mpi_bind(uint32_t stub)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    PL_KEEP_ERRNO;
    bool measuring = pl_process_ready();
    PL_BUSY;
    uint64_t start = pl_now();
    size_t call = stub / 2;
    pthread_mutex_lock(&mutex);
    if (!bound && (library = pl_find_provider("MPI_Init"))) {
        bind_all(measuring);
        bound = true;
    }
    pl_function target = pl_mpi_targets[call][stub % 2];
    if (!bound || !find_twin(library, call, stub % 2)) {
        void *provider = pl_find_provider(pl_mpi_call_types[call].name);
        void *found = provider ? find_twin(provider, call, stub % 2) : NULL;
        target = found ? (pl_function)found : (pl_function)absent;
    }
    dlerror();
    pthread_mutex_unlock(&mutex);
    if (pl_this_thread)
        pl_note_pause(pl_this_thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
    return target;
}
