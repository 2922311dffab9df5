#include "adapters/shmem/objects.h"

#include <stdlib.h>
#include <string.h>

#include "adapters/shmem/variables.h"
#include "record/define.h"

enum {
    OFFSET_BITS = 40
};

struct entry {
    struct pl_shmem_object object;
    struct pl_object_facts unnamed; /* of a block that is to be named when it is first touched */
};

_Atomic uint64_t pl_shmem_heap_epoch;

static struct {
    struct pl_lock lock;
    struct entry *at; /* by start */
    size_t count, capacity;
    uint64_t blocks_made;
} known;

/* How many start at or before the address. */
static size_t count_before(uintptr_t address)
{
    size_t low = 0;
    for (size_t high = known.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (known.at[middle].object.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void insert(struct entry entry)
{
    if (known.count == known.capacity) {
        struct entry *more = realloc(known.at, (2 * known.count + 16) * sizeof *more);
        if (!more)
            return;
        known.at = more;
        known.capacity = 2 * known.count + 16;
    }
    size_t place = count_before(entry.object.start);
    memmove(known.at + place + 1, known.at + place, (known.count++ - place) * sizeof entry);
    known.at[place] = entry;
}

void pl_shmem_add_block(const struct pl_call *call, uintptr_t start, size_t size)
{
    PL_KEEP_ERRNO;
    struct entry entry = {0};
    uint64_t *number = &call->site->arguments[0];
    if (!*number) {
        *number = pl_new_object_number();
        entry.unnamed =
            (struct pl_object_facts){(uint32_t)*number, call->thread->stream, call->site->id};
        pl_define_object(&entry.unnamed, "");
    }
    pl_lock(&known.lock);
    /* All PEs allocate together, so they count alike. */
    uint64_t shift = (++known.blocks_made << OFFSET_BITS) - start;
    entry.object = (struct pl_shmem_object){start, start + size, shift, *number};
    insert(entry);
    pl_unlock(&known.lock);
}

void pl_shmem_remove_block(uintptr_t start)
{
    pl_lock(&known.lock);
    size_t after = count_before(start);
    if (after && known.at[after - 1].object.start == start)
        memmove(known.at + after - 1, known.at + after, (known.count-- - after) * sizeof *known.at);
    pl_shmem_heap_epoch++;
    pl_unlock(&known.lock);
}

static struct pl_shmem_object add_variable(uintptr_t address)
{
    struct pl_variable variable;
    if (!pl_variable_at(address, &variable))
        return (struct pl_shmem_object){address, address + 1};
    struct pl_object_facts facts = {pl_new_object_number()};
    struct pl_shmem_object object = {variable.start, variable.end, -variable.bias, facts.number};
    pl_define_object(&facts, variable.name ? variable.name : "(static data)");
    insert((struct entry){object});
    return object;
}

struct pl_shmem_object pl_shmem_search_object(uintptr_t address)
{
    PL_KEEP_ERRNO;
    pl_lock(&known.lock);
    size_t after = count_before(address);
    struct entry *entry = after ? &known.at[after - 1] : NULL;
    entry = entry && address < entry->object.end ? entry : NULL;
    if (entry && entry->unnamed.number) {
        const char *name = pl_variable_holding(entry->object.start);
        if (name)
            pl_define_object(&entry->unnamed, name);
        entry->unnamed.number = 0;
    }
    struct pl_shmem_object object = entry ? entry->object : add_variable(address);
    pl_unlock(&known.lock);
    return object;
}
