#include "adapters/mpi/replay.h"

#include <stdlib.h>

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
    if (wrapper->variant == PL_MPI_SOME)
        return !has_active_request(wrapper, args);
    for (int i = 0; i < count_requests(wrapper, args); i++)
        if (args->requests[i] != pl_mpi.no_request)
            return false;
    return true;
}

/* MPI_Request_get_status has its request by value. */
static bool peeks_at_request(const struct pl_mpi_wrapper *wrapper)
{
    return wrapper->type == &pl_mpi_call_types[PL_MPI_CALL_Request_get_status];
}

static MPI_Request peeked_request(const struct pl_mpi_args *args)
{
    return (MPI_Request)args->other[0]; /* NOLINT(performance-no-int-to-ptr) */
}

/* Whether a poll could fail at all. */
static bool may_fail(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    if (wrapper->type->kind == PL_KIND_PROBE)
        return args->received.rank != MPI_PROC_NULL;
    if (peeks_at_request(wrapper))
        return is_active(peeked_request(args));
    return !args->batch || has_active_request(wrapper, args);
}

/* Makes the call as the program asked for it. */
static int go_on_freely(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    if (!pl_replay_has_diverged() || !pl_mpi_has_forced_receives())
        return wrapper->invoke(args);
    pl_mpi_release_receives();
    struct pl_mpi_args changed = *args;
    if (peeks_at_request(wrapper))
        changed.other[0] = PL_MPI_HANDLE_BITS(pl_mpi_substitute_of(peeked_request(args)));
    return pl_mpi_invoke_with_substitutes(wrapper, &changed, count_requests(wrapper, args));
}

static uint32_t own_site(void)
{
    const struct pl_thread *thread = pl_this_thread;
    return thread->open_site ? thread->open_site->id : thread->ring.slot->mark.polling_site - 1;
}

static int diverge(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    pl_replay_diverge(own_site());
    return go_on_freely(wrapper, args);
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

/* Starts the send of MPI_Sendrecv. That of MPI_Sendrecv_replace goes from a `copy`. */
static bool start_send(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                       MPI_Request *request, void **copy)
{
    const void *buffer = (const void *)args->other[0]; /* NOLINT(performance-no-int-to-ptr) */
    MPI_Datatype type = args->sent.type;
    if (args->sent.count > INT_MAX)
        return false;
    int count = (int)args->sent.count;
    if (strstr(wrapper->type->name, "_replace")) {
        PL_KEEP_ERRNO;
        int size = 0;
        int used = 0;
        if (pl_mpi_bytes(count, type) > INT_MAX / 2 ||
            PL_MPI_LOCAL(Pack_size)(count, type, args->comm, &size) != MPI_SUCCESS ||
            !(*copy = malloc((size_t)size + 1)) ||
            PL_MPI_LOCAL(Pack)(buffer, count, type, *copy, size, &used, args->comm) != MPI_SUCCESS)
            return false;
        buffer = *copy;
        count = used;
#ifdef OPEN_MPI
        type = pl_mpi_symbol("ompi_mpi_packed");
#else
        type = MPI_PACKED;
#endif
    }
    return PL_MPI_REAL(Isend)(buffer, count, type, args->sent.rank, args->sent.tag, args->comm,
                              request) == MPI_SUCCESS;
}

/* The send goes ahead, so that the receive can look before it takes. */
static int force_exchange(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                          struct pl_mpi_args *forced)
{
    MPI_Request send;
    void *copy = NULL;
    if (!start_send(wrapper, args, &send, &copy)) {
        free(copy);
        return wrapper->invoke(forced);
    }
    forced->sent.rank = MPI_PROC_NULL;
    if (!await_message(forced))
        forced->received = args->received;
    int result = go_on_freely(wrapper, forced);
    int sent = PL_MPI_REAL(Wait)(&send, MPI_STATUS_IGNORE);
    free(copy);
    return result == MPI_SUCCESS ? sent : result;
}

static bool accepts(const struct pl_mpi_side *asked, const struct pl_mpi_side *forced)
{
    return forced->rank != MPI_UNDEFINED &&
           (asked->rank == MPI_ANY_SOURCE || asked->rank == forced->rank) &&
           (asked->tag == MPI_ANY_TAG || asked->tag == forced->tag);
}

static int force_message(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                         const struct pl_step *step)
{
    struct pl_mpi_args forced = *args;
    bool gets_message = step->parts & PL_STEP_MESSAGE;
    bool sends = wrapper->type->kind == PL_KIND_SEND;
    if (gets_message) {
        forced.received.rank = rank_in(args->comm, step->peer);
        forced.received.tag = step->tag == PL_ANY ? args->received.tag : step->tag;
        if (!accepts(&args->received, &forced.received))
            return diverge(wrapper, args);
    } else if (!sends) {
        forced.comm = pl_mpi.self;
        forced.received.rank = 0;
        forced.received.tag = UNLIKELY_TAG;
    }
    if (wrapper->form == PL_MPI_BLOCKING && sends)
        return force_exchange(wrapper, args, &forced);
    if (wrapper->form == PL_MPI_BLOCKING)
        return await_message(&forced) ? wrapper->invoke(&forced) : go_on_freely(wrapper, args);
    int result = wrapper->invoke(&forced);
    if (result == MPI_SUCCESS && !sends)
        pl_mpi_note_forced_receive(wrapper, args, gets_message);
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

static bool would_block(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    bool lacks_one = false;
    for (int i = 0; i < count_requests(wrapper, args); i++) {
        if (!is_active(args->requests[i]))
            continue;
        if (!pl_mpi_is_complete(args->requests[i], NULL))
            lacks_one = true;
        else if (args->indices)
            return false;
    }
    return lacks_one;
}

/* For a call with nothing to force. Where it can, it blocks in a way that lets the forced receives
 * be released meanwhile. */
static int go_on_watchfully(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    if (pl_mpi_has_forced_receives() && pl_replay_holds() && !(wrapper->type->traits & PL_POLLS)) {
        if (wrapper->form == PL_MPI_BLOCKING &&
            (wrapper->type->kind == PL_KIND_RECEIVE || wrapper->type->kind == PL_KIND_PROBE))
            await_message(args);
        while (would_block(wrapper, args) && pl_replay_holds())
            continue;
    }
    return go_on_freely(wrapper, args);
}

static int force(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                 const struct pl_step *step)
{
    if (step->parts & (PL_STEP_MESSAGE | PL_STEP_NOTHING))
        return force_message(wrapper, args, step);
    if (step->parts & PL_STEP_FREE || !(wrapper->type->traits & (PL_POLLS | PL_CHOOSES)))
        return go_on_watchfully(wrapper, args);
    if (step->chosen_count ? !are_chosen_there(args, step)
                           : args->indices && has_active_request(wrapper, args))
        return diverge(wrapper, args);
    if (!await_outcome(wrapper, args, step))
        return go_on_freely(wrapper, args);
    if (step->chosen_count)
        return end_chosen(args, step);
    int result = wrapper->invoke(args);
    while (result == MPI_SUCCESS && args->flag && *args->flag <= 0 && !args->batch &&
           pl_replay_holds())
        result = wrapper->invoke(args);
    return result;
}

static int take_step(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    if (pl_mpi_has_forced_receives())
        pl_replay_holds();
    struct pl_step *step = pl_replay_step();
    /* Receives that were forced stay so past the end of the script, for as long as it holds. */
    if (!step)
        return go_on_watchfully(wrapper, args);
    if (wrapper->type->traits & PL_POLLS && step->polls) {
        bool can_fail = may_fail(wrapper, args);
        if (!can_fail && !(args->batch && is_void_test(wrapper, args)))
            return diverge(wrapper, args);
        step->polls--;
        return can_fail ? fail_poll(args) : wrapper->invoke(args);
    }
    const struct pl_site *site = pl_this_thread->open_site;
    const struct pl_op *first = site && site->entering.count ? site->entering.ops : NULL;
    if (step->polls || step->check != pl_step_check(wrapper->type->name, first))
        return diverge(wrapper, args);
    int result = force(wrapper, args, step);
    pl_replay_advance();
    return result;
}

static int invoke_as_recorded(const struct pl_mpi_args *args)
{
    static atomic_bool is_taken;
    const struct pl_mpi_wrapper *wrapper = current;
    const struct pl_thread *thread = pl_this_thread;
    /* The library's own calls are not recorded, and so are no steps. */
    if (!thread || thread->wrapper != args->frame)
        return wrapper->invoke(args);
    /* A script is that of a rank in which one thread communicated. */
    if (atomic_exchange(&is_taken, true)) {
        if (pl_replay_step())
            pl_replay_diverge(own_site());
        return wrapper->invoke(args);
    }
    int result = take_step(wrapper, args);
    is_taken = false;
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
