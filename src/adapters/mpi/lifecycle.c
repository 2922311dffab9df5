/* The actions that start and end MPI and its communicators, and that of calls which are only timed.
 */
#include "adapters/mpi/actions.h"

#include <stdlib.h>

#include "record/calibrate.h"
#include "record/define.h"
#include "record/describe.h"
#include "record/replay_script.h"

bool pl_mpi_begin_timed(struct pl_call *call, const struct pl_call_type *type, const void *frame,
                        bool unmatched)
{
    if (!pl_call_begin(call, type, frame))
        return false;
    if (unmatched)
        pl_count_loss(PL_LOSS_TIMED_ONLY);
    pl_call_enter(call, NULL, 0);
    return true;
}

int pl_mpi_end_timed(struct pl_call *call, int result)
{
    pl_call_stop(call);
    return pl_mpi_leave(call, result);
}

static void describe_library(void)
{
    /* A library may be newer than its header here, and write more. */
    char *version = calloc(1, PL_MAX(MPI_MAX_LIBRARY_VERSION_STRING, 16384));
    int length = 0;
    if (version && pl_mpi.Get_library_version(version, &length) == MPI_SUCCESS) {
        version[strcspn(version, ",\n")] = '\0';
        for (char *tab; (tab = strchr(version, '\t'));)
            *tab = ' ';
        pl_define_property("mpi", version);
    }
    free(version);
}

/* Another rank may need a send that this one has only started, in order to reach the point. */
static void keep_messages_moving(void)
{
    int may_call = pl_mpi.threads;
    int found;
    if (may_call || (pl_mpi.Is_thread_main(&may_call) == MPI_SUCCESS && may_call))
        pl_mpi.Iprobe(0, INT16_MAX, pl_mpi.self, &found, MPI_STATUS_IGNORE);
}

static const struct pl_mpi_comm *join_job(void)
{
    PL_KEEP_ERRNO;
    const struct pl_mpi_comm *world = pl_mpi_comms_start();
    if (world) {
        pl_define_rank(world->facts.own_index, world->facts.size);
        pl_define_figure(PL_FIGURE_ONE_CALLER, !pl_mpi.threads);
        pl_replay_start(world->facts.own_index, world->facts.size);
        pl_recorder.keep_messages_moving = keep_messages_moving;
    }
    describe_library();
    pl_describe_binding();
    return world;
}

PL_MPI_ACTION(init)
{
    if (!pl_recorder.measuring)
        return wrapper->invoke(args);
    pl_define_launched_rank();
    pl_calibrate();

    struct pl_call call = {0};
    bool recorded = pl_mpi_begin_timed(&call, wrapper->type, args->frame, false);
    int result = wrapper->invoke(args);
    const struct pl_mpi_comm *world = result == MPI_SUCCESS ? join_job() : NULL;
    if (!recorded)
        return result;
    if (!world)
        return pl_mpi_end_timed(&call, result);
    struct pl_op meeting = pl_mpi_collective_op(world, PL_SHAPE_BARRIER, 0);
    pl_call_stop(&call);
    pl_call_leave(&call, &meeting, 1);
    pl_note_work_begins();
    return result;
}

PL_MPI_ACTION(finalize)
{
    pl_note_work_ends();
    pl_recorder.keep_messages_moving = NULL;
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    const struct pl_mpi_comm *world = pl_mpi_comm_of(pl_mpi.world);
    struct pl_op meeting =
        world ? pl_mpi_collective_op(world, PL_SHAPE_BARRIER, 0) : (struct pl_op){0};
    pl_mpi_comms_stop();
    pl_call_enter(&call, &meeting, world != NULL);
    return pl_mpi_end_timed(&call, wrapper->invoke(args));
}

/* Communicators are tracked even when MPI or a callback makes them inside another call. */
PL_MPI_ACTION(new_comm)
{
    struct pl_call call = {0};
    bool recorded = pl_call_begin(&call, wrapper->type, args->frame);
    if (!pl_recorder.measuring && !recorded)
        return wrapper->invoke(args);
    struct pl_mpi_comm *parent =
        wrapper->variant == PL_MPI_PARENTLESS ? NULL : pl_mpi_comm_of(args->comm);
    bool among_parent = parent && wrapper->variant != PL_MPI_AMONG_MEMBERS;
    struct pl_op meeting = {0};
    if (recorded && among_parent)
        meeting =
            pl_mpi_collective_op(parent, PL_SHAPE_ALL_TO_ALL, args->requests ? PL_NONBLOCKING : 0);
    if (recorded)
        pl_call_enter(&call, &meeting, among_parent);
    int result = wrapper->invoke(args);
    const struct pl_mpi_comm *made =
        result == MPI_SUCCESS
            ? pl_mpi_comm_add(*args->new_comm, parent, wrapper->variant == PL_MPI_COPY)
            : NULL;
    if (!recorded)
        return result;
    pl_call_stop(&call);
    if (among_parent && args->requests)
        return pl_mpi_leave_posted(&call, result, args->requests, parent, &meeting);
    if (among_parent || !made)
        return pl_mpi_leave(&call, result);
    meeting = pl_mpi_collective_op(made, PL_SHAPE_ALL_TO_ALL, 0);
    pl_call_leave(&call, &meeting, 1);
    return result;
}

PL_MPI_ACTION(free_comm)
{
    if (args->new_comm && *args->new_comm != pl_mpi.world) {
        pl_mpi_comm_remove(*args->new_comm);
        pl_mpi_replay_forget(pl_mpi.no_type, *args->new_comm);
    }
    return pl_mpi_timed(wrapper, args);
}
