#include "record/regions.h"

#include <string.h>

#include "record/context.h"
#include "record/held.h"
#include "record/modules.h"

/* Those that began when no more could be open. Their ends must not close an outer one. */
static PL_TLS struct unkept {
    const struct pl_region *region;
    size_t count;
} unkept[8];

/* The region's place, or else a free one, or NULL. */
static struct unkept *place_among_unkept(const struct pl_region *region)
{
    struct unkept *spare = NULL;
    for (struct unkept *each = unkept; each < unkept + PL_COUNT(unkept); each++) {
        if (each->count && each->region == region)
            return each;
        spare = each->count ? spare : each;
    }
    return spare;
}

static void set_open_count(struct pl_thread *thread, size_t count)
{
    struct pl_open_regions *open = &thread->unwinder.regions;
    /* Paths that were remembered so far do not check for regions. */
    if (!open->key)
        pl_forget_paths(&thread->sites);
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = pl_hash(pl_hash(key, open->at[i].begun_at->hash), open->at[i].frame);
    open->count = count;
    open->key = key | 1;
}

void pl_begin_region(struct pl_thread *thread, const struct pl_region *region, const void *frame,
                     const char *file, uint32_t line)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_open_regions *open = &thread->unwinder.regions;
    struct pl_site *site = pl_site_here(thread, &region->begins, frame);
    if (site && file)
        site = pl_site_on_line(thread, &region->begins, site, frame, file, line);
    const struct pl_context *context = site ? pl_context_of(thread, site, frame) : NULL;
    if (!context)
        return;
    pl_mark(thread, site, NULL, 0);
    uint64_t *module = &site->arguments[0];
    *module = *module ? *module : pl_module_named(region->begins.name, PL_REGION_MODULE);
    struct unkept *extra = open->count == PL_MAX_OPEN_REGIONS ? place_among_unkept(region) : NULL;
    if (extra)
        *extra = (struct unkept){region, extra->count + 1};
    if (open->count == PL_MAX_OPEN_REGIONS || !*module)
        return;
    open->at[open->count] =
        (struct pl_open_region){context, pl_frame((uint32_t)*module, 0), region};
    set_open_count(thread, open->count + 1);
}

void pl_end_region(struct pl_thread *thread, const struct pl_region *region)
{
    static const struct pl_op no_new_call = {.code = PL_OP_RESUME};
    PL_KEEP_ERRNO;
    PL_BUSY;
    const struct pl_open_regions *open = &thread->unwinder.regions;
    struct unkept *extra = open->count == PL_MAX_OPEN_REGIONS ? place_among_unkept(region) : NULL;
    if (extra && extra->count) {
        extra->count--;
        return;
    }
    size_t place = open->count;
    while (place && open->at[place - 1].region != region)
        place--;
    if (!place--)
        return;
    if (open->count == PL_MAX_OPEN_REGIONS)
        memset(unkept, 0, sizeof unkept);
    pl_mark(thread, pl_site_in_context(thread, &region->ends, open->at[place].begun_at),
            &no_new_call, 1);
    set_open_count(thread, place);
}
