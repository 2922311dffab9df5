/* Brings the partners of a rehearsal together, and compares them. The source and tag of every
 * receive are known, so the n-th receive of a channel is for its n-th send. */
#include "debug/accounts.h"
#include "debug/stage.h"

enum {
    /* Empty channels are kept for their next message, unless there are this many. */
    MANY_CHANNELS = 1 << 16
};

static void confirm(struct pl_stage *stage, struct pl_act *act, const struct pl_deed *partner)
{
    struct pl_suspicion *suspicion = &stage->suspicions.at[act->suspicion];
    act->suspicion = PL_NONE;
    if (partner && !suspicion->later.thread)
        suspicion->later = *partner;
    if (--suspicion->unmet || suspicion->is_doubtful)
        return;
    struct pl_incident *incident = pl_add_incident(stage->incidents, PL_PROBLEM_POSSIBLE_DEADLOCK,
                                                   suspicion->deeds.at, suspicion->deeds.count);
    if (incident)
        incident->later = suspicion->later;
}

static void mark_met(struct pl_stage *stage, uint32_t index)
{
    pl_act_at(stage, index)->is_met = true;
    pl_unblock(stage, index);
    pl_retire_act(stage, index);
}

/* Messages */

void pl_compare_types(struct pl_stage *stage, const struct pl_deed *send,
                      const struct pl_deed *receive)
{
    unsigned elements[2] = {0};
    bool differ = pl_signatures_differ(send->op.extra, receive->op.extra,
                                       PL_MIN(send->op.bytes, receive->op.bytes), elements);
    /* Which of several threads' receives got a message is not known. */
    if ((!differ && send->op.bytes <= receive->op.bytes) ||
        stage->players[send->thread->index].has_company ||
        stage->players[receive->thread->index].has_company)
        return;
    struct pl_incident *incident = pl_add_incident(stage->incidents, PL_PROBLEM_TYPE_MISMATCH,
                                                   (struct pl_deed[]){*receive, *send}, 2);
    if (incident && differ)
        memcpy(incident->elements, elements, sizeof elements);
}

static void show(struct pl_stage *stage, const struct pl_act *send, struct pl_act *taker)
{
    if (!stage->races.width)
        return;
    if (taker->deed.op.code == PL_OP_RECEIVE)
        pl_stake_contest(&stage->races, &taker->stake, &send->deed, send->clock);
    pl_stake_trail(&stage->races, &taker->stake, &taker->deed, taker->group, taker->peer,
                   send->call);
    pl_stake_match(&stage->races, &taker->stake, &send->deed, send->clock, &taker->clock);
    if (taker->stake.own == PL_NONE)
        return;
    PL_EACH (index, stage->races.choices.items.at[taker->stake.own].held)
        if (!--pl_act_at(stage, *index)->stake.obstacles)
            PL_PUSH(stage->unheld, *index);
}

static void pair(struct pl_stage *stage, uint32_t send_index, uint32_t receive_index)
{
    struct pl_act *send = pl_act_at(stage, send_index);
    struct pl_act *receive = pl_act_at(stage, receive_index);
    if (send->deed.op.extra != receive->deed.op.extra ||
        send->deed.op.bytes > receive->deed.op.bytes)
        pl_compare_types(stage, &send->deed, &receive->deed);
    if (!receive->deed.op.extra)
        receive->sender = send->deed;
    show(stage, send, receive);
    if (stage->is_astray && receive->deed.op.peer == PL_ANY)
        pl_map_set(&stage->strays, (uint32_t)pl_rank_of(&receive->deed), receive->group, 0);
    if (stage->races.width && send->deed.op.flags & PL_SYNCHRONOUS) {
        pl_stake_settle(&stage->races, &receive->stake);
        pl_clock_merge(&stage->races, &send->clock, receive->clock);
        pl_clock_merge(&stage->races, &send->clock,
                       stage->races.clocks[pl_rank_of(&receive->deed)]);
    }
    if (send->suspicion != PL_NONE)
        confirm(stage, send, &receive->deed);
    mark_met(stage, send_index);
    mark_met(stage, receive_index);
}

static void enter_channel(struct pl_stage *stage, uint32_t index)
{
    struct pl_act *act = pl_act_at(stage, index);
    bool gives = pl_gives(act);
    uint32_t own = (uint32_t)pl_rank_of(&act->deed);
    uint64_t name = act->group + PL_GOLDEN_RATIO * (uint32_t)act->tag;
    uint64_t ends = gives ? pl_pair(own, (uint32_t)act->peer) : pl_pair((uint32_t)act->peer, own);
    uint32_t place = pl_map_get(&stage->channel_index, name, ends);
    if (place == PL_NONE) {
        place = PL_POOL_TAKE(stage->channels);
        stage->channels.items.at[place].first = PL_NONE;
        pl_map_set(&stage->channel_index, name, ends, place);
    }
    struct pl_line *line = &stage->channels.items.at[place];
    while (line->first != PL_NONE && pl_gives(pl_act_at(stage, line->first)) != gives) {
        uint32_t other = line->first;
        uint32_t taker = gives ? other : index;
        bool only_looks = pl_act_at(stage, taker)->deed.op.code == PL_OP_PROBE;
        if (gives || !only_looks)
            line->first = pl_act_at(stage, other)->next;
        if (only_looks) {
            show(stage, pl_act_at(stage, gives ? index : other), pl_act_at(stage, taker));
            mark_met(stage, taker);
            if (gives)
                continue;
        } else {
            pair(stage, gives ? index : other, taker);
        }
        if (line->first == PL_NONE && stage->channel_index.count > MANY_CHANNELS)
            PL_POOL_GIVE(stage->channels, pl_map_take(&stage->channel_index, name, ends));
        return;
    }
    *(line->first == PL_NONE ? &line->first : &pl_act_at(stage, line->last)->next) = index;
    line->last = index;
}

void pl_post_message(struct pl_stage *stage, uint32_t index)
{
    enter_channel(stage, index);
    for (size_t i = 0; i < stage->unheld.count; i++)
        enter_channel(stage, stage->unheld.at[i]);
    stage->unheld.count = 0;
}

/* Collectives */

static bool is_broken(const struct pl_stage *stage, uint64_t group)
{
    return pl_map_get(&stage->broken, group, 0) != PL_NONE;
}

/* Returns whether the members agree. Once they are out of step, all later ones would differ. */
static bool compare_members(struct pl_stage *stage, const struct pl_gathering *gathering)
{
    const pl_indices *members = &gathering->members;
    const struct pl_deed *first = &pl_act_at(stage, members->at[0])->deed;
    bool is_plain = (union pl_terms){.tag = first->op.tag}.balance <= PL_BALANCE_SAME;
    PL_EACH (index, *members)
        is_plain = is_plain && !pl_compare_members(first, &pl_act_at(stage, *index)->deed);
    if (is_plain || is_broken(stage, gathering->group))
        return !is_broken(stage, gathering->group);
    /* In the order of their ranks, whatever that of their arrival was. */
    pl_deeds deeds = {0};
    PL_EACH (index, *members)
        PL_PUSH(deeds, pl_act_at(stage, *index)->deed);
    PL_SORT(deeds, pl_by_rank);
    size_t odd[2];
    enum pl_discord discord =
        pl_find_discord(deeds.at, deeds.count, deeds.count == gathering->expected, odd);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a gathering has a member */
    bool is_sure = discord && !stage->players[deeds.at[odd[0]].thread->index].has_company &&
                   !stage->players[deeds.at[odd[1]].thread->index].has_company;
    struct pl_incident *incident =
        is_sure ? pl_add_incident(stage->incidents, PL_PROBLEM_COLLECTIVE_MISMATCH,
                                  (struct pl_deed[]){deeds.at[odd[0]], deeds.at[odd[1]]}, 2)
                : NULL;
    if (incident) {
        incident->discord = discord;
        incident->turn = gathering->turn;
    }
    if (discord == PL_OTHER_COLLECTIVE)
        pl_map_set(&stage->broken, gathering->group, 0, 0);
    PL_RELEASE(deeds);
    return !discord;
}

/* What the end of a member's part tells it of the others. */
static void take_news(struct pl_stage *stage, const struct pl_gathering *gathering,
                      struct pl_act *member)
{
    const struct pl_op *op = &member->deed.op;
    if (op->detail == PL_SHAPE_FROM_ROOT)
        pl_clock_merge(&stage->races, &member->clock, gathering->of_root);
    else if (op->detail != PL_SHAPE_TO_ROOT || op->peer == pl_rank_of(&member->deed))
        pl_clock_merge(&stage->races, &member->clock, gathering->joined);
}

void pl_post_membership(struct pl_stage *stage, uint32_t index, const struct pl_group_facts *group)
{
    struct pl_act *act = pl_act_at(stage, index);
    uint32_t rank = (uint32_t)pl_rank_of(&act->deed);
    uint32_t turn = pl_map_get(&stage->turns, rank, act->group) + 1;
    pl_map_set(&stage->turns, rank, act->group, turn);
    if ((act->meeting = pl_map_get(&stage->gathering_index, act->group, turn)) == PL_NONE) {
        act->meeting = PL_POOL_TAKE(stage->gatherings);
        pl_map_set(&stage->gathering_index, act->group, turn, act->meeting);
    }
    struct pl_gathering *gathering = &stage->gatherings.items.at[act->meeting];
    gathering->group = act->group;
    gathering->turn = turn;
    gathering->expected = (size_t)group->size + group->other_size;
    PL_PUSH(gathering->members, index);
    pl_clock_merge(&stage->races, &gathering->joined, act->clock);
    if (act->deed.op.peer == (int32_t)rank) {
        pl_clock_merge(&stage->races, &gathering->of_root, act->clock);
        gathering->has_root = true;
    }
    if (gathering->members.count < gathering->expected)
        return;
    bool agree = compare_members(stage, gathering);
    PL_EACH (each, gathering->members) {
        struct pl_act *member = pl_act_at(stage, *each);
        take_news(stage, gathering, member);
        if (agree && member->suspicion != PL_NONE)
            confirm(stage, member, NULL);
        member->meeting = PL_NONE;
        mark_met(stage, *each);
    }
    pl_clock_release(&gathering->joined);
    pl_clock_release(&gathering->of_root);
    gathering->members.count = 0;
    gathering->has_root = false;
    PL_POOL_GIVE(stage->gatherings, pl_map_take(&stage->gathering_index, gathering->group, turn));
}

bool pl_may_give_way(const struct pl_stage *stage, const struct pl_act *act)
{
    const struct pl_op *op = &act->deed.op;
    if (act->meeting == PL_NONE)
        return pl_gives(act) ? !(op->flags & PL_SYNCHRONOUS)
                             : act->is_implied && !stage->is_lenient;
    if (op->detail == PL_SHAPE_FROM_ROOT && stage->gatherings.items.at[act->meeting].has_root)
        return true;
    if (stage->is_lenient && op->detail != PL_SHAPE_TO_ROOT)
        return false;
    return !(op->flags & PL_SYNCHRONOUS) || op->detail == PL_SHAPE_PREFIX ||
           is_broken(stage, act->group) || (union pl_terms){.tag = op->tag}.is_unordered;
}

void pl_give_way(struct pl_stage *stage, uint32_t index)
{
    struct pl_act *act = pl_act_at(stage, index);
    if (act->meeting != PL_NONE)
        take_news(stage, &stage->gatherings.items.at[act->meeting], act);
    pl_unblock(stage, index);
}

/* The end */

/* A receive whose message is not known takes one that nothing else did. */
static void pair_vague_receives(struct pl_stage *stage)
{
    pl_indices vague = {0};
    for (uint32_t i = 0; i < stage->acts.items.count; i++) {
        const struct pl_act *act = pl_act_at(stage, i);
        if (act->is_in_use && act->deed.op.code == PL_OP_RECEIVE &&
            (act->peer == PL_ANY || act->tag == PL_ANY))
            PL_PUSH(vague, i);
    }
    for (uint32_t i = 0; vague.count && i < stage->acts.items.count; i++) {
        const struct pl_act *send = pl_act_at(stage, i);
        for (size_t j = 0; send->is_in_use && pl_gives(send) && !send->is_met && j < vague.count;
             j++) {
            const struct pl_act *receive = pl_act_at(stage, vague.at[j]);
            if (receive->group == send->group && pl_rank_of(&receive->deed) == send->peer &&
                !send->is_implied && (receive->tag == PL_ANY || receive->tag == send->tag) &&
                (receive->peer == PL_ANY || receive->peer == pl_rank_of(&send->deed))) {
                pair(stage, i, vague.at[j]);
                vague.at[j] = vague.at[--vague.count];
            }
        }
    }
    PL_RELEASE(vague);
}

/* Whether every call of every rank was rehearsed, up to the end of its runtime. */
static bool was_played_out(const struct pl_stage *stage)
{
    PL_EACH (thread, stage->run->threads) {
        const struct pl_player *player = &stage->players[(*thread)->index];
        if (!(*thread)->process->number && (!player->is_over || !(*thread)->trace_is_whole))
            return false;
    }
    return pl_has_wound_up(stage->run);
}

static void note_unreceived(struct pl_stage *stage, const struct pl_act *send)
{
    pl_add_incident(stage->incidents, PL_PROBLEM_UNRECEIVED_MESSAGE, &send->deed, 1);
    if ((uint32_t)send->peer < stage->run->size && stage->races.places[send->peer] != PL_NONE)
        PL_EACH (thread, stage->outcomes.at[send->peer].process->threads)
            pl_contest_leftover(&stage->races, thread, send->group, &send->deed, send->clock);
}

void pl_check_leftovers(struct pl_stage *stage)
{
    pair_vague_receives(stage);
    bool is_whole = was_played_out(stage);
    PL_EACH (gathering, stage->gatherings.items) {
        if (!gathering->members.count || !compare_members(stage, gathering) || !is_whole)
            continue;
        struct pl_incident *incident =
            pl_add_incident(stage->incidents, PL_PROBLEM_COLLECTIVE_MISMATCH,
                            &pl_act_at(stage, gathering->members.at[0])->deed, 1);
        if (incident)
            incident->turn = gathering->turn;
    }
    PL_EACH (act, stage->acts.items)
        if (is_whole && act->is_in_use && pl_gives(act) && !act->is_met && !act->is_implied)
            note_unreceived(stage, act);
    stage->incidents->has_all_messages = is_whole;
}
