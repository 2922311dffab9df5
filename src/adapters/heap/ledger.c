#include "adapters/heap/ledger.h"

#include <pthread.h>
#include <unistd.h>

#include "record/define.h"
#include "record/held.h"
#include "record/tally.h"

enum {
    FIRST_PLACES = 1 << 12,
    ACCOUNT_BUCKETS = 1 << 12,
    /* Beyond these, a thread's small blocks may get no path of their own. */
    MANY_SITES = 20000,
    LARGE_BLOCK = 1 << 16,
    /* The run is told of a peak once it is this part above the last, so a killed run is close. */
    PARTS_OF_A_PEAK = 32,
    COST_IN_TALLIES = 3,
};

struct pl_heap_account {
    struct pl_allocations totals;
    uint64_t blocks, bytes; /* held now */
    uint64_t peak_number;   /* if that is the ledger's, the totals have what it held at the peak */
    bool is_told;
    struct pl_heap_account *next_in_bucket, *next;
};

static struct {
    struct pl_lock lock;
    struct pl_arena memory;
    struct pl_heap_account *buckets[ACCOUNT_BUCKETS], *accounts;
    struct pl_heap_block *blocks;
    size_t places, block_count;
    uint64_t bytes, peak, told_peak, peak_number, peak_ticks;
} ledger;

/* A peak is noted by its number alone. An account catches up before it next changes. */
static void catch_up(struct pl_heap_account *account)
{
    if (account->peak_number == ledger.peak_number)
        return;
    account->peak_number = ledger.peak_number;
    account->is_told &= account->totals.bytes_at_peak == account->bytes;
    account->totals.bytes_at_peak = account->bytes;
    account->totals.blocks_at_peak = account->blocks;
}

static void tell_run(void)
{
    for (struct pl_heap_account *account = ledger.accounts; account; account = account->next) {
        catch_up(account);
        if (!account->is_told)
            pl_define_allocations(&account->totals);
        account->is_told = true;
    }
    pl_define_figure(PL_FIGURE_HEAP_PEAK_TICKS, ledger.peak_ticks);
    ledger.told_peak = ledger.peak;
}

static void tell_run_at_exit(void)
{
    PL_BUSY;
    pl_lock(&ledger.lock);
    tell_run();
    pl_unlock(&ledger.lock);
}

/* The handlers of libraries that were set up earlier run first in a child. The ledger is then still
 * the parent's, and its lock may be held by a thread that the child lacks. */
static PL_TLS pid_t forking_process;

static bool is_kept(void)
{
    return pl_recorder.measuring && (PL_LIKELY(!forking_process) || forking_process == getpid());
}

static void before_fork(void)
{
    forking_process = getpid();
}

static void after_fork(void)
{
    forking_process = 0;
}

/* What the child has from its parent is not its own doing. */
static void start_afresh(void)
{
    memset(&ledger, 0, sizeof ledger);
    after_fork();
}

__attribute__((constructor)) static void watch_process(void)
{
    pl_recorder.at_exit = tell_run_at_exit;
    pthread_atfork(before_fork, after_fork, start_afresh);
}

static struct pl_heap_account *account_of(uint32_t stream, uint32_t site)
{
    struct pl_heap_account **bucket = &ledger.buckets[(site + stream * 977) % ACCOUNT_BUCKETS];
    struct pl_heap_account *account = *bucket;
    while (account && (account->totals.stream != stream || account->totals.site != site))
        account = account->next_in_bucket;
    if (!account && (account = pl_arena_get(&ledger.memory, sizeof *account))) {
        *account = (struct pl_heap_account){
            {stream, site}, .next_in_bucket = *bucket, .next = ledger.accounts};
        *bucket = ledger.accounts = account;
    }
    return account;
}

static size_t home_of(uintptr_t address)
{
    return (address * PL_GOLDEN_RATIO >> 32) & (ledger.places - 1);
}

/* The block's place, or the free one where it would go. */
static struct pl_heap_block *place_of(uintptr_t address)
{
    size_t place = home_of(address);
    while (ledger.blocks[place].address && ledger.blocks[place].address != address)
        place = (place + 1) & (ledger.places - 1);
    return &ledger.blocks[place];
}

static bool has_room(void)
{
    if (4 * ledger.block_count < 3 * ledger.places)
        return true;
    PL_KEEP_ERRNO;
    struct pl_heap_block *old = ledger.blocks;
    size_t old_places = ledger.places;
    struct pl_heap_block *fresh =
        pl_pages_get(PL_MAX(2 * old_places, FIRST_PLACES) * sizeof *fresh);
    if (!fresh)
        return false;
    ledger.blocks = fresh;
    ledger.places = PL_MAX(2 * old_places, FIRST_PLACES);
    for (size_t i = 0; i < old_places; i++)
        if (old[i].address)
            *place_of(old[i].address) = old[i];
    pl_pages_put(old, old_places * sizeof *old);
    return true;
}

static void remove_block(struct pl_heap_block *block)
{
    catch_up(block->account);
    block->account->blocks--;
    block->account->bytes -= block->size;
    ledger.bytes -= block->size;
    ledger.block_count--;
    /* Later blocks move up, so that no search ends at the hole. */
    size_t mask = ledger.places - 1;
    size_t hole = (size_t)(block - ledger.blocks);
    for (size_t next = (hole + 1) & mask; ledger.blocks[next].address; next = (next + 1) & mask) {
        if (((next - home_of(ledger.blocks[next].address)) & mask) >= ((next - hole) & mask)) {
            ledger.blocks[hole] = ledger.blocks[next];
            hole = next;
        }
    }
    ledger.blocks[hole].address = 0;
}

static void add_block(struct pl_heap_block block)
{
    struct pl_heap_account *account = block.account;
    if (place_of(block.address)->address)
        remove_block(place_of(block.address));
    *place_of(block.address) = block;
    catch_up(account);
    account->blocks++;
    account->bytes += block.size;
    account->is_told = false;
    ledger.block_count++;
    if ((ledger.bytes += block.size) <= ledger.peak)
        return;
    ledger.peak = ledger.bytes;
    ledger.peak_number++;
    ledger.peak_ticks = pl_now();
    if (ledger.peak > ledger.told_peak + ledger.told_peak / PARTS_OF_A_PEAK + LARGE_BLOCK)
        tell_run();
}

/* What a runtime allocates belongs to the call that the thread is in. */
static const struct pl_site *site_of(const struct pl_call_type *type, const void *frame,
                                     size_t size)
{
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread)
        return pl_this_thread ? pl_this_thread->open_site : NULL;
    thread->tally.unpaid += COST_IN_TALLIES;
    if (thread->sites.count < MANY_SITES || size >= LARGE_BLOCK)
        return pl_site_here(thread, type, frame);
    const struct pl_site *site = pl_tally_site(thread, type, frame);
    pl_set_wrapper(thread, NULL);
    return site;
}

void pl_note_allocation(const struct pl_call_type *type, const void *frame, const void *block,
                        size_t size)
{
    if (!block || !is_kept())
        return;
    const struct pl_site *site = site_of(type, frame, size);
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_lock(&ledger.lock);
    struct pl_heap_account *account =
        site && pl_this_thread ? account_of(pl_this_thread->stream, site->id) : account_of(0, 0);
    if (account && has_room()) {
        account->totals.calls++;
        account->totals.bytes += size;
        add_block((struct pl_heap_block){(uintptr_t)block, size, account});
    }
    pl_unlock(&ledger.lock);
}

struct pl_heap_block pl_note_release(const void *block)
{
    struct pl_heap_block held = {0};
    if (!block || !is_kept())
        return held;
    PL_BUSY;
    pl_lock(&ledger.lock);
    struct pl_heap_block *known = ledger.places ? place_of((uintptr_t)block) : NULL;
    if (known && known->address) {
        held = *known;
        remove_block(known);
    }
    pl_unlock(&ledger.lock);
    return held;
}

void pl_undo_release(struct pl_heap_block block)
{
    if (!block.address)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_lock(&ledger.lock);
    if (has_room())
        add_block(block);
    pl_unlock(&ledger.lock);
}
