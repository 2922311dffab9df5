#include "graph/timeline.h"

/* A loop that polls and sleeps for this much of its time does nothing else. */
static const double IDLE_SHARE = 0.8;

enum {
    MOMENT_NS = 1000000
};

void pl_timeline_init(struct pl_timeline *timeline, const struct pl_run *run,
                      const struct pl_run_thread *thread, struct pl_lane *lane,
                      struct pl_spill *spill)
{
    const struct pl_clock *clock = pl_clock_of(run, thread);
    int64_t begin = pl_thread_time(clock, thread, thread->begin);
    *timeline = (struct pl_timeline){thread, clock, lane, spill, begin, begin, 0, PL_NONE};
    PL_EXTEND(timeline->likely, thread->state->decoder.sites.count + 1);
    lane->facts = (struct pl_lane_facts){.begin = begin, .opening = PL_NONE, .closing = PL_NONE};
}

static double nanoseconds(const struct pl_timeline *timeline, uint64_t ticks)
{
    return (double)ticks * timeline->clock->ns_per_tick;
}

/* One class for all gaps below 8 us, and then four for each doubling. */
PL_HOT uint32_t length_class(int64_t length)
{
    if (length < 1 << 13)
        return 0;
    uint32_t exponent = 63 - (uint32_t)__builtin_clzll((uint64_t)length);
    return 4 * exponent + (uint32_t)(length >> (exponent - 2) & 3);
}

PL_HOT uint32_t find_stretch(struct pl_timeline *timeline, uint32_t after, uint32_t class)
{
    struct pl_lane *lane = timeline->lane;
    uint32_t *guess = &timeline->likely.at[timeline->last_site + 1];
    struct pl_stretch *stretch = *guess ? &lane->stretches.at[*guess - 1] : NULL;
    if (PL_UNLIKELY(!stretch || stretch->after != after || stretch->length_class != class)) {
        stretch = PL_FIND_OR_ADD(lane->stretches, timeline->stretch_index,
                                 pl_pair(timeline->last_site, after), class);
        stretch->before = timeline->last_site;
        stretch->after = after;
        stretch->length_class = class;
        stretch->kind_after = after == PL_NONE
                                  ? PL_KIND_SHUTDOWN
                                  : (uint8_t)timeline->thread->state->decoder.sites.at[after].kind;
        *guess = (uint32_t)(stretch - lane->stretches.at) + 1;
    }
    return *guess - 1;
}

static void add_ingredient(struct pl_timeline *timeline, struct pl_ingredient more)
{
    struct pl_ingredient *all =
        PL_FIND_OR_ADD(timeline->lane->ingredients, timeline->ingredient_index,
                       pl_pair(more.stretch, more.id), more.seen);
    more.amount += all->amount;
    *all = more;
}

void pl_timeline_add_polls(struct pl_timeline *timeline, const struct pl_event *event)
{
    timeline->lane->facts.calls += event->failed_polls;
    timeline->lane->facts.has_partners = true;
    timeline->last_seen = PL_MAX(timeline->last_seen, event->end);
    if (timeline->polls.count == 4 * (size_t)PL_MAX_POLL_SITES)
        timeline->polls.count = 0;
    PL_PUSH(timeline->polls, *event);
}

/* The failed polls that lead up to a call. */
struct loop {
    const struct pl_event *own; /* those of the call's site, or NULL */
    bool is_idle;               /* nothing was done but poll and sleep */
    uint64_t start_ticks;
};

/* Sets the extra's fields on polls. An idle loop lasts as long as it must, so it is all part of the
 * call. Work between polls stays in the gap. */
static struct loop find_loop(const struct pl_timeline *timeline, const struct pl_event *call,
                             const struct pl_asides *asides, struct pl_extra *extra)
{
    struct loop loop = {.start_ticks = UINT64_MAX};
    int64_t start = call->start;
    double idle = 0;
    bool spinning = true;
    PL_EACH (polls, timeline->polls) {
        if (polls->site == call->site && polls->start < call->start && call->op_count)
            loop.own = polls;
        start = PL_MIN(start, polls->start);
        loop.start_ticks = PL_MIN(loop.start_ticks, polls->start_ticks);
        idle += (double)polls->inside;
        spinning &= polls->spinning;
    }
    if (!loop.own)
        return loop;
    PL_EACH (sighting, asides->sightings)
        if (sighting->is_sleep && sighting->ticks > loop.start_ticks)
            idle += nanoseconds(timeline, sighting->weight);
    /* A few polls in a row may have long work after them. */
    double length = (double)(call->start - start);
    double polled = (double)(timeline->last_seen - start);
    loop.is_idle = idle >= IDLE_SHARE * length || (spinning && polled >= IDLE_SHARE * length);
    int64_t stretch = call->start - loop.own->start;
    int64_t waiting = loop.is_idle                             ? stretch
                      : spinning && timeline->polls.count == 1 ? loop.own->end - loop.own->start
                                                               : loop.own->inside;
    extra->lead = loop.is_idle ? call->start - start : PL_MIN(waiting, stretch);
    extra->lead = PL_MAX(PL_MIN(extra->lead, call->start - timeline->last_end), 0);
    extra->polled_for = (float)(loop.is_idle ? call->start - start : stretch);
    extra->polled_share = (float)waiting / (float)stretch;
    return loop;
}

/* Moves up to `wanted` out of `*left`. */
static int64_t take(int64_t *left, double wanted)
{
    int64_t taken = pl_bounded_time(wanted + 0.5);
    taken = PL_MAX(PL_MIN(taken, *left), 0);
    *left -= taken;
    return taken;
}

/* Takes sleeps and polls out of `*left`, and returns the time asleep. */
static int64_t add_ingredients(struct pl_timeline *timeline, const struct pl_node *node,
                               const struct pl_asides *asides, struct loop loop, int64_t *left)
{
    int64_t slept = 0;
    PL_EACH (sighting, asides->sightings) {
        if (loop.is_idle && sighting->ticks > loop.start_ticks)
            continue;
        double amount = nanoseconds(timeline, sighting->weight);
        if (sighting->is_sleep)
            slept += (int64_t)(amount = (double)take(left, amount));
        add_ingredient(timeline, (struct pl_ingredient){node->stretch,
                                                        sighting->is_sleep ? PL_SEEN_SLEEPING
                                                                           : PL_SEEN_RUNNING,
                                                        sighting->stack, amount});
    }
    PL_EACH (polls, timeline->polls)
        if (!loop.is_idle && polls != loop.own)
            add_ingredient(timeline,
                           (struct pl_ingredient){node->stretch, PL_SEEN_POLLING, polls->site,
                                                  (double)take(left, (double)polls->inside)});
    return slept;
}

static double cost_of_polls(const struct pl_timeline *timeline, struct loop loop)
{
    /* In a loop that only polls, the cost of measuring means fewer polls and no more time. */
    double count = 0;
    PL_EACH (polls, timeline->polls)
        count += loop.is_idle || polls->spinning ? 0 : (double)polls->failed_polls;
    return count * pl_costs_of(timeline->clock, timeline->thread->process).poll;
}

static void describe(struct pl_timeline *timeline, struct pl_node *node,
                     const struct pl_asides *asides, struct loop loop, struct pl_extra extra)
{
    int64_t left[2] = {node->start - timeline->last_end, node->end - node->start};
    /* Pauses in an idle loop were noted for the gap. */
    double in_gap = loop.is_idle ? (double)left[0] / (double)(left[0] + extra.lead + 1) : 1;
    struct pl_stretch *stretch = &timeline->lane->stretches.at[node->stretch];
    extra.off_cpu[0] = add_ingredients(timeline, node, asides, loop, &left[0]);
    for (int part = 0; part < 2; part++) {
        double pauses[PL_PAUSE_COUNT];
        for (int cause = 0; cause < PL_PAUSE_COUNT; cause++)
            pauses[cause] =
                nanoseconds(timeline, asides->pauses[part][cause]) * (part ? 1 : in_gap);
        extra.measuring[part] = take(&left[part], pauses[PL_PAUSE_MEASURING]);
        extra.switched_out[part] = take(&left[part], pauses[PL_PAUSE_SWITCHED_OUT]);
        int64_t asleep = take(&left[part], pauses[PL_PAUSE_ASLEEP]);
        extra.off_cpu[part] += extra.switched_out[part] + asleep;
        stretch->asleep += part ? 0 : (double)asleep;
    }
    stretch->running += (double)(left[0] + extra.switched_out[0]);
    timeline->switched_out += extra.switched_out[0];
    extra.measuring[0] += pl_bounded_time(cost_of_polls(timeline, loop));
    *PL_SPILL_APPEND(timeline->spill, timeline->lane->extras) = extra;
    node->extra = timeline->lane->extras.count;
    timeline->polls.count = 0;
}

PL_HOT struct pl_node *add_node(struct pl_timeline *timeline, const struct pl_event *call,
                                const struct pl_asides *asides)
{
    struct pl_node *node = PL_SPILL_APPEND(timeline->spill, timeline->lane->nodes);
    bool is_plain = !asides->any && !timeline->polls.count;
    struct pl_extra extra;
    struct loop loop;
    node->start = PL_MAX(call->start, timeline->last_end);
    node->end = PL_MAX(call->end, node->start);
    if (PL_UNLIKELY(!is_plain)) {
        extra = (struct pl_extra){0};
        loop = find_loop(timeline, call, asides, &extra);
        node->start -= extra.lead;
    }
    int64_t gap = node->start - timeline->last_end;
    node->stretch = find_stretch(timeline, call->site, length_class(gap));
    if (PL_LIKELY(is_plain))
        timeline->lane->stretches.at[node->stretch].running += (double)gap;
    else
        describe(timeline, node, asides, loop, extra);
    timeline->last_end = node->end;
    timeline->last_seen = PL_MAX(timeline->last_seen, node->end);
    timeline->last_site = call->site;
    return node;
}

struct pl_node *pl_timeline_add_call(struct pl_timeline *timeline, const struct pl_event *event)
{
    struct pl_lane_facts *facts = &timeline->lane->facts;
    uint32_t index = timeline->lane->nodes.count;
    int64_t gap = event->start - timeline->last_end;
    struct pl_node *node = add_node(timeline, event, event->asides);
    const struct pl_site_facts *site = &timeline->thread->state->decoder.sites.at[event->site];
    bool is_unfinished = event->mishap == PL_OP_UNFINISHED;
    node->call_is_fixed = is_unfinished || site->kind == PL_KIND_ASLEEP;
    node->is_idle = is_unfinished && site->kind != PL_KIND_ASLEEP && pl_is_parked(timeline->thread);
    facts->has_partners |= !(site->traits & PL_LOCAL);
    /* A program of two models starts one runtime straight after the other. */
    if (PL_UNLIKELY(site->kind == PL_KIND_STARTUP) && facts->closing == PL_NONE &&
        (facts->opening == PL_NONE ||
         (facts->opening + 1 == index && gap < node->end - node->start + MOMENT_NS)))
        facts->opening = index;
    else if (PL_UNLIKELY(site->kind == PL_KIND_SHUTDOWN || is_unfinished) &&
             facts->closing == PL_NONE)
        facts->closing = index;
    facts->calls += !timeline->thread->holes.count || event->site != timeline->thread->hole_site;
    return node;
}

/* What lies past the trace is one gap, of which only the number of calls is known. */
static void add_untraced(struct pl_timeline *timeline, int64_t end)
{
    struct pl_lane *lane = timeline->lane;
    double calls = -(double)lane->facts.calls;
    PL_EACH (site, timeline->thread->state->fold.sites)
        calls += (double)site->calls;
    struct pl_costs costs = pl_costs_of(timeline->clock, timeline->thread->process);
    int64_t length = PL_MAX(end - timeline->last_end, 0);
    *PL_SPILL_APPEND(timeline->spill, lane->nodes) =
        (struct pl_node){timeline->last_end + length, timeline->last_end + length,
                         .stretch = (uint32_t)lane->stretches.count, .gap_is_fixed = true,
                         .extra = lane->extras.count + 1};
    PL_PUSH(lane->stretches,
            (struct pl_stretch){PL_NONE, PL_NONE, .is_untraced = true, .running = (double)length});
    timeline->last_end += length;
    PL_SPILL_APPEND(timeline->spill, lane->extras)->measuring[0] =
        take(&length, calls * PL_MIN(costs.inside + costs.outside, costs.poll));
}

void pl_timeline_finish(struct pl_timeline *timeline, const struct pl_event_reader *reader)
{
    const struct pl_run_thread *thread = timeline->thread;
    struct pl_lane_facts *facts = &timeline->lane->facts;
    int64_t end = pl_thread_time(timeline->clock, thread, thread->end);
    int64_t reached = pl_thread_time(timeline->clock, thread,
                                     PL_MAX(reader->stream.decoder.at.time, thread->begin));
    facts->is_damaged = reader->stream.damaged;
    facts->is_whole = thread->trace_is_whole && !facts->is_damaged;
    const struct pl_run_thread *first = thread->process->threads.at;
    bool outlives_first = facts->is_spawned && !thread->ending.needed && thread->end > first->end &&
                          pl_is_first_thread(first);
    facts->bounds_run = pl_is_first_thread(thread) || facts->has_partners || outlives_first;
    facts->bounds_parallel_part = pl_is_first_thread(thread) || outlives_first;
    reached = facts->is_whole ? end : reached;
    reached = PL_MAX(reached, timeline->last_seen);
    facts->closing = PL_MIN(facts->closing, timeline->lane->nodes.count);
    add_node(timeline, &(struct pl_event){.site = PL_NONE, .start = reached, .end = reached},
             &reader->asides);
    facts->traced_until = timeline->last_end;
    if (!facts->is_whole)
        add_untraced(timeline, end);
    facts->end = timeline->last_end;
    PL_RELEASE(timeline->polls);
    PL_RELEASE(timeline->likely);
    pl_map_deinit(&timeline->stretch_index);
    pl_map_deinit(&timeline->ingredient_index);
}
