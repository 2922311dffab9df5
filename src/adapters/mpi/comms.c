#include "adapters/mpi/comms.h"

#include <stdlib.h>

#include "record/define.h"

/* How many children with these members a communicator has had. */
struct pl_mpi_offspring {
    uint64_t members_hash, count;
    struct pl_mpi_offspring *next;
};

struct pl_mpi_comm *_Atomic pl_mpi_recent_comms[1 << PL_MPI_COMM_BUCKET_BITS];

static struct {
    struct pl_lock lock;
    atomic_bool started, was_started;
    MPI_Group world_group;
    struct pl_mpi_comm *buckets[1 << PL_MPI_COMM_BUCKET_BITS];
    struct pl_mpi_comm *unused;
    struct pl_mpi_comm no_parent;
} comms;

/* Appends the group's members, as ranks of the job. */
static bool translate_members(MPI_Group group, bool is_world, int32_t **members, uint32_t before,
                              uint32_t *size)
{
    int count = 0;
    pl_mpi.Group_size(group, &count);
    int *own = calloc((size_t)count + 1, sizeof *own);
    int32_t *all = own ? realloc(*members, (before + (size_t)count + 1) * sizeof *all) : NULL;
    if (all) {
        for (int i = 0; i < count; i++)
            all[before + (size_t)i] = own[i] = i;
        if (!is_world)
            pl_mpi.Group_translate_ranks(group, count, own, comms.world_group, all + before);
        for (int i = 0; i < count; i++)
            if (all[before + (size_t)i] == MPI_UNDEFINED)
                all[before + (size_t)i] = PL_OUTSIDE;
        *members = all;
        *size = (uint32_t)count;
    }
    free(own);
    return all != NULL;
}

bool pl_mpi_group_members(MPI_Group group, int32_t **members, uint32_t *count)
{
    return comms.started && group && group != pl_mpi.no_group &&
           translate_members(group, false, members, 0, count);
}

/* Frees the group. */
static bool add_members(MPI_Group group, bool is_world, int32_t **members, uint32_t before,
                        uint32_t *size)
{
    bool is_done = translate_members(group, is_world, members, before, size);
    pl_mpi.Group_free(&group);
    return is_done;
}

static uint64_t hash_members(const int32_t *members, uint32_t count)
{
    uint64_t hash = count;
    for (uint32_t i = 0; i < count; i++)
        hash = pl_hash(hash, (uint32_t)members[i]);
    return hash;
}

static bool ask_members(MPI_Comm handle, struct pl_mpi_comm *comm)
{
    int two_sided = 0;
    int rank = 0;
    MPI_Group group;
    struct pl_group_facts *facts = &comm->facts;
    if (pl_mpi.Comm_test_inter(handle, &two_sided) != MPI_SUCCESS ||
        pl_mpi.Comm_rank(handle, &rank) != MPI_SUCCESS ||
        pl_mpi.Comm_group(handle, &group) != MPI_SUCCESS ||
        !add_members(group, handle == pl_mpi.world, &comm->members, 0, &facts->size))
        return false;
    if (two_sided && (pl_mpi.Comm_remote_group(handle, &group) != MPI_SUCCESS ||
                      !add_members(group, false, &comm->members, facts->size, &facts->other_size)))
        return false;
    uint64_t own = hash_members(comm->members, facts->size);
    uint64_t other = two_sided ? hash_members(comm->members + facts->size, facts->other_size) : 0;
    facts->own_index = (uint32_t)rank;
    facts->side = two_sided && own > other;
    comm->members_hash = own + other;
    return true;
}

static bool copy_members(const struct pl_mpi_comm *parent, struct pl_mpi_comm *comm)
{
    uint32_t total = parent->facts.size + parent->facts.other_size;
    comm->facts = parent->facts;
    comm->members_hash = parent->members_hash;
    comm->members = calloc(total, sizeof *comm->members);
    for (uint32_t i = 0; comm->members && i < total; i++)
        comm->members[i] = parent->members ? parent->members[i] : (int32_t)i;
    return comm->members != NULL;
}

static void choose_peers(struct pl_mpi_comm *comm)
{
    const struct pl_group_facts *facts = &comm->facts;
    bool as_in_job = !facts->other_size;
    for (uint32_t i = 0; i < facts->size + facts->other_size; i++) {
        as_in_job &= comm->members[i] == (int32_t)i;
        comm->has_outsiders |= comm->members[i] == PL_OUTSIDE;
    }
    if (as_in_job) {
        free(comm->members);
        comm->members = NULL;
    }
    comm->peer_count = facts->other_size ? facts->other_size : facts->size;
    comm->peers = facts->other_size ? comm->members + facts->size : comm->members;
}

/* The lock must be held. */
static uint64_t next_child_id(struct pl_mpi_comm *parent, uint64_t members_hash)
{
    struct pl_mpi_offspring *children = parent->offspring;
    while (children && children->members_hash != members_hash)
        children = children->next;
    if (!children && (children = malloc(sizeof *children))) {
        *children = (struct pl_mpi_offspring){members_hash, 0, parent->offspring};
        parent->offspring = children;
    }
    return pl_hash(pl_hash(parent->facts.id, members_hash), children ? children->count++ : 0);
}

static struct pl_mpi_comm *take_record(void)
{
    pl_lock(&comms.lock);
    struct pl_mpi_comm *comm = comms.unused;
    if (comm)
        comms.unused = comm->next;
    pl_unlock(&comms.lock);
    if (!comm && !(comm = malloc(sizeof *comm)))
        return NULL;
    *comm = (struct pl_mpi_comm){.users = 1};
    return comm;
}

void pl_mpi_comm_release(struct pl_mpi_comm *comm)
{
    if (--comm->users)
        return;
    PL_KEEP_ERRNO;
    free(comm->members);
    free(comm->neighbours);
    for (struct pl_mpi_offspring *children = comm->offspring, *next; children; children = next) {
        next = children->next;
        free(children);
    }
    pl_lock(&comms.lock);
    comm->next = comms.unused;
    comms.unused = comm;
    pl_unlock(&comms.lock);
}

void pl_mpi_comm_remove(MPI_Comm handle)
{
    pl_lock(&comms.lock);
    struct pl_mpi_comm **link = &comms.buckets[pl_mpi_comm_bucket(handle)];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct pl_mpi_comm *comm = *link;
    if (comm) {
        *link = comm->next;
        comm->handle = (MPI_Comm)0;
        pl_mpi.comm_epoch++;
    }
    pl_unlock(&comms.lock);
    if (comm) {
        pl_define_group_end(comm->facts.number);
        pl_mpi_comm_release(comm);
    }
}

static void define_group(struct pl_mpi_comm *comm, struct pl_mpi_comm *parent)
{
    pl_lock(&comms.lock);
    comm->facts.number = pl_new_group_number();
    comm->facts.id = next_child_id(parent ? parent : &comms.no_parent, comm->members_hash);
    pl_unlock(&comms.lock);
    pl_define_group(&comm->facts, comm->members);
}

struct pl_mpi_comm *pl_mpi_comm_new_group(struct pl_mpi_comm *parent)
{
    PL_KEEP_ERRNO;
    struct pl_mpi_comm *comm = take_record();
    if (!comm)
        return NULL;
    if (!copy_members(parent, comm)) {
        pl_mpi_comm_release(comm);
        return NULL;
    }
    define_group(comm, parent);
    choose_peers(comm);
    return comm;
}

struct pl_mpi_comm *pl_mpi_comm_add(MPI_Comm handle, struct pl_mpi_comm *parent, bool is_copy)
{
    PL_KEEP_ERRNO;
    struct pl_mpi_comm *comm = comms.started && pl_mpi_is_comm(handle) ? take_record() : NULL;
    if (!comm)
        return NULL;
    if (is_copy ? !parent || !copy_members(parent, comm) : !ask_members(handle, comm)) {
        pl_mpi_comm_release(comm);
        return NULL;
    }
    pl_mpi_comm_remove(handle);
    define_group(comm, parent);
    choose_peers(comm);

    pl_lock(&comms.lock);
    comm->handle = handle;
    comm->next = comms.buckets[pl_mpi_comm_bucket(handle)];
    comms.buckets[pl_mpi_comm_bucket(handle)] = comm;
    pl_unlock(&comms.lock);
    return comm;
}

/* OpenSHMEM starts MPI without a call of MPI_Init. */
static void start_if_running(void)
{
    int has_started = 0;
    int has_ended = 0;
    pl_mpi.Initialized(&has_started);
    pl_mpi.Finalized(&has_ended);
    if (has_started && !has_ended)
        pl_mpi_comms_start();
}

struct pl_mpi_comm *pl_mpi_comm_search(MPI_Comm handle)
{
    if (!pl_mpi_is_comm(handle))
        return NULL;
    if (!comms.was_started)
        start_if_running();
    pl_lock(&comms.lock);
    struct pl_mpi_comm *comm = comms.buckets[pl_mpi_comm_bucket(handle)];
    while (comm && comm->handle != handle)
        comm = comm->next;
    pl_unlock(&comms.lock);
    /* MPI_COMM_SELF, a parent job, or one that an extension of the library made. */
    if (!comm && !(comm = pl_mpi_comm_add(handle, NULL, false))) {
        pl_count_loss(PL_LOSS_NO_WORLD);
        return NULL;
    }
    pl_mpi_recent_comms[pl_mpi_comm_bucket(handle)] = comm;
    return comm;
}

struct pl_mpi_comm *pl_mpi_comms_start(void)
{
    if (atomic_exchange(&comms.was_started, true))
        return pl_mpi_comm_search(pl_mpi.world);
    PL_KEEP_ERRNO;
    int level = MPI_THREAD_SINGLE;
    pl_mpi.Query_thread(&level);
    pl_mpi.threads = level == MPI_THREAD_MULTIPLE;
    comms.started = pl_mpi.Comm_group(pl_mpi.world, &comms.world_group) == MPI_SUCCESS;
    return pl_mpi_comm_add(pl_mpi.world, NULL, false);
}

void pl_mpi_comms_stop(void)
{
    /* shmem_finalize may have ended MPI already. */
    int has_ended = 0;
    pl_mpi.Finalized(&has_ended);
    if (atomic_exchange(&comms.started, false) && !has_ended)
        pl_mpi.Group_free(&comms.world_group);
}

static struct pl_mpi_neighbours *new_neighbours(int sources, int destinations)
{
    /* Twice the room, for the weights that a distributed graph writes as well. */
    size_t ranks = 2 * ((size_t)sources + (size_t)destinations);
    struct pl_mpi_neighbours *neighbours = calloc(1, sizeof *neighbours + ranks * sizeof(int));
    if (neighbours) {
        neighbours->source_count = sources;
        neighbours->destination_count = destinations;
    }
    return neighbours;
}

static struct pl_mpi_neighbours *ask_neighbours(MPI_Comm handle, int rank)
{
    int topology = MPI_UNDEFINED;
    int in = 0;
    int out = 0;
    int weighted = 0;
    struct pl_mpi_neighbours *found = NULL;
    pl_mpi.Topo_test(handle, &topology);
    if (topology == MPI_CART) {
        pl_mpi.Cartdim_get(handle, &in);
        found = new_neighbours(2 * in, 2 * in);
        for (int i = 0; found && i < 2 * in; i += 2)
            pl_mpi.Cart_shift(handle, i / 2, 1, &found->ranks[i], &found->ranks[i + 1]);
    } else if (topology == MPI_GRAPH) {
        pl_mpi.Graph_neighbors_count(handle, rank, &in);
        if ((found = new_neighbours(in, in)))
            pl_mpi.Graph_neighbors(handle, rank, in, found->ranks);
    } else if (topology == MPI_DIST_GRAPH) {
        pl_mpi.Dist_graph_neighbors_count(handle, &in, &out, &weighted);
        if ((found = new_neighbours(in, out)))
            pl_mpi.Dist_graph_neighbors(handle, in, found->ranks, found->ranks + in + out, out,
                                        found->ranks + in, found->ranks + in + out + in);
        return found;
    }
    for (int i = 0; found && i < found->source_count; i++)
        found->ranks[found->source_count + i] = found->ranks[i];
    return found;
}

const struct pl_mpi_neighbours *pl_mpi_comm_neighbours(struct pl_mpi_comm *comm)
{
    PL_KEEP_ERRNO;
    if (!comm->neighbours)
        comm->neighbours = ask_neighbours(comm->handle, (int)comm->facts.own_index);
    return comm->neighbours;
}
