#include "adapters/mpi/forced_receives.h"

#include <stdlib.h>

#include "adapters/mpi/replay.h"
#include "adapters/mpi/requests.h"

struct forced {
    MPI_Request handle;
    uint64_t serial; /* the request's entry is the first with that handle after this one */
    int (*invoke)(const struct pl_mpi_args *args);
    struct pl_mpi_args args;
};

static struct {
    struct forced *at;
    size_t count, capacity;
} all;

bool pl_mpi_has_forced_receives(void)
{
    return all.count;
}

static struct pl_mpi_request *entry_of(const struct forced *forced)
{
    struct pl_mpi_request *entry = pl_mpi_request_find(pl_mpi_request_key(forced->handle));
    return entry && entry->serial == forced->serial + 1 ? entry : NULL;
}

static void prune(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++)
        if (entry_of(&all.at[i]))
            all.at[kept++] = all.at[i];
    all.count = kept;
}

void pl_mpi_note_forced_receive(const struct pl_mpi_wrapper *wrapper,
                                const struct pl_mpi_args *args)
{
    PL_KEEP_ERRNO;
    if (all.count == all.capacity) {
        prune();
        size_t capacity = 2 * all.count + 16;
        struct forced *grown = realloc(all.at, capacity * sizeof *grown);
        if (!grown)
            return;
        all.at = grown;
        all.capacity = capacity;
    }
    all.at[all.count++] =
        (struct forced){*args->requests, pl_mpi_requests_now(), wrapper->invoke, *args};
}

void pl_mpi_replay_forget(MPI_Datatype type, MPI_Comm comm)
{
    for (size_t i = 0; i < all.count; i++)
        if (all.at[i].args.received.type == type || all.at[i].args.comm == comm)
            all.at[i].handle = pl_mpi.no_request;
}

bool pl_mpi_is_complete(MPI_Request request, MPI_Status *status)
{
    int flag = 1;
    MPI_Status unused;
    return PL_MPI_REAL(Request_get_status)(request, &flag, status ? status : &unused) !=
               MPI_SUCCESS ||
           flag;
}

static void post_again(struct forced *forced, MPI_Request *handle)
{
    MPI_Status status;
    int cancelled = 0;
    struct pl_mpi_request entry;
    if (!entry_of(forced) || entry_of(forced)->cancelled || pl_mpi_is_complete(*handle, NULL))
        return;
    PL_MPI_REAL(Cancel)(handle);
    while (!pl_mpi_is_complete(*handle, &status))
        continue;
    pl_mpi.Test_cancelled(&status, &cancelled);
    if (!cancelled || !pl_mpi_request_take(pl_mpi_request_key(*handle), UINT64_MAX, true, &entry))
        return;
    PL_MPI_REAL(Wait)(handle, &status);
    forced->args.requests = handle;
    forced->invoke(&forced->args);
    pl_mpi_request_add(pl_mpi_request_key(*handle), entry);
}

void pl_mpi_release_receives(MPI_Request *requests, size_t count)
{
    for (size_t i = 0; i < all.count; i++) {
        for (size_t j = 0; j < count; j++) {
            if (requests[j] == all.at[i].handle && requests[j] != pl_mpi.no_request) {
                post_again(&all.at[i], &requests[j]);
                all.at[i].handle = pl_mpi.no_request;
            }
        }
    }
    prune();
}
