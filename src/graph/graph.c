#include "graph/graph.h"

/* Threads exchange values once for each step of the program. With fewer lanes each, that costs more
 * than they share. */
enum {
    LANES_WORTH_A_THREAD = 256
};

const char *pl_pattern_name(enum pl_pattern pattern)
{
#define PATTERN_NAME(id, name) name,
    static const char *const names[] = {"none", PL_PATTERNS(PATTERN_NAME)};
    return names[pattern];
}

void pl_graph_deinit(struct pl_graph *graph)
{
    PL_EACH (lane, graph->lanes) {
        PL_RELEASE(lane->nodes.chunks);
        PL_RELEASE(lane->edges.chunks);
        PL_RELEASE(lane->links.chunks);
        PL_RELEASE(lane->extras.chunks);
        PL_RELEASE(lane->stretches);
        PL_RELEASE(lane->ingredients);
    }
    PL_EACH (spill, graph->spills)
        pl_spill_deinit(spill);
    PL_RELEASE(graph->lanes);
    PL_RELEASE(graph->spills);
    PL_RELEASE(graph->busy);
    pl_notices_deinit(&graph->notices);
}

static uint32_t threads_for_pass(const struct pl_graph *graph)
{
    size_t members = graph->spills.count;
    return graph->run->threads.count >= LANES_WORTH_A_THREAD * members ? (uint32_t)members : 1;
}

bool pl_graph_passes_are_serial(const struct pl_graph *graph)
{
    return !graph->run->team && threads_for_pass(graph) == 1;
}

int64_t pl_slice_mask(struct pl_team *team, double lengths, double calls, int per_slice)
{
    int64_t width = pl_bounded_time(lengths / (calls + 1) * per_slice);
    pl_team_reduce(team, PL_REDUCE_MAX, &width, 1);
    return width > 0 ? -(INT64_C(1) << (63 - __builtin_clzll((uint64_t)width))) : -1;
}

void pl_graph_pass(struct pl_graph *graph, pl_team_work *work, void *context)
{
    if (graph->run->team)
        work(graph->run->team, context);
    else
        pl_team_of_threads(threads_for_pass(graph), work, context);
}

/* Every PL_ARRAY is laid out as this is. */
struct any_array {
    void *at;
    size_t count, capacity;
};

static void write_field(pl_buffer *out, const void *field, struct pl_column column)
{
    struct any_array array = {(void *)field, 1, 1};
    if (column.is_array)
        memcpy(&array, field, sizeof array);
    pl_buffer_span(out, array.at, array.count * column.size);
}

static void read_field(struct pl_cursor *letter, void *field, struct pl_column column)
{
    struct pl_span span = pl_cursor_span(letter);
    if (column.is_array) {
        struct any_array array;
        memcpy(&array, field, sizeof array);
        free(array.at);
        size_t count = span.length / column.size;
        array = (struct any_array){pl_alloc(count, column.size), count, count};
        memcpy(field, &array, sizeof array);
        field = array.at;
    }
    memcpy(field, span.bytes, span.length);
}

void pl_graph_move(const struct pl_graph *graph, bool to_leader, struct pl_column column)
{
    struct pl_team *team = graph->run->team;
    if (!team)
        return;
    size_t threads = graph->run->threads.count;
    for (size_t i = 0; i < threads; i++) {
        uint32_t member = graph->lanes.at[i].member;
        if (member && team->own == (to_leader ? member : 0))
            write_field(&team->out[to_leader ? 0 : member],
                        (char *)column.first + i * column.stride, column);
    }
    pl_team_exchange(team);
    PL_AUTO_FREE struct pl_cursor *letters = pl_alloc(team->size, sizeof *letters);
    for (uint32_t i = 0; i < team->size; i++)
        letters[i] = pl_team_letter(team, i);
    for (size_t i = 0; i < threads; i++) {
        uint32_t member = graph->lanes.at[i].member;
        if (member && team->own == (to_leader ? 0 : member))
            read_field(&letters[to_leader ? member : 0], (char *)column.first + i * column.stride,
                       column);
    }
}
