#include "support/toy_mpi.h"

#include "base/map.h"

struct view {
    const struct toy_program *program;
    const struct toy_state *state;
};

static bool fits(struct view view, int receiver, int receive, int sender, int send)
{
    const struct toy_call *taker = &view.program->calls[receiver][receive];
    const struct toy_call *giver = &view.program->calls[sender][send];
    return toy_sends(giver) && giver->to == receiver &&
           (taker->from == TOY_ANY || taker->from == sender) &&
           (taker->receive_tag == TOY_ANY || taker->receive_tag == giver->send_tag);
}

static bool is_pending_receive(struct view view, int rank, int call)
{
    return toy_receives(&view.program->calls[rank][call]) &&
           !view.state->ranks[rank].outcomes[call];
}

/* Messages do not overtake each other, and nor do receives. Returns an outcome. */
static uint8_t message_for(struct view view, int rank, int call, int sender)
{
    const struct toy_rank *theirs = &view.state->ranks[sender];
    for (int send = 0; send < theirs->entered; send++) {
        if (theirs->delivered >> send & 1 || !fits(view, rank, call, sender, send))
            continue;
        for (int earlier = 0; earlier < call; earlier++)
            if (is_pending_receive(view, rank, earlier) && fits(view, rank, earlier, sender, send))
                return 0;
        return toy_outcome(sender, send);
    }
    return 0;
}

static bool is_complete(struct view view, int rank, int index)
{
    const struct toy_call *call = &view.program->calls[rank][index];
    bool is_buffered = call->verb == TOY_BSEND || (call->is_eager && call->verb != TOY_SSEND);
    return !is_pending_receive(view, rank, index) &&
           (!toy_sends(call) || is_buffered || view.state->ranks[rank].delivered >> index & 1);
}

static int collectives_entered(struct view view, int rank)
{
    int count = 0;
    for (int i = 0; i < view.state->ranks[rank].entered; i++)
        count += toy_is_collective(&view.program->calls[rank][i]);
    return count;
}

static bool may_leave_collective(struct view view, int rank, const struct toy_call *call)
{
    for (int other = 0; other < view.program->ranks; other++) {
        bool is_needed = !call->is_eager || call->verb >= TOY_BARRIER ||
                         call->to == (call->verb == TOY_BCAST ? other : rank);
        if (is_needed && collectives_entered(view, other) < collectives_entered(view, rank))
            return false;
    }
    return true;
}

static struct toy_move *list_exits(struct view view, int rank, struct toy_move *out)
{
    const struct toy_rank *own = &view.state->ranks[rank];
    const struct toy_call *call = &view.program->calls[rank][own->left];
    unsigned active = call->awaits & ~(unsigned)own->ended;
    struct toy_move move = {TOY_LEAVE, rank, own->left};
    bool may_leave = true;
    if (call->verb == TOY_PROBE) {
        for (int sender = 0; sender < view.program->ranks; sender++)
            if ((move.outcome = message_for(view, rank, own->left, sender)))
                *out++ = move;
        return out;
    }
    if (call->verb == TOY_WAITANY && active) {
        for (int i = 0; i < own->left; i++)
            if (active >> i & 1 && is_complete(view, rank, i))
                *out++ = (struct toy_move){TOY_LEAVE, rank, own->left, toy_outcome(rank, i)};
        return out;
    }
    if (toy_is_collective(call))
        may_leave = may_leave_collective(view, rank, call);
    else if (call->verb != TOY_ISEND && call->verb != TOY_IRECV)
        may_leave = is_complete(view, rank, own->left);
    for (int i = 0; i < own->left; i++)
        may_leave &= !(active >> i & 1) || is_complete(view, rank, i);
    if (may_leave)
        *out++ = move;
    return out;
}

size_t toy_list_moves(const struct toy_program *program, const struct toy_state *state,
                      struct toy_move *out)
{
    struct view view = {program, state};
    struct toy_move *next = out;
    for (int rank = 0; rank < program->ranks; rank++) {
        const struct toy_rank *own = &state->ranks[rank];
        for (int call = 0; call < own->entered; call++) {
            for (int sender = 0; is_pending_receive(view, rank, call) && sender < program->ranks;
                 sender++) {
                uint8_t message = message_for(view, rank, call, sender);
                if (message)
                    *next++ = (struct toy_move){TOY_MATCH, rank, call, message};
            }
        }
        if (own->entered > own->left)
            next = list_exits(view, rank, next);
        else if (own->entered < program->lengths[rank])
            *next++ = (struct toy_move){TOY_ENTER, rank, own->entered};
    }
    return (size_t)(next - out);
}

void toy_make_move(const struct toy_program *program, struct toy_state *state, struct toy_move move)
{
    struct toy_rank *own = &state->ranks[move.rank];
    const struct toy_call *call = &program->calls[move.rank][move.call];
    unsigned named = move.outcome ? 1U << toy_call_of(move.outcome) : 0;
    if (move.outcome)
        own->outcomes[move.call] = move.outcome;
    if (move.kind == TOY_ENTER) {
        own->entered++;
    } else if (move.kind == TOY_MATCH) {
        state->ranks[toy_rank_of(move.outcome)].delivered |= (uint16_t)named;
    } else {
        own->left++;
        own->ended |= (uint16_t)(call->verb == TOY_WAITANY ? named : call->awaits);
    }
}

bool toy_is_finished(const struct toy_program *program, const struct toy_state *state)
{
    for (int rank = 0; rank < program->ranks; rank++)
        if (state->ranks[rank].left < program->lengths[rank])
            return false;
    return true;
}

/* States are told apart by 128 bits of hash. */
static bool is_new(struct pl_map *seen, const struct toy_state *state)
{
    uint64_t words[(sizeof *state + 7) / 8] = {0};
    uint64_t keys[2] = {1, 2};
    memcpy(words, state, sizeof *state);
    for (size_t i = 0; i < PL_COUNT(words); i++) {
        keys[0] = pl_hash(keys[0], words[i]);
        keys[1] = pl_hash(words[i], keys[1]);
    }
    if (pl_map_get(seen, keys[0], keys[1]) != PL_NONE)
        return false;
    pl_map_set(seen, keys[0], keys[1], 0);
    return true;
}

bool toy_explore(const struct toy_program *program, const struct toy_state *start, toy_guide *guide,
                 void *context)
{
    struct pl_map seen PL_CLEANUP(pl_map_deinit) = {0};
    PL_ARRAY(struct toy_state) open = {0};
    bool deadlocks = false;
    PL_PUSH(open, *start);
    while (open.count) {
        struct toy_state state = open.at[--open.count];
        struct toy_move moves[TOY_MOST_MOVES];
        size_t count = toy_list_moves(program, &state, moves);
        deadlocks |= !count && !toy_is_finished(program, &state);
        for (size_t i = 0; i < count; i++) {
            if (guide && !guide(moves[i], context))
                continue;
            struct toy_state next = state;
            toy_make_move(program, &next, moves[i]);
            if (is_new(&seen, &next))
                PL_PUSH(open, next);
        }
    }
    PL_RELEASE(open);
    return deadlocks;
}

struct toy_program toy_with_eagerness(struct toy_program program, bool is_eager)
{
    for (int rank = 0; rank < program.ranks; rank++)
        for (int i = 0; i < program.lengths[rank]; i++)
            program.calls[rank][i].is_eager = is_eager;
    return program;
}
