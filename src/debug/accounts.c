#include "debug/accounts.h"

void pl_accounts_deinit(struct pl_accounts *accounts)
{
    PL_EACH (account, accounts->of_ranks) {
        PL_RELEASE(account->offers);
        PL_RELEASE(account->open);
    }
    PL_RELEASE(accounts->of_ranks);
    pl_map_deinit(&accounts->group_numbers);
    pl_map_deinit(&accounts->first_offers);
    PL_EACH (holds, accounts->holds)
        PL_RELEASE(*holds);
    PL_RELEASE(accounts->holds);
    pl_map_deinit(&accounts->hold_index);
}

static bool has_wound_up(const struct pl_process *process)
{
    if (process->profile_lost || process->pulse.stop_errno)
        return false;
    PL_EACH (thread, process->threads) {
        const struct pl_decoder *decoder = &thread->state->decoder;
        /* An abort has no operation. */
        PL_EACH (site, decoder->sites)
            if (site->kind == PL_KIND_SHUTDOWN && site->entering.count)
                return true;
    }
    return process->pulse.exited && !process->pulse.exit_status;
}

bool pl_has_wound_up(const struct pl_run *run)
{
    uint32_t ranks = 0;
    PL_EACH (process, run->processes)
        ranks += !(*process)->number && has_wound_up(*process);
    return ranks == run->size;
}

const struct pl_account *pl_account_of(const struct pl_accounts *accounts, int32_t rank)
{
    return (uint32_t)rank < accounts->of_ranks.count && accounts->of_ranks.at[rank].process
               ? &accounts->of_ranks.at[rank]
               : NULL;
}

const struct pl_group *pl_group_at(const struct pl_accounts *accounts, int32_t rank, uint64_t id)
{
    uint32_t number = pl_map_get(&accounts->group_numbers, (uint32_t)rank, id);
    return number == PL_NONE
               ? NULL
               : pl_find_group(&accounts->of_ranks.at[rank].process->state.definitions, number);
}

bool pl_remembers_group(const struct pl_accounts *accounts, int32_t rank, uint64_t id)
{
    const struct pl_account *account = pl_account_of(accounts, rank);
    if (!account || account->process->profile_lost || account->process->pulse.stop_errno)
        return false;
    const struct pl_definitions *definitions = &account->process->state.definitions;
    return definitions->last_group <= definitions->groups.count || pl_group_at(accounts, rank, id);
}

const struct pl_op *pl_open_op(const struct pl_run_thread *thread, size_t index)
{
    const struct pl_thread_state *state = thread->state;
    if (!state->decoder.at.open_site)
        return NULL;
    struct pl_op_memory entering =
        state->decoder.sites.at[state->decoder.at.open_site - 1].entering;
    if (index < entering.count)
        return pl_remembered_ops(&state->decoder, entering) + index;
    index -= entering.count;
    return index < state->fold.interval_ops.count ? &state->fold.interval_ops.at[index] : NULL;
}

static uint64_t id_of(const struct pl_run_thread *thread, uint32_t number)
{
    const struct pl_group *group = pl_find_group(&thread->process->state.definitions, number);
    return group ? group->facts.id : 0;
}

static uint64_t count_meetings(const struct pl_process *process, uint32_t number,
                               const struct pl_run_thread *but)
{
    uint64_t count = 0;
    PL_EACH (thread, process->threads) {
        const struct pl_meetings *meetings = pl_find_meetings(&thread->state->fold.ledger, number);
        count += meetings && thread != but ? meetings->count : 0;
    }
    return count;
}

static int by_number(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_open_deed *)a)->number,
                      ((const struct pl_open_deed *)b)->number);
}

static void add_request(pl_open_deeds *out, const struct pl_run_thread *thread,
                        const struct pl_open_request *request)
{
    /* Among the collectives of several threads, a request's turn is not known. */
    bool has_turn = request->op.code != PL_OP_COLLECTIVE ||
                    !count_meetings(thread->process, request->op.group, thread);
    if (request->number)
        PL_PUSH(*out, (struct pl_open_deed){{thread, request->site, request->op},
                                            has_turn ? id_of(thread, request->op.group) : 0,
                                            request->number,
                                            request->turn});
}

static void add_open_deeds(pl_open_deeds *out, const struct pl_run_thread *thread)
{
    size_t first = out->count;
    PL_EACH (request, thread->state->fold.recent_requests)
        add_request(out, thread, request);
    PL_EACH (request, thread->state->fold.old_requests)
        add_request(out, thread, request);
    if (out->count > first)
        qsort(out->at + first, out->count - first, sizeof *out->at, by_number);
    const struct pl_op *op;
    for (size_t i = 0; (op = pl_open_op(thread, i)); i++) {
        uint64_t turn =
            op->code == PL_OP_COLLECTIVE ? count_meetings(thread->process, op->group, NULL) : 0;
        if (op->group)
            PL_PUSH(*out,
                    (struct pl_open_deed){{thread, thread->state->decoder.at.open_site - 1, *op},
                                          id_of(thread, op->group),
                                          .turn = (uint32_t)turn});
    }
}

struct balance {
    struct pl_offer offer;
    int32_t receiver;
    uint64_t count, tag_sum; /* of those sent less those received, modulo 2^64 */
};

typedef PL_ARRAY(struct balance) balances;

static struct balance *find_balance(balances *all, struct pl_map *index, uint64_t group,
                                    bool is_signal, uint16_t tag_class, int32_t from, int32_t to)
{
    return PL_FIND_OR_ADD(*all, *index, pl_hash(group, pl_pair(is_signal, tag_class)),
                          pl_pair((uint32_t)from, (uint32_t)to));
}

static void add_channels(balances *all, struct pl_map *index, const struct pl_run_thread *thread)
{
    PL_EACH (row, thread->state->fold.ledger.channels) {
        uint64_t group = id_of(thread, row->group);
        bool gives = row->direction == PL_SENT || row->direction == PL_SIGNALLED;
        bool is_signal = row->direction >= PL_SIGNALLED;
        int32_t own = (int32_t)thread->process->rank;
        if (!group)
            continue;
        struct balance *balance = find_balance(all, index, group, is_signal, row->tag_class,
                                               gives ? own : row->peer, gives ? row->peer : own);
        balance->count += gives ? row->count : -row->count;
        balance->tag_sum += gives ? (uint64_t)row->tag_sum : -(uint64_t)row->tag_sum;
        if (!gives)
            continue;
        struct pl_op op = {.code = is_signal ? PL_OP_SIGNAL : PL_OP_SEND, .peer = row->peer};
        balance->offer = (struct pl_offer){{thread, row->site, op}, group, 0, row->tag_class};
        balance->receiver = row->peer;
    }
}

static void add_offers(struct pl_accounts *accounts)
{
    balances all = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (account, accounts->of_ranks)
        for (size_t i = 0; account->process && i < account->process->threads.count; i++)
            add_channels(&all, &index, &account->process->threads.at[i]);
    PL_EACH (balance, all) {
        if ((int64_t)balance->count <= 0 || !balance->offer.latest.thread ||
            !pl_remembers_group(accounts, balance->receiver, balance->offer.group))
            continue;
        balance->offer.count = balance->count;
        balance->offer.latest.op.tag =
            (int32_t)((int64_t)balance->tag_sum / (int64_t)balance->count);
        PL_PUSH(accounts->of_ranks.at[balance->receiver].offers, balance->offer);
    }
    PL_EACH (account, accounts->of_ranks) {
        PL_EACH (open, account->open) {
            const struct pl_op *op = &open->deed.op;
            bool gives = op->code == PL_OP_SEND || op->code == PL_OP_SIGNAL;
            if (!gives || open->number || !pl_account_of(accounts, op->peer))
                continue;
            /* The ledger has a send only once its call has returned. */
            struct balance *balance =
                find_balance(&all, &index, open->group, op->code == PL_OP_SIGNAL,
                             pl_tag_class(op->tag), pl_rank_of(&open->deed), op->peer);
            if ((open->is_taken = (int64_t)balance->count < 0))
                balance->count++;
            else
                PL_PUSH(accounts->of_ranks.at[op->peer].offers,
                        (struct pl_offer){open->deed, open->group, 1, pl_tag_class(op->tag), true});
        }
    }
    PL_RELEASE(all);
}

/* So that a rank with thousands of partners is not searched once for each. */
static void link_by_sender(struct pl_accounts *accounts)
{
    for (uint32_t rank = 0; rank < accounts->of_ranks.count; rank++) {
        struct pl_account *account = &accounts->of_ranks.at[rank];
        for (uint32_t i = 0; i < account->offers.count; i++) {
            uint32_t sender = (uint32_t)pl_rank_of(&account->offers.at[i].latest);
            account->offers.at[i].next = pl_map_get(&accounts->first_offers, rank, sender);
            pl_map_set(&accounts->first_offers, rank, sender, i);
        }
    }
}

static void add_holds(struct pl_accounts *accounts, const struct pl_run_thread *thread)
{
    PL_EACH (hold, thread->state->fold.ledger.holds) {
        pl_deeds *holds = PL_FIND_OR_ADD(accounts->holds, accounts->hold_index,
                                         id_of(thread, hold->op.group), pl_name_lock(&hold->op));
        PL_PUSH(*holds, (struct pl_deed){thread, hold->site, hold->op});
    }
}

void pl_accounts_init(struct pl_accounts *accounts, const struct pl_run *run)
{
    *accounts = (struct pl_accounts){0};
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        /* A damaged run may claim any rank. */
        if (process->number || process->rank > 1024 * run->processes.count)
            continue;
        PL_EXTEND(accounts->of_ranks, (size_t)process->rank + 1);
        struct pl_account *account = &accounts->of_ranks.at[process->rank];
        account->process = process;
        PL_EACH (group, process->state.definitions.groups)
            pl_map_set(&accounts->group_numbers, process->rank, group->facts.id,
                       group->facts.number);
        PL_EACH (thread, process->threads) {
            add_open_deeds(&account->open, thread);
            add_holds(accounts, thread);
        }
    }
    add_offers(accounts);
    link_by_sender(accounts);
}

const pl_deeds *pl_holds_of(const struct pl_accounts *accounts, uint64_t group,
                            const struct pl_op *lock)
{
    static const pl_deeds none;
    uint32_t index = pl_map_get(&accounts->hold_index, group, pl_name_lock(lock));
    return index == PL_NONE ? &none : &accounts->holds.at[index];
}

enum pl_attendance pl_attendance_of(const struct pl_accounts *accounts, int32_t rank,
                                    uint64_t group, uint32_t turn, struct pl_deed *out)
{
    const struct pl_account *account = pl_account_of(accounts, rank);
    const struct pl_group *own = pl_group_at(accounts, rank, group);
    *out = (struct pl_deed){0};
    if (!account || !own)
        return !account || pl_remembers_group(accounts, rank, group) ? PL_ABSENT : PL_PRESENT;
    uint64_t count = count_meetings(account->process, own->facts.number, NULL);
    int32_t ahead = (int32_t)((uint32_t)count - turn);
    PL_EACH (open, account->open)
        if (!ahead && !open->number && open->deed.op.code == PL_OP_COLLECTIVE &&
            open->group == group)
            *out = open->deed;
    PL_EACH (thread, account->process->threads) {
        const struct pl_meetings *meetings =
            pl_find_meetings(&thread->state->fold.ledger, own->facts.number);
        if (meetings && meetings->count == count && ahead > 0 && ahead <= PL_KEPT_MEETINGS) {
            const struct pl_past_meeting *past = &meetings->latest[turn % PL_KEPT_MEETINGS];
            *out = (struct pl_deed){thread, past->site, past->op};
        }
    }
    return ahead > 0 || out->thread ? PL_PRESENT : PL_ABSENT;
}

void pl_list_members(const struct pl_group *group, uint32_t job_size, bool only_peers,
                     pl_indices *out)
{
    uint64_t skipped = only_peers && group->facts.other_size ? group->facts.size : 0;
    uint64_t place = 0;
    PL_EACH (run, group->members)
        for (uint32_t i = 0; i < run->count && place <= job_size; i++)
            if (place++ >= skipped)
                PL_PUSH(*out, (uint32_t)run->first + i * (uint32_t)run->stride);
}
