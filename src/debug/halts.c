/* When no thread of a rehearsal can go on. That is a possible deadlock, unless the program had a
 * way out that the recorded matching hides: another message for a wildcard, or another request. */
#include "debug/accounts.h"
#include "debug/stage.h"
#include "debug/wait_graph.h"

struct halt {
    struct pl_stage *stage;
    struct pl_wait_graph graph; /* threads, then ranks, then the rest */
    uint32_t first_rank, any_rank;
    struct pl_map gathering_nodes;
    /* By receiver and group, and tag or PL_ANY: the unmet receives from any rank, and sends. */
    struct pl_map wildcards, sends;
};

static void halt_deinit(struct halt *halt)
{
    pl_wait_graph_deinit(&halt->graph);
    pl_map_deinit(&halt->gathering_nodes);
    pl_map_deinit(&halt->wildcards);
    pl_map_deinit(&halt->sends);
}

static bool is_blocked(const struct pl_player *player)
{
    return player->lacking && player->reader.mishap != PL_OP_UNFINISHED;
}

static bool has_key(const struct pl_map *map, const struct pl_act *act, int32_t rank, int32_t tag)
{
    return pl_map_get(map, act->group, pl_pair((uint32_t)rank, (uint32_t)tag)) != PL_NONE;
}

static void list_unmet(struct halt *halt)
{
    PL_EACH (act, halt->stage->acts.items) {
        const struct pl_op *op = &act->deed.op;
        if (!act->is_in_use || act->is_met || act->is_implied || op->code == PL_OP_COLLECTIVE)
            continue;
        if (pl_gives(act)) {
            pl_map_set(&halt->sends, act->group, pl_pair((uint32_t)op->peer, (uint32_t)op->tag), 0);
            pl_map_set(&halt->sends, act->group, pl_pair((uint32_t)op->peer, (uint32_t)PL_ANY), 0);
        } else if (op->peer == PL_ANY || act->tag == PL_ANY) {
            pl_map_set(&halt->wildcards, act->group,
                       pl_pair((uint32_t)pl_rank_of(&act->deed), (uint32_t)op->tag), 0);
        }
    }
}

static uint32_t node_of_absent(struct halt *halt, const struct pl_act *member)
{
    const struct pl_stage *stage = halt->stage;
    uint32_t node = pl_map_get(&halt->gathering_nodes, member->meeting, 0);
    if (node != PL_NONE)
        return node;
    node = pl_add_wait_node(&halt->graph, PL_NEEDS_ALL);
    pl_map_set(&halt->gathering_nodes, member->meeting, 0, node);
    pl_indices ranks = {0};
    pl_list_members(pl_find_group(&member->deed.thread->process->traced, member->deed.op.group),
                    stage->run->size, false, &ranks);
    uint64_t turn = stage->gatherings.items.at[member->meeting].turn;
    PL_EACH (rank, ranks)
        if (*rank < stage->run->size && pl_map_get(&stage->turns, *rank, member->group) + 1 <= turn)
            pl_add_wait(&halt->graph, node, halt->first_rank + *rank);
    PL_RELEASE(ranks);
    return node;
}

/* PL_NONE if the act might have been met in another way. */
static uint32_t target_of(struct halt *halt, const struct pl_act *act)
{
    const struct pl_op *op = &act->deed.op;
    if (act->meeting != PL_NONE)
        return (union pl_terms){.tag = op->tag}.is_unordered ||
                       pl_map_get(&halt->stage->broken, act->group, 0) != PL_NONE
                   ? PL_NONE
                   : node_of_absent(halt, act);
    if (act->stake.obstacles && has_key(&halt->sends, act, pl_rank_of(&act->deed), op->tag))
        return PL_NONE;
    if (op->peer == PL_ANY)
        return has_key(&halt->sends, act, pl_rank_of(&act->deed), op->tag) ? PL_NONE
                                                                           : halt->any_rank;
    if ((uint32_t)op->peer >= halt->stage->run->size ||
        (pl_gives(act) && (has_key(&halt->wildcards, act, op->peer, op->tag) ||
                           has_key(&halt->wildcards, act, op->peer, PL_ANY))))
        return PL_NONE;
    return halt->first_rank + (uint32_t)op->peer;
}

static bool has_way_out(const struct pl_player *player)
{
    uint32_t traits = player->thread->state->decoder.sites.at[player->reader.site].traits;
    return player->has_company || traits & PL_POLLS ||
           (traits & PL_CHOOSES && (player->open_requests || player->ending.count > 1));
}

static void build_graph(struct halt *halt)
{
    const struct pl_stage *stage = halt->stage;
    const struct pl_run *run = stage->run;
    for (size_t i = 0; i < run->threads.count; i++)
        pl_add_wait_node(&halt->graph, PL_NEEDS_ALL);
    halt->first_rank = (uint32_t)run->threads.count;
    for (uint32_t rank = 0; rank <= run->size; rank++)
        halt->any_rank = pl_add_wait_node(&halt->graph, PL_NEEDS_ANY);
    for (uint32_t rank = 0; rank < run->size; rank++)
        pl_add_wait(&halt->graph, halt->any_rank, halt->first_rank + rank);
    list_unmet(halt);
    for (uint32_t i = 0; i < run->threads.count; i++) {
        const struct pl_player *player = &stage->players[i];
        if (player->reader.calls && (!player->is_over || !player->thread->trace_is_whole ||
                                     !player->thread->process->pulse.exited))
            pl_add_wait(&halt->graph, halt->first_rank + player->thread->process->rank, i);
        if (!is_blocked(player) || has_way_out(player))
            continue;
        PL_EACH (index, player->ending) {
            const struct pl_act *act = pl_act_at(stage, *index);
            uint32_t target = act->waiter == PL_NONE ? PL_NONE : target_of(halt, act);
            if (target != PL_NONE)
                pl_add_wait(&halt->graph, i, target);
        }
    }
    pl_find_knots(&halt->graph);
}

/* Gives way to what the thread is blocked on, as far as a library may, or with `by_force` further.
 * Returns to how many acts. */
static uint32_t release(struct pl_stage *stage, struct pl_player *player, uint32_t suspicion,
                        bool by_force)
{
    uint32_t released = 0;
    PL_EACH (index, player->ending) {
        struct pl_act *act = pl_act_at(stage, *index);
        if (act->waiter == PL_NONE ||
            !(pl_may_give_way(stage, act) || (by_force && act->meeting != PL_NONE)))
            continue;
        act->suspicion = suspicion;
        pl_give_way(stage, *index);
        released++;
    }
    uint8_t *halts = &player->halts.at[player->reader.site];
    *halts = (uint8_t)PL_MIN(*halts + (released > 0), PL_MOST_HALTS);
    return released;
}

/* The act that keeps the thread in its knot. */
static const struct pl_act *find_blocker(struct halt *halt, const struct pl_player *player)
{
    const struct pl_wait_node *nodes = halt->graph.nodes.at;
    PL_EACH (index, player->ending) {
        const struct pl_act *act = pl_act_at(halt->stage, *index);
        uint32_t target = act->waiter == PL_NONE ? PL_NONE : target_of(halt, act);
        if (target != PL_NONE && nodes[target].knot == nodes[player->thread->index].knot)
            return act;
    }
    return NULL;
}

static bool is_doubtful(const struct pl_stage *stage, const struct pl_act *act)
{
    if (!stage->is_astray || act->meeting != PL_NONE || act->is_implied)
        return false;
    int32_t receiver = pl_gives(act) ? act->peer : pl_rank_of(&act->deed);
    return act->deed.op.peer == PL_ANY ||
           pl_map_get(&stage->strays, (uint32_t)receiver, act->group) != PL_NONE;
}

static bool release_knots(struct halt *halt)
{
    struct pl_stage *stage = halt->stage;
    uint32_t first = (uint32_t)stage->suspicions.count;
    PL_EXTEND(stage->suspicions, first + halt->graph.knots);
    bool has_released = false;
    for (size_t i = 0; i < stage->run->threads.count; i++) {
        struct pl_player *player = &stage->players[i];
        uint32_t knot = halt->graph.nodes.at[i].knot;
        const struct pl_act *act = knot == PL_NONE ? NULL : find_blocker(halt, player);
        if (!act)
            continue;
        struct pl_suspicion *suspicion = &stage->suspicions.at[first + knot];
        PL_PUSH(suspicion->deeds,
                (struct pl_deed){player->thread, player->reader.site, act->deed.op});
        suspicion->is_doubtful |= is_doubtful(stage, act);
        bool is_excusable = act->is_implied || !pl_may_give_way(stage, act);
        uint32_t released = is_excusable ? 0 : release(stage, player, first + knot, false);
        suspicion->unmet += released;
        has_released |= released;
    }
    while (stage->suspicions.count > first && !PL_LAST(stage->suspicions).unmet) {
        PL_RELEASE(PL_LAST(stage->suspicions).deeds);
        stage->suspicions.count--;
    }
    return has_released;
}

static bool release_all(struct pl_stage *stage, bool by_force)
{
    bool has_released = false;
    for (size_t i = 0; i < stage->run->threads.count; i++)
        if (is_blocked(&stage->players[i]))
            has_released |= release(stage, &stage->players[i], PL_NONE, by_force) > 0;
    return has_released;
}

bool pl_resolve_halt(struct pl_stage *stage)
{
    bool is_any_blocked = false;
    bool is_whole = true;
    PL_EACH (thread, stage->run->threads) {
        is_any_blocked |= is_blocked(&stage->players[(*thread)->index]);
        is_whole &= (*thread)->trace_is_whole && !(*thread)->process->running;
    }
    if (!is_any_blocked || stage->is_lenient)
        return is_any_blocked && release_all(stage, false);
    struct halt halt PL_CLEANUP(halt_deinit) = {stage};
    build_graph(&halt);
    if (release_knots(&halt))
        return true;
    stage->is_astray = true;
    /* A collective that returned without its members was no good one, and is compared later. */
    if (release_all(stage, false) || (is_whole && release_all(stage, true)))
        return true;
    stage->incidents->is_incomplete = is_whole && stage->run->ended == PL_RUN_FINISHED;
    return false;
}
