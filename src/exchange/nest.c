#include "exchange/nest.h"

enum {
    MOST_LATE_VALUES = 1024
};

static const struct pl_routine *routine_of(const struct pl_nest *nest,
                                           const struct pl_open_slice *slice)
{
    return &nest->scribe.draft->routines.at[slice->routine];
}

static unsigned kind_of(const struct pl_routine *routine)
{
    return routine->model.kind_and_traits & ~(unsigned)PL_TRAITS;
}

uint32_t pl_nest_path(const struct pl_nest *nest)
{
    return nest->open.count ? PL_LAST(nest->open).path : nest->base;
}

const struct pl_routine *pl_nest_call(const struct pl_nest *nest)
{
    return nest->call ? routine_of(nest, &nest->open.at[nest->call - 1]) : NULL;
}

/* Operations must be written in any case, if need be without their path. */
static uint32_t site_of_call(struct pl_nest *nest, struct pl_site_key key)
{
    uint32_t site = pl_scribe_site(&nest->scribe, key, false);
    key.path = PL_NONE;
    key.at = (struct pl_line){0};
    return site != PL_NONE ? site : pl_scribe_site(&nest->scribe, key, true);
}

static void put_counts(struct pl_nest *nest, const uint64_t *gains)
{
    size_t count = PL_MAX_COUNTERS;
    while (count && !gains[count - 1])
        count--;
    if (count)
        PL_SCRIBE(&nest->scribe, pl_put_counts(out, false, gains, count));
}

/* With `is_left`, the call will be resumed. */
static void write_call(struct pl_nest *nest, int64_t end, bool is_left)
{
    const struct pl_open_slice *slice = &nest->open.at[nest->call - 1];
    const struct pl_routine *routine = routine_of(nest, slice);
    if (routine->model.meets) {
        size_t first = nest->is_resumed;
        size_t more = 1 + (size_t)is_left;
        PL_EXTEND(nest->ops, nest->ops.count + more);
        memmove(nest->ops.at + first + more, nest->ops.at + first,
                (nest->ops.count - first - more) * sizeof *nest->ops.at);
        nest->ops.at[first] = (struct pl_op){.code = PL_OP_MEET, .tag = -1, .extra = nest->team};
        if (is_left)
            nest->ops.at[first + 1] = (struct pl_op){.code = PL_OP_UNMET};
    }
    nest->scribe.draft->gaps[PL_GAP_PARTNERS] += routine->model.has_partners && !nest->ops.count;
    uint32_t site =
        site_of_call(nest, (struct pl_site_key){slice->path, slice->at,
                                                routine->model.kind_and_traits, routine->name});
    pl_scribe_enter(&nest->scribe, site, nest->call_start, nest->ops.at, nest->ops.count);
    put_counts(nest, nest->counts);
    pl_scribe_leave(&nest->scribe, end, 0);
    memset(nest->counts, 0, sizeof nest->counts);
    nest->call = nest->ops.count = 0;
    PL_EACH (late, nest->late_values)
        pl_nest_set_counter(nest, end, late->name, late->value);
    nest->late_values.count = 0;
}

/* False if there is no room for it. */
static bool mark_scope(struct pl_nest *nest, const struct pl_open_slice *slice, int64_t time,
                       bool ends)
{
    const struct pl_routine *routine = routine_of(nest, slice);
    struct pl_site_key key = {slice->path, .name = "",
                              .kind_and_traits = routine->model.kind_and_traits | PL_LOCAL |
                                                 (ends ? PL_ENDS_SCOPE : 0)};
    if (kind_of(routine) == PL_KIND_REGION) {
        key.name = routine->name;
        key.at = slice->at;
        key.path = ends ? slice->path : nest->scribe.draft->paths.at[slice->path].parent;
    }
    uint32_t site = pl_scribe_site(&nest->scribe, key, ends);
    if (site == PL_NONE)
        return false;
    pl_scribe_enter(&nest->scribe, site, time, NULL, 0);
    pl_scribe_leave(&nest->scribe, time, 0);
    return true;
}

void pl_nest_enter(struct pl_nest *nest, int64_t time, uint32_t routine, struct pl_line at)
{
    struct pl_draft *draft = nest->scribe.draft;
    struct pl_open_slice slice = {routine, pl_nest_path(nest), at, PL_SLICE_ABSORBED};
    const struct pl_routine *call = pl_nest_call(nest);
    if (!pl_is_scope(kind_of(routine_of(nest, &slice)))) {
        if (!call) {
            slice.sort = PL_SLICE_CALL;
            nest->call = nest->open.count + 1;
            nest->call_start = time;
            nest->is_resumed = false;
        }
    } else if (!call ||
               (call->model.kind_and_traits & PL_LOCAL && nest->call == nest->open.count)) {
        if (call)
            write_call(nest, time, true);
        struct pl_open_slice scope = {routine, pl_draft_path(draft, slice.path, routine, at), at};
        if (scope.path != slice.path && mark_scope(nest, &scope, time, false))
            slice = scope;
    }
    PL_PUSH(nest->open, slice);
}

static void leave_innermost(struct pl_nest *nest, int64_t time)
{
    struct pl_open_slice slice = PL_LAST(nest->open);
    if (slice.sort == PL_SLICE_CALL)
        write_call(nest, time, false);
    else if (slice.sort == PL_SLICE_SCOPE)
        mark_scope(nest, &slice, time, true);
    if (--nest->open.count && !nest->call && PL_LAST(nest->open).sort == PL_SLICE_CALL) {
        nest->call = nest->open.count;
        nest->call_start = time;
        nest->is_resumed = true;
        PL_PUSH(nest->ops, (struct pl_op){.code = PL_OP_RESUME});
    }
}

void pl_nest_leave(struct pl_nest *nest, int64_t time, uint32_t routine)
{
    size_t place = nest->open.count;
    size_t lowest = pl_excess(place, PL_DEEPEST_DRAFT_PATH);
    while (place > lowest && routine != PL_NONE && nest->open.at[place - 1].routine != routine)
        place--;
    nest->scribe.draft->gaps[PL_GAP_NESTING] += place > lowest ? nest->open.count - place : 1;
    while (place > lowest && nest->open.count >= place)
        leave_innermost(nest, time);
}

void pl_nest_operate(struct pl_nest *nest, int64_t start, int64_t end, const char *name,
                     unsigned kind_and_traits, const struct pl_op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        nest->requests += (ops[i].flags & PL_NONBLOCKING) != 0;
        if (nest->call)
            PL_PUSH(nest->ops, ops[i]);
    }
    if (nest->call)
        return;
    uint32_t site = site_of_call(
        nest, (struct pl_site_key){pl_nest_path(nest), .kind_and_traits = kind_and_traits, name});
    pl_scribe_enter(&nest->scribe, site, start, ops, count);
    pl_scribe_leave(&nest->scribe, end, 0);
}

void pl_nest_set_counter(struct pl_nest *nest, int64_t time, const char *name, double value)
{
    struct pl_op op = {.code = PL_OP_SET, .bytes = (union pl_amount){value}.bits};
    if (!nest->call)
        pl_nest_operate(nest, time, time, name, PL_KIND_COUNTER | PL_LOCAL, &op, 1);
    else if (nest->late_values.count < MOST_LATE_VALUES)
        PL_PUSH(nest->late_values, (struct pl_late_value){name, value});
    else
        nest->scribe.draft->gaps[PL_GAP_UNUSED]++;
}

void pl_nest_count(struct pl_nest *nest, const uint64_t *gains)
{
    if (!nest->call)
        put_counts(nest, gains);
    for (size_t i = 0; nest->call && i < PL_MAX_COUNTERS; i++)
        nest->counts[i] += gains[i];
}

void pl_nest_begin(struct pl_nest *nest, struct pl_draft *draft, uint32_t stream, int64_t time)
{
    *nest = (struct pl_nest){.base = PL_NONE};
    pl_scribe_begin(&nest->scribe, draft, stream, time);
}

void pl_nest_end(struct pl_nest *nest, int64_t time)
{
    nest->scribe.draft->gaps[PL_GAP_NESTING] += nest->open.count;
    while (nest->open.count)
        leave_innermost(nest, time);
    pl_scribe_end(&nest->scribe, time);
    PL_RELEASE(nest->open);
    PL_RELEASE(nest->ops);
    PL_RELEASE(nest->late_values);
}
