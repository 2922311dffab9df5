#include "graph/activity.h"

enum {
    LEAST_BINS = 1 << 12,
    MOST_BINS = 1 << 19,
};

/* A round width, so that round times fall on the edges of bins. */
void pl_choose_bins(struct pl_graph *graph)
{
    int64_t end = 0;
    uint64_t calls = 0;
    for (size_t i = 0; i < graph->run->threads.count; i++) {
        end = PL_MAX(end, graph->lanes.at[i].facts.end);
        calls += PL_MIN(graph->lanes.at[i].facts.calls, MOST_BINS);
    }
    int64_t wanted = (int64_t)PL_MIN(LEAST_BINS + 64 * calls, MOST_BINS);
    int64_t width = 1;
    for (int step = 0; end / width >= wanted; step++)
        width = step % 3 == 1 ? width / 2 * 5 : width * 2;
    graph->bin_width = width;
    PL_EXTEND(graph->busy, (size_t)(end / width + 2));
}

/* Time blocked is no work. Nor is a helper thread's sleep; that of others stands for work. */
void pl_find_activity(struct pl_lane *lane, const struct pl_run_thread *thread)
{
    PL_AUTO_FREE double *slept = pl_alloc(lane->stretches.count, sizeof *slept);
    PL_EACH (ingredient, lane->ingredients)
        if (ingredient->seen != PL_SEEN_RUNNING)
            slept[ingredient->stretch] += ingredient->amount;
    for (size_t i = 0; i < lane->stretches.count; i++) {
        struct pl_stretch *stretch = &lane->stretches.at[i];
        double all = stretch->running + stretch->asleep + slept[i];
        double working =
            pl_is_first_thread(thread) || lane->facts.is_in_team ? all : stretch->running;
        stretch->activity = all > 0 ? (uint32_t)(working / all * PL_FULL_ACTIVITY + 0.5) : 0;
    }
}

void pl_work_bins_init(struct pl_work_bins *bins, const struct pl_graph *graph)
{
    size_t count = graph->busy.count;
    *bins = (struct pl_work_bins){graph->bin_width, count, pl_alloc(count, sizeof *bins->steps),
                                  pl_alloc(count, sizeof *bins->rests)};
}

void pl_work_bins_finish(struct pl_work_bins *bins, struct pl_graph *graph, struct pl_team *team)
{
    int64_t rate = 0;
    for (size_t i = 0; i < bins->count; i++)
        bins->rests[i] += (rate += bins->steps[i]) * bins->width;
    pl_team_reduce(team, PL_REDUCE_SUM, bins->rests, bins->count);
    if (!team->own || graph->run->team)
        memcpy(graph->busy.at, bins->rests, bins->count * sizeof *bins->rests);
    free(bins->steps);
    free(bins->rests);
}
