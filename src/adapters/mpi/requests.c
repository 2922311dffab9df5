#include "adapters/mpi/requests.h"

#include <stdlib.h>

enum {
    FIRST_BUCKET_BITS = 8,
    FIRST_ENTRIES = 64
};

static struct pl_mpi_request *first_buckets[1 << FIRST_BUCKET_BITS];

struct pl_mpi_requests pl_mpi_requests = {.buckets = first_buckets,
                                          .shift = 64 - FIRST_BUCKET_BITS};

/* Each bucket splits into two neighbours, and entries keep their order. */
static void double_buckets(void)
{
    struct pl_mpi_request **old = pl_mpi_requests.buckets;
    size_t count = (size_t)1 << (64 - pl_mpi_requests.shift);
    struct pl_mpi_request **buckets = calloc(2 * count, sizeof(struct pl_mpi_request *));
    if (!buckets)
        return;
    pl_mpi_requests.buckets = buckets;
    pl_mpi_requests.shift--;
    for (size_t i = 0; i < count; i++) {
        struct pl_mpi_request **ends[2] = {&buckets[2 * i], &buckets[2 * i + 1]};
        for (struct pl_mpi_request *entry = old[i]; entry; entry = entry->next) {
            size_t half = pl_mpi_request_bucket(entry->key) != &buckets[2 * i];
            *ends[half] = entry;
            ends[half] = &entry->next;
        }
        *ends[0] = *ends[1] = NULL;
    }
    if (old != first_buckets)
        free(old);
}

bool pl_mpi_requests_grow(void)
{
    PL_KEEP_ERRNO;
    size_t count = PL_MAX(pl_mpi_requests.allocated, FIRST_ENTRIES);
    struct pl_mpi_request *entries = pl_pages_get(count * sizeof *entries);
    if (!entries) {
        pl_process_stop(ENOMEM);
        return false;
    }
    for (size_t i = 0; i + 1 < count; i++)
        entries[i].next = &entries[i + 1];
    pl_mpi_requests.unused = entries;
    pl_mpi_requests.allocated += count;
    if (pl_mpi_requests.allocated > (size_t)1 << (64 - pl_mpi_requests.shift))
        double_buckets();
    return true;
}

struct pl_mpi_recipe *pl_mpi_recipe_create(const struct pl_op *ops, size_t count, bool persistent)
{
    PL_KEEP_ERRNO;
    struct pl_mpi_recipe *recipe = malloc(sizeof *recipe + count * sizeof *ops);
    if (!recipe) {
        pl_process_stop(ENOMEM);
        return NULL;
    }
    recipe->persistent = persistent;
    recipe->count = count;
    for (size_t i = 0; i < count; i++)
        recipe->ops[i] = ops[i];
    return recipe;
}

void pl_mpi_request_deinit(struct pl_mpi_recipe *recipe, struct pl_mpi_comm *any_of)
{
    PL_KEEP_ERRNO;
    free(recipe);
    if (any_of)
        pl_mpi_comm_release(any_of);
}
