#include "graph/build.h"

#include "graph/feed.h"
#include "trace/share.h"

/* Processes take turns of so many events, and members exchange after so many turns. Any order would
 * match alike; this one keeps few operations waiting for their partners. */
enum {
    TURN = 256,
    TURNS_PER_ROUND = 16,
    ROUNDS_PER_REPORT = 64,
    CALLS_WORTH_A_THREAD = 10000,
    ANSWERS_THAT_SHOW_A_HABIT = 3,
    PARTS_THAT_SHOW_A_HABIT = 10, /* of a thread's time, of which one is claimed work */
};

struct build {
    struct pl_graph *graph;
    struct pl_orders *orders;
    pl_progress *progress;
    struct pl_fed_thread *threads;
    uint32_t *member_of_rank, *lane_of_rank;
    uint64_t unmatched_messages, unmatched_collectives;
    bool lacked_room;
};

struct reading {
    PL_ARRAY(struct pl_process_reader) processes;
    pl_heap order;
    int64_t slice_mask;
};

static double calls_of(const struct pl_process *process)
{
    double calls = 0;
    PL_EACH (thread, process->threads)
        PL_EACH (site, thread->state->fold.sites)
            calls += (double)pl_excess(site->calls, site->failed_polls);
    return calls;
}

static void start_reading(struct pl_feeder *feeder, struct reading *reading)
{
    struct pl_matcher *matcher = &feeder->matcher;
    int64_t awaits_writes = 0;
    double lengths = 0;
    double calls = 0;
    double length = (double)pl_run_length(matcher->run);
    PL_EACH (each, matcher->run->processes) {
        const struct pl_process *process = *each;
        struct pl_lane *lanes = matcher->graph->lanes.at;
        if (!process->threads.count || !pl_owns(matcher->team, &lanes[process->threads.at->index]))
            continue;
        awaits_writes |= pl_awaits_writes(process);
        lengths += length;
        calls += calls_of(process);
        pl_heap_push(&reading->order, INT64_MIN, (uint32_t)reading->processes.count);
        pl_process_reader_init(PL_APPEND(reading->processes), matcher->run, process);
        PL_EACH (thread, process->threads) {
            struct pl_fed_thread *fed = &feeder->threads[thread->index];
            fed->chosen_peer = fed->first_answered = PL_NO_PEER;
            pl_timeline_init(&fed->timeline, matcher->run, thread, &lanes[thread->index],
                             matcher->spill);
        }
    }
    pl_team_reduce(matcher->team, PL_REDUCE_MAX, &awaits_writes, 1);
    feeder->handovers.awaits_writes = awaits_writes;
    reading->slice_mask = pl_slice_mask(matcher->team, lengths, calls, TURN);
}

static void finish_process(struct pl_feeder *feeder, struct pl_process_reader *reader)
{
    PL_EACH (each, reader->threads) {
        const struct pl_run_thread *thread = each->event.thread;
        const struct pl_process *process = thread->process;
        struct pl_timeline *timeline = &feeder->threads[thread->index].timeline;
        pl_timeline_finish(timeline, each);
        if (!timeline->lane->facts.is_whole || process->profile_lost || process->pulse.stop_errno)
            feeder->matcher.rank_is_cut[process->rank] = 1;
    }
    pl_process_reader_deinit(reader);
}

static void take_turn(struct pl_feeder *feeder, struct reading *reading)
{
    struct pl_process_reader *reader = &reading->processes.at[reading->order.at[0].index];
    const struct pl_event *event = NULL;
    for (int i = 0;
         i < TURN && !feeder->matcher.spill->error && (event = pl_next_process_event(reader)); i++)
        pl_feed(feeder, event);
    if (event) {
        pl_heap_retime_first(&reading->order, event->start & reading->slice_mask);
    } else {
        finish_process(feeder, reader);
        pl_heap_pop(&reading->order);
    }
}

/* Returns once every member has read all, and no letter is under way. */
static void read_in_rounds(struct pl_feeder *feeder, struct reading *reading, pl_progress *progress)
{
    struct pl_matcher *matcher = &feeder->matcher;
    double length = progress ? (double)pl_run_length(matcher->run) + 1 : 0;
    struct pl_rounds rounds = PL_FIRST_ROUND;
    for (uint64_t count = 1;; count++) {
        for (int i = 0; i < TURNS_PER_ROUND && rounds.may_work && reading->order.count; i++)
            take_turn(feeder, reading);
        int64_t position = reading->order.count ? reading->order.at[0].time : INT64_MAX;
        if (progress && reading->order.count && count % ROUNDS_PER_REPORT == 0)
            progress("matching messages", (double)PL_MAX(position, 0) / length);
        bool goes_on = pl_team_round(matcher->team, &rounds, position);
        pl_read_letters(matcher);
        pl_play_moments_before(matcher, rounds.slowest);
        if (!goes_on)
            return;
    }
}

static void add_up(struct build *build, struct pl_matcher *matcher)
{
    int64_t sums[] = {(int64_t)pl_count_unmatched_messages(matcher),
                      (int64_t)pl_count_unmatched_meetings(matcher), matcher->spill->error != NULL};
    int64_t most[] = {pl_bounded_time(matcher->largest_eager), -INT64_MAX, 0};
    for (size_t i = 0; i < matcher->run->threads.count; i++) {
        struct pl_lane *lane = &build->graph->lanes.at[i];
        if (!pl_owns(matcher->team, lane))
            continue;
        if (lane->facts.bounds_run && !lane->facts.is_whole)
            most[1] = PL_MAX(most[1], -lane->facts.traced_until);
        lane->facts.is_awaited = lane->links.count;
        most[2] |= build->threads[i].answers >= ANSWERS_THAT_SHOW_A_HABIT ||
                   ((lane->facts.is_spawned || build->threads[i].claims_among_ranks) &&
                    build->threads[i].claimed >
                        (lane->facts.end - lane->facts.begin) / PARTS_THAT_SHOW_A_HABIT);
    }
    pl_team_reduce(matcher->team, PL_REDUCE_SUM, sums, PL_COUNT(sums));
    pl_team_reduce(matcher->team, PL_REDUCE_MAX, most, PL_COUNT(most));
    if (matcher->team->own && !matcher->run->team)
        return;
    build->unmatched_messages = (uint64_t)sums[0];
    build->unmatched_collectives = (uint64_t)sums[1];
    build->lacked_room = sums[2];
    build->graph->eager_limit = (double)PL_MAX(most[0], PL_SURELY_EAGER);
    build->graph->traced_until = -most[1];
    build->graph->balances_itself = most[2];
}

static void build_part(struct pl_team *team, void *context)
{
    struct build *build = context;
    struct pl_graph *graph = build->graph;
    const struct pl_run *run = graph->run;
    PL_AUTO_FREE int64_t *rank_is_cut = pl_alloc(run->size, sizeof *rank_is_cut);
    struct pl_feeder feeder = {.matcher = {run, graph, team, &graph->spills.at[team->own],
                                           build->member_of_rank,
                                           .orders = {build->orders->watch, build->orders->cells},
                                           .rank_is_cut = rank_is_cut},
                               .handovers.lane_of_rank = build->lane_of_rank,
                               .threads = build->threads};
    feeder.matcher.handovers = &feeder.handovers;
    struct reading reading = {0};
    start_reading(&feeder, &reading);
    read_in_rounds(&feeder, &reading, team->own ? NULL : build->progress);
    pl_end_open_messages(&feeder.matcher);
    read_in_rounds(&feeder, &reading, NULL);
    pl_team_reduce(team, PL_REDUCE_MAX, rank_is_cut, run->size);
    add_up(build, &feeder.matcher);
    pl_orders_gather(&feeder.matcher.orders, run, team, build->orders);
    pl_matcher_deinit(&feeder.matcher);
    pl_handovers_deinit(&feeder.handovers);
    pl_map_deinit(&feeder.requests);
    pl_map_deinit(&feeder.turns);
    PL_RELEASE(reading.processes);
    PL_RELEASE(reading.order);
}

/* Gives each lane to a member, and returns their number. Threads get ranges of ranks with about as
 * many calls in each. */
static uint32_t divide(struct build *build)
{
    const struct pl_run *run = build->graph->run;
    double all = 0;
    for (size_t i = 0; i < run->processes.count && !run->team; i++)
        all += calls_of(run->processes.at[i]);
    double threads = PL_MIN(1 + all / CALLS_WORTH_A_THREAD, (double)run->processes.count);
    uint32_t members = run->team ? run->team->size : pl_core_count();
    members = run->team || members < threads ? members : (uint32_t)threads;
    double before = 0;
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        double calls = run->team ? 0 : calls_of(process);
        double place = (before + calls / 2) / (all + 1) * members;
        uint32_t member = run->team ? process->reader : (uint32_t)PL_MIN(place, members - 1);
        before += calls;
        if (!process->number)
            build->member_of_rank[process->rank] = member;
        PL_EACH (thread, process->threads)
            PL_PUSH(build->graph->lanes, (struct pl_lane){.member = member});
    }
    for (uint32_t member = 0; member < members; member++) {
        PL_PUSH(build->graph->lanes, (struct pl_lane){.member = member});
        pl_spill_init(PL_APPEND(build->graph->spills), run->team ? 1 : members);
    }
    return members;
}

static void build_all(struct build *build, const struct pl_run *run)
{
    struct pl_graph *graph = build->graph;
    *graph = (struct pl_graph){run};
    PL_AUTO_FREE struct pl_fed_thread *threads = pl_alloc(run->threads.count, sizeof *threads);
    PL_AUTO_FREE uint32_t *member_of_rank = pl_alloc(run->size, sizeof *member_of_rank);
    PL_AUTO_FREE uint32_t *lane_of_rank = pl_alloc(run->size, sizeof *lane_of_rank);
    memset(lane_of_rank, UINT8_MAX, run->size * sizeof *lane_of_rank);
    PL_EACH (thread, run->threads)
        if (pl_is_first_thread(*thread))
            lane_of_rank[(*thread)->process->rank] = (*thread)->index;
    build->lane_of_rank = lane_of_rank;
    build->threads = threads;
    build->member_of_rank = member_of_rank;
    uint32_t members = divide(build);
    if (run->team)
        build_part(run->team, build);
    else
        pl_team_of_threads(members, build_part, build);
    PL_COLLECT_VALUES(graph, graph->lanes.at, facts);
}

void pl_graph_build_share(struct pl_graph *graph, struct pl_run *run, struct pl_cursor arguments)
{
    struct pl_orders orders = {.watch = (enum pl_order_watch)pl_cursor_varint(&arguments)};
    orders.cells = pl_cursor_varint(&arguments);
    pl_clocks_read(run, arguments);
    build_all(&(struct build){graph, &orders}, run);
}

static struct pl_error *find_error(struct build *build)
{
    PL_EACH (spill, build->graph->spills)
        if (spill->error)
            return pl_errorf("%s", spill->error->message);
    return build->lacked_room ? pl_errorf("another process of the analysis ran out of room; set "
                                          "TMPDIR to a larger local disk")
                              : NULL;
}

struct pl_error *pl_graph_build(struct pl_graph *graph, const struct pl_run *run,
                                struct pl_orders *orders, pl_progress *progress)
{
    struct build build = {graph, orders ? orders : &(struct pl_orders){0}, progress};
    PL_AUTO_BUFFER arguments = {0};
    pl_buffer_varint(&arguments, build.orders->watch);
    pl_buffer_varint(&arguments, build.orders->cells);
    pl_clocks_write(run, &arguments);
    pl_give_order(run->team, PL_ORDER_BUILD, arguments.at, arguments.count);
    build_all(&build, run);
    PL_EACH (thread, run->threads) {
        const struct pl_process *process = (*thread)->process;
        pl_notice(&graph->notices, "damaged_files",
                  graph->lanes.at[(*thread)->index].facts.is_damaged && !process->damaged,
                  "the trace of rank %u is damaged, and ends early; its profile is whole",
                  process->rank);
    }
    pl_notice(&graph->notices, "unmatched_messages", build.unmatched_messages,
              "# message(s) had a send and no receive in the trace, or the other way round");
    pl_notice(&graph->notices, "unmatched_collectives", build.unmatched_collectives,
              "# collective(s) lacked some ranks in the trace; no wait is counted there");
    return find_error(&build);
}
