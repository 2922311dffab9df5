/* Random programs run on a simple model of MPI, which knows the send that each receive took. */
#include "graph/build.h"
#include "support/fixture.h"
#include "support/random.h"

enum {
    PROGRAMS = 60,
    RANKS = 3,
    TAGS = 2,
    NOBODY = -1
};

/* A send or a receive. Its call starts at twice its place in the list, and so does a wait. */
struct action {
    int rank, peer, tag; /* a receive's peer and tag may be PL_ANY */
    int partner;
    int request; /* 0 for a blocking call */
    int target;  /* of a wait: the action that it ends; else NOBODY */
    bool sends, cancelled, ended;
};

struct model {
    PL_ARRAY(struct action) actions;
    int requests[RANKS];
    uint64_t seed;
};

static bool fits(const struct action *send, const struct action *receive)
{
    return send->peer == receive->rank &&
           (receive->peer == PL_ANY || receive->peer == send->rank) &&
           (receive->tag == PL_ANY || receive->tag == send->tag);
}

/* The oldest free one, as MPI demands. */
static int find_partner(const struct model *model, const struct action *action)
{
    PL_EACH (other, model->actions)
        if (other->target == NOBODY && other->partner == NOBODY && !other->cancelled &&
            other->sends != action->sends &&
            (action->sends ? fits(action, other) : fits(other, action)))
            return (int)(other - model->actions.at);
    return NOBODY;
}

static void post(struct model *model)
{
    uint64_t *seed = &model->seed;
    struct action action = {.target = NOBODY};
    action.rank = (int)random_below(seed, RANKS);
    action.sends = random_below(seed, 2);
    action.peer = !action.sends && !random_below(seed, 3) ? PL_ANY : (int)random_below(seed, RANKS);
    action.tag = !action.sends && !random_below(seed, 3) ? PL_ANY : (int)random_below(seed, TAGS);
    action.partner = find_partner(model, &action);
    action.ended = (action.sends || action.partner != NOBODY) && random_below(seed, 2);
    action.request = action.ended ? 0 : ++model->requests[action.rank];
    if (action.partner != NOBODY)
        model->actions.at[action.partner].partner = (int)model->actions.count;
    PL_PUSH(model->actions, action);
}

/* What has no partner yet is cancelled. */
static void complete(struct model *model, int index)
{
    struct action *action = &model->actions.at[index];
    if (action->ended)
        return;
    action->ended = true;
    action->cancelled = action->partner == NOBODY;
    PL_PUSH(model->actions, (struct action){.rank = action->rank, .target = index, .ended = true});
}

static void simulate(struct model *model, size_t length)
{
    while (model->actions.count < length) {
        if (!model->actions.count || random_below(&model->seed, 2))
            post(model);
        else
            complete(model, (int)random_below(&model->seed, model->actions.count));
    }
    for (int index = (int)model->actions.count; index-- > 0;)
        complete(model, index);
}

static void write_action(const struct model *model, const struct action *action, pl_buffer *out)
{
    const struct action *all = model->actions.at;
    pl_buffer_printf(out, "\nr%d %td..%td ", action->rank, 2 * (action - all),
                     2 * (action - all) + 1);
    if (action->target != NOBODY) {
        pl_buffer_printf(out, "Wait request=%d %s", all[action->target].request,
                         all[action->target].cancelled ? "cancelled" : "");
        return;
    }
    const struct action *send = action->sends || action->cancelled ? NULL : &all[action->partner];
    pl_buffer_printf(out, "%s%s peer=%d tag=%d %s %s", action->request ? "I" : "",
                     action->sends ? "Send" : "Recv", send ? send->rank : action->peer,
                     send ? send->tag : action->tag, action->peer == PL_ANY ? "any_peer" : "",
                     action->tag == PL_ANY ? "any_tag" : "");
}

/* Returns how many receives it checked. */
static int check_lane(const struct model *model, const struct pl_lane *lane, int program)
{
    int checked = 0;
    for (uint32_t i = 0, first_edge = 0; i + 1 < lane->nodes.count; i++) {
        const struct pl_node *node = PL_SPILL_AT(lane->nodes, i);
        const struct action *call = &model->actions.at[node->start / 2000];
        const struct action *ended =
            call->target == NOBODY ? call : &model->actions.at[call->target];
        if (!ended->sends && !ended->cancelled && !call->request) {
            assert_int_equal(node->edge_count, 1);
            const struct pl_edge *edge = PL_SPILL_AT(lane->edges, first_edge);
            if (edge->pattern != PL_PATTERN_LATE_SENDER ||
                edge->source.start / 2000 != ended->partner)
                fail_msg("program %d: the call at %td has the wrong sender", program,
                         2 * (call - model->actions.at));
            checked++;
        }
        first_edge += node->edge_count;
    }
    return checked;
}

static void check_program(int program)
{
    struct model model = {.seed = (uint64_t)program};
    /* The long ones outlast a process's turn at being read. */
    simulate(&model, program % 6 ? 120 : 1500);
    PL_AUTO_BUFFER script = {0};
    int unmatched = 0;
    int matched = 0;
    pl_buffer_printf(&script, "r%d 0 work", RANKS - 1);
    PL_EACH (action, model.actions) {
        write_action(&model, action, &script);
        unmatched += action->sends && action->partner == NOBODY && !action->cancelled;
        matched += action->sends && action->partner != NOBODY;
    }
    given(pl_buffer_text(&script));

    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    struct pl_graph graph PL_CLEANUP(pl_graph_deinit) = {0};
    assert_no_error(pl_run_open(run_path(), NULL, &run));
    assert_no_error(pl_graph_build(&graph, run, NULL, NULL));
    for (size_t i = 0; i < run->threads.count; i++)
        matched -= check_lane(&model, &graph.lanes.at[i], program);
    assert_int_equal(matched, 0);
    assert_int_equal(graph.notices.count ? graph.notices.at[0].count : 0, unmatched);
    PL_RELEASE(model.actions);
}

static void every_receive_finds_the_send_that_it_took(void **state)
{
    (void)state;
    for (int program = 0; program < PROGRAMS; program++)
        check_program(program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(every_receive_finds_the_send_that_it_took),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
