/* Files and windows. Each is a group of its own, in which its collective calls are matched. */
#include "adapters/mpi/actions.h"
#include "record/define.h"

struct object {
    uint64_t handle;
    uint32_t group;
    struct object *next;
};

static struct {
    struct pl_lock lock;
    struct object *open, *unused;
    struct pl_arena memory;
} objects;

static uint64_t handle_of(const struct pl_mpi_args *args)
{
    if (args->file_at)
        return PL_MPI_HANDLE_BITS(*args->file_at);
    if (args->window_at)
        return PL_MPI_HANDLE_BITS(*args->window_at);
    return PL_MPI_HANDLE_BITS(args->file) | PL_MPI_HANDLE_BITS(args->window);
}

static void add_object(uint64_t handle, uint32_t group)
{
    PL_KEEP_ERRNO;
    pl_lock(&objects.lock);
    struct object *object =
        objects.unused ? objects.unused : pl_arena_get(&objects.memory, sizeof *object);
    if (object) {
        objects.unused = object->next;
        *object = (struct object){handle, group, objects.open};
        objects.open = object;
    }
    pl_unlock(&objects.lock);
}

/* 0 if the object is not known. */
static uint32_t find_group(uint64_t handle, bool closes)
{
    pl_lock(&objects.lock);
    struct object **link = &objects.open;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct object *object = *link;
    uint32_t group = object ? object->group : 0;
    if (object && closes) {
        *link = object->next;
        object->next = objects.unused;
        objects.unused = object;
    }
    pl_unlock(&objects.lock);
    return group;
}

PL_MPI_ACTION(open_object)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_comm *comm = pl_mpi_comm_of(args->comm);
    struct pl_op meeting =
        comm ? pl_mpi_collective_op(comm, PL_SHAPE_ALL_TO_ALL, 0) : (struct pl_op){0};
    pl_call_enter(&call, &meeting, comm != NULL);
    int result = wrapper->invoke(args);
    if (comm && result == MPI_SUCCESS)
        add_object(handle_of(args), pl_mpi_comm_new_group(comm));
    return pl_mpi_end_timed(&call, result);
}

PL_MPI_ACTION(meet_at_object)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    bool closes = args->file_at || args->window_at;
    bool is_fence = wrapper->type->kind == PL_KIND_BARRIER;
    struct pl_op meeting = {.code = PL_OP_COLLECTIVE,
                            .detail = is_fence ? PL_SHAPE_BARRIER : PL_SHAPE_ALL_TO_ALL,
                            .group = find_group(handle_of(args), closes),
                            .peer = PL_NO_PEER};
    pl_call_enter(&call, &meeting, meeting.group != 0);
    int result = wrapper->invoke(args);
    if (closes && meeting.group)
        pl_define_group_end(meeting.group);
    return pl_mpi_end_timed(&call, result);
}
