#include "graph/orders.h"

void pl_orders_deinit(struct pl_orders *orders)
{
    PL_RELEASE(orders->pairs);
    pl_map_deinit(&orders->index);
}

static int by_slack(const void *left, const void *right)
{
    const struct pl_ordered_pair *a = left;
    const struct pl_ordered_pair *b = right;
    int order = PL_COMPARE(a->times[1] - a->times[0], b->times[1] - b->times[0]);
    return order ? order : memcmp(a, b, sizeof *a);
}

void pl_orders_note(struct pl_orders *orders, const struct pl_run *run, struct pl_ordered_pair pair)
{
    if (orders->watch == PL_WATCH_REVERSED && pair.times[1] < pair.times[0])
        PL_PUSH(orders->pairs, pair);
    uint32_t from = run->threads.at[pair.threads[0]]->process->clock;
    uint32_t to = run->threads.at[pair.threads[1]]->process->clock;
    if (orders->watch != PL_WATCH_TIGHTEST || from == to)
        return;
    const struct pl_clock *clock = &run->clocks.at[to];
    double cell =
        pl_clock_position(clock, pl_uncorrected_time(clock, pair.times[1]), orders->cells);
    size_t known = orders->pairs.count;
    struct pl_ordered_pair *kept =
        PL_FIND_OR_ADD(orders->pairs, orders->index, pl_pair(from, to), (size_t)cell);
    if (orders->pairs.count > known || by_slack(&pair, kept) < 0)
        *kept = pair;
}

void pl_orders_gather(const struct pl_orders *own, const struct pl_run *run, struct pl_team *team,
                      struct pl_orders *out)
{
    pl_buffer_add(&team->out[0], own->pairs.at, own->pairs.count * sizeof *own->pairs.at);
    pl_team_exchange(team);
    if (team->own)
        return;
    for (uint32_t i = 0; i < team->size; i++) {
        struct pl_cursor letter = pl_team_letter(team, i);
        for (struct pl_ordered_pair pair; pl_cursor_copy(&letter, &pair, sizeof pair);)
            pl_orders_note(out, run, pair);
    }
    PL_SORT(out->pairs, by_slack);
    pl_map_deinit(&out->index);
}
