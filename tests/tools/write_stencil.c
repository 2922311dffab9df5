/* Usage: write-stencil RUN RANKS STEPS
 *
 * Writes the run of an invented job, larger than a small machine could record. Its ranks form a
 * torus 32 wide. A step has ten calls: eight transfers with the neighbours, a wait for them, and an
 * allreduce. A patch of slow ranks drifts across the torus. */
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "base/team.h"
#include "exchange/draft.h"
#include "format/manifest.h"
#include "format/records.h"
#include "trace/symbol_store.h"

#define MODULE "/invented/stencil"

enum {
    WIDTH = 32,
    SIDES = 4,
    BOOT_NS = 1000000000,
    CALL_NS = 400,
    LATENCY_NS = 9000,
    SAMPLE_NS = 2000000,
    BLOCK_BYTES = 64 << 10
};

enum site {
    IRECV,
    ISEND,
    WAITALL,
    ALLREDUCE,
    SITES
};

enum place {
    IN_UPDATE = SITES,
    IN_FLUXES,
    IN_RESIDUAL,
    PLACES
};

/* Innermost first. */
static const struct pl_location STACKS[PLACES][3] = {
#define AT(function, line, first)                       \
    {                                                   \
        function, "stencil.c", "stencil.c", line, first \
    }
    {AT("exchange", 22, 18), AT("step", 61, 58), AT("main", 80, 70)},
    {AT("exchange", 24, 18), AT("step", 61, 58), AT("main", 80, 70)},
    {AT("exchange", 26, 18), AT("step", 61, 58), AT("main", 80, 70)},
    {AT("residual", 54, 48), AT("step", 62, 58), AT("main", 80, 70)},
    {AT("update", 43, 39), AT("step", 60, 58), AT("main", 80, 70)},
    {AT("fluxes", 34, 30), AT("step", 59, 58), AT("main", 80, 70)},
    {AT("residual", 52, 48), AT("step", 62, 58), AT("main", 80, 70)},
};

static const int64_t DATE_NS = 1000000000000000000;

static struct {
    const char *run;
    uint64_t ranks, steps;
    uint64_t *starts; /* of each step, and then the end */
} job;

struct rank {
    uint32_t number;
    uint64_t now, unsampled;
    pl_buffer bytes;
    struct pl_stack_memory stack;
    struct pl_op last[SITES][2][2 * SIDES];
    size_t last_count[SITES][2];
};

static void check(struct pl_error *error)
{
    if (error) {
        fprintf(stderr, "write-stencil: %s\n", error->message);
        exit(1);
    }
}

static uint32_t neighbour(uint32_t rank, int side)
{
    uint32_t row = rank - rank % WIDTH;
    return side < 2 ? row + (rank + (side ? 1 : WIDTH - 1)) % WIDTH
                    : (uint32_t)((rank + (side == 2 ? WIDTH : job.ranks - WIDTH)) % job.ranks);
}

static uint64_t flux_time(uint32_t rank, uint64_t step)
{
    double progress = (double)step / (double)job.steps;
    uint32_t row = rank / WIDTH;
    double x = (double)(rank % WIDTH) / WIDTH - 0.3 - 0.3 * progress;
    double y = (double)row * WIDTH / (double)job.ranks - 0.2 - 0.6 * progress;
    return 300000 + pl_hash(rank, step) % 30000 +
           (uint64_t)(500000 / pow(1 + 40 * (x * x + y * y), 2));
}

enum {
    UPDATE_NS = 450000,
    RESIDUAL_NS = 80000
};

/* From the start of the step. */
static uint64_t halo_end(uint32_t rank, uint64_t step)
{
    uint64_t latest = flux_time(rank, step);
    for (int side = 0; side < SIDES; side++) {
        uint64_t other = flux_time(neighbour(rank, side), step);
        latest = PL_MAX(latest, other);
    }
    return latest + UPDATE_NS + UINT64_C(4) * SIDES * CALL_NS + LATENCY_NS;
}

static uint64_t frame_of(const struct pl_location *location)
{
    return pl_frame(1, location->line);
}

static void add_stack(struct rank *rank, int place)
{
    uint64_t frames[3];
    for (size_t i = 0; i < PL_COUNT(frames); i++)
        frames[i] = frame_of(&STACKS[place][i]);
    PL_ADD_RECORD(&rank->bytes, pl_put_stack(out, frames, PL_COUNT(frames), &rank->stack));
}

/* `since` is the time from the last event to the start of this work. */
static void compute(struct rank *rank, enum place place, uint64_t since, uint64_t length)
{
    for (rank->unsampled += length; rank->unsampled >= SAMPLE_NS;) {
        rank->unsampled -= SAMPLE_NS;
        PL_ADD_RECORD(&rank->bytes, pl_put_sample(out, PL_RECORD_SAMPLE,
                                                  since + length - rank->unsampled, SAMPLE_NS));
        add_stack(rank, (int)place);
    }
}

static void add_event(struct rank *rank, enum site site, bool leaving, uint64_t time,
                      const struct pl_op *ops, size_t count)
{
    struct pl_op *last = rank->last[site][leaving];
    bool is_new = count != rank->last_count[site][leaving];
    for (size_t i = 0; i < count; i++)
        is_new |= !pl_same_op(&ops[i], &last[i]);
    PL_ADD_RECORD(&rank->bytes, leaving ? pl_put_leave(out, is_new, time - rank->now)
                                        : pl_put_enter(out, site, is_new, time - rank->now));
    if (is_new)
        PL_ADD_RECORD(&rank->bytes,
                      pl_put_ops(out, ops, count, last, rank->last_count[site][leaving]));
    for (size_t i = 0; i < count; i++)
        last[i] = ops[i];
    rank->last_count[site][leaving] = count;
    rank->now = time;
}

static void add_step(struct rank *rank, uint64_t step)
{
    uint64_t fluxes = flux_time(rank->number, step);
    compute(rank, IN_FLUXES, 0, fluxes);
    compute(rank, IN_UPDATE, fluxes, UPDATE_NS);
    uint64_t time = rank->now + fluxes + UPDATE_NS;
    struct pl_op ends[2 * SIDES];
    for (int i = 0; i < 2 * SIDES; i++, time += UINT64_C(2) * CALL_NS) {
        bool sends = i >= SIDES;
        struct pl_op op = {.code = sends ? PL_OP_SEND : PL_OP_RECEIVE,
                           .flags = PL_NONBLOCKING,
                           .group = 1,
                           .peer = (int32_t)neighbour(rank->number, i % SIDES),
                           .bytes = i % SIDES < 2 ? 2048 : 4000};
        add_event(rank, sends ? ISEND : IRECV, false, time, &op, 1);
        add_event(rank, sends ? ISEND : IRECV, true, time + CALL_NS, NULL, 0);
        ends[i] = sends
                      ? (struct pl_op){.code = PL_OP_COMPLETED}
                      : (struct pl_op){.code = PL_OP_RECEIVED, .peer = op.peer, .bytes = op.bytes};
        ends[i].extra = (uint64_t)(2 * SIDES - i);
    }
    add_event(rank, WAITALL, false, time, NULL, 0);
    add_event(rank, WAITALL, true, job.starts[step] + halo_end(rank->number, step), ends,
              PL_COUNT(ends));
    compute(rank, IN_RESIDUAL, 0, RESIDUAL_NS);
    struct pl_op sum = {.code = PL_OP_COLLECTIVE,
                        .flags = PL_SYNCHRONOUS,
                        .detail = PL_SHAPE_ALL_TO_ALL,
                        .group = 1,
                        .peer = PL_NO_PEER,
                        .bytes = 8,
                        .extra = 8};
    add_event(rank, ALLREDUCE, false, rank->now + RESIDUAL_NS, &sum, 1);
    add_event(rank, ALLREDUCE, true, job.starts[step + 1], NULL, 0);
}

static struct pl_clock_reading reading_at(uint64_t time)
{
    return (struct pl_clock_reading){time, (int64_t)time, DATE_NS + (int64_t)time};
}

static void store(struct pl_log *log, uint32_t stream, pl_buffer *bytes)
{
    check(pl_log_records(log, stream, bytes->at, bytes->count, false));
    check(pl_log_commit(log));
    bytes->count = 0;
}

static void define_rank(struct pl_log *log, struct rank *rank)
{
    static const char *const names[] = {"MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"};
    static const unsigned kinds[] = {PL_KIND_RECEIVE, PL_KIND_SEND, PL_KIND_COMPLETION,
                                     PL_KIND_COLLECTIVE};
    uint32_t size = (uint32_t)job.ranks;
    PL_ADD_RECORD(&rank->bytes, pl_put_figure(out, PL_FIGURE_JOB_SIZE, size));
    PL_ADD_RECORD(&rank->bytes, pl_put_figure(out, PL_FIGURE_RANK, rank->number));
    PL_ADD_RECORD(&rank->bytes, pl_put_module(out, 1, MODULE, ""));
    PL_ADD_RECORD(&rank->bytes,
                  pl_put_group(out, &(struct pl_group_facts){1, 1, rank->number, size}));
    PL_ADD_RECORD(&rank->bytes, pl_put_members(out, 1, &(struct pl_member_run){0, 1, size}, 1));
    store(log, PL_DEFINITION_STREAM, &rank->bytes);
    PL_ADD_RECORD(&rank->bytes, pl_put_mark(out, PL_RECORD_BEGIN, BOOT_NS));
    for (int site = 0; site < SITES; site++) {
        PL_ADD_RECORD(&rank->bytes, pl_put_site(out, kinds[site], names[site]));
        add_stack(rank, site);
    }
}

static void write_rank(size_t index, void *unused)
{
    (void)unused;
    struct rank rank = {(uint32_t)index, BOOT_NS, pl_hash(index, 0) % SAMPLE_NS};
    struct pl_identity identity = {.version = PL_FORMAT_VERSION,
                                   .tick_source = PL_TICKS_MONOTONIC,
                                   .start = reading_at(BOOT_NS),
                                   .launcher_rank = -1,
                                   .launcher_size = -1,
                                   .pid = 100 + (int32_t)index,
                                   .host = "invented",
                                   .program = "stencil"};
    PL_AUTO_FREE char *stem = pl_format("%s/" PL_PROCESS_DIRECTORY "/p%zu", job.run, index);
    struct pl_log *log = NULL;
    check(pl_log_create(stem, &identity, UINT64_MAX, &log));
    define_rank(log, &rank);
    for (uint64_t step = 0; step < job.steps; step++) {
        add_step(&rank, step);
        if (rank.bytes.count >= BLOCK_BYTES)
            store(log, 1, &rank.bytes);
    }
    PL_ADD_RECORD(&rank.bytes, pl_put_mark(out, PL_RECORD_END, 0));
    store(log, 1, &rank.bytes);
    pl_log_pulse(log, (struct pl_pulse){reading_at(rank.now), .exited = true, .gone = true}, NULL,
                 0);
    check(pl_log_finish(log));
    pl_log_destroy(log);
    pl_buffer_deinit(&rank.bytes);
}

static void write_symbols(void)
{
    struct pl_symbol_store *symbols = pl_symbol_store_open(job.run, DATE_NS);
    uint32_t file = pl_symbol_file(symbols, MODULE, "");
    for (size_t place = 0; place < PLACES; place++)
        for (const struct pl_location *at = STACKS[place]; at < STACKS[place] + 3; at++)
            pl_symbol_define(symbols, file, pl_frame_address(frame_of(at)),
                             (struct pl_location_span){at, 1});
    check(pl_symbol_store_save(symbols));
    pl_symbol_store_destroy(symbols);
}

int main(int argc, char **argv)
{
    if (argc != 4 || !pl_parse_count(argv[2], &job.ranks) || !pl_parse_count(argv[3], &job.steps) ||
        !job.ranks || job.ranks % WIDTH)
        check(pl_errorf("give RUN RANKS STEPS, with ranks a multiple of %d", WIDTH));
    if (mkdir(job.run = argv[1], 0777) != 0)
        check(pl_system_errorf("cannot make %s", job.run));
    check(pl_manifest_create(
        job.run, &(struct pl_manifest){"stencil", .trace_limit = UINT64_MAX, .started_ns = DATE_NS,
                                       .has_status = true, .keeps_sources = true}));
    job.starts = pl_alloc(job.steps + 1, sizeof *job.starts);
    job.starts[0] = BOOT_NS;
    for (uint64_t step = 0; step < job.steps; step++) {
        uint64_t latest = 0;
        for (uint32_t rank = 0; rank < job.ranks; rank++) {
            uint64_t end = halo_end(rank, step);
            latest = PL_MAX(latest, end);
        }
        job.starts[step + 1] = job.starts[step] + latest + RESIDUAL_NS + UINT64_C(3) * LATENCY_NS;
    }
    pl_run_tasks(job.ranks, write_rank, NULL);
    write_symbols();
    return 0;
}
