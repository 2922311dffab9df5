#include "symbols/nesting.h"

struct visit {
    uint32_t number, lowest; /* as in Tarjan's algorithm; the number is 0 until it is reached */
    uint32_t next_edge;
    uint32_t header_of; /* 1 + the loop that it is entered by, or 0 */
    bool is_open;
};

struct finder {
    const pl_flow *flow;
    struct pl_nesting *nesting;
    struct visit *visits;
    pl_indices path, open;
    uint32_t within, count; /* the loop that is being searched, or PL_NONE */
};

static bool may_follow(const struct finder *finder, uint32_t block)
{
    return finder->nesting->innermost[block] == finder->within && !finder->visits[block].header_of;
}

static void close_component(struct finder *finder, uint32_t root)
{
    struct pl_flow_loop loop = {finder->within};
    do {
        PL_PUSH(loop.blocks, finder->open.at[--finder->open.count]);
        finder->visits[PL_LAST(loop.blocks)].is_open = false;
    } while (PL_LAST(loop.blocks) != root);
    bool repeats = loop.blocks.count > 1;
    PL_EACH (next, finder->flow->at[root].successors)
        repeats |= *next == root && may_follow(finder, root);
    if (repeats)
        PL_PUSH(finder->nesting->loops, loop);
    else
        PL_RELEASE(loop.blocks);
}

static void reach(struct finder *finder, uint32_t block)
{
    struct visit *visit = &finder->visits[block];
    visit->number = visit->lowest = ++finder->count;
    visit->is_open = true;
    PL_PUSH(finder->path, block);
    PL_PUSH(finder->open, block);
}

static void search_from(struct finder *finder, uint32_t start)
{
    for (reach(finder, start); finder->path.count;) {
        uint32_t block = PL_LAST(finder->path);
        struct visit *visit = &finder->visits[block];
        const pl_indices *successors = &finder->flow->at[block].successors;
        if (visit->next_edge < successors->count) {
            uint32_t next = successors->at[visit->next_edge++];
            if (may_follow(finder, next) && !finder->visits[next].number)
                reach(finder, next);
            else if (may_follow(finder, next) && finder->visits[next].is_open)
                visit->lowest = PL_MIN(visit->lowest, finder->visits[next].number);
            continue;
        }
        if (--finder->path.count) {
            struct visit *before = &finder->visits[PL_LAST(finder->path)];
            before->lowest = PL_MIN(before->lowest, visit->lowest);
        }
        if (visit->lowest == visit->number)
            close_component(finder, block);
    }
}

/* Finds the loops among these blocks, and their headers. */
static void split(struct finder *finder, pl_indices blocks)
{
    struct pl_nesting *nesting = finder->nesting;
    uint32_t first = (uint32_t)nesting->loops.count;
    PL_EACH (block, blocks)
        finder->visits[*block].number = finder->visits[*block].next_edge = 0;
    PL_EACH (block, blocks)
        if (!finder->visits[*block].number)
            search_from(finder, *block);
    for (uint32_t loop = first; loop < nesting->loops.count; loop++)
        PL_EACH (block, nesting->loops.at[loop].blocks)
            nesting->innermost[*block] = loop;
    PL_AUTO_FREE bool *is_entered = pl_alloc(nesting->loops.count - first, sizeof *is_entered);
    PL_EACH (block, blocks) {
        PL_EACH (next, finder->flow->at[*block].successors) {
            uint32_t loop = nesting->innermost[*next];
            if (loop != PL_NONE && loop >= first && loop != nesting->innermost[*block]) {
                finder->visits[*next].header_of = loop + 1;
                is_entered[loop - first] = true;
            }
        }
    }
    for (uint32_t loop = first; loop < nesting->loops.count; loop++)
        if (!is_entered[loop - first])
            finder->visits[PL_LAST(nesting->loops.at[loop].blocks)].header_of = loop + 1;
}

static bool lies_in(const struct pl_nesting *nesting, uint32_t block, uint32_t loop)
{
    uint32_t at = nesting->innermost[block];
    while (at != PL_NONE && at > loop)
        at = nesting->loops.at[at].parent;
    return at == loop;
}

static void find_tests(const struct finder *finder, uint32_t index)
{
    const struct pl_nesting *nesting = finder->nesting;
    struct pl_flow_loop *loop = &nesting->loops.at[index];
    PL_EACH (block, loop->blocks) {
        bool is_test = false;
        PL_EACH (next, finder->flow->at[*block].successors)
            is_test |=
                finder->visits[*next].header_of == index + 1 || !lies_in(nesting, *next, index);
        if (is_test && nesting->innermost[*block] == index)
            PL_PUSH(loop->tests, *block);
    }
}

void pl_nesting_init(struct pl_nesting *nesting, const pl_flow *flow)
{
    *nesting = (struct pl_nesting){.innermost = pl_alloc(flow->count, sizeof *nesting->innermost)};
    PL_AUTO_FREE struct visit *visits = pl_alloc(flow->count, sizeof *visits);
    struct finder finder = {flow, nesting, visits, .within = PL_NONE};
    pl_indices all = {0};
    for (uint32_t block = 0; block < flow->count; block++) {
        nesting->innermost[block] = PL_NONE;
        PL_PUSH(all, block);
    }
    split(&finder, all);
    for (finder.within = 0; finder.within < nesting->loops.count; finder.within++)
        split(&finder, nesting->loops.at[finder.within].blocks);
    for (uint32_t loop = 0; loop < nesting->loops.count; loop++)
        find_tests(&finder, loop);
    PL_RELEASE(all);
    PL_RELEASE(finder.path);
    PL_RELEASE(finder.open);
}

void pl_nesting_deinit(struct pl_nesting *nesting)
{
    PL_EACH (loop, nesting->loops) {
        PL_RELEASE(loop->blocks);
        PL_RELEASE(loop->tests);
    }
    PL_RELEASE(nesting->loops);
    free(nesting->innermost);
}
