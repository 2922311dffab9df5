/* One-sided access as its target sees it: the write that ends a wait, and the attention that some
 * transports need before they can serve a transfer. */
#include "base/memory.h"
#include "graph/handovers.h"

enum {
    RECENT_BITS = 8,
    LARGEST_FLAG = 16, /* bytes */
    /* A transfer is taken to have waited for its target only if it would have needed less than this
     * by itself, and ended this soon after the target came. */
    SLOWEST_LATENCY_NS = 10000,
    SLOWEST_NS_PER_BYTE = 2,
    SOON = 3, /* parts of the wait */
};

struct write {
    uint64_t address, bytes; /* of none, no bytes */
    struct pl_source source;
};

struct watch {
    uint32_t lane, node;
    uint64_t address, bytes;
    struct write latest;
};

/* A write that came before its wait is known only if it was small, and is still among the recent.
 */
struct pl_rank_memory {
    struct write recent[1 << RECENT_BITS];
    PL_ARRAY(struct watch) watches;
};

void pl_rank_memory_destroy(struct pl_rank_memory *memory)
{
    PL_RELEASE(memory->watches);
    free(memory);
}

static struct write *recent_at(struct pl_rank_memory *memory, uint64_t address)
{
    return &memory->recent[address * PL_GOLDEN_RATIO >> (64 - RECENT_BITS)];
}

static void keep_later(struct write *kept, const struct write *write)
{
    if (!kept->bytes || pl_is_later(&write->source, &kept->source))
        *kept = *write;
}

static void note_write(struct pl_rank_memory *memory, const struct write *write)
{
    if (write->bytes <= LARGEST_FLAG)
        keep_later(recent_at(memory, write->address), write);
    PL_EACH (watch, memory->watches)
        if (write->address < watch->address + watch->bytes &&
            watch->address < write->address + write->bytes)
            keep_later(&watch->latest, write);
}

static void end_watch(struct pl_matcher *matcher, struct pl_rank_memory *memory,
                      const struct pl_moment *moment)
{
    struct write latest = *recent_at(memory, moment->name[1]);
    latest.bytes = latest.address == moment->name[1] ? latest.bytes : 0;
    PL_EACH (watch, memory->watches) {
        if (watch->lane == moment->call.call.lane && watch->node == moment->call.call.node) {
            if (watch->latest.bytes)
                keep_later(&latest, &watch->latest);
            *watch = memory->watches.at[--memory->watches.count];
            break;
        }
    }
    if (latest.bytes)
        pl_answer(matcher, moment, (struct pl_edge){latest.source, .pattern = PL_PATTERN_SIGNAL});
}

/* How many nodes of the lane started before `time`. */
static uint32_t nodes_before(const struct pl_lane *lane, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t high = lane->nodes.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (PL_SPILL_AT(lane->nodes, middle)->start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The target may have made a few calls in a row before the transfer ended. */
static void find_attention(struct pl_matcher *matcher, const struct pl_moment *moment)
{
    enum {
        MOST_CALLS = 16
    };
    uint32_t index = matcher->handovers->lane_of_rank[moment->name[0]];
    if (index == PL_NONE || !pl_owns(matcher->team, &matcher->graph->lanes.at[index]))
        return;
    const struct pl_lane *lane = &matcher->graph->lanes.at[index];
    const struct pl_decoder *decoder = &matcher->run->threads.at[index]->state->decoder;
    int64_t start = moment->call.call.start;
    int64_t by_itself =
        SLOWEST_LATENCY_NS + pl_bounded_time((double)moment->amount * SLOWEST_NS_PER_BYTE);
    uint32_t place = nodes_before(lane, moment->call.end);
    for (int looked = 0; looked < MOST_CALLS && place-- > 0; looked++) {
        const struct pl_node *node = PL_SPILL_AT(lane->nodes, place);
        uint32_t site = lane->stretches.at[node->stretch].after;
        if (node->start <= start || site == PL_NONE)
            return;
        int64_t left = place ? PL_SPILL_AT(lane->nodes, place - 1)->end : start;
        int64_t away = node->start - PL_MAX(left, start);
        if (!(decoder->sites.at[site].traits & PL_LOCAL) && away > by_itself &&
            away / SOON > moment->call.end - node->start) {
            pl_answer(matcher, moment,
                      (struct pl_edge){{node->start, index, site, index, place},
                                       .pattern = PL_PATTERN_LATE_RECEIVER});
            return;
        }
    }
}

void pl_play_in_memory(struct pl_matcher *matcher, const struct pl_moment *moment)
{
    if (moment->action == PL_TAKE_ATTENTION) {
        find_attention(matcher, moment);
        return;
    }
    struct pl_handovers *handovers = matcher->handovers;
    struct pl_rank_memory **memory =
        PL_FIND_OR_ADD(handovers->memories, handovers->memory_index, moment->name[0], 0);
    if (!*memory)
        *memory = pl_alloc(1, sizeof **memory);
    if (moment->action == PL_WRITE)
        note_write(*memory, &(struct write){moment->name[1], moment->amount, moment->call.call});
    else if (moment->action == PL_WATCH)
        PL_PUSH((*memory)->watches, (struct watch){moment->call.call.lane, moment->call.call.node,
                                                   moment->name[1], moment->amount});
    else
        end_watch(matcher, *memory, moment);
}
