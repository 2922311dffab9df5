#include "flow/handles.h"

#include "flow/rank.h"

/* A handle is a slot's generation and index, and the bit of parlens_last. */
struct slot {
    struct pl_item item;
    struct pl_list *owner; /* NULL if it is kept */
    struct pl_value *value;
    uint64_t order;
    uint32_t generation, index;
};

static PL_ARRAY(struct slot *) slots;
static struct pl_list spare;
static uint64_t made;

uintptr_t pl_handle_create(struct pl_list *owner, struct pl_value *value)
{
    struct slot *slot = (struct slot *)spare.last;
    if (slot) {
        pl_list_remove(&spare, &slot->item);
    } else {
        slot = pl_alloc(1, sizeof *slot);
        slot->index = (uint32_t)slots.count;
        /* So that a handle from another rank is unlikely to pass. */
        slot->generation = (uint32_t)pl_hash((uint64_t)pl_flow.rank, slot->index) | 1;
        PL_PUSH(slots, slot);
    }
    slot->owner = owner;
    slot->value = value;
    slot->order = ++made;
    pl_list_append(owner, &slot->item);
    return pl_pair(slot->generation, slot->index << 1);
}

static struct slot *slot_of(uintptr_t handle)
{
    return slots.at[(uint32_t)handle >> 1];
}

struct pl_value *pl_handle_value(uintptr_t handle)
{
    bool is_valid =
        (uint32_t)handle >> 1 < slots.count && slot_of(handle)->generation == handle >> 32;
    return is_valid ? slot_of(handle)->value : NULL;
}

static void disown(struct slot *slot)
{
    if (slot->owner)
        pl_list_remove(slot->owner, &slot->item);
    slot->owner = NULL;
}

static void drop(struct slot *slot)
{
    disown(slot);
    pl_value_release(slot->value);
    slot->value = NULL;
    slot->generation += 2;
    pl_list_append(&spare, &slot->item);
}

void pl_handle_drop(uintptr_t handle)
{
    drop(slot_of(handle));
}

void pl_handle_keep(uintptr_t handle)
{
    disown(slot_of(handle));
}

uint64_t pl_handles_mark(void)
{
    return made;
}

void pl_handles_drop_since(struct pl_list *owner, uint64_t mark)
{
    for (struct pl_item *item = owner->last; item && ((struct slot *)item)->order > mark;) {
        struct slot *slot = (struct slot *)item;
        item = item->previous;
        drop(slot);
    }
}

void pl_handles_spare_arrays(const struct pl_list *owner, uint64_t mark, pl_blobs *out)
{
    for (const struct slot *slot = (struct slot *)owner->last; slot && slot->order > mark;
         slot = (struct slot *)slot->item.previous)
        if (slot->value->data)
            PL_PUSH(*out, pl_blob_share(slot->value->data));
}
