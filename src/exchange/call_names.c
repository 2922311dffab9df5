#include "exchange/call_names.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/text.h"

#define LOCAL(kind) (PL_KIND_##kind | PL_LOCAL)

/* The first that matches counts. */
static const struct {
    const char *patterns;
    struct pl_call_model model;
} MODELS[] = {
    {"MPI_Init MPI_Init_thread shmem_init shmem_init_thread start_pes", {PL_KIND_STARTUP}},
    {"MPI_Finalize MPI_Abort shmem_finalize", {PL_KIND_SHUTDOWN}},
    {"MPI_Ssend MPI_Issend", {PL_KIND_SEND, PL_SYNCHRONOUS, true}},
    {"MPI_Bsend MPI_Ibsend", {PL_KIND_SEND, PL_BUFFERED, true}},
    {"MPI_Send MPI_Isend MPI_Rsend MPI_Irsend MPI_Sendrecv* MPI_Isendrecv*",
     {PL_KIND_SEND, 0, true}},
    {"MPI_Recv MPI_Mrecv", {PL_KIND_RECEIVE, 0, true}},
    {"MPI_Irecv MPI_Imrecv", {PL_KIND_RECEIVE}},
    {"MPI_Probe MPI_Mprobe", {PL_KIND_PROBE}},
    {"MPI_Iprobe MPI_Improbe", {PL_KIND_PROBE | PL_POLLS}},
    {"MPI_Start MPI_Startall", {PL_KIND_START}},
    {"MPI_Waitany MPI_Waitsome", {PL_KIND_COMPLETION | PL_CHOOSES}},
    {"MPI_Test MPI_Testall MPI_Testany MPI_Testsome", {PL_KIND_COMPLETION | PL_POLLS}},
    {"MPI_Wait* MPI_Cancel MPI_Request_* MPI_Win_flush* MPI_Win_sync shmem_quiet shmem_fence",
     {PL_KIND_COMPLETION}},
    {"MPI_Barrier MPI_Win_fence shmem_barrier* shmem_sync*", {PL_KIND_BARRIER, 0, true}},
    {"MPI_Ibarrier", {PL_KIND_BARRIER}},
    {"MPI_Bcast MPI_Reduce MPI_Reduce_scatter* MPI_Allreduce MPI_Scan MPI_Exscan MPI_Gather* "
     "MPI_Scatter* MPI_Allgather* MPI_Alltoall* MPI_Neighbor_*",
     {PL_KIND_COLLECTIVE, 0, true}},
    {"MPI_Ibcast MPI_Ireduce* MPI_Iall* MPI_Iscan MPI_Iexscan MPI_Igather* MPI_Iscatter* "
     "MPI_Ineighbor_* MPI_Comm_dup* MPI_Comm_split* MPI_Comm_create MPI_Comm_free MPI_Cart_create "
     "MPI_Cart_sub MPI_Intercomm_* MPI_Win_create* MPI_Win_allocate* MPI_Win_free",
     {PL_KIND_COLLECTIVE}},
    {"MPI_Put MPI_Rput", {PL_KIND_PUT, 0, true}},
    {"MPI_Get MPI_Rget", {PL_KIND_GET, 0, true}},
    {"MPI_Accumulate MPI_Raccumulate MPI_Get_accumulate MPI_Rget_accumulate MPI_Fetch_and_op "
     "MPI_Compare_and_swap",
     {PL_KIND_ATOMIC, 0, true}},
    {"MPI_Win_lock* MPI_Win_unlock* shmem_set_lock shmem_clear_lock shmem_test_lock",
     {PL_KIND_LOCK}},
    {"MPI_Win_post MPI_Win_complete", {PL_KIND_SIGNAL}},
    {"MPI_Win_start MPI_Win_wait MPI_Win_test", {PL_KIND_WAIT}},
    {"MPI_File_*", {PL_KIND_IO}},
    {"MPI_* shmem_*", {PL_KIND_SETUP}},
    {"pthread_barrier_wait GOMP_barrier", {LOCAL(BARRIER), .meets = true}},
    {"pthread_mutex_* pthread_rwlock_* pthread_spin_* omp_set_lock omp_unset_lock omp_test_lock "
     "omp_set_nest_lock omp_unset_nest_lock GOMP_critical_*",
     {LOCAL(LOCK)}},
    {"pthread_cond_wait pthread_cond_timedwait sem_wait", {LOCAL(WAIT)}},
    {"pthread_cond_signal pthread_cond_broadcast sem_post", {LOCAL(SIGNAL)}},
    {"pthread_create", {LOCAL(FORK)}},
    {"pthread_join", {LOCAL(JOIN)}},
};

char *pl_usual_call_name(const char *name)
{
    char *usual = pl_copy_text(name);
    if (!pl_starts_with(name, "mpi_") || !pl_ends_with(name, "_") || strlen(name) < 7)
        return usual;
    for (size_t i = 0; i <= strlen("mpi_"); i++)
        usual[i] = (char)toupper((unsigned char)usual[i]);
    for (char *end = usual + strlen(usual) - 1; *end == '_';)
        *end-- = '\0';
    return usual;
}

struct pl_call_model pl_model_of_name(const char *name)
{
    for (size_t i = 0; i < PL_COUNT(MODELS); i++)
        if (pl_matches(name, MODELS[i].patterns))
            return MODELS[i].model;
    return (struct pl_call_model){0};
}
