#include "base/team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

void pl_team_init(struct pl_team *team, uint32_t size, uint32_t own,
                  void (*deliver)(struct pl_team *), void *link)
{
    *team = (struct pl_team){
        size,    own, pl_alloc(size, sizeof *team->out), pl_alloc(size, sizeof *team->in),
        deliver, link};
}

void pl_team_deinit(struct pl_team *team)
{
    for (uint32_t i = 0; i < team->size; i++) {
        pl_buffer_deinit(&team->out[i]);
        pl_buffer_deinit(&team->in[i]);
    }
    free(team->out);
    free(team->in);
    *team = (struct pl_team){0};
}

static void swap_buffers(pl_buffer *a, pl_buffer *b)
{
    pl_buffer kept = *a;
    *a = *b;
    *b = kept;
}

void pl_team_exchange(struct pl_team *team)
{
    for (uint32_t i = 0; i < team->size; i++)
        team->in[i].count = 0;
    swap_buffers(&team->in[team->own], &team->out[team->own]);
    if (team->size > 1)
        team->deliver(team);
    for (uint32_t i = 0; i < team->size; i++)
        team->out[i].count = 0;
}

struct pl_cursor pl_team_broadcast(struct pl_team *team, const void *bytes, size_t size)
{
    for (uint32_t i = 0; i < team->size && !team->own; i++)
        pl_buffer_add(&team->out[i], bytes, size);
    pl_team_exchange(team);
    return pl_team_letter(team, 0);
}

/* Each member reduces one slice, and then sends that to all. */
void pl_team_reduce(struct pl_team *team, enum pl_reduction reduction, int64_t *values,
                    size_t count)
{
    if (team->size == 1)
        return;
#define SLICE_START(member) (count * (member) / team->size)
#define SLICE_BYTES(member) ((SLICE_START((member) + 1) - SLICE_START(member)) * sizeof *values)
    for (uint32_t i = 0; i < team->size; i++)
        if (i != team->own)
            pl_buffer_add(&team->out[i], values + SLICE_START(i), SLICE_BYTES(i));
    pl_team_exchange(team);
    int64_t *slice = values + SLICE_START(team->own);
    for (uint32_t i = 0; i < team->size; i++) {
        struct pl_cursor letter = pl_team_letter(team, i);
        for (int64_t *own = slice, value; pl_cursor_copy(&letter, &value, sizeof value); own++)
            *own = reduction == PL_REDUCE_MAX ? PL_MAX(*own, value)
                                              : (int64_t)((uint64_t)*own + (uint64_t)value);
    }
    for (uint32_t i = 0; i < team->size; i++)
        pl_buffer_add(&team->out[i], slice, SLICE_BYTES(team->own));
    pl_team_exchange(team);
    for (uint32_t i = 0; i < team->size; i++)
        if (team->in[i].count)
            memcpy(values + SLICE_START(i), team->in[i].at, SLICE_BYTES(i));
}

bool pl_team_round(struct pl_team *team, struct pl_rounds *rounds, int64_t position)
{
    struct {
        int64_t position, has_sent;
    } state = {position, 0};
    for (uint32_t i = 0; i < team->size; i++)
        state.has_sent |= team->out[i].count > 0;
    for (uint32_t i = 0; i < team->size; i++)
        pl_buffer_add(&team->out[i], &state, sizeof state);
    pl_team_exchange(team);
    int64_t slowest = INT64_MAX;
    bool any_sent = false;
    for (uint32_t i = 0; i < team->size; i++) {
        team->in[i].count -= sizeof state;
        memcpy(&state, team->in[i].at + team->in[i].count, sizeof state);
        slowest = PL_MIN(slowest, state.position);
        any_sent |= state.has_sent != 0;
    }
    rounds->may_work = PL_MIN(rounds->position, position) <= slowest || position == INT64_MAX;
    rounds->position = position;
    rounds->slowest = slowest;
    return any_sent || slowest != INT64_MAX;
}

/* Threads */

uint32_t pl_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
}

struct crew {
    pl_team_work *work;
    void *context;
    struct pl_team *teams;
    pthread_mutex_t gate; /* held until it is known how many threads there are */
    pthread_barrier_t barrier;
};

static void deliver_between_threads(struct pl_team *team)
{
    struct crew *crew = team->link;
    pthread_barrier_wait(&crew->barrier);
    for (uint32_t i = 0; i < team->size; i++)
        if (i != team->own)
            swap_buffers(&team->in[i], &crew->teams[i].out[team->own]);
    pthread_barrier_wait(&crew->barrier);
}

static void *run_member(void *argument)
{
    struct pl_team *team = argument;
    struct crew *crew = team->link;
    pthread_mutex_lock(&crew->gate);
    pthread_mutex_unlock(&crew->gate);
    crew->work(team, crew->context);
    return NULL;
}

void pl_team_of_threads(uint32_t size, pl_team_work *work, void *context)
{
    PL_AUTO_FREE struct pl_team *teams = pl_alloc(size, sizeof *teams);
    PL_AUTO_FREE pthread_t *threads = pl_alloc(size, sizeof *threads);
    struct crew crew = {work, context, teams, .gate = PTHREAD_MUTEX_INITIALIZER};
    for (uint32_t i = 0; i < size; i++)
        pl_team_init(&teams[i], size, i, deliver_between_threads, &crew);
    pthread_mutex_lock(&crew.gate);
    uint32_t started = 1;
    while (started < size &&
           pthread_create(&threads[started], NULL, run_member, &teams[started]) == 0)
        started++;
    for (uint32_t i = 0; i < size; i++)
        teams[i].size = started;
    pthread_barrier_init(&crew.barrier, NULL, started);
    pthread_mutex_unlock(&crew.gate);
    work(teams, context);
    for (uint32_t i = 1; i < started; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&crew.barrier);
    for (uint32_t i = 0; i < size; i++)
        pl_team_deinit(&teams[i]);
}

struct tasks {
    size_t count;
    void (*task)(size_t index, void *context);
    void *context;
    atomic_size_t next;
};

static void take_tasks(struct pl_team *team, void *context)
{
    (void)team;
    struct tasks *tasks = context;
    for (size_t index; (index = tasks->next++) < tasks->count;)
        tasks->task(index, tasks->context);
}

void pl_run_tasks(size_t count, void (*task)(size_t index, void *context), void *context)
{
    size_t cores = pl_core_count();
    if (count)
        pl_team_of_threads((uint32_t)PL_MIN(cores, count), take_tasks,
                           &(struct tasks){count, task, context, 0});
}
