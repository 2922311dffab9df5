#include "graph/handovers.h"

void pl_handovers_deinit(struct pl_handovers *handovers)
{
    PL_EACH (named, handovers->names.items)
        PL_RELEASE(named->gathered);
    PL_EACH (memory, handovers->memories)
        pl_rank_memory_destroy(*memory);
    PL_EACH (data, handovers->task_data)
        PL_RELEASE(data->addresses);
    PL_RELEASE(handovers->task_data);
    pl_map_deinit(&handovers->task_data_index);
    PL_RELEASE(handovers->due);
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

static int by_turn(const void *left, const void *right, void *moments)
{
    const struct pl_moment *a = (struct pl_moment *)moments + *(const uint32_t *)left;
    const struct pl_moment *b = (struct pl_moment *)moments + *(const uint32_t *)right;
    const uint64_t keys[][2] = {
        {pl_pair(a->action, a->call.call.lane), pl_pair(b->action, b->call.call.lane)},
        {pl_pair(a->call.call.node, a->call.first_edge),
         pl_pair(b->call.call.node, b->call.first_edge)},
        {a->name[0], b->name[0]},
        {a->name[1], b->name[1]},
        {a->detail, b->detail}};
    for (size_t i = 0; i < PL_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return PL_COMPARE(keys[i][0], keys[i][1]);
    return 0;
}

/* The queue breaks ties by places in the pool, which differ from team to team. */
static void take_earliest(struct pl_handovers *handovers)
{
    pl_heap *queue = &handovers->queue;
    handovers->due.count = 0;
    for (int64_t time = queue->at[0].time; queue->count && queue->at[0].time == time;
         pl_heap_pop(queue))
        PL_PUSH(handovers->due, queue->at[0].index);
    if (handovers->due.count > 1)
        qsort_r(handovers->due.at, handovers->due.count, sizeof(uint32_t), by_turn,
                handovers->moments.items.at);
}

void pl_play_moments_before(struct pl_matcher *matcher, int64_t time)
{
    struct pl_handovers *handovers = matcher->handovers;
    while (handovers->queue.count && handovers->queue.at[0].time >> 1 < time) {
        take_earliest(handovers);
        PL_EACH (index, handovers->due) {
            const struct pl_moment *moment = &handovers->moments.items.at[*index];
            if (moment->action == PL_WRITE || moment->action == PL_WATCH ||
                moment->action >= PL_TAKE_WRITE)
                pl_play_in_memory(matcher, moment);
            else
                pl_play_named(matcher, moment);
            PL_POOL_GIVE(handovers->moments, *index);
        }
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
