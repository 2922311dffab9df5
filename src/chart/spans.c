#include "chart/spans.h"

#include "analysis/call_summary.h"
#include "graph/waiting.h"
#include "trace/events.h"

enum {
    MOST_ARROWS = 64, /* of one call */
    /* A lane's chunks lie far apart, and each may bring in a huge page. */
    NODES_PER_EVICTION = 1 << 11
};

/* A function is typical of a stretch if it has this much of its time. */
static const double TYPICAL_SHARE = 0.6;

struct cutter {
    const struct pl_makeup *makeup;
    struct pl_event_reader reader;
    struct pl_tree_writer tree;
    struct pl_visit visit;
    int64_t now;
    struct pl_cell held; /* a part of a gap, which the next may lengthen */
    uint32_t *typical;   /* a path for each stretch */
    pl_buffer details;
};

/* The deepest path that is typical. `shares` has a zero for each path, and is left so. */
static uint32_t find_typical(const struct pl_makeup *makeup, const struct pl_piece *piece,
                             float *shares)
{
    const struct pl_path *paths = makeup->paths->nodes.at;
    const struct pl_part *parts = &makeup->parts.at[piece->first_part];
    uint32_t deepest = PL_NONE;
    for (uint32_t i = 0; i < piece->part_count; i++)
        for (uint32_t path = parts[i].seen_in; path != PL_NONE; path = paths[path].parent)
            if ((shares[path] += (float)parts[i].share) >= TYPICAL_SHARE &&
                (deepest == PL_NONE || paths[path].depth > paths[deepest].depth))
                deepest = path;
    for (uint32_t i = 0; i < piece->part_count; i++)
        for (uint32_t path = parts[i].seen_in; path != PL_NONE; path = paths[path].parent)
            shares[path] = 0;
    return deepest;
}

static void release_held(struct cutter *cutter)
{
    if (cutter->held.length)
        pl_add_span(&cutter->tree, &cutter->held);
    cutter->held.length = 0;
}

static void add_to_gap(struct cutter *cutter, int64_t until, enum pl_doing doing, unsigned flags,
                       uint32_t path)
{
    const struct pl_node *node = cutter->visit.node;
    uint32_t head = pl_span_head(doing, flags | (node->gap_is_critical ? PL_CELL_CRITICAL : 0));
    until = PL_MIN(until, node->start);
    if (until <= cutter->now)
        return;
    if (cutter->held.head != head || cutter->held.path != path)
        release_held(cutter);
    cutter->held.head = head;
    cutter->held.path = path;
    cutter->held.length += until - cutter->now;
    cutter->now = until;
}

/* A sample stands for the time up to half way to the next. In a gap in which the thread was also
 * blocked, it stands only for its own weight, and the rest is taken for sleep. */
static void cut_gap(struct cutter *cutter, const struct pl_asides *asides)
{
    const struct pl_run_thread *thread = cutter->reader.event.thread;
    const struct pl_clock *clock = cutter->reader.clock;
    const struct pl_node *node = cutter->visit.node;
    uint32_t typical = cutter->typical[node->stretch];
    double blocked = (double)asides->pauses[0][PL_PAUSE_ASLEEP] * clock->ns_per_tick;
    double gap = (double)(node->start - cutter->now);
    enum pl_doing rest =
        blocked > gap / (asides->sightings.count ? 10 : 2) ? PL_DOES_SLEEP : PL_DOES_COMPUTE;
    PL_EACH (seen, asides->sightings) {
        uint32_t path = pl_stack_place(cutter->makeup->paths, thread, seen->stack).path;
        int64_t end = pl_thread_time(clock, thread, seen->ticks);
        if (seen->is_sleep || rest == PL_DOES_SLEEP) {
            int64_t length = pl_bounded_time((double)seen->weight * clock->ns_per_tick);
            add_to_gap(cutter, end - length, rest, PL_CELL_TYPICAL, typical);
        } else if (seen == &PL_LAST(asides->sightings)) {
            end = node->start;
        } else if (!seen[1].is_sleep) {
            end += (pl_thread_time(clock, thread, seen[1].ticks) - end) / 2;
        }
        add_to_gap(cutter, end, seen->is_sleep ? PL_DOES_SLEEP : PL_DOES_COMPUTE, 0, path);
    }
    add_to_gap(cutter, node->start, rest, PL_CELL_TYPICAL, typical);
}

static void add_to_call(struct cutter *cutter, int64_t until, uint32_t head, uint32_t path)
{
    struct pl_cell span = {PL_MAX(until - cutter->now, 0),
                           head | (cutter->details.count ? PL_CELL_DETAILED : 0), path,
                           .details = {(const char *)cutter->details.at, cutter->details.count}};
    pl_add_span(&cutter->tree, &span);
    cutter->now += span.length;
    cutter->details.count = 0;
}

static void describe_call(struct cutter *cutter, const struct pl_event *event)
{
    const struct pl_node *node = cutter->visit.node;
    struct pl_call_summary call = pl_summarise_call(event->ops, event->op_count);
    uint64_t bytes = event->mishap ? 0 : call.bytes_sent + call.bytes_received + call.file_bytes;
    if (call.peer < 0 && !bytes && !node->edge_count)
        return;
    pl_buffer_varint(&cutter->details, call.peer < 0 ? 0 : (uint64_t)call.peer + 1);
    pl_buffer_varint(&cutter->details, bytes);
    for (uint32_t i = 0, arrows = 0; i < node->edge_count && arrows < MOST_ARROWS; i++) {
        const struct pl_edge *edge = pl_edge_of(&cutter->visit, i);
        if (edge->pattern != PL_PATTERN_LATE_SENDER)
            continue;
        pl_buffer_varint(&cutter->details, edge->source.thread);
        pl_buffer_varint(&cutter->details, (uint64_t)PL_MAX(node->end - edge->source.start, 0));
        pl_buffer_varint(&cutter->details, (uint64_t)pl_bounded_time(edge->bytes));
        arrows++;
    }
}

static enum pl_doing doing_of(const struct pl_node *node, unsigned kind)
{
    return pl_starts_or_ends_runtime(kind)           ? PL_DOES_START_OR_END
           : node->is_idle || kind == PL_KIND_ASLEEP ? PL_DOES_SLEEP
           : kind == PL_KIND_IO                      ? PL_DOES_IO
           : pl_is_moment(kind)                      ? PL_DOES_COMPUTE
                                                     : PL_DOES_TRANSFER;
}

static void cut_call(struct cutter *cutter, const struct pl_event *event)
{
    const struct pl_node *node = cutter->visit.node;
    uint32_t path = pl_site_path(cutter->makeup->paths, event->thread, event->site);
    enum pl_doing doing = doing_of(node, event->thread->state->decoder.sites.at[event->site].kind);
    unsigned critical = node->call_is_critical ? PL_CELL_CRITICAL : 0;
    struct pl_waiting waiting = pl_waiting_of(&cutter->visit, PL_WHOLE_RUN);
    for (const struct pl_wait *wait = waiting.waits; wait < waiting.waits + 2; wait++) {
        if (!wait->edge || wait->until <= cutter->now)
            continue;
        if (doing == PL_DOES_START_OR_END) {
            if (critical)
                add_to_call(cutter, wait->until, pl_span_head(doing, 0), path);
            continue;
        }
        pl_buffer_varint(&cutter->details, wait->edge->pattern);
        pl_buffer_varint(&cutter->details, wait->edge->source.thread);
        add_to_call(cutter, wait->until,
                    pl_span_head(PL_DOES_WAIT, wait->edge == waiting.binding ? critical : 0), path);
    }
    if (doing == PL_DOES_COMPUTE && node->end <= cutter->now)
        return;
    describe_call(cutter, event);
    add_to_call(cutter, node->end, pl_span_head(doing, critical), path);
}

static const struct pl_event *next_call(struct pl_event_reader *reader)
{
    const struct pl_event *event = pl_next_event(reader);
    while (event && event->failed_polls)
        event = pl_next_event(reader);
    return event;
}

/* The lane has a node for each call of the trace, and then those that are no calls. */
static void cut_node(struct cutter *cutter)
{
    const struct pl_stretch *stretch =
        &cutter->visit.lane->stretches.at[cutter->visit.node->stretch];
    const struct pl_event *event = stretch->is_untraced ? NULL : next_call(&cutter->reader);
    if (stretch->is_untraced)
        add_to_gap(cutter, INT64_MAX, PL_DOES_UNKNOWN, 0, PL_NONE);
    else
        cut_gap(cutter, &cutter->reader.asides);
    release_held(cutter);
    if (event && event->site == stretch->after)
        cut_call(cutter, event);
}

struct pl_tree pl_write_spans(const struct pl_makeup *makeup, uint32_t index,
                              struct pl_page_writer *pages)
{
    struct pl_graph *graph = makeup->graph;
    struct pl_lane *lane = &graph->lanes.at[index];
    PL_AUTO_FREE uint32_t *typical = pl_alloc(lane->stretches.count, sizeof *typical);
    PL_AUTO_FREE float *shares = pl_alloc(makeup->paths->nodes.count, sizeof *shares);
    for (size_t i = 0; i < lane->stretches.count; i++)
        typical[i] =
            find_typical(makeup, &makeup->pieces.at[makeup->first_piece.at[index] + i], shares);
    struct cutter cutter = {makeup, .tree.pages = pages, .visit = {lane, .lane_index = index},
                            .now = lane->facts.begin, .typical = typical};
    pl_event_reader_init(&cutter.reader, graph->run, graph->run->threads.at[index]);
    cutter.reader.keeps_all_sightings = true;
    for (struct pl_visit *visit = &cutter.visit; visit->index < lane->nodes.count; visit->index++) {
        visit->node = PL_SPILL_AT(lane->nodes, visit->index);
        cut_node(&cutter);
        visit->first_edge += visit->node->edge_count;
        if ((visit->index + 1) % NODES_PER_EVICTION == 0 || visit->index + 1 == lane->nodes.count)
            pl_spill_evict(&graph->spills.at[lane->member]);
    }
    pl_event_reader_deinit(&cutter.reader);
    pl_buffer_deinit(&cutter.details);
    return pl_finish_tree(&cutter.tree, lane->facts.begin);
}
