#include "support/toy_runs.h"

#include "support/random.h"

enum {
    /* Of a rank, before its waits are added. */
    MOST_CALLS = 5
};

struct author {
    struct toy_program program;
    struct toy_style style;
    uint64_t *seed;
};

static bool chance(const struct author *author, unsigned percent)
{
    return random_below(author->seed, 100) < percent;
}

static int below(const struct author *author, int limit)
{
    return (int)random_below(author->seed, (uint64_t)limit);
}

static void append(struct author *author, int rank, struct toy_call call)
{
    call.is_eager = chance(author, author->style.eager);
    author->program.calls[rank][author->program.lengths[rank]++] = call;
}

/* A blocking send and receive that follow each other may become a Sendrecv. */
static void append_end(struct author *author, int rank, struct toy_call call)
{
    int length = author->program.lengths[rank];
    struct toy_call *last = &author->program.calls[rank][length ? length - 1 : 0];
    if (length && last->verb == TOY_SEND && call.verb == TOY_RECV && chance(author, 40))
        *last = (struct toy_call){TOY_SENDRECV,     last->to, last->send_tag, call.from,
                                  call.receive_tag, 0,        last->is_eager};
    else
        append(author, rank, call);
}

static struct toy_call seek(const struct author *author, enum toy_verb verb, int from, int tag)
{
    struct toy_call call = {verb};
    call.from = chance(author, author->style.any_peer) ? TOY_ANY : from;
    call.receive_tag = chance(author, author->style.any_tag) ? TOY_ANY : tag;
    return call;
}

static void add_message(struct author *author)
{
    static const enum toy_verb sends[] = {TOY_SEND,  TOY_SEND,  TOY_SEND, TOY_SSEND,
                                          TOY_BSEND, TOY_ISEND, TOY_ISEND};
    const struct toy_program *program = &author->program;
    int to = chance(author, author->style.funnel) ? 0 : below(author, program->ranks);
    int from = (to + 1 + below(author, program->ranks - 1)) % program->ranks;
    int tag = chance(author, 35);
    int slip = chance(author, author->style.slips) ? below(author, 3) : -1;
    if (program->lengths[from] >= MOST_CALLS || program->lengths[to] >= MOST_CALLS)
        return;
    if (slip != 0)
        append_end(author, from, (struct toy_call){sends[below(author, PL_COUNT(sends))], to, tag});
    if (program->lengths[to] < MOST_CALLS - 1 && chance(author, 12))
        append(author, to, seek(author, TOY_PROBE, from, tag));
    enum toy_verb verb = chance(author, author->style.irecv) ? TOY_IRECV : TOY_RECV;
    if (slip != 1)
        append_end(author, to, seek(author, verb, from, tag ^ (slip == 2)));
}

static void add_collective(struct author *author)
{
    struct toy_call call = {(enum toy_verb)(TOY_BCAST + below(author, 3))};
    call.to = below(author, author->program.ranks);
    for (int rank = 0; rank < author->program.ranks; rank++)
        if (author->program.lengths[rank] > MOST_CALLS)
            return;
    for (int rank = 0; rank < author->program.ranks; rank++)
        append(author, rank, call);
}

static void disorder(struct author *author, int rank)
{
    struct toy_call *calls = author->program.calls[rank];
    for (int i = 1; i < author->program.lengths[rank]; i++) {
        struct toy_call moved = calls[i];
        if (chance(author, author->style.disorder) &&
            !(toy_is_collective(&moved) && toy_is_collective(&calls[i - 1]))) {
            calls[i] = calls[i - 1];
            calls[i - 1] = moved;
        }
    }
}

/* Waits for some of the `open` requests, and returns those that may still be open. Each wait ends
 * at least one, so there are no more waits than requests. */
static unsigned add_wait(struct author *author, int rank, unsigned open, int *unended)
{
    unsigned some = open & (unsigned)random_bits(author->seed);
    if (*unended > 1 && chance(author, author->style.waitany)) {
        append(author, rank, (struct toy_call){TOY_WAITANY, .awaits = open});
        --*unended;
        return open;
    }
    some = some && *unended == __builtin_popcount(open) ? some : open;
    append(author, rank, (struct toy_call){TOY_WAITALL, .awaits = some});
    *unended = __builtin_popcount(open & ~some);
    return open & ~some;
}

static void add_waits(struct author *author, int rank)
{
    const struct toy_program plain = author->program;
    unsigned open = 0;
    int unended = 0;
    author->program.lengths[rank] = 0;
    for (int i = 0; i < plain.lengths[rank]; i++) {
        const struct toy_call *call = &plain.calls[rank][i];
        if (call->verb == TOY_ISEND || call->verb == TOY_IRECV) {
            open |= 1U << author->program.lengths[rank];
            unended++;
        }
        append(author, rank, *call);
        while (open && (i + 1 == plain.lengths[rank] || chance(author, 25)))
            open = add_wait(author, rank, open, &unended);
    }
    append(author, rank, (struct toy_call){TOY_FINALIZE});
}

struct toy_program toy_generate(uint64_t *seed, struct toy_style style)
{
    struct author author = {.style = style, .seed = seed};
    author.program.ranks = chance(&author, 15) ? 2 : 3 + chance(&author, 35);
    for (int left = 3 + below(&author, 6); left; left--)
        (chance(&author, 12) ? add_collective : add_message)(&author);
    for (int rank = 0; rank < author.program.ranks; rank++) {
        disorder(&author, rank);
        add_waits(&author, rank);
    }
    return author.program;
}

void toy_advance(struct toy_run *run, uint64_t *seed, unsigned most, unsigned idle)
{
    for (; most; most--) {
        struct toy_move moves[TOY_MOST_MOVES];
        size_t listed = toy_list_moves(&run->program, &run->state, moves);
        size_t count = 0;
        for (size_t i = 0; i < listed; i++)
            if (!(idle >> moves[i].rank & 1) || moves[i].kind != TOY_ENTER)
                moves[count++] = moves[i];
        if (!count)
            return;
        struct toy_move move = moves[random_below(seed, count)];
        toy_make_move(&run->program, &run->state, move);
        run->now++;
        if (move.kind != TOY_MATCH)
            (move.kind == TOY_ENTER ? run->starts : run->ends)[move.rank][move.call] = run->now;
    }
}

/* Scripts */

static void write_receive(pl_buffer *out, const struct toy_run *run, int rank, int index)
{
    const struct toy_call *call = &run->program.calls[rank][index];
    uint8_t got = run->state.ranks[rank].outcomes[index];
    pl_buffer_printf(
        out, " peer=%d tag=%d%s%s", got ? toy_rank_of(got) : call->from,
        got ? run->program.calls[toy_rank_of(got)][toy_call_of(got)].send_tag : call->receive_tag,
        call->from == TOY_ANY ? " any_peer" : "", call->receive_tag == TOY_ANY ? " any_tag" : "");
}

/* Returns the requests that it ends. */
static unsigned write_wait(pl_buffer *out, const struct toy_run *run, int rank, int index,
                           unsigned ended)
{
    const struct toy_call *calls = run->program.calls[rank];
    uint8_t chosen = run->state.ranks[rank].outcomes[index];
    unsigned named = chosen ? 1U << toy_call_of(chosen) : calls[index].awaits & ~ended;
    const char *joint = "";
    for (int i = 0, request = 0; i < index; i++) {
        request += calls[i].verb == TOY_ISEND || calls[i].verb == TOY_IRECV;
        if (named >> i & 1) {
            pl_buffer_printf(out, "%s request=%d", joint, request);
            joint = " + Wait";
        }
    }
    if (chosen)
        pl_buffer_printf(out, " index=%d", __builtin_popcount(calls[index].awaits & (named - 1)));
    return named;
}

static void write_rank(pl_buffer *out, const struct toy_run *run, int rank)
{
    static const char *const verbs[] = {"Send",  "Ssend",  "Bsend",   "ISend",   "Send",
                                        "Recv",  "IRecv",  "Probe",   "Wait",    "Waitany",
                                        "Bcast", "Reduce", "Barrier", "Finalize"};
    const struct toy_rank *own = &run->state.ranks[rank];
    unsigned ended = 0;
    for (int i = 0; i < own->entered; i++) {
        const struct toy_call *call = &run->program.calls[rank][i];
        pl_buffer_printf(out, "r%d %ld..", rank, run->starts[rank][i]);
        if (i < own->left)
            pl_buffer_printf(out, "%ld", run->ends[rank][i]);
        pl_buffer_printf(out, " %s", verbs[call->verb]);
        if (toy_sends(call))
            pl_buffer_printf(out, " peer=%d tag=%d%s", call->to, call->send_tag,
                             call->verb == TOY_SENDRECV ? " + Recv" : "");
        if (toy_receives(call) || call->verb == TOY_PROBE)
            write_receive(out, run, rank, i);
        if (call->awaits)
            ended |= write_wait(out, run, rank, i, ended);
        if (call->verb == TOY_BCAST || call->verb == TOY_REDUCE)
            pl_buffer_printf(out, " root=%d%s", call->to,
                             (call->to == rank) == (call->verb == TOY_REDUCE) ? " needy" : "");
        pl_buffer_printf(out, " @main:%d\n", toy_line(rank, i));
    }
    pl_buffer_printf(out, "r%d %ld work\n", rank, run->now);
}

char *toy_script(const struct toy_run *run)
{
    pl_buffer script = {0};
    for (int rank = 0; rank < run->program.ranks; rank++)
        write_rank(&script, run, rank);
    return pl_buffer_finish(&script);
}
