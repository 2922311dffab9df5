#include "support/simulator.h"

#include <stdio.h>

#include "base/text.h"
#include "support/random.h"

enum {
    LONGEST_WORK = 40000,
    EAGER = 8,
    RENDEZVOUS = 100000,
    /* Groups: 1 has all ranks, and 2 and 3 the even and the odd. */
    SECOND_THREADS = 4,
};

struct rank {
    int64_t now;
    int64_t posts[2]; /* the starts of the step's first calls */
    uint32_t requests;
};

struct simulation {
    struct program program;
    struct rank *ranks;
    uint32_t thread, step;
    uint64_t shape_seed, work_seed; /* the first starts again in each round */
    pl_buffer script;
};

static int64_t inside_cost(uint32_t rank)
{
    return rank % 2;
}

static int64_t outside_cost(uint32_t rank)
{
    return (int64_t)(rank % 3) * 3001;
}

static void declare_costs(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    (void)identity;
    figures[PL_FIGURE_COST_INSIDE_CALL] = (uint64_t)inside_cost(process) * 1000000;
    figures[PL_FIGURE_COST_OUTSIDE_CALL] = (uint64_t)outside_cost(process) * 1000000;
}

static uint32_t choose(struct simulation *sim, uint32_t limit)
{
    return random_below(&sim->shape_seed, limit);
}

static bool is_alive(const struct simulation *sim, int64_t time)
{
    return !sim->program.killed_at || time < sim->program.killed_at;
}

static void write_moment(struct simulation *sim, uint32_t rank, int64_t time, const char *words)
{
    if (is_alive(sim, time))
        pl_buffer_printf(&sim->script, "r%u.%u %lld %s\n", rank, sim->thread, (long long)time,
                         words);
}

static void write_call(struct simulation *sim, uint32_t rank, uint32_t part, int64_t end,
                       const char *words)
{
    int64_t start = sim->ranks[rank].now;
    sim->ranks[rank].now = end;
    if (!is_alive(sim, start))
        return;
    pl_buffer_printf(&sim->script, "r%u.%u %lld..", rank, sim->thread, (long long)start);
    if (is_alive(sim, end))
        pl_buffer_printf(&sim->script, "%lld", (long long)end);
    pl_buffer_printf(&sim->script, " %s @main:%u\n", words, 10 + 4 * sim->step + part);
}

/* Does the work before one of a step's calls, and returns the start of that. */
static int64_t work(struct simulation *sim, uint32_t rank, uint32_t part)
{
    static const char *const functions[] = {"f0", "f1", "f2"};
    const char *function = functions[(sim->step + part + rank / 2) % 3];
    int64_t length = 2 * (1 + (int64_t)random_below(&sim->work_seed, LONGEST_WORK / 2));
    if (sim->program.halved && pl_equal(sim->program.halved, function))
        length /= 2;
    PL_AUTO_FREE char *sample = pl_format("sample @main:2>%s:5", function);
    write_moment(sim, rank, sim->ranks[rank].now + 1, sample);
    return sim->ranks[rank].now += length + (sim->program.has_costs ? outside_cost(rank) : 0);
}

/* `needed` is the last start that the call waits for. */
__attribute__((format(printf, 5, 6))) static void
call(struct simulation *sim, uint32_t rank, uint32_t part, int64_t needed, const char *format, ...)
{
    char words[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    sim->ranks[rank].requests += words[0] == 'I';
    bool is_free = sim->program.ideal_network && !pl_matches(words, "Startup Finalize Write");
    int64_t cost = sim->program.has_costs ? inside_cost(rank) : 0;
    write_call(sim, rank, part, PL_MAX(sim->ranks[rank].now, needed) + !is_free + cost, words);
}

/* Ends a request with a wait, or with a loop that only polls. */
static void complete(struct simulation *sim, uint32_t rank, uint32_t part, int64_t needed,
                     uint32_t request, bool polls)
{
    int64_t length = needed - work(sim, rank, part);
    if (polls && length > 10 && is_alive(sim, needed)) {
        PL_AUTO_FREE char *words = pl_format("Test polls=2 each=%lld", (long long)length / 2);
        write_call(sim, rank, part, needed, words);
    }
    call(sim, rank, part, needed, "%s request=%u", polls ? "Test" : "Wait", request);
}

static uint32_t message_group(const struct simulation *sim)
{
    return sim->thread ? SECOND_THREADS : 1;
}

static const char *choose_wildcard(struct simulation *sim)
{
    static const char *const words[] = {"", "", "any_peer", "any_tag", "any_peer any_tag"};
    return words[choose(sim, PL_COUNT(words))];
}

static void send_message(struct simulation *sim)
{
    uint32_t from = choose(sim, sim->program.ranks);
    uint32_t to = (from + 1 + choose(sim, sim->program.ranks - 1)) % sim->program.ranks;
    bool is_synchronous = !choose(sim, 4);
    uint32_t bytes = choose(sim, 2) ? EAGER : RENDEZVOUS;
    int64_t sent = work(sim, from, 0);
    int64_t posted = work(sim, to, 0);
    call(sim, from, 0, is_synchronous || bytes == RENDEZVOUS ? posted : 0,
         "%s peer=%u bytes=%u group=%u", is_synchronous ? "Ssend" : "Send", to, bytes,
         message_group(sim));
    call(sim, to, 0, sent, "Recv peer=%u bytes=%u group=%u %s", from, bytes, message_group(sim),
         choose_wildcard(sim));
}

static void exchange_in_ring(struct simulation *sim)
{
    uint32_t size = sim->program.ranks;
    uint32_t shift = 1 + choose(sim, size - 1);
    uint32_t bytes = choose(sim, 2) ? EAGER : RENDEZVOUS;
    bool waits_once = choose(sim, 2) && bytes == EAGER;
    bool polls = choose(sim, 2);
    const char *wildcard = choose_wildcard(sim);
    for (uint32_t rank = 0; rank < size; rank++) {
        sim->ranks[rank].posts[0] = work(sim, rank, 0);
        call(sim, rank, 0, 0, "IRecv peer=%u bytes=%u group=%u %s", (rank + size - shift) % size,
             bytes, message_group(sim), wildcard);
        sim->ranks[rank].posts[1] = work(sim, rank, 1);
        call(sim, rank, 1, 0, "ISend peer=%u bytes=%u group=%u", (rank + shift) % size, bytes,
             message_group(sim));
    }
    for (uint32_t rank = 0; rank < size; rank++) {
        uint32_t send = sim->ranks[rank].requests;
        int64_t sent = sim->ranks[(rank + size - shift) % size].posts[1];
        int64_t posted = bytes == EAGER ? 0 : sim->ranks[(rank + shift) % size].posts[0];
        if (waits_once) {
            work(sim, rank, 2);
            call(sim, rank, 2, sent, "Wait request=%u + Wait request=%u", send - 1, send);
        } else {
            complete(sim, rank, 2, sent, send - 1, polls);
            complete(sim, rank, 3, posted, send, polls);
        }
    }
}

struct meeting {
    enum {
        BARRIER,
        ALLREDUCE,
        BCAST,
        REDUCE,
        SCAN,
        NEIGHBOURS,
        SHAPE_COUNT
    } shape;
    uint32_t first, stride, root;
};

static uint32_t neighbour(const struct simulation *sim, uint32_t rank, bool is_next)
{
    return (rank + (is_next ? 1 : sim->program.ranks - 1)) % sim->program.ranks;
}

static int64_t last_needed(const struct simulation *sim, struct meeting meeting, uint32_t rank)
{
    if (meeting.shape == NEIGHBOURS)
        return sim->ranks[neighbour(sim, rank, false)].posts[0];
    int64_t last = 0;
    for (uint32_t other = meeting.first; other < sim->program.ranks; other += meeting.stride) {
        bool is_needed = meeting.shape == BCAST    ? other == meeting.root
                         : meeting.shape == REDUCE ? rank == meeting.root
                                                   : meeting.shape != SCAN || other < rank;
        last = is_needed ? PL_MAX(last, sim->ranks[other].posts[0]) : last;
    }
    return last;
}

static void meet(struct simulation *sim)
{
    static const char *const verbs[] = {"Barrier", "Allreduce", "Bcast", "Reduce", "Scan"};
    uint32_t size = sim->program.ranks;
    struct meeting meeting = {choose(sim, SHAPE_COUNT)};
    uint32_t group = meeting.shape == NEIGHBOURS ? 1 : 1 + choose(sim, 3);
    meeting.first = group == 3;
    meeting.stride = group == 1 ? 1 : 2;
    meeting.root =
        meeting.first + meeting.stride * (choose(sim, size - meeting.first) / meeting.stride);
    bool blocks = choose(sim, 3);
    bool polls = choose(sim, 2);
    for (uint32_t rank = meeting.first; rank < size; rank += meeting.stride)
        sim->ranks[rank].posts[0] = work(sim, rank, 0);
    for (uint32_t rank = meeting.first; rank < size; rank += meeting.stride) {
        int64_t needed = last_needed(sim, meeting, rank);
        bool has_root = meeting.shape == BCAST || meeting.shape == REDUCE;
        if (meeting.shape == NEIGHBOURS)
            call(sim, rank, 0, blocks ? needed : 0, "%sNeighbours + from peer=%u + to peer=%u",
                 blocks ? "" : "I", neighbour(sim, rank, false), neighbour(sim, rank, true));
        else
            call(sim, rank, 0, blocks ? needed : 0, "%s%s bytes=8 group=%u %s=%u",
                 blocks ? "" : "I", verbs[meeting.shape], group, has_root ? "root" : "unused",
                 meeting.root);
        if (!blocks)
            complete(sim, rank, 1, needed, sim->ranks[rank].requests, polls);
    }
}

/* Runs one thread of every rank, and returns the last end. */
static int64_t run_threads(struct simulation *sim)
{
    uint32_t size = sim->program.ranks;
    memset(sim->ranks, 0, size * sizeof *sim->ranks);
    for (uint32_t rank = 0; rank < size && !sim->thread; rank++) {
        sim->ranks[rank].now = sim->program.has_costs ? outside_cost(rank) : 0;
        call(sim, rank, 3, 0, "Startup");
    }
    for (uint32_t round = 0; round < sim->program.rounds; round++) {
        sim->shape_seed = sim->program.seed * 2 + sim->thread;
        for (sim->step = 1; sim->step <= sim->program.steps; sim->step++) {
            uint32_t kind = choose(sim, sim->thread ? 3 : 6);
            (kind < 2 ? send_message : kind == 2 ? exchange_in_ring : meet)(sim);
        }
    }
    int64_t last = 0;
    for (uint32_t rank = 0; rank < size; rank++) {
        int64_t start = work(sim, rank, 0);
        last = PL_MAX(last, start);
    }
    int64_t end = 0;
    for (uint32_t rank = 0; rank < size; rank++) {
        call(sim, rank, 0, sim->thread ? 0 : last, "%s", sim->thread ? "Write" : "Finalize");
        write_moment(sim, rank, sim->ranks[rank].now, "end");
        end = PL_MAX(end, sim->ranks[rank].now);
    }
    return end;
}

static double run_program(struct program program, bool writes)
{
    PL_AUTO_FREE struct rank *ranks = pl_alloc(program.ranks, sizeof *ranks);
    struct simulation sim = {program, ranks, .work_seed = ~program.seed};
    for (uint32_t parity = 0; parity < 2; parity++) {
        pl_buffer_printf(&sim.script, "group %u %u", 2 + parity, parity);
        for (uint32_t rank = parity + 2; rank < program.ranks; rank += 2)
            pl_buffer_printf(&sim.script, ",%u", rank);
        pl_buffer_printf(&sim.script, "\n");
    }
    pl_buffer_printf(&sim.script, "group %d 0-%u\n", SECOND_THREADS, program.ranks - 1);
    int64_t end = 0;
    for (; sim.thread <= program.has_threads; sim.thread++) {
        int64_t last = run_threads(&sim);
        end = PL_MAX(end, last);
    }
    if (writes)
        given_plan((struct run_plan){program.killed_at ? RUN_KILLED : RUN_FINISHED,
                                     program.trace_limit, .clock = program.clock,
                                     .adjust = program.has_costs ? declare_costs : NULL},
                   pl_buffer_text(&sim.script));
    pl_buffer_deinit(&sim.script);
    return (double)end;
}

struct program random_program(uint64_t seed)
{
    struct program program = {.seed = random_bits(&seed)};
    program.ranks = 2 + random_below(&seed, 5);
    program.steps = 4 + random_below(&seed, 8);
    program.rounds = 1 + random_below(&seed, 4);
    program.has_threads = !random_below(&seed, 3);
    return program;
}

double simulate(struct program program)
{
    return run_program(program, false);
}

double given_program(struct program program)
{
    return run_program(program, true);
}
