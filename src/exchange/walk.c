#include "exchange/walk.h"

#include "base/heap.h"
#include "trace/stream.h"

struct walk {
    const struct pl_export *export;
    const struct pl_visitor *visitor; /* NULL while what lies before the excerpt is counted */
    void *context;
    struct pl_window window;
    struct pl_pairing pairing;
    pl_paired_ops paired;
    struct pl_map regions; /* paths, by parent and name */
};

struct walker {
    struct walk *walk;
    const struct pl_run_thread *thread;
    const struct pl_clock *clock;
    struct pl_stream stream;
    uint32_t open; /* the path of the innermost open slice */
    int64_t now;   /* the last time at which that was seen */
    bool has_started, is_shown, is_over;
    /* The call that has been read, and not yet told. */
    uint32_t site, mishap;
    int64_t start, end;
    PL_ARRAY(struct pl_op) ops;
    uint64_t pauses[2][PL_PAUSE_COUNT]; /* before it, and in it */
    PL_ARRAY(double) values;
    struct pl_map value_index;
};

char *pl_process_title(const struct pl_process *process)
{
    return process->number ? pl_format("rank %u, child %u", process->rank, process->number)
                           : pl_format("rank %u", process->rank);
}

int64_t pl_residence_time(const struct pl_export *export, const struct pl_process *process,
                          const struct pl_residence *residence)
{
    int64_t time = pl_corrected_time(&export->run->clocks.at[process->clock], residence->ticks);
    struct pl_window window = export->excerpt->window;
    return time >= PL_MAX(window.from, 0) && time <= window.to ? time : -1;
}

static int64_t time_of(const struct walker *walker, uint64_t ticks)
{
    return pl_thread_time(walker->clock, walker->thread, ticks);
}

static uint64_t length_of(const struct walker *walker, uint64_t ticks)
{
    return (uint64_t)pl_bounded_time((double)ticks * walker->clock->ns_per_tick + 0.5);
}

static const struct pl_path *node_of(const struct walker *walker, uint32_t path)
{
    return &walker->walk->export->paths->nodes.at[path];
}

static int64_t advance_to(struct walker *walker, int64_t time)
{
    time = PL_MIN(time, walker->walk->window.to);
    return walker->now = PL_MAX(walker->now, time);
}

static void enter(struct walker *walker, int64_t time, const struct pl_slice *slice)
{
    walker->walk->visitor->enter(walker->walk->context, walker->thread, advance_to(walker, time),
                                 slice);
    walker->open = slice->path;
}

static void leave(struct walker *walker, int64_t time, const struct pl_slice *slice)
{
    walker->walk->visitor->leave(walker->walk->context, walker->thread, advance_to(walker, time),
                                 slice);
    walker->open = node_of(walker, slice->path)->parent;
}

static void tell(struct walker *walker, int64_t time, const struct pl_record *record)
{
    advance_to(walker, time);
    if (walker->walk->visitor->aside)
        walker->walk->visitor->aside(walker->walk->context, walker->thread, walker->now, record);
}

static void open_down_to(struct walker *walker, uint32_t path, int64_t time)
{
    if (path == walker->open)
        return;
    open_down_to(walker, node_of(walker, path)->parent, time);
    enter(walker, time, &(struct pl_slice){path, PL_NONE});
}

static void close_up_to(struct walker *walker, uint32_t path, int64_t time)
{
    while (walker->open != path)
        leave(walker, time, &(struct pl_slice){walker->open, PL_NONE});
}

static void finish(struct walker *walker, int64_t time)
{
    if (walker->is_shown && !walker->is_over) {
        close_up_to(walker, PL_NONE, time);
        if (walker->walk->visitor->end)
            walker->walk->visitor->end(walker->walk->context, walker->thread,
                                       advance_to(walker, time));
    }
    walker->is_over = true;
}

/* Opens the slices down to `path`, for something that lasts from `start` to `end`. False if that
 * lies outside the excerpt. */
static bool move_to(struct walker *walker, uint32_t path, int64_t start, int64_t end)
{
    struct walk *walk = walker->walk;
    if (end < walk->window.from || !walk->visitor) {
        walker->is_over |= end >= walk->window.from;
        walker->open = path;
        walker->now = PL_MAX(walker->now, end);
        return false;
    }
    uint32_t common = pl_common_path(walk->export->paths, walker->open, path);
    if (!walker->is_shown) {
        walker->is_shown = true;
        walker->open = PL_NONE;
        walker->now = PL_MAX(time_of(walker, walker->thread->begin), PL_MAX(walk->window.from, 0));
        walk->visitor->begin(walk->context, walker->thread, walker->now);
        open_down_to(walker, common, walker->now);
    }
    close_up_to(walker, common, walker->now);
    if (start >= walk->window.to)
        finish(walker, start);
    else
        open_down_to(walker, path, start);
    return !walker->is_over;
}

/* They are taken to be spread evenly from `start` to `end`. */
static void tell_pauses(struct walker *walker, bool in_call, int64_t start, int64_t end)
{
    struct pl_window window = walker->walk->window;
    double inside = (double)(PL_MIN(end, window.to) - PL_MAX(start, window.from));
    for (uint32_t cause = 0; cause < PL_PAUSE_COUNT; cause++) {
        double length = (double)length_of(walker, walker->pauses[in_call][cause]);
        if (end > start)
            length *= PL_MAX(inside, 0) / (double)(end - start);
        if (length >= 1)
            tell(walker, walker->now,
                 &(struct pl_record){PL_RECORD_PAUSE, cause, .ticks = (uint64_t)length});
    }
}

static void tell_sighting(struct walker *walker, struct pl_record record)
{
    int64_t end = time_of(walker, record.time);
    int64_t start = end - (int64_t)(record.ticks = length_of(walker, record.ticks));
    if (record.type == PL_RECORD_SAMPLE && start - walker->now < (int64_t)record.ticks / 2)
        start = walker->now;
    const struct pl_paths *paths = walker->walk->export->paths;
    if (!move_to(walker, pl_stack_place(paths, walker->thread, record.id).path, start, end))
        return;
    struct pl_window window = walker->walk->window;
    if (record.type == PL_RECORD_SLEEP)
        record.ticks = (uint64_t)(PL_MIN(end, window.to) - PL_MAX(start, window.from));
    tell(walker, end, &record);
}

static void tell_counted(struct walker *walker, const struct pl_record *record, uint64_t calls,
                         int64_t start, int64_t end)
{
    uint32_t path = pl_site_path(walker->walk->export->paths, walker->thread, record->id);
    struct pl_slice slice = {path, record->id, .calls = PL_MAX(calls, 1)};
    if (!move_to(walker, node_of(walker, path)->parent, start, end))
        return;
    enter(walker, start, &slice);
    tell(walker, start, record);
    leave(walker, end, &slice);
}

/* Only a loop that does nothing else gets a length. */
static void tell_polls(struct walker *walker, const struct pl_record *record)
{
    bool spins = pl_polls_spin(record->polls, record->count);
    for (size_t i = 0; i < record->count && !walker->is_over; i++) {
        struct pl_polls polls = record->polls[i];
        polls.last_end = PL_MAX(polls.last_start, polls.last_end);
        uint64_t *const times[] = {&polls.first_start, &polls.last_start, &polls.last_end};
        uint64_t *const lengths[] = {&polls.timed_ticks, &polls.brief_ticks, &polls.min_ticks,
                                     &polls.max_ticks, &polls.off_cpu_ticks};
        for (size_t field = 0; field < PL_COUNT(times); field++)
            *times[field] = (uint64_t)PL_MAX(time_of(walker, *times[field]), 0);
        for (size_t field = 0; field < PL_COUNT(lengths); field++)
            *lengths[field] = length_of(walker, *lengths[field]);
        tell_counted(walker,
                     &(struct pl_record){PL_RECORD_POLLS, (uint32_t)polls.site,
                                         .count = record->count - 1 - i, .polls = &polls},
                     polls.count, (int64_t)(spins ? polls.first_start : polls.last_end),
                     (int64_t)polls.last_end);
    }
}

/* A region's place in the tree is known only from what ran inside it. */
static uint32_t find_region(const struct walker *walker, uint32_t around)
{
    uint64_t name = pl_hash_text(0, pl_site_name(&walker->thread->state->decoder, walker->site));
    for (;; around = node_of(walker, around)->parent) {
        uint32_t region = pl_map_get(&walker->walk->regions, around, name);
        if (region != PL_NONE || around == PL_NONE)
            return region;
    }
}

static double count_up(struct walker *walker, const struct pl_path *counter)
{
    double *value =
        PL_FIND_OR_ADD(walker->values, walker->value_index, (uintptr_t)counter->name, 0);
    PL_EACH (op, walker->ops)
        *value = (union pl_amount){.bits = op->bytes}.value + (op->code == PL_OP_ADD ? *value : 0);
    return *value;
}

static void tell_call(struct walker *walker, int64_t previous_end)
{
    struct walk *walk = walker->walk;
    const struct pl_run_thread *thread = walker->thread;
    const struct pl_site_facts *site = &thread->state->decoder.sites.at[walker->site];
    struct pl_slice slice = {pl_site_path(walk->export->paths, thread, walker->site), walker->site,
                             walker->mishap};
    enum pl_counting counting = pl_site_counting(walk->export->paths, thread, walker->site);
    bool is_scope = pl_is_scope(site->kind);
    bool begins = !is_scope || !(site->traits & PL_ENDS_SCOPE);
    uint32_t around = slice.path;
    if (is_scope && begins && site->kind != PL_KIND_FUNCTION)
        slice.path = find_region(walker, around);
    else if (is_scope && counting >= PL_ONLY_MARKS)
        slice.path = PL_NONE;
    if (site->kind == PL_KIND_COUNTER)
        slice.value = count_up(walker, node_of(walker, slice.path));
    if (slice.path != PL_NONE && begins)
        around = node_of(walker, slice.path)->parent;
    bool is_shown = move_to(walker, around, walker->start, walker->end);
    walk->paired.count = 0;
    if (!walker->is_over)
        pl_pair_call(&walk->pairing, thread, walker->ops.at, walker->ops.count,
                     slice.mishap && slice.mishap != PL_OP_UNFINISHED,
                     is_shown ? &walk->paired : NULL);
    if (!is_shown && !walker->is_over && is_scope && slice.path != PL_NONE)
        walker->open = begins ? slice.path : node_of(walker, slice.path)->parent;
    if (!is_shown)
        return;
    tell_pauses(walker, false, previous_end, walker->start);
    slice.ops = walk->paired.at;
    slice.op_count = walk->paired.count;
    if (slice.path != PL_NONE && begins)
        enter(walker, walker->start, &slice);
    if (!is_scope)
        tell_pauses(walker, true, walker->start, walker->end);
    if (slice.path != PL_NONE && (!is_scope || !begins))
        leave(walker, walker->end, &slice);
    advance_to(walker, walker->end);
}

static void tell_end(struct walker *walker)
{
    const struct pl_run_thread *thread = walker->thread;
    int64_t end = thread->trace_is_whole ? time_of(walker, thread->end) : walker->now;
    uint32_t top = walker->open;
    while (top != PL_NONE && node_of(walker, top)->parent != PL_NONE)
        top = node_of(walker, top)->parent;
    if (move_to(walker, top, end, end))
        tell_pauses(walker, false, walker->end, end);
    finish(walker, end);
}

/* Tells the gap that comes next, and reads the call after it. */
static void read_call(struct walker *walker)
{
    walker->ops.count = walker->mishap = 0;
    memset(walker->pauses, 0, sizeof walker->pauses);
    for (struct pl_record record; !walker->is_over && pl_stream_next(&walker->stream, &record);) {
        bool has_ops = record.type >= PL_RECORD_ENTER || record.type == PL_RECORD_OPS;
        if (record.type == PL_RECORD_LEAVE && record.count && pl_is_mishap(record.ops[0].code))
            walker->mishap = record.ops[0].code;
        for (size_t i = 0; has_ops && !walker->mishap && i < record.count; i++)
            PL_PUSH(walker->ops, record.ops[i]);
        if (record.type == PL_RECORD_ENTER) {
            walker->site = record.id;
            walker->start = time_of(walker, record.time);
        } else if (record.type == PL_RECORD_LEAVE) {
            walker->end = time_of(walker, record.time);
            return;
        } else if (record.type == PL_RECORD_PAUSE) {
            walker->pauses[walker->stream.decoder.at.open_site != 0][record.id] += record.ticks;
        } else if (record.type == PL_RECORD_SAMPLE || record.type == PL_RECORD_SLEEP) {
            tell_sighting(walker, record);
        } else if (record.type == PL_RECORD_POLLS) {
            tell_polls(walker, &record);
        } else if (record.type == PL_RECORD_TALLY || record.type == PL_RECORD_BUFFERED) {
            tell_counted(walker, &record, record.ticks, walker->now, walker->now);
        }
    }
    if (!walker->is_over)
        tell_end(walker);
}

static void walk_process(struct walk *walk, const struct pl_process *process)
{
    PL_AUTO_FREE struct walker *walkers = pl_alloc(process->threads.count, sizeof *walkers);
    PL_AUTO_FREE int64_t *previous_ends = pl_alloc(process->threads.count, sizeof *previous_ends);
    pl_heap turns = {0};
    pl_pair_next_process(&walk->pairing, process);
    for (uint32_t i = 0; i < process->threads.count; i++) {
        const struct pl_run_thread *thread = &process->threads.at[i];
        walkers[i] =
            (struct walker){walk, thread, pl_clock_of(walk->export->run, thread), .open = PL_NONE};
        walkers[i].now = walkers[i].end = time_of(&walkers[i], thread->begin);
        if (walkers[i].now < walk->window.to)
            pl_heap_push(&turns, walkers[i].now, i);
    }
    while (turns.count) {
        uint32_t index = turns.at[0].index;
        struct walker *walker = &walkers[index];
        if (walker->has_started)
            tell_call(walker, previous_ends[index]);
        else
            pl_stream_init(&walker->stream, walker->thread);
        walker->has_started = true;
        previous_ends[index] = walker->end;
        read_call(walker);
        if (!walker->is_over) {
            pl_heap_retime_first(&turns, walker->end);
            continue;
        }
        pl_heap_pop(&turns);
        pl_stream_deinit(&walker->stream);
        PL_RELEASE(walker->ops);
        PL_RELEASE(walker->values);
        pl_map_deinit(&walker->value_index);
    }
    PL_RELEASE(turns);
}

void pl_walk(const struct pl_export *export, const struct pl_visitor *visitor, void *context)
{
    struct walk walk = {export, NULL, context, export->excerpt->window};
    const struct pl_run *run = export->run;
    for (uint32_t path = 0; path < export->paths->nodes.count; path++) {
        const struct pl_path *node = &export->paths->nodes.at[path];
        if (node->kind == PL_KIND_REGION)
            pl_map_set(&walk.regions, node->parent, pl_hash_text(0, node->name), path);
    }
    PL_EACH (process, run->processes)
        if (walk.window.from > 0 && pl_has_rank(export->excerpt, (*process)->rank))
            walk_process(&walk, *process);
    walk.visitor = visitor;
    for (size_t i = 0; i < run->processes.count; i++) {
        if (export->progress)
            export->progress("writing the trace", (double)i / (double)run->processes.count);
        if (pl_has_rank(export->excerpt, run->processes.at[i]->rank))
            walk_process(&walk, run->processes.at[i]);
    }
    pl_pairing_deinit(&walk.pairing);
    pl_map_deinit(&walk.regions);
    PL_RELEASE(walk.paired);
}
