#include "adapters/mpi/forced_receives.h"

#include <stdlib.h>

#include "adapters/mpi/replay.h"
#include "adapters/mpi/requests.h"

enum state {
    GETS_MESSAGE,
    STAYS_EMPTY,
    SUBSTITUTED,
    SETTLED /* there is nothing more to do about it */
};

struct forced {
    MPI_Request handle, substitute;
    uint64_t serial; /* the request's entry is the first with that handle after this one */
    enum state state;
    bool owns_type, has_lost_comm;
    int place; /* among the requests of the call under way, or -1 */
    int (*invoke)(const struct pl_mpi_args *args);
    struct pl_mpi_args args;
};

/* In the order of their posting. */
static struct {
    struct forced *at;
    size_t count, capacity;
    bool is_released;
} all;

/* NULL once the program has ended the request. */
static struct pl_mpi_request *entry_of(const struct forced *forced)
{
    struct pl_mpi_request *entry = pl_mpi_request_find(pl_mpi_request_key(forced->handle));
    return entry && entry->serial == forced->serial + 1 ? entry : NULL;
}

static bool is_open(const struct forced *forced)
{
    return forced->state != SETTLED && entry_of(forced);
}

static void drop(struct forced *forced)
{
    if (forced->owns_type)
        PL_MPI_REAL(Type_free)(&forced->args.received.type);
}

static void prune(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (is_open(&all.at[i]))
            all.at[kept++] = all.at[i];
        else
            drop(&all.at[i]);
    }
    all.count = kept;
}

static struct forced *find(MPI_Request handle)
{
    for (size_t i = 0; i < all.count; i++)
        if (all.at[i].handle == handle && is_open(&all.at[i]))
            return &all.at[i];
    return NULL;
}

bool pl_mpi_has_forced_receives(void)
{
    while (all.count && !is_open(&all.at[all.count - 1]))
        drop(&all.at[--all.count]);
    return all.count;
}

void pl_mpi_note_forced_receive(const struct pl_mpi_wrapper *wrapper,
                                const struct pl_mpi_args *args, bool gets_message)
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
    all.at[all.count++] = (struct forced){.handle = *args->requests,
                                          .serial = pl_mpi_requests_now(),
                                          .state = gets_message ? GETS_MESSAGE : STAYS_EMPTY,
                                          .invoke = wrapper->invoke,
                                          .args = *args};
}

void pl_mpi_replay_forget(MPI_Datatype type, MPI_Comm comm)
{
    PL_KEEP_ERRNO;
    for (struct forced *forced = all.at; forced != all.at + all.count; forced++) {
        MPI_Datatype *kept = &forced->args.received.type;
        forced->has_lost_comm |= forced->args.comm == comm;
        if (*kept != type || !is_open(forced))
            continue;
        /* Unlike a duplicate, this calls none of the program's functions for attributes. */
        PL_MPI_LOCAL(Type_contiguous)(1, type, kept);
        PL_MPI_LOCAL(Type_commit)(kept);
        forced->owns_type = true;
    }
}

bool pl_mpi_replay_takes_cancel(const MPI_Request *request)
{
    struct forced *forced = request ? find(*request) : NULL;
    if (!forced)
        return false;
    if (forced->state == SUBSTITUTED)
        PL_MPI_REAL(Cancel)(&forced->substitute);
    if (forced->state == STAYS_EMPTY)
        forced->state = SETTLED;
    return forced->state != SETTLED;
}

bool pl_mpi_is_complete(MPI_Request request, MPI_Status *status)
{
    int flag = 1;
    MPI_Status unused;
    return PL_MPI_REAL(Request_get_status)(request, &flag, status ? status : &unused) !=
               MPI_SUCCESS ||
           flag;
}

static bool was_cancelled(MPI_Request request)
{
    MPI_Status status = {0};
    int cancelled = 0;
    while (!pl_mpi_is_complete(request, &status))
        continue;
    pl_mpi.Test_cancelled(&status, &cancelled);
    return cancelled;
}

void pl_mpi_release_receives(void)
{
    if (all.is_released)
        return;
    all.is_released = true;
    prune();
    /* The latest first, so that none takes a message that is due to an earlier one. */
    for (size_t i = all.count; i--;) {
        struct forced *forced = &all.at[i];
        bool is_wanted = !entry_of(forced)->cancelled;
        if ((is_wanted && forced->has_lost_comm) || pl_mpi_is_complete(forced->handle, NULL)) {
            forced->state = SETTLED;
            continue;
        }
        PL_MPI_REAL(Cancel)(&forced->handle);
        forced->state = is_wanted && was_cancelled(forced->handle) ? SUBSTITUTED : SETTLED;
    }
    prune();
    for (struct forced *forced = all.at; forced != all.at + all.count; forced++) {
        forced->args.requests = &forced->substitute;
        if (forced->invoke(&forced->args) != MPI_SUCCESS)
            forced->state = SETTLED;
    }
}

MPI_Request pl_mpi_substitute_of(MPI_Request request)
{
    const struct forced *forced = find(request);
    return forced && forced->state == SUBSTITUTED ? forced->substitute : request;
}

int pl_mpi_invoke_with_substitutes(const struct pl_mpi_wrapper *wrapper,
                                   const struct pl_mpi_args *args, int count)
{
    prune();
    for (struct forced *forced = all.at; forced != all.at + all.count; forced++) {
        forced->place = count - 1;
        while (forced->place >= 0 && args->requests[forced->place] != forced->handle)
            forced->place--;
        if (forced->place >= 0)
            args->requests[forced->place] = forced->substitute;
    }
    int result = wrapper->invoke(args);
    for (struct forced *forced = all.at; forced != all.at + all.count; forced++) {
        if (forced->place < 0)
            continue;
        if (args->requests[forced->place] != pl_mpi.no_request) {
            args->requests[forced->place] = forced->handle;
        } else {
            PL_MPI_REAL(Wait)(&forced->handle, MPI_STATUS_IGNORE);
            forced->state = SETTLED;
        }
    }
    return result;
}
