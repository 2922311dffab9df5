#include "debug/wait_graph.h"

#include "base/buffer.h"
#include "support/cmocka_all.h"
#include "support/random.h"

/* A node is "&" or "|" and the digits of its targets. In the verdict, it is "." if it is free, "-"
 * if it only waits for others, or a letter for its knot. */
static void assert_verdict(const char *nodes, const char *expected)
{
    struct pl_wait_graph graph PL_CLEANUP(pl_wait_graph_deinit) = {0};
    for (uint32_t node = 0; *nodes; nodes++) {
        if (*nodes == '&' || *nodes == '|')
            node = pl_add_wait_node(&graph, *nodes == '&' ? PL_NEEDS_ALL : PL_NEEDS_ANY);
        else if (*nodes != ' ')
            pl_add_wait(&graph, node, (uint32_t)(*nodes - '0'));
    }
    pl_find_knots(&graph);
    PL_AUTO_BUFFER verdict = {0};
    PL_EACH (node, graph.nodes) {
        int stuck = node->knot == PL_NONE ? '-' : 'a' + (int)node->knot;
        pl_buffer_printf(&verdict, "%c", node->is_stuck ? stuck : '.');
    }
    assert_string_equal(pl_buffer_text(&verdict), expected);
}

static void one_free_target_frees_only_those_that_need_any(void **state)
{
    (void)state;
    assert_verdict("&1 &2 &", "...");
    assert_verdict("|12 &0 &", "...");
    assert_verdict("&12 &0 &", "aa.");
    assert_verdict("&11 &", "..");
    assert_verdict("|12 &0 &0", "aaa");
}

static void knots_leave_out_those_that_only_wait_for_them(void **state)
{
    (void)state;
    assert_verdict("&0", "a");
    assert_verdict("&1 |", "-a");
    assert_verdict("&1 &2 &1 |02", "-aa-");
    assert_verdict("&1 &02 &3 &4 &3", "bb-aa");
}

enum {
    NODES = 7
};

static void reduce_naively(const struct pl_wait_graph *graph, bool *is_free)
{
    for (int round = 0; round < NODES * NODES; round++) {
        const struct pl_wait_node *node = &graph->nodes.at[round % NODES];
        size_t free_targets = 0;
        PL_EACH (target, node->targets)
            free_targets += is_free[*target];
        is_free[round % NODES] =
            free_targets >= (node->need == PL_NEEDS_ALL ? node->targets.count : 1);
    }
}

static void assert_knots_are_circles(const struct pl_wait_graph *graph, const bool *is_free)
{
    const struct pl_wait_node *nodes = graph->nodes.at;
    unsigned reach[NODES] = {0};
    for (int round = 0; round < NODES * NODES; round++)
        PL_EACH (target, nodes[round % NODES].targets)
            if (!is_free[round % NODES] && !is_free[*target])
                reach[round % NODES] |= 1U << *target | reach[*target];
    for (int i = 0; i < NODES; i++) {
        assert_int_equal(nodes[i].is_stuck, !is_free[i]);
        assert_int_equal(nodes[i].knot != PL_NONE,
                         reach[i] >> i & 1 || (!is_free[i] && !nodes[i].targets.count));
        for (int j = 0; j < i; j++)
            assert_int_equal(nodes[i].knot != PL_NONE && nodes[i].knot == nodes[j].knot,
                             reach[i] >> j & reach[j] >> i & 1);
    }
}

static void random_graphs_agree_with_a_naive_search(void **state)
{
    (void)state;
    unsigned with_several_knots = 0;
    for (uint64_t trial = 0, seed = 1; trial < 3000; trial++) {
        struct pl_wait_graph graph PL_CLEANUP(pl_wait_graph_deinit) = {0};
        for (uint32_t node = 0; node < NODES; node++) {
            pl_add_wait_node(&graph, random_below(&seed, 2) ? PL_NEEDS_ALL : PL_NEEDS_ANY);
            for (uint32_t left = random_below(&seed, 4); left; left--)
                pl_add_wait(&graph, node, random_below(&seed, NODES));
        }
        pl_find_knots(&graph);
        bool is_free[NODES] = {0};
        reduce_naively(&graph, is_free);
        assert_knots_are_circles(&graph, is_free);
        with_several_knots += graph.knots > 1;
    }
    assert_in_range(with_several_knots, 500, 2500);
}

static void long_ring_needs_no_deep_stack(void **state)
{
    (void)state;
    const uint32_t length = 300000;
    struct pl_wait_graph graph PL_CLEANUP(pl_wait_graph_deinit) = {0};
    for (uint32_t i = 0; i < length; i++)
        pl_add_wait(&graph, pl_add_wait_node(&graph, PL_NEEDS_ANY), (i + 1) % length);
    pl_find_knots(&graph);
    PL_EACH (node, graph.nodes)
        assert_int_equal(node->knot, 0);
    pl_add_wait(&graph, 0, pl_add_wait_node(&graph, PL_NEEDS_ALL));
    pl_find_knots(&graph);
    PL_EACH (node, graph.nodes)
        assert_false(node->is_stuck);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_free_target_frees_only_those_that_need_any),
        cmocka_unit_test(knots_leave_out_those_that_only_wait_for_them),
        cmocka_unit_test(random_graphs_agree_with_a_naive_search),
        cmocka_unit_test(long_ring_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
