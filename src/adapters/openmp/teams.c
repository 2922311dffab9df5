#include "adapters/openmp/teams.h"

#include <pthread.h>
#include <stdlib.h>

#include "record/calibrate.h"
#include "record/tally.h"

static const struct pl_call_type PARALLEL = {"omp parallel", PL_KIND_FORK, PL_LOCAL};
static const struct pl_call_type END = {"omp end parallel", PL_KIND_JOIN, PL_LOCAL};
static const struct pl_call_type BARRIER = {"omp barrier", PL_KIND_BARRIER, PL_LOCAL};
static const struct pl_call_type IDLE = {"omp idle", PL_KIND_WAIT, PL_LOCAL};
/* Once the program's work is over, a worker no longer waits for anything. */
static const struct pl_call_type WORK_ENDS = {"(end of work)", PL_KIND_FORK, PL_LOCAL};
static const struct pl_call_type RESTING = {"omp idle", PL_KIND_ASLEEP, PL_LOCAL};

const struct pl_call_type pl_omp_loop = {"omp for", PL_KIND_WORK_SHARING, PL_LOCAL};
const struct pl_call_type pl_omp_sections = {"omp sections", PL_KIND_WORK_SHARING, PL_LOCAL};
const struct pl_call_type pl_omp_single = {"omp single", PL_KIND_WORK_SHARING, PL_LOCAL};

struct worker {
    struct pl_lock lock; /* for its stream, while it is in no part */
    struct pl_thread *thread;
    struct pl_omp_team *left; /* the team in whose last barrier its stream stands, or NULL */
    void (*at_end)(struct pl_thread *thread);
    struct worker *next;
};

static struct {
    struct pl_lock lock;
    struct pl_arena memory;
    struct pl_omp_team *teams;
    struct worker *workers;
    atomic_bool is_started, has_lost_workers;
} all;

static PL_TLS struct worker self;

static struct pl_op team_op(enum pl_op_code code, const struct pl_omp_team *team)
{
    return (struct pl_op){.code = (uint8_t)code,
                          .detail = code == PL_OP_MEET ? 0 : PL_SPAWNED_TEAM,
                          .tag = -(int32_t)team->stream,
                          .extra = team->depth};
}

/* Workers */

/* Takes its stream from the last barrier into idleness. The worker's lock must be held. */
static void leave_team(struct worker *worker)
{
    uint64_t ended = worker->left->ended;
    ended = ended ? ended : pl_now();
    pl_leave_then(worker->thread, ended, NULL, 0);
    pl_flush_tallies(worker->thread); /* of the tasks that it ran in the barrier */
    pl_hold_since(worker->thread, ended, pl_site_in_context(worker->thread, &IDLE, NULL), NULL, 0);
    worker->left->users--;
    worker->left = NULL;
}

static void put_to_rest(struct worker *worker)
{
    struct pl_op until_next_fork = team_op(PL_OP_RUN, worker->left);
    leave_team(worker);
    pl_leave_then(worker->thread, pl_now(), &until_next_fork, 1);
    pl_hold_since(worker->thread, 0, pl_site_in_context(worker->thread, &RESTING, NULL), NULL, 0);
}

static void end_work(void)
{
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread || !all.workers || pl_is_unmeasured_child())
        return;
    struct pl_op spawn = team_op(PL_OP_SPAWN, &(struct pl_omp_team){.stream = thread->stream});
    pl_mark(thread, pl_site_in_context(thread, &WORK_ENDS, NULL), &spawn, 1);
    pl_lock(&all.lock);
    for (struct worker *worker = all.workers; worker; worker = worker->next) {
        pl_lock(&worker->lock);
        if (worker->left && worker->left->ended)
            put_to_rest(worker);
        pl_unlock(&worker->lock);
    }
    pl_unlock(&all.lock);
}

static void end_worker(struct pl_thread *thread)
{
    pl_lock(&all.lock);
    struct worker **link = &all.workers;
    while (*link && *link != &self)
        link = &(*link)->next;
    if (*link)
        *link = self.next;
    pl_unlock(&all.lock);
    all.has_lost_workers = true;
    if (pl_this_thread != thread)
        return;
    if (self.left)
        put_to_rest(&self);
    if (pl_holds_call(thread))
        pl_let_go(thread, NULL, 0);
    self.thread = NULL;
    if (self.at_end)
        self.at_end(thread);
}

/* The program's first workers were idle from the start of its work, though not yet made. */
static struct pl_thread *become_worker(const struct pl_omp_team *team)
{
    struct pl_thread *thread = pl_this_thread;
    bool is_first = !thread && team->stream == 1 && !team->depth && !all.has_lost_workers;
    if (!thread && !(thread = pl_thread_adopt(is_first ? pl_recorder.work_began : 0)))
        return NULL;
    if (!pl_thread_at_work())
        return NULL;
    pl_hold_since(thread, is_first ? 0 : pl_now(), pl_site_in_context(thread, &IDLE, NULL), NULL,
                  0);
    if (is_first)
        pl_note_pause(thread, PL_PAUSE_ASLEEP, pl_excess(pl_now(), thread->time));
    self = (struct worker){.thread = thread, .at_end = thread->at_end};
    thread->at_end = end_worker;
    pl_lock(&all.lock);
    self.next = all.workers;
    all.workers = &self;
    pl_unlock(&all.lock);
    return thread;
}

static struct pl_thread *wake_worker(struct pl_omp_team *team)
{
    struct pl_thread *thread = self.thread ? pl_this_thread : become_worker(team);
    if (!thread)
        return NULL;
    pl_lock(&self.lock);
    if (self.left)
        leave_team(&self);
    pl_unlock(&self.lock);
    team->users++;
    return thread;
}

/* Teams */

static void forget_parent(void)
{
    all.workers = NULL;
    all.teams = NULL;
    all.memory = (struct pl_arena){0};
    pl_unlock(&all.lock);
    self = (struct worker){0};
}

/* Work begins again in a forked child, and in a region after MPI's end or in an exit handler. */
PL_COLD static void begin_work(void)
{
    PL_KEEP_ERRNO;
    if (atomic_exchange(&pl_recorder.at_work_end, end_work))
        return;
    if (!atomic_exchange(&all.is_started, true))
        pthread_atfork(NULL, NULL, forget_parent);
    atexit(pl_note_work_ends);
    pl_calibrate();
}

static bool claim(struct pl_omp_team *team)
{
    return team && !team->users && atomic_compare_exchange_strong(&team->users, &(uint32_t){0}, 1);
}

/* Workers keep a team until their next, so an opener takes turns between two. */
static struct pl_omp_team *take_team(void)
{
    static PL_TLS struct pl_omp_team *latest[2];
    struct pl_omp_team *team = latest[1];
    if (!claim(team)) {
        PL_KEEP_ERRNO;
        pl_lock(&all.lock);
        for (team = all.teams; team && !claim(team);)
            team = team->next;
        const size_t alignment = _Alignof(struct pl_omp_team);
        char *memory = team ? NULL : pl_arena_get(&all.memory, sizeof *team + alignment);
        if (memory) {
            team = (struct pl_omp_team *)(memory + -(uintptr_t)memory % alignment);
            *team = (struct pl_omp_team){1, .next = all.teams};
            all.teams = team;
        }
        pl_unlock(&all.lock);
    }
    latest[1] = latest[0];
    return latest[0] = team;
}

static struct pl_omp_team *current_team(void)
{
    const struct pl_omp_task *task = pl_omp_current_task();
    while (task && !task->team)
        task = task->outer;
    return task ? task->team : NULL;
}

struct pl_omp_team *pl_omp_open_team(struct pl_thread *thread, const void *frame, uintptr_t body)
{
    if (PL_UNLIKELY(!pl_recorder.at_work_end))
        begin_work();
    struct pl_site *site = pl_omp_site_of_directive(thread, &PARALLEL, frame, body);
    const struct pl_context *context = site ? pl_context_of(thread, site, frame) : NULL;
    struct pl_omp_team *team = context ? take_team() : NULL;
    if (!team)
        return NULL;
    uint32_t depth = 0;
    for (const struct pl_omp_task *task = pl_omp_current_task(); task; task = task->outer)
        depth++;
    atomic_store_explicit(&team->ended, 0, memory_order_relaxed);
    team->context = context;
    team->opener = thread;
    team->stream = thread->stream;
    team->depth = depth;
    team->is_dynamic = false;
    struct pl_op spawn = team_op(PL_OP_SPAWN, team);
    pl_hold(thread, site, &spawn, 1);
    return team;
}

bool pl_omp_begin_part(struct pl_omp_task *part, struct pl_omp_team *team, const uintptr_t *limit)
{
    bool opens = team->opener == pl_this_thread;
    struct pl_thread *thread = opens ? pl_this_thread : wake_worker(team);
    if (!thread)
        return false;
    part->team = team;
    pl_omp_push_task(part, thread, (struct pl_origin){limit ? team->context : NULL, limit});
    const struct pl_op ops[] = {team_op(PL_OP_RUN, team), {.code = PL_OP_CLAIM}};
    pl_let_go(thread, ops + opens, (size_t)!opens + team->is_dynamic);
    return true;
}

void pl_omp_end_part(struct pl_omp_task *part)
{
    struct pl_omp_team *team = part->team;
    struct pl_thread *thread = part->thread == pl_this_thread ? pl_thread_at_work() : NULL;
    if (thread) {
        pl_flush_tallies(thread);
        pl_omp_hold(thread, pl_site_in_context(thread, &END, team->context),
                    team_op(PL_OP_MEET, team));
    }
    pl_omp_pop_task(part);
    if (thread && thread != team->opener) {
        atomic_thread_fence(memory_order_release);
        self.left = team;
    }
}

void pl_omp_close_team(struct pl_omp_team *team)
{
    struct pl_thread *thread = pl_this_thread;
    bool is_held = thread && thread == team->opener && pl_holds_call(thread);
    atomic_store_explicit(&team->ended, is_held ? pl_let_go(thread, NULL, 0) : pl_now(),
                          memory_order_release);
    team->users--;
}

bool pl_omp_is_in_construct(const struct pl_thread *thread)
{
    const struct pl_site *site = thread->open_site;
    return site && site->type != &END && site->type != &RESTING && site->type != &PARALLEL;
}

void pl_omp_enter_barrier(struct pl_thread *thread, const void *frame)
{
    const struct pl_omp_team *team = current_team();
    pl_omp_hold(thread, pl_site_here(thread, &BARRIER, frame),
                team ? team_op(PL_OP_MEET, team) : (struct pl_op){0});
}

void pl_omp_share_work(struct pl_thread *thread, const struct pl_call_type *type, const void *frame,
                       bool is_dynamic)
{
    if (is_dynamic)
        pl_mark(thread, pl_site_here(thread, type, frame), &(struct pl_op){.code = PL_OP_CLAIM}, 1);
    else
        pl_tally_call(thread, type, frame);
}
