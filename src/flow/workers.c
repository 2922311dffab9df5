#include "flow/workers.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include "flow/execution.h"
#include "flow/placement.h"
#include "flow/rank.h"
#include "flow/standstill.h"
#include "flow/windows.h"

enum {
    MOST_SPARE_FIBERS = 64,
    /* How long an idle thread spins: one that listens to the other ranks, and one that does not. */
    LISTENING_SPIN_NS = 50000000,
    SPIN_NS = 50000,
    /* It looks at the rank again after a time that grows from the first to the second of these. */
    SHORTEST_REST_NS = 50000,
    LONGEST_REST_NS = 16000000,
    LONGEST_DEAFNESS_NS = 1000000,
    /* The courier's period, while messages move and while none does. */
    BRISK_NS = 125000,
    CALM_NS = 4000000,
};

enum signal {
    AWAKE,
    CALLED,
    ASLEEP
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): `signal` has its own cache line */
struct pl_worker {
    struct pl_item item; /* while it is idle */
    bool is_idle;
    struct pl_list resumed, spares;
    size_t spare_count;
    struct pl_fiber home;
    pthread_t thread;
    _Alignas(64) _Atomic uint32_t signal;
};

static struct {
    struct pl_worker *all;
    struct pl_list idle, sleepers;
    struct pl_worker *listener; /* the idle one that tends the wire */
    uint64_t running, called, starts, sleeping_bodies;
    pthread_t courier;
    _Atomic uint32_t courier_stops;
} workers;

static PL_FLOW_TLS struct pl_worker *self;

uint64_t pl_running(void)
{
    return workers.running;
}

uint64_t pl_sleeping_bodies(void)
{
    return workers.sleeping_bodies;
}

/* Whether no call is running, and none could be. */
static bool is_rank_idle(void)
{
    return !workers.running && !pl_ready_jobs();
}

const struct pl_list *pl_all_sleepers(void)
{
    return &workers.sleepers;
}

/* Idleness */

static void call_on(struct pl_worker *worker)
{
    if (!worker->is_idle)
        return;
    worker->is_idle = false;
    pl_list_remove(&workers.idle, &worker->item);
    workers.called++;
    if (atomic_exchange(&worker->signal, CALLED) == ASLEEP)
        pl_wake_sleeper(&worker->signal);
}

void pl_wake_helpers(void)
{
    while (workers.idle.first && (pl_substantial_jobs() > workers.called ||
                                  (pl_ready_jobs() && !workers.running && !workers.called)))
        call_on((struct pl_worker *)workers.idle.first);
}

static void doze(int64_t nanoseconds)
{
    if (!atomic_compare_exchange_strong(&self->signal, &(uint32_t){AWAKE}, ASLEEP))
        return;
    pl_sleep_on(&self->signal, ASLEEP, nanoseconds);
    atomic_compare_exchange_strong(&self->signal, &(uint32_t){ASLEEP}, AWAKE);
}

/* Without the lock. Returns whether messages have moved. */
static bool rest(int64_t since, bool listens)
{
    int64_t now = pl_rough_ns();
    int64_t until = now + PL_MIN(PL_MAX(now - since, SHORTEST_REST_NS),
                                 listens ? LONGEST_DEAFNESS_NS : LONGEST_REST_NS);
    int64_t spin = listens && !pl_flow.shares_cores ? LISTENING_SPIN_NS : SPIN_NS;
    for (; self->signal != CALLED && now < until; now = pl_rough_ns()) {
        if (listens && pl_tend_wire())
            return true;
        if (now - since > spin && !(listens && pl_wire_is_busy()))
            doze(listens ? PL_MIN((now - since) / 8, until - now) : until - now);
        else if (pl_flow.shares_cores)
            sched_yield();
        else
            __builtin_ia32_pause();
    }
    return false;
}

/* Nobody is called for brief jobs, which their maker will mostly run sooner itself. An idle thread
 * takes them when it sees that none has started for a while. */
static void be_idle(void)
{
    int64_t since = pl_rough_ns();
    if (pl_flow.tool)
        pl_flow.tool->go_idle();
    for (bool has_work = false; !has_work;) {
        int64_t idle_ns = pl_rough_ns() - since;
        if (pl_flow.ranks > 1 && idle_ns >= SHORTEST_REST_NS)
            pl_announce_idleness();
        pl_review_windows();
        if (is_rank_idle())
            pl_watch_for_standstill(idle_ns);
        if (self->resumed.first || pl_flow.is_stopping || (!workers.running && pl_ready_jobs()))
            break;
        if (pl_flow.ranks > 1 && !workers.listener)
            workers.listener = self;
        bool listens = workers.listener == self;
        uint64_t starts = workers.starts;
        self->is_idle = true;
        self->signal = AWAKE;
        pl_list_insert(&workers.idle, &self->item, listens ? NULL : workers.idle.first);
        pl_unlock_rank();
        bool has_heard = rest(since, listens);
        pl_lock_rank();
        has_work = !self->is_idle || (pl_ready_jobs() && (has_heard || starts == workers.starts));
        if (self->is_idle)
            pl_list_remove(&workers.idle, &self->item);
        else
            workers.called--;
        self->is_idle = false;
    }
    if (workers.listener == self)
        workers.listener = NULL;
}

/* Scheduling */

/* The thread is going to run the program's code. */
static void hand_over(void)
{
    workers.starts++;
    pl_review_windows();
    pl_settle();
    pl_wake_helpers();
    if (pl_flow.ranks > 1 && !workers.listener && !workers.called && workers.idle.first)
        call_on((struct pl_worker *)workers.idle.first);
}

static void leave_for(struct pl_fiber *fiber)
{
    if (self->spare_count == MOST_SPARE_FIBERS)
        pl_fiber_destroy(pl_list_shift(&self->spares));
    else
        self->spare_count++;
    pl_list_append(&self->spares, &pl_fiber_current()->item);
    pl_fiber_switch(fiber);
}

/* Calls run on the stack of this loop. One that waits keeps that, and the loop goes on on another.
 */
static void schedule(void)
{
    for (;;) {
        struct pl_sleeper *sleeper = pl_list_shift(&self->resumed);
        struct pl_job *job = sleeper || pl_flow.is_stopping ? NULL : pl_take_job();
        if (sleeper) {
            hand_over();
            leave_for(sleeper->fiber);
        } else if (job) {
            workers.running++;
            hand_over();
            pl_execute(job);
            workers.running--;
            pl_settle();
        } else if (pl_flow.is_stopping) {
            leave_for(&self->home);
        } else {
            be_idle();
        }
    }
}

static void switch_to_scheduler(void)
{
    struct pl_fiber *fiber = (struct pl_fiber *)self->spares.last;
    if (fiber) {
        pl_list_remove(&self->spares, &fiber->item);
        self->spare_count--;
    } else if (!(fiber = pl_fiber_create(schedule))) {
        pl_give_up("too many calls are waiting in parlens_get at once: there is no room for "
                   "another stack; pass futures on, or use parlens_forward");
    }
    pl_fiber_switch(fiber);
}

void pl_suspend(struct pl_sleeper *sleeper)
{
    sleeper->caller = pl_caller;
    sleeper->fiber = pl_fiber_current();
    sleeper->worker = self;
    pl_list_append(&workers.sleepers, &sleeper->item);
    workers.running--;
    workers.sleeping_bodies += pl_caller->job != NULL;
    pl_settle();
    pl_caller = NULL;
    switch_to_scheduler();
    pl_caller = sleeper->caller;
}

void pl_resume(struct pl_sleeper *sleeper)
{
    pl_list_remove(&workers.sleepers, &sleeper->item);
    pl_list_append(&sleeper->worker->resumed, &sleeper->waiter.item);
    workers.running++;
    workers.sleeping_bodies -= sleeper->caller->job != NULL;
    call_on(sleeper->worker);
}

/* Threads */

static void free_spares(void)
{
    for (struct pl_fiber *fiber; (fiber = pl_list_shift(&self->spares));)
        pl_fiber_destroy(fiber);
}

void pl_serve(void)
{
    if (pl_flow.tool)
        pl_flow.tool->serve();
    pl_lock_rank();
    switch_to_scheduler();
    pl_unlock_rank();
    if (pl_flow.tool)
        pl_flow.tool->stop(false);
}

static void *work(void *worker)
{
    self = worker;
    pl_fiber_adopt(&self->home);
    pl_serve();
    free_spares();
    if (pl_flow.tool)
        pl_flow.tool->finish();
    return NULL;
}

/* Keeps messages moving while all threads are in long calls. */
static void *carry(void *unused)
{
    uint64_t starts = 0;
    for (int64_t period = BRISK_NS; !workers.courier_stops;) {
        pl_sleep_on(&workers.courier_stops, 0, period);
        bool is_needed = false;
        if (pl_rough_ns() - pl_wire_last_tended() > period / 2) {
            pl_lock_rank();
            if (starts == workers.starts && workers.running)
                pl_offer_brief_jobs();
            starts = workers.starts;
            pl_settle();
            pl_unlock_rank();
            is_needed = pl_tend_wire() || pl_wire_is_busy();
        }
        period = is_needed ? BRISK_NS : PL_MIN(2 * period, CALM_NS);
    }
    return unused;
}

static void start_thread(pthread_t *thread, void *(*function)(void *), void *argument)
{
    if ((errno = pthread_create(thread, NULL, function, argument)))
        pl_give_up("cannot start a thread: %m; set PARLENS_FLOW_THREADS lower");
}

void pl_workers_start(bool is_main)
{
    size_t size = (size_t)pl_flow.threads * sizeof *self;
    if (!(self = workers.all = aligned_alloc(_Alignof(struct pl_worker), size)))
        pl_out_of_memory();
    memset(workers.all, 0, size);
    pl_fiber_adopt(&self->home);
    workers.running = is_main;
    for (int i = 1; i < pl_flow.threads; i++)
        start_thread(&workers.all[i].thread, work, &workers.all[i]);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pl_flow.ranks > 1)
        start_thread(&workers.courier, carry, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void pl_workers_stop(void)
{
    pl_flow.is_stopping = true;
    while (workers.idle.first)
        call_on((struct pl_worker *)workers.idle.first);
}

void pl_workers_join(void)
{
    workers.courier_stops = 1;
    pl_wake_sleeper(&workers.courier_stops);
    if (pl_flow.ranks > 1)
        pthread_join(workers.courier, NULL);
    for (int i = 1; i < pl_flow.threads; i++)
        pthread_join(workers.all[i].thread, NULL);
    free_spares();
}
