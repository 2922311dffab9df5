/* What happens under the name of a lock, condition, thread, task or barrier. */
#include "graph/handovers.h"

enum {
    /* A lock that nobody waits for orders nothing that a prediction should keep. */
    TAKERS_AFTER_A_WAIT = 32,
    MOST_GATHERED = 256,
    /* For each process. Past this, a new address takes the place of one that was not used lately.
     */
    MOST_TASK_DATA = 1 << 14,
    /* A join that waits for less than this part of a resting thread's life has told it to stop. */
    PARTS_OF_A_LIFE = 20,
};

static const struct pl_source NO_SOURCE = {.start = INT64_MIN};

static void forget(struct pl_handovers *handovers, uint64_t family, uint64_t name)
{
    PL_POOL_GIVE(handovers->names, pl_map_take(&handovers->name_index, family, name));
}

/* Nothing says when data has had its last task. Each address gets a second chance, as a page does.
 */
static void make_room_for_data(struct pl_handovers *handovers, uint64_t family, uint64_t address)
{
    struct pl_task_data *data =
        PL_FIND_OR_ADD(handovers->task_data, handovers->task_data_index, family, 0);
    if (data->addresses.count < MOST_TASK_DATA) {
        PL_PUSH(data->addresses, address);
        return;
    }
    for (;;) {
        uint64_t *place = &data->addresses.at[data->next++ % MOST_TASK_DATA];
        struct pl_named *named =
            &handovers->names.items.at[pl_map_get(&handovers->name_index, family, *place)];
        if (!named->is_in_use) {
            forget(handovers, family, *place);
            *place = address;
            return;
        }
        named->is_in_use = false;
    }
}

static struct pl_named *find_named(struct pl_handovers *handovers, const struct pl_moment *moment)
{
    uint32_t index = pl_map_get(&handovers->name_index, moment->name[0], moment->name[1]);
    if (index != PL_NONE) {
        handovers->names.items.at[index].is_in_use = true;
        return &handovers->names.items.at[index];
    }
    if (moment->action >= PL_TAKE_LOCK)
        return NULL;
    if (moment->action == PL_GIVE && moment->detail & PL_DEPENDENCE)
        make_room_for_data(handovers, moment->name[0], moment->name[1]);
    index = PL_POOL_TAKE(handovers->names);
    pl_map_set(&handovers->name_index, moment->name[0], moment->name[1], index);
    struct pl_named *named = &handovers->names.items.at[index];
    named->latest = named->exclusive = NO_SOURCE;
    named->heat = 0;
    named->is_in_use = false;
    named->gathered.count = 0;
    return named;
}

static void answer(struct pl_matcher *matcher, const struct pl_moment *moment,
                   struct pl_source source, enum pl_pattern pattern, unsigned flags)
{
    if (source.start != NO_SOURCE.start)
        pl_answer(matcher, moment,
                  (struct pl_edge){source, .pattern = (uint8_t)pattern, .flags = (uint8_t)flags});
}

/* Keeps the latest of each thread, and of too many threads the later ones. */
static void gather(struct pl_named *named, const struct pl_moment *moment)
{
    struct pl_moment *earliest = named->gathered.at;
    PL_EACH (each, named->gathered) {
        if (each->call.call.lane == moment->call.call.lane) {
            *each = *moment;
            return;
        }
        earliest = pl_is_later(&earliest->call.call, &each->call.call) ? each : earliest;
    }
    if (earliest && named->gathered.count == MOST_GATHERED)
        *earliest = *moment;
    else
        PL_PUSH(named->gathered, *moment);
}

static int by_lane(const void *left, const void *right)
{
    const struct pl_source *a = &((const struct pl_moment *)left)->call.call;
    const struct pl_source *b = &((const struct pl_moment *)right)->call.call;
    return PL_COMPARE(pl_pair(a->lane, a->node), pl_pair(b->lane, b->node));
}

/* One source for all of them, which are in the order of their lanes. */
static struct pl_source join(struct pl_matcher *matcher, const struct pl_moment *moments,
                             size_t count)
{
    if (count < 2)
        return count ? moments->call.call : NO_SOURCE;
    struct pl_source junction = pl_open_junction(matcher);
    for (size_t i = 0; i < count; i++)
        pl_add_input(matcher, &junction, &moments[i].call.call);
    return junction;
}

static struct pl_source join_gathered(struct pl_matcher *matcher, struct pl_named *named)
{
    PL_SORT(named->gathered, by_lane);
    return join(matcher, named->gathered.at, named->gathered.count);
}

/* Gathers the readers since the last writer. */
static void give(struct pl_named *named, const struct pl_moment *moment)
{
    const struct pl_source *source = &moment->call.call;
    bool is_shared = moment->detail & PL_SHARED;
    if (pl_is_later(source, &named->latest))
        named->latest = *source;
    if (!is_shared && pl_is_later(source, &named->exclusive))
        named->exclusive = *source;
    if (is_shared)
        gather(named, moment);
    else
        named->gathered.count = 0;
}

/* A reader follows the last writer, and a writer all readers since. */
static void take_lock(struct pl_matcher *matcher, struct pl_named *named,
                      const struct pl_moment *moment)
{
    bool is_shared = moment->detail & PL_SHARED;
    bool is_data = moment->detail & PL_DEPENDENCE;
    struct pl_source source = is_shared ? named->exclusive : named->latest;
    if (is_data || source.start > moment->call.call.start)
        named->heat = TAKERS_AFTER_A_WAIT;
    if (!named->heat)
        return;
    named->heat--;
    if (!is_shared && named->gathered.count > 1)
        source = join_gathered(matcher, named);
    answer(matcher, moment, source,
           moment->detail & PL_RESULT ? PL_PATTERN_LATE_SENDER
           : is_data                  ? PL_PATTERN_IDLE_THREAD
                                      : PL_PATTERN_LOCK,
           0);
}

/* How a thread that mostly rests is told to stop cannot be seen. Its length follows the others',
 * and so must not hold them up in a prediction. */
static void take_finished(struct pl_matcher *matcher, struct pl_named *named,
                          const struct pl_moment *moment)
{
    size_t kept = 0;
    PL_EACH (each, named->gathered) {
        int64_t waited = each->call.call.start - moment->call.call.start;
        bool was_stopped = each->amount && !(moment->detail & PL_FOLLOWS_JOIN) &&
                           waited < (int64_t)(each->amount / PARTS_OF_A_LIFE);
        if (!was_stopped && each->call.call.lane != moment->call.call.lane)
            named->gathered.at[kept++] = *each;
    }
    named->gathered.count = kept;
    answer(matcher, moment, join_gathered(matcher, named), PL_PATTERN_BARRIER, 0);
}

static void arrive(struct pl_named *named, const struct pl_moment *moment)
{
    if (!named->gathered.count || moment->call.end < named->first_end)
        named->first_end = moment->call.end;
    PL_PUSH(named->gathered, *moment);
}

static int by_round(const void *left, const void *right)
{
    const struct pl_moment *a = left;
    const struct pl_moment *b = right;
    return a->amount != b->amount ? PL_COMPARE(a->amount, b->amount) : by_lane(a, b);
}

/* With ties in time, a thread may be in the next barrier before it is seen to leave this one. */
static void sort_into_rounds(struct pl_named *named)
{
    struct pl_moment *all = named->gathered.at;
    bool has_several = false;
    PL_SORT(named->gathered, by_lane);
    for (size_t i = 0; i < named->gathered.count; i++) {
        bool comes_again = i && all[i - 1].call.call.lane == all[i].call.call.lane;
        all[i].amount = comes_again ? all[i - 1].amount + 1 : 0;
        has_several |= comes_again;
    }
    if (has_several)
        PL_SORT(named->gathered, by_round);
}

/* Nobody leaves a barrier before all have come, so each that somebody has left by `now` is whole.
 */
static void close_barriers(struct pl_matcher *matcher, struct pl_named *named, int64_t now)
{
    sort_into_rounds(named);
    struct pl_moment *all = named->gathered.at;
    size_t first = 0;
    while (first < named->gathered.count) {
        size_t end = first;
        named->first_end = INT64_MAX;
        for (; end < named->gathered.count && all[end].amount == all[first].amount; end++)
            named->first_end = PL_MIN(named->first_end, all[end].call.end);
        if (named->first_end > now)
            break;
        for (struct pl_source last = join(matcher, all + first, end - first); first < end; first++)
            answer(matcher, &all[first], last, PL_PATTERN_BARRIER, 0);
    }
    named->gathered.count -= first;
    memmove(all, all + first, named->gathered.count * sizeof *all);
}

void pl_play_named(struct pl_matcher *matcher, const struct pl_moment *moment)
{
    struct pl_named *named = find_named(matcher->handovers, moment);
    if (!named)
        return;
    switch (moment->action) {
    case PL_GIVE:
        give(named, moment);
        break;
    case PL_GIVE_FINISHED:
        /* A thread that was never joined has passed its name on. */
        if (moment->detail & PL_ENDS_THREAD)
            named->gathered.count = 0;
        gather(named, moment);
        break;
    case PL_ARRIVE:
        arrive(named, moment);
        break;
    case PL_DEPART:
        if (named->gathered.count && named->first_end <= moment->call.end)
            close_barriers(matcher, named, moment->call.end);
        break;
    case PL_TAKE_LOCK:
        take_lock(matcher, named, moment);
        break;
    case PL_TAKE_SIGNAL:
        if (named->latest.start >= moment->call.call.start)
            answer(matcher, moment, named->latest, PL_PATTERN_SIGNAL, PL_EDGE_FIRM);
        break;
    case PL_TAKE_WORK:
        answer(matcher, moment, named->latest, PL_PATTERN_IDLE_THREAD, 0);
        if (moment->detail == PL_SPAWNED_THREAD || moment->detail == PL_SPAWNED_TASK)
            forget(matcher->handovers, moment->name[0], moment->name[1]);
        break;
    default:
        take_finished(matcher, named, moment);
        forget(matcher->handovers, moment->name[0], moment->name[1]);
    }
}
