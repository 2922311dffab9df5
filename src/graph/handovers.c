#include "graph/handovers.h"

void pl_handovers_deinit(struct pl_handovers *handovers)
{
    PL_EACH (named, handovers->names.items)
        PL_RELEASE(named->gathered);
    PL_EACH (memory, handovers->memories)
        pl_rank_memory_destroy(*memory);
    PL_RELEASE(handovers->queue);
    PL_POOL_RELEASE(handovers->moments);
    PL_POOL_RELEASE(handovers->names);
    PL_RELEASE(handovers->memories);
    pl_map_deinit(&handovers->name_index);
    pl_map_deinit(&handovers->memory_index);
}

/* At the same time, starts come before ends. */
void pl_queue_moment(struct pl_matcher *matcher, const struct pl_moment *moment)
{
    struct pl_handovers *handovers = matcher->handovers;
    uint32_t index = PL_POOL_TAKE(handovers->moments);
    handovers->moments.items.at[index] = *moment;
    bool is_end = moment->action >= PL_TAKE_LOCK;
    pl_heap_push(&handovers->queue, is_end ? 2 * moment->call.end + 1 : 2 * moment->call.call.start,
                 index);
}

void pl_submit_moment(struct pl_matcher *matcher, uint32_t host, const struct pl_moment *moment)
{
    if (host == matcher->team->own)
        pl_queue_moment(matcher, moment);
    else
        pl_write_letter(matcher, host, PL_LETTER_MOMENT, 0, moment, sizeof *moment);
}

void pl_play_moments_before(struct pl_matcher *matcher, int64_t time)
{
    struct pl_handovers *handovers = matcher->handovers;
    while (handovers->queue.count && handovers->queue.at[0].time >> 1 < time) {
        uint32_t index = handovers->queue.at[0].index;
        const struct pl_moment *moment = &handovers->moments.items.at[index];
        pl_heap_pop(&handovers->queue);
        if (moment->action == PL_WRITE || moment->action == PL_WATCH ||
            moment->action >= PL_TAKE_WRITE)
            pl_play_in_memory(matcher, moment);
        else
            pl_play_named(matcher, moment);
        PL_POOL_GIVE(handovers->moments, index);
    }
}

void pl_answer(struct pl_matcher *matcher, const struct pl_moment *moment, struct pl_edge edge)
{
    if (edge.source.lane == moment->call.call.lane)
        return;
    if (moment->home == matcher->team->own)
        pl_set_edge(matcher, &moment->call, 0, &edge);
    else
        pl_write_letter(matcher, moment->home, PL_LETTER_ANSWER, 0,
                        &(struct pl_answer){moment->call, edge}, sizeof(struct pl_answer));
}
