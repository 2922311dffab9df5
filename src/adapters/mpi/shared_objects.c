#include "adapters/mpi/shared_objects.h"

#include <stdlib.h>

#include "adapters/mpi/actions.h"
#include "base/text.h"
#include "record/define.h"
#include "record/files.h"

struct pl_mpi_object *_Atomic pl_mpi_recent_objects[1 << PL_MPI_OBJECT_BUCKET_BITS];

static struct {
    struct pl_lock lock;
    struct pl_mpi_object *buckets[1 << PL_MPI_OBJECT_BUCKET_BITS], *unused;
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

/* The lock must be held. */
static struct pl_mpi_object **link_to(uint64_t handle)
{
    struct pl_mpi_object **link = &objects.buckets[pl_mpi_object_bucket(handle)];
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

struct pl_mpi_object *pl_mpi_object_search(uint64_t handle)
{
    pl_lock(&objects.lock);
    struct pl_mpi_object *object = *link_to(handle);
    pl_unlock(&objects.lock);
    if (object)
        pl_mpi_recent_objects[pl_mpi_object_bucket(handle)] = object;
    return object;
}

/* The windows that one site makes are one object of the run. */
static uint32_t number_window(const struct pl_call *call)
{
    uint64_t *number = &call->site->arguments[0];
    if (!*number) {
        *number = pl_new_object_number();
        pl_define_object(
            &(struct pl_object_facts){(uint32_t)*number, call->thread->stream, call->site->id}, "");
    }
    return (uint32_t)*number;
}

static void add_object(uint64_t handle, struct pl_mpi_comm *members, uint32_t number,
                       bool is_window)
{
    PL_KEEP_ERRNO;
    pl_lock(&objects.lock);
    struct pl_mpi_object *object =
        objects.unused ? objects.unused : pl_arena_get(&objects.memory, sizeof *object);
    if (object) {
        struct pl_mpi_object **bucket = &objects.buckets[pl_mpi_object_bucket(handle)];
        objects.unused = object->next;
        *object = (struct pl_mpi_object){.members = members, .number = number, .next = *bucket};
        object->locks = is_window ? calloc(members->peer_count, sizeof *object->locks) : NULL;
        object->handle = handle;
        *bucket = object;
    }
    pl_unlock(&objects.lock);
}

static void remove_object(struct pl_mpi_object *object)
{
    PL_KEEP_ERRNO;
    pl_mpi_comm_release(object->members);
    free(object->accessed.ranks);
    free(object->exposed_to.ranks);
    free((void *)object->locks);
    pl_lock(&objects.lock);
    *link_to(object->handle) = object->next;
    object->handle = 0;
    object->next = objects.unused;
    objects.unused = object;
    pl_unlock(&objects.lock);
}

/* A read counts what it got, if it blocks; other calls, what they asked for. */
static int invoke_on_file(struct pl_call *call, const struct pl_mpi_wrapper *wrapper,
                          struct pl_mpi_args *args, uint32_t file)
{
    MPI_Status own = {0};
    bool has_status = wrapper->variant == PL_MPI_WITH_STATUS;
    if (has_status && args->statuses == MPI_STATUS_IGNORE)
        args->statuses = &own;
    int result = wrapper->invoke(args);
    pl_call_stop(call);
    if (result != MPI_SUCCESS || !file)
        return pl_mpi_leave(call, result);
    const struct pl_op use = {.code = PL_OP_FILE,
                              .tag = (int32_t)file,
                              .bytes =
                                  has_status && args->received.count > 0
                                      ? pl_mpi_status_bytes(args->statuses)
                                      : pl_mpi_bytes(args->received.count, args->received.type),
                              .extra = pl_mpi_bytes(args->sent.count, args->sent.type)};
    pl_call_leave(call, &use, 1);
    return result;
}

/* ROMIO lets a name start with that of a file system. */
static uint32_t number_file(const char *path)
{
    const char *colon = strchr(path, ':');
    return pl_file_named(colon && pl_span_matches(path, (size_t)(colon - path),
                                                  "ufs nfs lustre gpfs pvfs2 xfs panfs daos")
                             ? colon + 1
                             : path);
}

PL_MPI_ACTION(use_file)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    const struct pl_mpi_object *object = pl_mpi_object_search(handle_of(args));
    pl_call_enter(&call, NULL, 0);
    return invoke_on_file(&call, wrapper, args, object ? object->number : 0);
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
    struct pl_mpi_comm *members =
        comm && result == MPI_SUCCESS ? pl_mpi_comm_new_group(comm) : NULL;
    if (!members)
        return pl_mpi_end_timed(&call, result);
    uint32_t number = args->window_at ? number_window(&call) : number_file(args->path);
    add_object(handle_of(args), members, number, args->window_at);
    pl_call_stop(&call);
    pl_call_leave(&call, &(struct pl_op){.code = PL_OP_FILE, .tag = (int32_t)number},
                  !args->window_at);
    return result;
}

PL_MPI_ACTION(meet_at_object)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_object *object = pl_mpi_object_search(handle_of(args));
    bool closes = object && (args->file_at || args->window_at);
    bool is_fence = wrapper->type->kind == PL_KIND_BARRIER;
    struct pl_op meeting = {0};
    if (object)
        meeting =
            pl_mpi_collective_op(object->members, is_fence ? PL_SHAPE_BARRIER : PL_SHAPE_ALL_TO_ALL,
                                 is_fence ? PL_EPOCH : 0);
    uint32_t file = object && wrapper->type->kind == PL_KIND_IO ? object->number : 0;
    /* Before the handle is freed, since another thread may get it again at once. */
    if (closes)
        remove_object(object);
    pl_call_enter(&call, &meeting, object != NULL);
    int result = invoke_on_file(&call, wrapper, args, file);
    if (closes && meeting.group)
        pl_define_group_end(meeting.group);
    return result;
}
