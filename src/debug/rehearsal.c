#include "debug/rehearsal.h"

#include "debug/stage.h"

enum {
    /* A thread that is never blocked lets the others catch up after this many calls. */
    LONGEST_TURN = 256,
    /* For what is matched as a message, and is none. No program has such tags. */
    IMPLIED_TAG = INT32_MIN
};

void pl_retire_act(struct pl_stage *stage, uint32_t index)
{
    struct pl_act *act = pl_act_at(stage, index);
    if (!act->is_met || !act->is_ended)
        return;
    pl_clock_release(&act->clock);
    if (stage->races.width)
        pl_stake_drop(&stage->races, &act->stake);
    act->is_in_use = false;
    PL_POOL_GIVE(stage->acts, index);
}

void pl_unblock(struct pl_stage *stage, uint32_t index)
{
    struct pl_act *act = pl_act_at(stage, index);
    if (act->waiter != PL_NONE && !--stage->players[act->waiter].lacking)
        PL_PUSH(stage->ready, act->waiter);
    act->waiter = PL_NONE;
}

static uint32_t new_act(struct pl_stage *stage, const struct pl_player *player,
                        const struct pl_op *op)
{
    uint32_t index = PL_POOL_TAKE(stage->acts);
    struct pl_act *act = pl_act_at(stage, index);
    act->deed = (struct pl_deed){player->thread, player->reader.site, *op};
    act->group = player->group->facts.id;
    act->call = player->reader.calls;
    act->peer = op->peer;
    act->tag = op->tag;
    act->next = act->sibling = act->meeting = act->suspicion = act->waiter = PL_NONE;
    act->stake.own = PL_NONE;
    act->clock = pl_clock_now(&stage->races, player->thread->process->rank);
    act->is_in_use = true;
    act->is_met = act->is_ended = act->is_implied = false;
    return index;
}

static uint32_t post_implied(struct pl_stage *stage, const struct pl_player *player, bool gives,
                             int32_t peer, int32_t tag)
{
    struct pl_op op = {.code = gives ? PL_OP_SEND : PL_OP_RECEIVE,
                       .flags = gives ? PL_BUFFERED : 0,
                       .peer = peer,
                       .tag = IMPLIED_TAG + tag};
    uint32_t index = new_act(stage, player, &op);
    pl_act_at(stage, index)->is_implied = true;
    pl_post_message(stage, index);
    return index;
}

static uint32_t post_neighbours(struct pl_stage *stage, const struct pl_player *player,
                                const struct pl_op *op)
{
    uint32_t first = PL_NONE;
    const struct pl_op *end = player->reader.ops.at + player->reader.ops.count;
    for (op++; op < end && op->code == PL_OP_NEIGHBOUR; op++) {
        uint32_t index = post_implied(stage, player, !(op->flags & PL_INCOMING), op->peer, 0);
        pl_act_at(stage, index)->sibling = first;
        first = index;
    }
    return first;
}

/* What the call itself says that its blocking receive or probe got. */
static void take_own_outcome(const struct pl_player *player, const struct pl_op *op,
                             struct pl_op *message)
{
    const struct pl_op *end = player->reader.ops.at + player->reader.ops.count;
    for (const struct pl_op *later = op + 1; later < end; later++) {
        if (op->code == PL_OP_PROBE ? later->code == PL_OP_PROBED
                                    : later->code == PL_OP_RECEIVED && !later->extra) {
            *message = *later;
            return;
        }
    }
}

static uint32_t post_receive(struct pl_stage *stage, const struct pl_player *player,
                             const struct pl_op *op, uint64_t request)
{
    struct pl_op message = *op;
    if (request)
        pl_resolve_receive(&stage->outcomes.at[player->thread->process->rank], player->thread,
                           request, &message);
    else
        take_own_outcome(player, op, &message);
    uint32_t index = new_act(stage, player, op);
    struct pl_act *act = pl_act_at(stage, index);
    act->peer = message.peer;
    act->tag = message.tag;
    if (message.peer == PL_ANY || message.tag == PL_ANY)
        return index;
    if (pl_is_watched(&stage->races, &act->deed)) {
        pl_stake_post(&stage->races, &act->stake, &act->deed, act->group, &message, act->call);
        pl_stake_hold(&stage->races, &act->stake, index);
    }
    if (!act->stake.obstacles)
        pl_post_message(stage, index);
    return index;
}

/* Returns the first of its acts, or PL_NONE. `request` is its number, or 0. */
static uint32_t post(struct pl_stage *stage, struct pl_player *player, const struct pl_op *op,
                     uint64_t request)
{
    const struct pl_process *process = player->thread->process;
    if (!player->group || player->group->facts.number != op->group)
        player->group = pl_find_group(&process->traced, op->group);
    if (!player->group || op->peer == PL_OUTSIDE ||
        (request && pl_was_cancelled(&stage->outcomes.at[process->rank], player->thread, request)))
        return PL_NONE;
    if (op->code == PL_OP_SIGNAL || op->code == PL_OP_AWAIT)
        return post_implied(stage, player, op->code == PL_OP_SIGNAL, op->peer,
                            1 + (uint8_t)op->tag);
    if (op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBE)
        return post_receive(stage, player, op, request);
    if (op->code == PL_OP_COLLECTIVE && op->detail == PL_SHAPE_NEIGHBOURS)
        return post_neighbours(stage, player, op);
    uint32_t index = new_act(stage, player, op);
    if (op->code == PL_OP_SEND)
        pl_post_message(stage, index);
    else
        pl_post_membership(stage, index, &player->group->facts);
    return index;
}

static bool is_posted(const struct pl_op *op)
{
    return op->code == PL_OP_SEND || op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBE ||
           op->code == PL_OP_COLLECTIVE ||
           ((op->code == PL_OP_SIGNAL || op->code == PL_OP_AWAIT) && op->flags & PL_EPOCH &&
            !(op->detail & PL_PEEKS));
}

static bool blocks(const struct pl_stage *stage, const struct pl_player *player,
                   const struct pl_act *act)
{
    if (act->is_met || (pl_gives(act) && act->deed.op.flags & PL_BUFFERED))
        return false;
    if (!pl_gives(act) || act->deed.op.flags & PL_SYNCHRONOUS)
        return true;
    /* A test that found the send unfinished would have let the program go on. */
    return !stage->is_lenient && player->halts.at[player->reader.site] < PL_MOST_HALTS &&
           !(player->thread->state->decoder.sites.at[player->reader.site].traits & PL_POLLS);
}

static void end_acts(struct pl_stage *stage, struct pl_player *player, uint32_t index, bool waits)
{
    for (uint32_t next; index != PL_NONE; index = next) {
        struct pl_act *act = pl_act_at(stage, index);
        next = act->sibling;
        if (!waits) {
            act->is_ended = true;
            pl_retire_act(stage, index);
            continue;
        }
        PL_PUSH(player->ending, index);
        if (blocks(stage, player, act)) {
            act->waiter = player->thread->index;
            player->lacking++;
        }
    }
}

/* The type of a message that a probe took is known only when it is received. */
static void check_room(struct pl_stage *stage, const struct pl_player *player,
                       const struct pl_op *op, uint64_t made)
{
    const struct pl_run_thread *thread = player->thread;
    uint32_t index =
        pl_map_get(&stage->requests, pl_pair(thread->process->rank, thread->state->stream),
                   made + 1 - (uint32_t)op->tag);
    const struct pl_act *act = index == PL_NONE ? NULL : pl_act_at(stage, index);
    if (act && act->is_met && act->deed.op.code == PL_OP_RECEIVE && !act->deed.op.extra)
        pl_compare_types(stage, &act->sender, &(struct pl_deed){thread, player->reader.site, *op});
}

static void begin_call(struct pl_stage *stage, struct pl_player *player)
{
    const struct pl_run_thread *thread = player->thread;
    uint64_t made = player->reader.requests;
    /* So that it is not made ready by its own operations. */
    player->lacking = 1;
    PL_EACH (op, player->reader.ops) {
        uint64_t request = op->flags & PL_NONBLOCKING ? ++made : 0;
        if (is_posted(op)) {
            uint32_t index = post(stage, player, op, request);
            if (!request)
                end_acts(stage, player, index, true);
            else if (index != PL_NONE)
                pl_map_set(&stage->requests, pl_pair(thread->process->rank, thread->state->stream),
                           request, index);
            player->open_requests += request && index != PL_NONE;
        } else if (op->code == PL_OP_ROOM) {
            check_room(stage, player, op, made);
        } else if ((op->code == PL_OP_RECEIVED || op->code == PL_OP_COMPLETED) && op->extra) {
            struct pl_request_id id = pl_request_ended_by(thread, op, made);
            uint32_t index =
                pl_map_take(&stage->requests, pl_pair(thread->process->rank, id.stream), id.number);
            player->open_requests -= index != PL_NONE && player->open_requests;
            end_acts(stage, player, index, !(op->flags & PL_DETACHED));
        }
    }
    player->lacking--;
    player->is_in_call = true;
}

static void finish_call(struct pl_stage *stage, struct pl_player *player)
{
    struct pl_races *races = &stage->races;
    PL_EACH (index, player->ending) {
        struct pl_act *act = pl_act_at(stage, *index);
        if (races->width && (act->is_met || act->meeting != PL_NONE)) {
            pl_clock_merge(races, &races->clocks[player->thread->process->rank], act->clock);
            pl_stake_settle(races, &act->stake);
        }
        act->is_ended = true;
        pl_retire_act(stage, *index);
    }
    player->ending.count = 0;
    player->is_in_call = false;
    player->calls_done = player->reader.calls;
}

static void play(struct pl_stage *stage, struct pl_player *player)
{
    for (unsigned calls = 0; !player->lacking; calls++) {
        if (player->is_in_call && player->reader.mishap == PL_OP_UNFINISHED) {
            player->is_over = true;
            return;
        }
        finish_call(stage, player);
        if (calls == LONGEST_TURN) {
            PL_PUSH(stage->ready, player->thread->index);
            return;
        }
        if (player->reader.calls == player->last_call || !pl_next_ops(&player->reader)) {
            player->is_over = true;
            pl_stream_deinit(&player->reader.stream);
            return;
        }
        if (!player->reader.mishap || player->reader.mishap == PL_OP_UNFINISHED)
            begin_call(stage, player);
    }
}

static void play_all(struct pl_stage *stage)
{
    pl_indices round = {0};
    while (stage->ready.count || pl_resolve_halt(stage)) {
        pl_indices spare = round;
        round = stage->ready;
        stage->ready = spare;
        stage->ready.count = 0;
        PL_EACH (index, round)
            play(stage, &stage->players[*index]);
    }
    PL_RELEASE(round);
}

static bool communicates(const struct pl_run_thread *thread)
{
    const struct pl_fold *fold = &thread->state->fold;
    return !thread->process->number &&
           (fold->ledger.channels.count || fold->ledger.meetings.count || fold->traffic.count ||
            fold->now.requests || thread->ending.open_site != PL_NONE);
}

static bool has_company(const struct pl_process *process)
{
    size_t talkers = 0;
    PL_EACH (thread, process->threads) {
        const struct pl_fold *fold = &thread->state->fold;
        talkers += fold->ledger.channels.count || fold->ledger.meetings.count || fold->now.requests;
    }
    return talkers > 1;
}

static void stage_init(struct pl_stage *stage, const struct pl_run *run, struct pl_incidents *out)
{
    *stage = (struct pl_stage){run, out,
                               .players = pl_alloc(run->threads.count, sizeof *stage->players)};
    PL_AUTO_FREE bool *is_watched = pl_alloc(run->size, sizeof *is_watched);
    PL_EXTEND(stage->outcomes, run->size);
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        bool is_crowded = has_company(process);
        if (!process->number && process->rank < stage->outcomes.count)
            stage->outcomes.at[process->rank].process = process;
        PL_EACH (thread, process->threads) {
            struct pl_player *player = &stage->players[thread->index];
            *player = (struct pl_player){.thread = thread,
                                         .last_call = UINT64_MAX,
                                         .is_over = !communicates(thread),
                                         .has_company = is_crowded};
            if (player->is_over)
                continue;
            pl_op_reader_init(&player->reader, thread);
            PL_EXTEND(player->halts, thread->state->decoder.sites.count);
            PL_PUSH(stage->ready, thread->index);
            is_watched[process->rank] |= thread->state->fold.now.wildcards && !is_crowded;
            out->has_crowds |= is_crowded;
        }
    }
    pl_races_init(&stage->races, is_watched, run->size, out);
}

static void stage_deinit(struct pl_stage *stage)
{
    for (size_t i = 0; i < stage->run->threads.count; i++) {
        pl_op_reader_deinit(&stage->players[i].reader);
        PL_RELEASE(stage->players[i].ending);
        PL_RELEASE(stage->players[i].halts);
    }
    PL_EACH (outcomes, stage->outcomes)
        pl_outcomes_deinit(outcomes);
    PL_EACH (act, stage->acts.items) {
        pl_clock_release(&act->clock);
        PL_RELEASE(act->stake.earlier);
    }
    PL_EACH (gathering, stage->gatherings.items) {
        pl_clock_release(&gathering->joined);
        pl_clock_release(&gathering->of_root);
        PL_RELEASE(gathering->members);
    }
    PL_EACH (suspicion, stage->suspicions)
        PL_RELEASE(suspicion->deeds);
    free(stage->players);
    pl_races_deinit(&stage->races);
    PL_RELEASE(stage->outcomes);
    PL_RELEASE(stage->ready);
    PL_RELEASE(stage->unheld);
    PL_RELEASE(stage->suspicions);
    PL_POOL_RELEASE(stage->acts);
    PL_POOL_RELEASE(stage->channels);
    PL_POOL_RELEASE(stage->gatherings);
    struct pl_map *maps[] = {&stage->channel_index, &stage->gathering_index, &stage->requests,
                             &stage->turns,         &stage->strays,          &stage->broken};
    for (size_t i = 0; i < PL_COUNT(maps); i++)
        pl_map_deinit(maps[i]);
}

static bool has_all_ranks(const struct pl_run *run)
{
    uint32_t next = 0;
    PL_EACH (process, run->processes)
        next += (*process)->rank == next && !(*process)->number;
    return run->processes.count && next == run->size && PL_LAST(run->processes)->rank < next;
}

void pl_rehearse(const struct pl_run *run, struct pl_incidents *out)
{
    if ((out->lacks_ranks = !has_all_ranks(run)) || pl_lacks_messages(run))
        return;
    struct pl_stage stage PL_CLEANUP(stage_deinit);
    stage_init(&stage, run, out);
    play_all(&stage);
    pl_check_leftovers(&stage);
}

uint64_t *pl_find_calls_before(const struct pl_run *run, const struct pl_branch *branch)
{
    if (!has_all_ranks(run))
        return pl_alloc(run->threads.count, sizeof(uint64_t));
    struct pl_incidents unused PL_CLEANUP(pl_incidents_deinit) = {0};
    struct pl_stage stage PL_CLEANUP(stage_deinit);
    stage_init(&stage, run, &unused);
    stage.is_lenient = true;
    stage.players[branch->thread->index].last_call = branch->call - 1;
    play_all(&stage);
    uint64_t *calls = pl_alloc(run->threads.count, sizeof *calls);
    for (size_t i = 0; i < run->threads.count; i++)
        calls[i] = stage.players[i].calls_done;
    PL_EACH (act, stage.acts.items) {
        uint64_t *limit = act->is_in_use ? &calls[act->deed.thread->index] : NULL;
        if (limit && !act->is_met && (act->deed.op.peer == PL_ANY || act->deed.op.tag == PL_ANY) &&
            act->deed.op.code == PL_OP_RECEIVE)
            *limit = PL_MIN(*limit, act->call - 1);
    }
    return calls;
}
