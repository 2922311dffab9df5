#include "adapters/mpi/replay.h"

#include "adapters/mpi/completion.h"
#include "adapters/mpi/forced_receives.h"
#include "record/replay_script.h"

enum {
    /* For a receive that must stay empty: the highest tag that every MPI has. */
    UNLIKELY_TAG = 32767
};

/* Of the call that the thread is in. Its action has a copy, with another `invoke`. */
static PL_TLS const struct pl_mpi_wrapper *current;

static int count_requests(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    return !args->requests || wrapper->type->kind != PL_KIND_COMPLETION ? 0
           : wrapper->variant == PL_MPI_ONE                             ? 1
                                                                        : args->request_count;
}

static bool is_active(MPI_Request handle)
{
    const struct pl_mpi_request *entry = pl_mpi_request_find(pl_mpi_request_key(handle));
    return handle != pl_mpi.no_request && !(entry && entry->inactive);
}

static bool has_active_request(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    for (int i = 0; i < count_requests(wrapper, args); i++)
        if (is_active(args->requests[i]))
            return true;
    return false;
}

/* Tests of no active request return at once. Those that count as failed polls are these. */
static bool is_void_test(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    if (!args->requests || !(wrapper->type->traits & PL_POLLS))
        return false;
    if (wrapper->variant == PL_MPI_SOME)
        return !has_active_request(wrapper, args);
    for (int i = 0; i < count_requests(wrapper, args); i++)
        if (args->requests[i] != pl_mpi.no_request)
            return false;
    return true;
}

static void make_progress(void)
{
    int flag;
    MPI_Status status;
    PL_MPI_REAL(Iprobe)(MPI_ANY_SOURCE, UNLIKELY_TAG, pl_mpi.world, &flag, &status);
}

static int fail_poll(const struct pl_mpi_args *args)
{
    make_progress();
    if (args->flag)
        *args->flag = 0;
    if (args->done_count)
        *args->done_count = 0;
    else if (args->indices)
        *args->indices = MPI_UNDEFINED;
    return MPI_SUCCESS;
}

/* Messages */

/* MPI_UNDEFINED if the communicator does not have that rank of the job. */
static int rank_in(MPI_Comm handle, int32_t peer)
{
    const struct pl_mpi_comm *comm = pl_mpi_comm_of(handle);
    for (uint32_t rank = comm && !comm->peers ? (uint32_t)peer : 0; comm && rank < comm->peer_count;
         rank++)
        if (!comm->peers || comm->peers[rank] == peer)
            return (int)rank;
    return MPI_UNDEFINED;
}

static bool await_message(const struct pl_mpi_args *args)
{
    MPI_Status status;
    for (int flag = 0; !flag;)
        if (PL_MPI_REAL(Iprobe)(args->received.rank, args->received.tag, args->comm, &flag,
                                &status) != MPI_SUCCESS ||
            (!flag && !pl_replay_holds()))
            return false;
    return true;
}

static int force_message(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                         const struct pl_step *step, uint32_t site)
{
    struct pl_mpi_args forced = *args;
    forced.received.tag = UNLIKELY_TAG;
    if (step->parts & PL_STEP_MESSAGE) {
        forced.received.rank = rank_in(args->comm, step->peer);
        forced.received.tag = step->tag == PL_ANY ? args->received.tag : step->tag;
        if (forced.received.rank == MPI_UNDEFINED) {
            pl_replay_diverge(site);
            return wrapper->invoke(args);
        }
    }
    /* A call that also sends cannot look before it takes. */
    bool sends = wrapper->type->kind == PL_KIND_SEND;
    if (wrapper->form == PL_MPI_BLOCKING && !sends)
        return wrapper->invoke(await_message(&forced) ? &forced : args);
    int result = wrapper->invoke(&forced);
    if (result == MPI_SUCCESS && !sends)
        pl_mpi_note_forced_receive(wrapper, args);
    return result;
}

/* Requests */

static bool await_request(MPI_Request handle)
{
    while (!pl_mpi_is_complete(handle, NULL))
        if (!pl_replay_holds())
            return false;
    return true;
}

static bool are_chosen_there(const struct pl_mpi_args *args, const struct pl_step *step)
{
    struct pl_cursor chosen = step->chosen;
    for (size_t i = 0; i < step->chosen_count; i++) {
        uint64_t index = pl_cursor_varint(&chosen);
        if (index >= (uint64_t)PL_MAX(args->request_count, 0) || !is_active(args->requests[index]))
            return false;
    }
    return args->indices && (args->done_count || step->chosen_count == 1);
}

static int end_chosen(const struct pl_mpi_args *args, const struct pl_step *step)
{
    int result = MPI_SUCCESS;
    struct pl_cursor chosen = step->chosen;
    for (size_t i = 0; i < step->chosen_count; i++) {
        args->indices[i] = (int)pl_cursor_varint(&chosen);
        int outcome = PL_MPI_REAL(Wait)(&args->requests[args->indices[i]], &args->statuses[i]);
        if (outcome != MPI_SUCCESS && args->done_count)
            args->statuses[i].MPI_ERROR = outcome;
        if (outcome != MPI_SUCCESS)
            result = args->done_count ? MPI_ERR_IN_STATUS : outcome;
    }
    if (args->flag)
        *args->flag = 1;
    if (args->done_count)
        *args->done_count = (int)step->chosen_count;
    return result;
}

/* False if the replay diverged meanwhile. */
static bool await_outcome(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                          const struct pl_step *step)
{
    struct pl_cursor chosen = step->chosen;
    for (size_t i = 0; i < step->chosen_count; i++)
        if (!await_request(args->requests[pl_cursor_varint(&chosen)]))
            return false;
    for (int i = 0; !args->indices && i < count_requests(wrapper, args); i++)
        if (!await_request(args->requests[i]))
            return false;
    return true;
}

static int go_on_freely(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    struct pl_mpi_batch *batch = args->batch;
    if (batch && batch->count && pl_mpi_has_forced_receives()) {
        pl_mpi_release_receives(args->requests, batch->count);
        memcpy(batch->handles, args->requests, batch->count * sizeof(MPI_Request));
        batch->as_of = pl_mpi_requests_now();
    }
    return wrapper->invoke(args);
}

static int force(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                 const struct pl_step *step, uint32_t site)
{
    if (step->parts & PL_STEP_FREE)
        return wrapper->invoke(args);
    if (step->parts & (PL_STEP_MESSAGE | PL_STEP_NOTHING))
        return force_message(wrapper, args, step, site);
    if (step->chosen_count && !are_chosen_there(args, step)) {
        pl_replay_diverge(site);
        return go_on_freely(wrapper, args);
    }
    if (!await_outcome(wrapper, args, step))
        return go_on_freely(wrapper, args);
    if (step->chosen_count)
        return end_chosen(args, step);
    int result = wrapper->invoke(args);
    while (result == MPI_SUCCESS && args->flag && *args->flag <= 0 && !args->requests &&
           pl_replay_holds())
        result = wrapper->invoke(args);
    return result;
}

static int invoke_as_recorded(const struct pl_mpi_args *args)
{
    const struct pl_mpi_wrapper *wrapper = current;
    const struct pl_thread *thread = pl_this_thread;
    /* The library's own calls are not recorded, and so are no steps. */
    if (!thread || thread->wrapper != args->frame)
        return wrapper->invoke(args);
    struct pl_step *step = pl_replay_step();
    /* Receives that were forced stay so past the end of the script, for as long as it holds. */
    if (!step)
        return pl_replay_has_diverged() ? go_on_freely(wrapper, args) : wrapper->invoke(args);
    bool polls = wrapper->type->traits & PL_POLLS;
    if (polls && step->polls && (!args->requests || has_active_request(wrapper, args))) {
        step->polls--;
        return fail_poll(args);
    }
    if (is_void_test(wrapper, args) && step->polls) {
        step->polls--;
        return wrapper->invoke(args);
    }
    const struct pl_site *site = thread->open_site;
    uint32_t site_id = site ? site->id : thread->ring.slot->mark.polling_site - 1;
    const struct pl_op *first = site && site->entering.count ? site->entering.ops : NULL;
    if (step->polls || step->check != pl_step_check(wrapper->type->name, first)) {
        pl_replay_diverge(site_id);
        return go_on_freely(wrapper, args);
    }
    int result = force(wrapper, args, step, site_id);
    pl_replay_advance();
    return result;
}

int pl_mpi_replay(pl_mpi_action *action, const struct pl_mpi_wrapper *wrapper,
                  struct pl_mpi_args *args)
{
    struct pl_mpi_wrapper forcing = *wrapper;
    const struct pl_mpi_wrapper *outer = current;
    forcing.invoke = invoke_as_recorded;
    forcing.replays = true;
    current = wrapper;
    int result = action(&forcing, args);
    current = outer;
    return result;
}
