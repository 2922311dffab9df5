#include "flow/placement.h"

#include "flow/rank.h"
#include "flow/windows.h"
#include "flow/workers.h"

enum {
    /* A call is not worth another thread, or another rank, below these. */
    FOR_THREAD_NS = 1000,
    FOR_RANK_NS = 5000,
    SUCCEEDED_NS = 50000,
    /* Above this, a call can afford to wait for a fresh decision. */
    FOLLOWING_NS = 1000000,
    /* A thread's queue should last until its giver has heard that it is shrinking. */
    QUEUE_NS = 200000,
    /* A call that may be longer than this is not queued behind another, as it is never taken back.
     */
    UNQUEUED_NS = 50000000,
    LEAST_QUEUE = 2,
    MOST_QUEUE = 64,
    BYTES_PER_NS = 2,
    LEAST_WEIGHTY_BYTES = 4096,
};

/* A rank's load is what it last said, and the jobs that it was given after those it had by then. */
struct report {
    uint64_t load, taken;
};

struct peer {
    struct report heard, told;
    uint64_t given, taken;
    bool is_owed; /* it may think this rank busy */
    bool gives;   /* it has given a job since it was told of idleness */
};

static struct {
    struct pl_list ready;
    struct pl_list wanted, newest_first, oldest_first; /* the pool; a reader waits for the first */
    uint64_t jobs, substantial, arriving;
    struct peer *peers;
    pl_indices owed;
    uint64_t last_load;
    int lightest; /* of the other ranks; -1 if that must be found again */
} here;

void pl_placement_init(void)
{
    here.peers = pl_alloc((size_t)pl_flow.ranks, sizeof *here.peers);
    here.lightest = -1;
}

/* Loads */

static uint64_t own_load(void)
{
    uint64_t crowd = pl_is_crowded() ? MOST_QUEUE * (uint64_t)pl_flow.threads : 0;
    return pl_running() + here.jobs + here.arriving + crowd;
}

/* For each thread. */
static double load_of(int rank)
{
    const struct peer *peer = &here.peers[rank];
    uint64_t load =
        rank == pl_flow.rank ? own_load() : peer->heard.load + peer->given - peer->heard.taken;
    return (double)load / pl_flow.threads_of[rank];
}

void pl_count_arrival(struct pl_job *job, bool begins)
{
    if (job->is_awaited)
        here.arriving += begins ? 1 : UINT64_MAX;
}

void pl_count_gift(const struct pl_job *job, int rank)
{
    if (load_of(rank) < 1 && !pl_is_brief(job->place->routine, FOR_RANK_NS))
        pl_hurry();
    here.peers[rank].given += job->is_awaited;
    here.lightest = -1;
}

static void owe(int rank)
{
    if (!here.peers[rank].is_owed)
        PL_PUSH(here.owed, (uint32_t)rank);
    here.peers[rank].is_owed = true;
}

void pl_count_taking(int giver)
{
    here.peers[giver].taken++;
    here.peers[giver].gives = true;
    here.last_load = UINT64_MAX;
    owe(giver);
}

void pl_mention_load(int rank)
{
    struct peer *peer = &here.peers[rank];
    struct report now = {own_load(), peer->taken};
    if (now.load != peer->told.load || now.taken != peer->told.taken)
        PL_WRITE(rank, PL_LOAD, now.load, now.taken);
    peer->told = now;
    if (now.load)
        owe(rank);
}

void pl_read_load(int sender, struct pl_cursor *in)
{
    here.peers[sender].heard.load = pl_cursor_varint(in);
    here.peers[sender].heard.taken = pl_cursor_varint(in);
    here.lightest = -1;
}

static void tell_of_room(bool only_givers)
{
    uint64_t load = own_load();
    size_t kept = 0;
    for (size_t i = 0; i < here.owed.count; i++) {
        struct peer *peer = &here.peers[here.owed.at[i]];
        if (peer->told.load + peer->taken - peer->told.taken > load &&
            (peer->gives || !only_givers)) {
            pl_mention_load((int)here.owed.at[i]);
            pl_hurry();
        }
        peer->gives &= only_givers;
        peer->is_owed = peer->told.load || peer->taken != peer->told.taken || peer->gives;
        if (peer->is_owed)
            here.owed.at[kept++] = here.owed.at[i];
    }
    here.owed.count = kept;
}

void pl_announce_idleness(void)
{
    tell_of_room(false);
}

static int find_lightest(void)
{
    bool is_known = here.lightest >= 0;
    for (int step = 1; !is_known && step < pl_flow.ranks; step++) {
        int rank = (pl_flow.rank + step) % pl_flow.ranks;
        if (step == 1 || load_of(rank) < load_of(here.lightest))
            here.lightest = rank;
    }
    return here.lightest;
}

/* Queues */

static void enqueue(struct pl_job *job, struct pl_list *list, bool at_front)
{
    job->pool = list;
    job->stage = list == &here.ready ? PL_READY : PL_POOLED;
    job->is_substantial = !pl_is_brief(job->place->routine, FOR_THREAD_NS);
    pl_list_insert(list, &job->item, at_front ? list->first : NULL);
    here.jobs++;
    here.substantial += job->is_substantial;
}

static struct pl_job *dequeue(struct pl_item *item)
{
    struct pl_job *job = (struct pl_job *)item;
    pl_list_remove(job->pool, item);
    here.jobs--;
    here.substantial -= job->is_substantial;
    return job;
}

void pl_make_ready(struct pl_job *job)
{
    enqueue(job, &here.ready, false);
}

void pl_hasten(struct pl_job *job)
{
    job->is_wanted = true;
    if (job->stage == PL_POOLED)
        enqueue(dequeue(&job->item), &here.wanted, true);
}

/* Choices */

/* The rank on which all the inputs that the job waits for will be made, if it is the first to need
 * each of them; else -1. */
static int find_chain(struct pl_job *job)
{
    const struct pl_routine *routine = job->place->routine;
    int rank = -1;
    int pending = 0;
    if (!pl_is_brief(routine, FOLLOWING_NS))
        return -1;
    PL_EACH_INPUT (input, job) {
        const struct pl_value *value = input->value;
        if (value->is_done)
            continue;
        if (value->debt->heir != job || value->maker < 0 || (pending++ && value->maker != rank))
            return -1;
        rank = value->maker;
    }
    return pending == job->missing && rank != pl_flow.rank ? rank : -1;
}

static void commit_with_heirs(struct pl_job *job, int rank)
{
    while (job) {
        struct pl_job *heir = job->result->debt->heir;
        pl_commit(job, rank);
        job = heir && heir->stage == PL_UNPLACED && rank != pl_flow.rank && find_chain(heir) == rank
                  ? heir
                  : NULL;
        if (job)
            PL_EACH_INPUT (input, job)
                if (!input->value->is_done)
                    pl_list_remove(&input->value->until_done, &input->waiter.item);
    }
}

static double bytes_to_move(struct pl_job *job, int rank)
{
    double bytes = 0;
    PL_EACH_INPUT (input, job)
        if (input->value->holder != rank && !pl_is_brought(input->value, rank))
            bytes += (double)input->value->size;
    return bytes;
}

/* The rank of the job's largest input, if that is large enough to matter; else -1. */
static int find_data(struct pl_job *job)
{
    const struct pl_value *largest = NULL;
    PL_EACH_INPUT (input, job)
        if (input->value->size >= (largest ? largest->size + 1 : LEAST_WEIGHTY_BYTES))
            largest = input->value;
    return largest ? largest->holder : -1;
}

static bool is_better_with_data(struct pl_job *job, int holder)
{
    const struct pl_routine *routine = job->place->routine;
    int other = holder == pl_flow.rank || load_of(find_lightest()) < load_of(pl_flow.rank)
                    ? find_lightest()
                    : pl_flow.rank;
    double moving = (bytes_to_move(job, other) - bytes_to_move(job, holder)) / BYTES_PER_NS;
    double queue = load_of(holder) - load_of(other);
    return load_of(holder) < 1 || other == holder ||
           (routine->is_known && !routine->makes_calls && moving > queue * routine->ns);
}

static void offer(struct pl_job *job, bool is_newest_first)
{
    int holder = pl_flow.ranks > 1 ? find_data(job) : -1;
    if (holder >= 0 && is_better_with_data(job, holder))
        commit_with_heirs(job, holder);
    else if (job->is_wanted)
        enqueue(job, &here.wanted, true);
    else
        enqueue(job, is_newest_first ? &here.newest_first : &here.oldest_first, is_newest_first);
}

static void input_is_done(struct pl_waiter *waiter)
{
    struct pl_job *job = ((struct pl_input *)waiter)->job;
    if (!--job->missing)
        offer(job, true);
}

void pl_place(struct pl_job *job, const struct pl_job *caller)
{
    const struct pl_routine *calling = caller ? caller->place->routine : NULL;
    job->is_successor = calling && calling->is_known && calling->ns < SUCCEEDED_NS;
    job->is_dealt = true;
    job->result->debt->unplaced = job;
    PL_EACH_INPUT (input, job)
        job->missing += !input->value->is_done;
    int chain = job->missing && pl_flow.ranks > 1 ? find_chain(job) : -1;
    if (chain >= 0) {
        pl_commit(job, chain);
    } else if (!job->missing) {
        offer(job, job->caller != PL_MAIN);
    } else {
        PL_EACH_INPUT (input, job) {
            input->waiter.wake = input_is_done;
            if (!input->value->is_done)
                pl_list_append(&input->value->until_done, &input->waiter.item);
        }
    }
}

/* Whether the job would start sooner there, and the rank's queue has room. */
static bool wants(int rank, const struct pl_routine *routine)
{
    double depth = !routine->is_known || routine->ns > UNQUEUED_NS ? 1
                   : pl_is_brief(routine, QUEUE_NS / 2.0)
                       ? PL_MIN(QUEUE_NS / (routine->ns + 1), MOST_QUEUE)
                       : LEAST_QUEUE;
    double load = load_of(rank);
    return load < depth && load < (double)(own_load() - 1) / pl_flow.threads &&
           own_load() > (uint64_t)pl_flow.threads;
}

static bool is_soon_run_here(const struct pl_job *job)
{
    return pl_is_brief(job->place->routine, FOR_RANK_NS) || (job->is_successor && here.jobs == 1);
}

static void give_away(bool even_brief)
{
    for (;;) {
        struct pl_item *oldest =
            here.oldest_first.first ? here.oldest_first.first : here.newest_first.last;
        struct pl_job *job = (struct pl_job *)oldest;
        if (!job || (!even_brief && is_soon_run_here(job)) ||
            !wants(find_lightest(), job->place->routine))
            return;
        int holder = find_data(job);
        bool has_room = holder >= 0 && holder != pl_flow.rank && wants(holder, job->place->routine);
        commit_with_heirs(dequeue(oldest), has_room ? holder : find_lightest());
    }
}

void pl_offer_brief_jobs(void)
{
    give_away(true);
}

void pl_settle(void)
{
    pl_wake_waiters();
    if (pl_flow.ranks == 1)
        return;
    give_away(false);
    pl_wake_waiters();
    uint64_t load = own_load();
    if (load < here.last_load && load < LEAST_QUEUE * (uint64_t)pl_flow.threads)
        tell_of_room(true);
    here.last_load = load;
}

bool pl_has_pooled_jobs(void)
{
    return here.newest_first.first || here.oldest_first.first;
}

/* NULL if this rank should take none now. */
static struct pl_item *next_pooled(void)
{
    if (here.arriving >= LEAST_QUEUE * (uint64_t)pl_flow.threads)
        return NULL;
    if (here.wanted.first || pl_is_crowded())
        return here.wanted.first;
    return here.newest_first.first ? here.newest_first.first : here.oldest_first.first;
}

struct pl_job *pl_take_job(void)
{
    for (struct pl_item *item; !here.ready.first && (item = next_pooled()); pl_wake_waiters())
        pl_commit(dequeue(item), pl_flow.rank);
    return here.ready.first ? dequeue(here.ready.first) : NULL;
}

uint64_t pl_ready_jobs(void)
{
    return here.ready.first || next_pooled() ? here.jobs : 0;
}

uint64_t pl_substantial_jobs(void)
{
    return pl_ready_jobs() ? here.substantial : 0;
}
