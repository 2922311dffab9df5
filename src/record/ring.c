#include "record/ring.h"

#include "record/live_file.h"
#include "record/process.h"

/* The keeper is woken each time this much has been written. */
enum {
    STRIDE = PL_RING_BYTES / 4
};

static void place(struct pl_ring *ring, uint64_t position)
{
    ring->next = (uint8_t *)ring->slot + PL_PAGE + position % PL_RING_BYTES;
    ring->origin = (uintptr_t)ring->next - position;
    ring->limit = ring->next + (STRIDE - position % STRIDE);
}

void pl_ring_discard_from_now(struct pl_ring *ring)
{
    ring->slot = ring->spare_slot;
    ring->next = ring->spare_bytes;
    ring->limit = ring->spare_bytes + PL_PAGE;
}

void pl_ring_init(struct pl_ring *ring, struct pl_live_slot *slot, struct pl_ring_spare *spare)
{
    *ring = (struct pl_ring){.slot = slot, .spare_slot = &spare->slot, .spare_bytes = spare->bytes};
    if (slot)
        place(ring, 0);
    else
        pl_ring_discard_from_now(ring);
}

void pl_ring_make_room(struct pl_ring *ring)
{
    if (ring->slot != ring->spare_slot && pl_recorder.measuring) {
        uint64_t position = (uintptr_t)ring->next - ring->origin;
        uint64_t reach = position - position % STRIDE + STRIDE + PL_RING_RESERVE;
        pl_raise_and_wake(&pl_recorder.live->doorbell);
        if (pl_live_await_room(ring->slot, pl_excess(reach, PL_RING_BYTES))) {
            place(ring, position);
            return;
        }
    }
    pl_ring_discard_from_now(ring);
}
