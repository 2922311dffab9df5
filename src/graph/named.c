/* What happens under the name of a lock, condition, thread, task or barrier. */
#include "graph/handovers.h"

enum {
    /* A lock that nobody waits for orders nothing that a prediction should keep. */
    TAKERS_AFTER_A_WAIT = 32,
    MOST_GATHERED = 256,
    /* A join that waits for less than this part of a resting thread's life has told it to stop. */
    PARTS_OF_A_LIFE = 20,
};

static const struct pl_source NO_SOURCE = {.start = INT64_MIN};

static struct pl_named *find_named(struct pl_handovers *handovers, const struct pl_moment *moment)
{
    uint32_t index = pl_map_get(&handovers->name_index, moment->name[0], moment->name[1]);
    if (index != PL_NONE)
        return &handovers->names.items.at[index];
    if (moment->action >= PL_TAKE_LOCK)
        return NULL;
    index = PL_POOL_TAKE(handovers->names);
    pl_map_set(&handovers->name_index, moment->name[0], moment->name[1], index);
    struct pl_named *named = &handovers->names.items.at[index];
    named->latest = named->exclusive = NO_SOURCE;
    named->heat = 0;
    named->gathered.count = 0;
    return named;
}

static void forget(struct pl_handovers *handovers, const struct pl_moment *moment)
{
    PL_POOL_GIVE(handovers->names,
                 pl_map_take(&handovers->name_index, moment->name[0], moment->name[1]));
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

static int by_lane(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_moment *)a)->call.call.lane,
                      ((const struct pl_moment *)b)->call.call.lane);
}

static struct pl_source join_gathered(struct pl_matcher *matcher, struct pl_named *named)
{
    if (named->gathered.count < 2)
        return named->gathered.count ? named->gathered.at[0].call.call : NO_SOURCE;
    PL_SORT(named->gathered, by_lane);
    struct pl_source junction = pl_open_junction(matcher);
    PL_EACH (each, named->gathered)
        pl_add_input(matcher, &junction, &each->call.call);
    return junction;
}

static void give(struct pl_named *named, const struct pl_moment *moment)
{
    const struct pl_source *source = &moment->call.call;
    bool is_shared = moment->detail & PL_SHARED;
    if (pl_is_later(source, &named->latest))
        named->latest = *source;
    if (!is_shared && pl_is_later(source, &named->exclusive))
        named->exclusive = *source;
    if (moment->detail & PL_DEPENDENCE) {
        named->gathered.count = is_shared ? named->gathered.count : 0;
        gather(named, moment);
    }
}

static void take_lock(struct pl_matcher *matcher, struct pl_named *named,
                      const struct pl_moment *moment)
{
    bool is_shared = moment->detail & PL_SHARED;
    if (moment->detail & PL_DEPENDENCE) {
        answer(matcher, moment, is_shared ? named->exclusive : join_gathered(matcher, named),
               PL_PATTERN_IDLE_THREAD, 0);
        return;
    }
    struct pl_source source = is_shared ? named->exclusive : named->latest;
    if (source.start > moment->call.call.start)
        named->heat = TAKERS_AFTER_A_WAIT;
    if (named->heat) {
        named->heat--;
        answer(matcher, moment, source, PL_PATTERN_LOCK, 0);
    }
}

/* How a thread that mostly rests is told to stop cannot be seen. Its length follows the others',
 * and so must not hold them up in a prediction. */
static void take_finished(struct pl_matcher *matcher, struct pl_named *named,
                          const struct pl_moment *moment)
{
    size_t kept = 0;
    PL_EACH (each, named->gathered) {
        int64_t waited = each->call.call.start - moment->call.call.start;
        bool was_stopped =
            each->amount && !moment->detail && waited < (int64_t)(each->amount / PARTS_OF_A_LIFE);
        if (!was_stopped && each->call.call.lane != moment->call.call.lane)
            named->gathered.at[kept++] = *each;
    }
    named->gathered.count = kept;
    answer(matcher, moment, join_gathered(matcher, named), PL_PATTERN_BARRIER, 0);
}

/* Nobody leaves a barrier before all have come, and nobody comes again before one has left. */
static void close_barrier(struct pl_matcher *matcher, struct pl_named *named)
{
    struct pl_source all = join_gathered(matcher, named);
    PL_EACH (each, named->gathered)
        answer(matcher, each, all, PL_PATTERN_BARRIER, 0);
    named->gathered.count = 0;
}

static void arrive(struct pl_matcher *matcher, struct pl_named *named,
                   const struct pl_moment *moment)
{
    for (size_t i = 0; moment->call.call.start >= named->first_end && i < named->gathered.count;
         i++)
        if (named->gathered.at[i].call.call.lane == moment->call.call.lane)
            close_barrier(matcher, named);
    if (!named->gathered.count || moment->call.end < named->first_end)
        named->first_end = moment->call.end;
    PL_PUSH(named->gathered, *moment);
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
        gather(named, moment);
        break;
    case PL_ARRIVE:
        arrive(matcher, named, moment);
        break;
    case PL_DEPART:
        if (named->gathered.count && named->first_end <= moment->call.end)
            close_barrier(matcher, named);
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
            forget(matcher->handovers, moment);
        break;
    default:
        take_finished(matcher, named, moment);
        forget(matcher->handovers, moment);
    }
}
