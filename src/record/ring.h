/* Writing to a stream. One writer at a time: reserve, write whole records, commit. */
#pragma once

#include "format/live.h"

/* A reservation is good for this much: one record of any kind, and some small ones. */
enum {
    PL_RING_RESERVE = 2 * PL_MAX_RECORD
};

struct pl_ring {
    uint8_t *next;
    uint8_t *limit;   /* from here on, a reservation takes the slow path */
    uintptr_t origin; /* `next` less this is the position in the stream */
    struct pl_live_slot *slot;
    /* Once measuring has stopped, records go to these, so that writers need not check. */
    struct pl_live_slot *spare_slot;
    uint8_t *spare_bytes;
};

struct pl_ring_spare {
    struct pl_live_slot slot;
    uint8_t bytes[PL_RING_RESERVE + PL_PAGE];
};

/* Without a slot, the ring discards what is written. */
void pl_ring_init(struct pl_ring *ring, struct pl_live_slot *slot, struct pl_ring_spare *spare);
void pl_ring_discard_from_now(struct pl_ring *ring);

/* Wakes the keeper, and waits for it if the ring is full. May change errno. */
void pl_ring_make_room(struct pl_ring *ring);

static inline uint8_t *pl_ring_reserve(struct pl_ring *ring)
{
    if (PL_UNLIKELY(ring->next >= ring->limit))
        pl_ring_make_room(ring);
    return ring->next;
}

PL_HOT void pl_ring_commit(struct pl_ring *ring, uint8_t *end)
{
    ring->next = end;
    atomic_store_explicit(&ring->slot->written, (uintptr_t)end - ring->origin,
                          memory_order_release);
}
