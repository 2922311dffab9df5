#include "debug/wait_graph.h"

void pl_wait_graph_deinit(struct pl_wait_graph *graph)
{
    PL_EACH (node, graph->nodes)
        PL_RELEASE(node->targets);
    PL_RELEASE(graph->nodes);
}

uint32_t pl_add_wait_node(struct pl_wait_graph *graph, enum pl_need need)
{
    PL_PUSH(graph->nodes, (struct pl_wait_node){.need = need});
    return (uint32_t)graph->nodes.count - 1;
}

static void reduce(struct pl_wait_graph *graph)
{
    size_t count = graph->nodes.count;
    PL_AUTO_FREE pl_indices *waiters = pl_alloc(count, sizeof *waiters);
    PL_AUTO_FREE size_t *lacking = pl_alloc(count, sizeof *lacking);
    pl_indices freed = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct pl_wait_node *node = &graph->nodes.at[i];
        PL_EACH (target, node->targets)
            PL_PUSH(waiters[*target], i);
        lacking[i] = node->need == PL_NEEDS_ALL ? node->targets.count : 1;
        node->is_stuck = lacking[i];
        node->knot = PL_NONE;
        if (!node->is_stuck)
            PL_PUSH(freed, i);
    }
    for (size_t next = 0; next < freed.count; next++) {
        PL_EACH (waiter, waiters[freed.at[next]]) {
            if (lacking[*waiter] && !--lacking[*waiter]) {
                graph->nodes.at[*waiter].is_stuck = false;
                PL_PUSH(freed, *waiter);
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        PL_RELEASE(waiters[i]);
    PL_RELEASE(freed);
}

/* Tarjan's strongly connected components, with a stack of its own: a ring may have any length. */
struct search {
    struct pl_wait_graph *graph;
    struct visit {
        uint32_t order, lowest, next_target; /* orders count from 1 */
        bool is_open, waits_for_itself;
    } * visits;
    pl_indices path, open;
    uint32_t visited;
};

static void enter(struct search *search, uint32_t node)
{
    search->visited++;
    search->visits[node] = (struct visit){search->visited, search->visited, .is_open = true};
    PL_PUSH(search->path, node);
    PL_PUSH(search->open, node);
}

static void close_component(struct search *search, uint32_t root)
{
    struct pl_wait_graph *graph = search->graph;
    bool is_knot = PL_LAST(search->open) != root || search->visits[root].waits_for_itself ||
                   !graph->nodes.at[root].targets.count;
    for (uint32_t node = PL_NONE; node != root;) {
        node = search->open.at[--search->open.count];
        search->visits[node].is_open = false;
        graph->nodes.at[node].knot = is_knot ? graph->knots : PL_NONE;
    }
    graph->knots += is_knot;
}

static void step(struct search *search)
{
    uint32_t node = PL_LAST(search->path);
    struct visit *visit = &search->visits[node];
    const pl_indices *targets = &search->graph->nodes.at[node].targets;
    if (visit->next_target < targets->count) {
        uint32_t target = targets->at[visit->next_target++];
        visit->waits_for_itself |= target == node;
        if (search->visits[target].is_open)
            visit->lowest = PL_MIN(visit->lowest, search->visits[target].order);
        else if (!search->visits[target].order && search->graph->nodes.at[target].is_stuck)
            enter(search, target);
        return;
    }
    if (visit->lowest == visit->order)
        close_component(search, node);
    if (--search->path.count) {
        struct visit *caller = &search->visits[PL_LAST(search->path)];
        caller->lowest = PL_MIN(caller->lowest, visit->lowest);
    }
}

void pl_find_knots(struct pl_wait_graph *graph)
{
    reduce(graph);
    struct search search = {graph, pl_alloc(graph->nodes.count, sizeof *search.visits)};
    graph->knots = 0;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (graph->nodes.at[node].is_stuck && !search.visits[node].order)
            enter(&search, node);
        while (search.path.count)
            step(&search);
    }
    free(search.visits);
    PL_RELEASE(search.path);
    PL_RELEASE(search.open);
}
