/* Makes ranks and threads of sorted events.
 *
 * A slice that overlaps another without nesting goes to a further lane of its thread, which becomes
 * a thread of its own. So every slice keeps its length. */

#include "base/parse.h"
#include "base/text.h"
#include "exchange/chrome/reader.h"
#include "exchange/nest.h"

enum {
    MOST_LANES = 64,
    MOST_AT_ONCE = 256, /* events of one instant that are put in order together */
    /* Many writers round the start and the length to this, each by itself. */
    ROUNDING_NS = 1000,
    WORLD = 1,
    EVENTS_PER_PROGRESS = 1 << 16
};

struct lane {
    struct pl_nest nest;
    /* For each open slice, its end; or -1 - the end of the nearest around it that has one. */
    PL_ARRAY(int64_t) ends;
    bool follows_call; /* the last slice at the top was an operation */
};

struct builder {
    struct pl_chrome_trace *trace;
    struct pl_draft *draft;
    int64_t origin;
    struct pl_chrome_track *process;
    const struct pl_chrome_track *thread;
    PL_ARRAY(struct lane) lanes;
    PL_ARRAY(struct pl_chrome_event) instant;
    int32_t *ranks; /* all of them, in order */
    bool has_world;
};

/* Ranks and streams */

static int by_order(const void *left, const void *right)
{
    const struct pl_chrome_track *a = *(struct pl_chrome_track *const *)left;
    const struct pl_chrome_track *b = *(struct pl_chrome_track *const *)right;
    return a->order != b->order ? PL_COMPARE(a->order, b->order) : PL_COMPARE(a, b);
}

typedef PL_ARRAY(struct pl_chrome_track *) track_list;

static track_list list_in_order(struct pl_chrome_track *tracks, size_t count)
{
    track_list list = {0};
    for (size_t i = 0; i < count; i++)
        if (tracks[i].start <= tracks[i].end)
            PL_PUSH(list, &tracks[i]);
    PL_SORT(list, by_order);
    return list;
}

/* Names such as "rank 3" give the ranks if each process has its own. Else the ids' order does. */
static void number_tracks(struct builder *builder)
{
    struct pl_chrome_trace *trace = builder->trace;
    track_list list = list_in_order(trace->processes.at, trace->processes.count);
    struct pl_map named PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (process, list) {
        const char *name = (*process)->name;
        uint64_t rank;
        if (name && !strncasecmp(name, "rank ", 5) && pl_parse_count(name + 5, &rank) &&
            rank < 1 << 20)
            pl_map_set(&named, (*process)->number = (uint32_t)rank, 0, 0);
        builder->origin = PL_MIN(builder->origin, (*process)->start);
    }
    for (uint32_t i = 0; i < list.count; i++) {
        list.at[i]->number = named.count == list.count ? list.at[i]->number : i;
        builder->draft->size = PL_MAX(builder->draft->size, list.at[i]->number + 1);
    }
    PL_RELEASE(list);
    list = list_in_order(trace->threads.at, trace->threads.count);
    PL_EACH (thread, list)
        (*thread)->number = ++trace->processes.at[(*thread)->process].threads;
    PL_RELEASE(list);
}

/* Lanes */

static int64_t time_of(const struct builder *builder, int64_t time)
{
    return (int64_t)PL_MIN((uint64_t)time - (uint64_t)builder->origin, UINT64_C(1) << 57);
}

static struct lane *add_lane(struct builder *builder, uint32_t stream, int64_t time)
{
    PL_EXTEND(builder->lanes, builder->lanes.count + 1);
    pl_nest_begin(&PL_LAST(builder->lanes).nest, builder->draft, stream, time);
    return &PL_LAST(builder->lanes);
}

static int64_t limit_of(const struct lane *lane)
{
    int64_t end = lane->ends.count ? PL_LAST(lane->ends) : INT64_MAX;
    return end < 0 ? -1 - end : end;
}

static void leave(struct lane *lane, int64_t time, uint32_t routine)
{
    lane->follows_call = pl_nest_call(&lane->nest);
    pl_nest_leave(&lane->nest, time, routine);
    lane->ends.count = lane->nest.open.count;
}

/* Ends the slices that end before `time`. */
static void catch_up(struct lane *lane, int64_t time)
{
    while (limit_of(lane) < time) {
        lane->nest.scribe.draft->gaps[PL_GAP_NESTING] += PL_LAST(lane->ends) < 0;
        leave(lane, limit_of(lane), PL_NONE);
    }
}

/* Outside all slices a thread is idle, unless the trace shows only its calls to other ranks. */
static void rest_until(struct lane *lane, int64_t time, bool comes_to_call)
{
    struct pl_scribe *scribe = &lane->nest.scribe;
    if (lane->ends.count || time <= scribe->time || comes_to_call || lane->follows_call)
        return;
    struct pl_draft *draft = scribe->draft;
    uint32_t idle = pl_routine_named(draft, PL_OUTSIDE_SLICES);
    pl_scribe_sighting(scribe, PL_RECORD_SLEEP,
                       pl_draft_path(draft, PL_NONE, idle, (struct pl_line){0}),
                       (struct pl_line){0}, time, (uint64_t)(time - scribe->time));
}

/* An `end` of -1 is not known. */
static void enter(struct lane *lane, int64_t time, int64_t end, uint32_t routine)
{
    rest_until(lane, time, lane->nest.scribe.draft->routines.at[routine].model.kind_and_traits);
    PL_PUSH(lane->ends, end < 0 ? -1 - limit_of(lane) : PL_MIN(end, limit_of(lane)));
    pl_nest_enter(&lane->nest, time, routine, (struct pl_line){0});
}

static bool makes_room(struct lane *lane, int64_t start, int64_t end)
{
    catch_up(lane, start + 1);
    for (int64_t limit; (limit = limit_of(lane)) < end; leave(lane, start, PL_NONE)) {
        if (end - limit <= limit - start)
            return end - limit <= ROUNDING_NS;
        if (limit - start > ROUNDING_NS)
            return false;
    }
    return true;
}

static void add_slice(struct builder *builder, const struct pl_chrome_event *event)
{
    int64_t end = event->time + PL_MIN(event->length, INT64_C(1) << 57);
    size_t index = 0;
    while (index < builder->lanes.count && !makes_room(&builder->lanes.at[index], event->time, end))
        index++;
    if (index == MOST_LANES) {
        builder->draft->gaps[PL_GAP_CROWDING]++;
        return;
    }
    if (index == builder->lanes.count)
        add_lane(builder, ++builder->process->threads, event->time);
    builder->draft->gaps[PL_GAP_OVERLAPS] += index > 0;
    enter(&builder->lanes.at[index], event->time, end, event->routine);
}

/* An end is for the innermost slice that has none of its own, whatever its name. */
static void add_end(struct lane *lane, const struct pl_chrome_event *event)
{
    size_t open = lane->ends.count;
    size_t lowest = pl_excess(open, PL_DEEPEST_DRAFT_PATH);
    while (open > lowest && lane->ends.at[open - 1] >= 0)
        open--;
    lane->nest.scribe.draft->gaps[PL_GAP_NESTING] += open == lowest;
    while (open > lowest && lane->ends.count >= open)
        leave(lane, event->time, PL_NONE);
}

/* Between processes a flow is a message, and within one a task. A thread that was idle until a
 * flow came has waited for it. */
static void add_flow(struct builder *builder, struct lane *lane,
                     const struct pl_chrome_event *event)
{
    bool starts = event->type == PL_CHROME_FLOW_START;
    struct pl_op ops[2] = {{.code = starts ? PL_OP_SPAWN : PL_OP_RUN,
                            .detail = PL_SPAWNED_TASK,
                            .extra = event->flow}};
    unsigned kind = (starts ? PL_KIND_TASK : PL_KIND_WAIT) | PL_LOCAL;
    if (event->peer != event->process) {
        ops[0] = ops[1] =
            (struct pl_op){.code = PL_OP_RECEIVED,
                           .peer = (int32_t)builder->trace->processes.at[event->peer].number,
                           .tag = (int32_t)(event->flow & INT32_MAX),
                           .bytes = event->bytes};
        ops[0].code = starts ? PL_OP_SEND : PL_OP_RECEIVE;
        ops[0].flags = starts ? PL_BUFFERED : 0;
        ops[0].group = WORLD;
        kind = starts ? PL_KIND_SEND : PL_KIND_RECEIVE;
        if (!builder->has_world)
            pl_define_group(builder->draft,
                            &(struct pl_group_facts){WORLD, WORLD, builder->process->number,
                                                     builder->draft->size},
                            builder->ranks);
        builder->has_world = true;
    }
    if (starts)
        rest_until(lane, event->time, false);
    int64_t start = starts || lane->ends.count ? event->time : lane->nest.scribe.time;
    pl_nest_operate(&lane->nest, start, event->time, starts ? "(flow out)" : "(flow in)", kind, ops,
                    kind == PL_KIND_RECEIVE ? 2 : 1);
}

static void add_other(struct builder *builder, const struct pl_chrome_event *event)
{
    struct lane *lane = builder->lanes.at;
    catch_up(lane, event->time + (event->type == PL_CHROME_BEGIN));
    if (event->type == PL_CHROME_BEGIN) {
        enter(lane, event->time, -1, event->routine);
    } else if (event->type == PL_CHROME_END) {
        add_end(lane, event);
    } else if (event->type == PL_CHROME_COUNTER) {
        rest_until(lane, event->time, false);
        pl_nest_set_counter(&lane->nest, event->time,
                            builder->draft->routines.at[event->routine].name, event->value);
    } else {
        add_flow(builder, lane, event);
    }
}

/* Instants */

/* In an unsorted file, the end of one slice may stand after the beginning of the next. */
static void bring_ends_forward(struct builder *builder, size_t first)
{
    struct pl_chrome_event *events = builder->instant.at;
    const struct pl_nest *nest = &builder->lanes.at->nest;
    for (size_t open = nest->open.count; open; open--, first++) {
        size_t place = first;
        while (place < builder->instant.count &&
               (events[place].type > PL_CHROME_END ||
                events[place].routine != nest->open.at[open - 1].routine))
            place++;
        if (place == builder->instant.count || events[place].type != PL_CHROME_END)
            return;
        bool passes_slice = false;
        for (size_t i = first; i < place; i++)
            passes_slice |= events[i].type <= PL_CHROME_END;
        if (!passes_slice) {
            first = place;
            continue;
        }
        struct pl_chrome_event end = events[place];
        memmove(events + first + 1, events + first, (place - first) * sizeof *events);
        events[first] = end;
    }
}

/* The complete slices come first, from the longest. They begin after the last end of this instant,
 * and before its other flows, which lie in them. */
static void add_instant(struct builder *builder)
{
    struct pl_chrome_event *events = builder->instant.at;
    size_t count = builder->instant.count;
    size_t slices = PL_COUNT_LEADING(builder->instant, event, event->type == PL_CHROME_SLICE);
    if (count - slices > 1)
        bring_ends_forward(builder, slices);
    size_t later = slices;
    for (size_t i = slices; i < count; i++) {
        bool wakes = events[i].type == PL_CHROME_FLOW_END && i == later;
        later = events[i].type <= PL_CHROME_END || wakes ? i + 1 : later;
    }
    for (size_t i = slices; i < later; i++)
        add_other(builder, &events[i]);
    for (size_t i = 0; i < slices; i++)
        add_slice(builder, &events[i]);
    for (size_t i = later; i < count; i++)
        add_other(builder, &events[i]);
    builder->instant.count = 0;
}

/* A process lasts as long as its first thread. */
static const struct pl_chrome_track *life_of(const struct builder *builder)
{
    return builder->thread->number == 1 ? builder->process : builder->thread;
}

static void end_thread(struct builder *builder)
{
    PL_EACH (lane, builder->lanes) {
        int64_t end = lane == builder->lanes.at ? time_of(builder, life_of(builder)->end) : 0;
        while (limit_of(lane) < INT64_MAX)
            catch_up(lane, limit_of(lane) + 1);
        lane->follows_call = false;
        rest_until(lane, end, false);
        pl_nest_end(&lane->nest, end);
        PL_RELEASE(lane->ends);
    }
    builder->lanes.count = 0;
}

static void begin_thread(struct builder *builder, const struct pl_chrome_event *event)
{
    struct pl_chrome_track *process = &builder->trace->processes.at[event->process];
    if (process != builder->process) {
        if (builder->process)
            pl_end_process(builder->draft);
        pl_begin_process(builder->draft, process->number, false, NULL,
                         time_of(builder, process->start));
        if (process->name)
            pl_define_property(builder->draft, "process", process->name);
        builder->process = process;
        builder->has_world = false;
    }
    builder->thread = &builder->trace->threads.at[event->thread];
    PL_AUTO_FREE char *key = pl_format("thread %u", builder->thread->number - 1);
    if (builder->thread->name && !pl_equal(builder->thread->name, key))
        pl_define_property(builder->draft, key, builder->thread->name);
    add_lane(builder, builder->thread->number, time_of(builder, life_of(builder)->start));
}

void pl_build_chrome_threads(struct pl_chrome_trace *trace)
{
    struct builder builder = {trace, trace->draft, INT64_MAX};
    number_tracks(&builder);
    builder.ranks = pl_alloc(builder.draft->size, sizeof *builder.ranks);
    for (uint32_t rank = 0; rank < builder.draft->size; rank++)
        builder.ranks[rank] = (int32_t)rank;
    uint64_t done = 0;
    for (struct pl_chrome_event event; pl_sorter_next(&trace->events, &event);) {
        event.time = time_of(&builder, event.time);
        bool is_new_thread = builder.thread != &trace->threads.at[event.thread];
        if (builder.instant.count && (is_new_thread || builder.instant.count == MOST_AT_ONCE ||
                                      event.time != builder.instant.at->time))
            add_instant(&builder);
        if (is_new_thread) {
            end_thread(&builder);
            begin_thread(&builder, &event);
        }
        PL_PUSH(builder.instant, event);
        if (++done % EVENTS_PER_PROGRESS == 0 && builder.draft->progress)
            builder.draft->progress("writing the run", (double)done / (double)trace->event_count);
    }
    if (builder.process) {
        add_instant(&builder);
        end_thread(&builder);
        pl_end_process(builder.draft);
    }
    PL_RELEASE(builder.lanes);
    PL_RELEASE(builder.instant);
    free(builder.ranks);
}
