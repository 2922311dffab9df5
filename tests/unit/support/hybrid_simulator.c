#include "support/hybrid_simulator.h"

#include "base/text.h"
#include "support/random.h"

enum {
    MOST_RANKS = 4,
    MOST_THREADS = 4,
    SHARED_LOCK = 100,
    FIRST_HANDLE = 200,
};

struct thread {
    uint32_t rank, number;
    int64_t now;
};

struct simulation {
    struct hybrid_program program;
    pl_buffer *script;
    uint64_t seed;
    uint32_t step, function;
    uint32_t names; /* of locks and tasks, so far */
    struct thread teams[MOST_RANKS][MOST_THREADS];
    uint32_t created[MOST_RANKS];
};

/* Writes a call that cannot end before `needed`, and returns its start. */
#define CALL(simulation, thread, needed, ...)                     \
    ({                                                            \
        PL_AUTO_FREE char *verbs_ = pl_format(__VA_ARGS__);       \
        write_call(simulation, thread, needed, verbs_, __LINE__); \
    })

static int64_t write_call(struct simulation *sim, struct thread *thread, int64_t needed,
                          const char *verbs, unsigned line)
{
    int64_t start = thread->now;
    thread->now = PL_MAX(start, needed) + sim->program.call_time;
    pl_buffer_printf(sim->script, "r%u.%u %ld..%ld %s @main:%u\n", thread->rank, thread->number,
                     start, thread->now, verbs, 1000 * sim->step + line);
    return start;
}

static void work(struct simulation *sim, struct thread *thread)
{
    char name[] = {'f', (char)('0' + sim->function), '\0'};
    int64_t length = 4 + 4 * (int64_t)random_below(&sim->seed, 12);
    pl_buffer_printf(sim->script, "r%u.%u %ld sample @main:1>%s:2\n", thread->rank, thread->number,
                     thread->now + 1, name);
    thread->now += sim->program.halved && pl_equal(sim->program.halved, name) ? length / 2 : length;
}

static void meet(struct simulation *sim, struct thread *team, const char *verb)
{
    int64_t last = 0;
    for (uint32_t i = 0; i < sim->program.threads; i++)
        last = PL_MAX(last, team[i].now);
    for (uint32_t i = 0; i < sim->program.threads; i++)
        CALL(sim, &team[i], last, "%s", verb);
}

/* Steps inside a team */

static void share_loops(struct simulation *sim, struct thread *team)
{
    meet(sim, team, "Meet");
    meet(sim, team, "Meet");
    for (uint32_t i = 0; i < sim->program.threads; i++)
        work(sim, &team[i]);
}

/* Each holds a lock that the next asks for at once, so that all of them always wait. */
static void pass_locks(struct simulation *sim, struct thread *team)
{
    for (uint32_t i = 0; i < sim->program.threads; i++)
        CALL(sim, &team[i], 0, "Lock id=%u", 1000 * ++sim->names);
    uint32_t first = sim->names + 1 - sim->program.threads;
    meet(sim, team, "Meet");
    int64_t released = 0;
    for (uint32_t i = 0; i < sim->program.threads; i++) {
        if (i)
            CALL(sim, &team[i], released, "Lock id=%u", 1000 * (first + i - 1));
        work(sim, &team[i]);
        released = CALL(sim, &team[i], 0, "Unlock id=%u", 1000 * (first + i));
    }
}

static void race_for_lock(struct simulation *sim, struct thread *team)
{
    bool has_had_it[MOST_THREADS] = {false};
    int64_t released = 0;
    for (uint32_t left = sim->program.has_races ? sim->program.threads : 0; left; left--) {
        uint32_t next = PL_NONE;
        for (uint32_t i = 0; i < sim->program.threads; i++)
            next = !has_had_it[i] && (next == PL_NONE || team[i].now < team[next].now) ? i : next;
        if (next == PL_NONE)
            return;
        has_had_it[next] = true;
        CALL(sim, &team[next], released, "Lock id=%d", SHARED_LOCK);
        work(sim, &team[next]);
        released = CALL(sim, &team[next], 0, "Unlock id=%d", SHARED_LOCK);
    }
}

static void broadcast(struct simulation *sim, struct thread *team)
{
    meet(sim, team, "Meet");
    work(sim, team);
    int64_t signalled = CALL(sim, team, 0, "Signal id=1");
    for (uint32_t i = 1; i < sim->program.threads; i++) {
        CALL(sim, &team[i], signalled, "Await id=1");
        work(sim, &team[i]);
    }
}

/* Each worker runs one task from inside a barrier. Every second task needs the one before. */
static void run_tasks(struct simulation *sim, struct thread *team)
{
    int64_t finished = 0;
    int64_t last = 0;
    for (uint32_t i = 1; i < sim->program.threads; i++) {
        uint32_t task = ++sim->names;
        uint32_t data = i % 2 ? task : task - 1;
        work(sim, team);
        int64_t made = CALL(sim, team, 0, "Task id=%u", task);
        CALL(sim, &team[i], i % 2 ? made : PL_MAX(made, finished),
             "Meet + unmet + run id=%u + needs id=%u", task, data);
        work(sim, &team[i]);
        finished = CALL(sim, &team[i], 0, "resume + finish id=1 + frees id=%u", data);
        last = PL_MAX(last, finished);
    }
    CALL(sim, team, last, "Join id=1");
    work(sim, team);
}

typedef void team_step(struct simulation *sim, struct thread *team);

static void run_region(struct simulation *sim, struct thread *team, team_step *body)
{
    int64_t forked = CALL(sim, team, 0, "Fork");
    for (uint32_t i = 0; i < sim->program.threads; i++) {
        if (i)
            CALL(sim, &team[i], forked, "Rest");
        work(sim, &team[i]);
    }
    body(sim, team);
    meet(sim, team, "Close");
}

static void create_and_join(struct simulation *sim, struct thread *first)
{
    struct thread other = {first->rank, sim->program.threads + sim->created[first->rank]++};
    other.now = CALL(sim, first, 0, "Create id=%u", other.number) + 2 * sim->program.call_time;
    CALL(sim, &other, 0, "Start id=%u", other.number);
    work(sim, &other);
    work(sim, first);
    int64_t ended = CALL(sim, &other, 0, "Exit id=%d", FIRST_HANDLE);
    CALL(sim, first, ended, "Join id=%d", FIRST_HANDLE);
}

/* Steps among ranks */

static void meet_all(struct simulation *sim, const char *verb)
{
    int64_t last = 0;
    for (uint32_t i = 0; i < sim->program.ranks; i++)
        last = PL_MAX(last, sim->teams[i]->now);
    for (uint32_t i = 0; i < sim->program.ranks; i++)
        CALL(sim, sim->teams[i], last, "%s", verb);
}

static void pass_flags(struct simulation *sim)
{
    uint32_t ranks = sim->program.ranks;
    int64_t written[MOST_RANKS];
    for (uint32_t i = 0; i < sim->program.ranks; i++)
        written[(i + 1) % ranks] =
            CALL(sim, sim->teams[i], 0, "Put peer=%u bytes=8 at=64", (i + 1) % ranks);
    for (uint32_t i = 0; i < sim->program.ranks; i++)
        CALL(sim, sim->teams[i], written[i], "Watch bytes=8 at=64");
    meet_all(sim, "Barrier");
}

static void open_epochs(struct simulation *sim)
{
    uint32_t ranks = sim->program.ranks;
    int64_t posted[MOST_RANKS];
    int64_t completed[MOST_RANKS];
    for (uint32_t i = 0; i < sim->program.ranks; i++)
        posted[i] = CALL(sim, sim->teams[i], 0, "Post peer=%u", (i + ranks - 1) % ranks);
    for (uint32_t i = 0; i < sim->program.ranks; i++) {
        uint32_t target = (i + 1) % ranks;
        CALL(sim, sim->teams[i], posted[target], "Access peer=%u", target);
        work(sim, sim->teams[i]);
        CALL(sim, sim->teams[i], 0, "Put peer=%u bytes=800 deferred", target);
        completed[target] = CALL(sim, sim->teams[i], 0, "Complete peer=%u", target);
    }
    for (uint32_t i = 0; i < sim->program.ranks; i++)
        CALL(sim, sim->teams[i], completed[i], "Drain peer=%u", (i + ranks - 1) % ranks);
}

static void pass_remote_lock(struct simulation *sim)
{
    uint32_t lock = ++sim->names;
    CALL(sim, sim->teams[0], 0, "RemoteLock at=%u", lock);
    meet_all(sim, "Fence");
    int64_t released = 0;
    for (uint32_t i = 0; i < sim->program.ranks; i++) {
        if (i)
            CALL(sim, sim->teams[i], released, "RemoteLock at=%u", lock);
        work(sim, sim->teams[i]);
        released = CALL(sim, sim->teams[i], 0, "RemoteUnlock at=%u", lock);
    }
}

static void take_step(struct simulation *sim, uint32_t choice)
{
    static team_step *const bodies[] = {share_loops, pass_locks, race_for_lock, broadcast,
                                        run_tasks};
    static void (*const among_ranks[])(struct simulation *) = {pass_flags, open_epochs,
                                                               pass_remote_lock};
    choice %= PL_COUNT(bodies) + 1 + PL_COUNT(among_ranks);
    for (uint32_t i = 0; i < sim->program.ranks; i++) {
        work(sim, sim->teams[i]);
        if (choice < PL_COUNT(bodies))
            run_region(sim, sim->teams[i], bodies[choice]);
        else if (choice == PL_COUNT(bodies))
            create_and_join(sim, sim->teams[i]);
    }
    if (choice > PL_COUNT(bodies))
        among_ranks[choice - PL_COUNT(bodies) - 1](sim);
}

static double write_program(struct hybrid_program program, pl_buffer *script)
{
    struct simulation *sim = &(struct simulation){program, script, program.seed};
    for (uint32_t rank = 0; rank < sim->program.ranks; rank++) {
        for (uint32_t i = 0; i < sim->program.threads; i++)
            sim->teams[rank][i] = (struct thread){rank, i};
    }
    for (uint32_t round = 0; round < program.rounds; round++) {
        uint64_t choices = ~program.seed;
        for (sim->step = 1; sim->step <= program.steps; sim->step++) {
            sim->function = random_below(&choices, 3);
            take_step(sim, random_below(&choices, UINT32_MAX));
        }
    }
    meet_all(sim, "Finalize");
    for (uint32_t rank = 0; rank < sim->program.ranks; rank++) {
        for (uint32_t i = 1; i < program.threads; i++)
            pl_buffer_printf(script, "r%u.%u %ld end\n", rank, i, sim->teams[rank][i].now);
    }
    return (double)sim->teams[0]->now;
}

struct hybrid_program random_hybrid_program(uint64_t seed)
{
    struct hybrid_program program = {seed, .rounds = 2, .call_time = (int64_t)(seed % 2)};
    program.ranks = 1 + random_below(&seed, MOST_RANKS);
    program.threads = 2 + random_below(&seed, MOST_THREADS - 1);
    program.steps = 3 + random_below(&seed, 5);
    return program;
}

double simulate_hybrid(struct hybrid_program program)
{
    PL_AUTO_BUFFER script = {0};
    return write_program(program, &script);
}

double given_hybrid_program(struct hybrid_program program)
{
    PL_AUTO_BUFFER script = {0};
    double time = write_program(program, &script);
    given_plan(program.plan, pl_buffer_text(&script));
    return time;
}
