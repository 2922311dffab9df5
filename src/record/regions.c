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
        key = pl_hash(pl_hash(key, open->at[i].begun_at->hash), open->at[i].module);
    open->count = count;
    open->key = key | 1;
}

static struct pl_site *find_site(struct pl_thread *thread, const struct pl_call_type *type,
                                 const void *frame, const char *file, uint32_t line)
{
    struct pl_site *site = pl_site_here(thread, type, frame);
    return site && file ? pl_site_on_line(thread, type, site, frame, file, line) : site;
}

void pl_begin_region(struct pl_thread *thread, const struct pl_region *region, const void *frame,
                     const char *file, uint32_t line)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_open_regions *open = &thread->unwinder.regions;
    struct pl_site *site = find_site(thread, &region->begins, frame, file, line);
    const struct pl_context *context = site ? pl_context_of(thread, site, frame) : NULL;
    if (!context)
        return;
    uint64_t *module = &site->arguments[0];
    *module = *module ? *module : pl_module_named(region->begins.name, PL_REGION_MODULE);
    struct unkept *extra = open->count == PL_MAX_OPEN_REGIONS ? place_among_unkept(region) : NULL;
    if (extra)
        *extra = (struct unkept){region, extra->count + 1};
    if (open->count == PL_MAX_OPEN_REGIONS || !*module)
        return;
    pl_mark(thread, site, NULL, 0);
    open->at[open->count] =
        (struct pl_open_region){context, (uint32_t)*module, (uint32_t)context->depth, region};
    set_open_count(thread, open->count + 1);
}

/* A region is counted where it ends, as only that shows which function it lies in. */
static void end_innermost(struct pl_thread *thread, struct pl_site *site, bool is_abandoned)
{
    static const struct pl_op abandoned = {.code = PL_OP_ABANDONED};
    pl_hold(thread, site, NULL, 0);
    pl_leave_then(thread, 0, &abandoned, is_abandoned);
    pl_set_wrapper(thread, NULL);
    if (thread->unwinder.regions.count == PL_MAX_OPEN_REGIONS)
        memset(unkept, 0, sizeof unkept);
    set_open_count(thread, thread->unwinder.regions.count - 1);
}

/* For a region that the program did not end: where it was last seen. */
static struct pl_site *site_of_last_walk(struct pl_thread *thread,
                                         const struct pl_open_region *region)
{
    struct pl_unwinder *walk = &thread->unwinder;
    const struct pl_context *then = region->begun_at;
    size_t kept = PL_MIN(region->outside, PL_MAX_FRAMES - 1);
    uint64_t begun = kept ? then->frames[then->depth - kept] : 0;
    for (const struct pl_open_region *earlier = walk->regions.at; earlier < region; earlier++)
        kept += kept + 1 < PL_MIN(then->depth + 1, PL_MAX_FRAMES) &&
                pl_frame_module(then->frames[then->depth - 1 - kept]) == earlier->module;
    memcpy(walk->frames + 1, then->frames + then->depth - kept, kept * sizeof *walk->frames);
    walk->frames[0] = pl_frame(region->module, begun);
    walk->depth = kept + 1;
    return pl_site_in_context(thread, &region->region->ends, pl_context_of_walk(walk));
}

static void abandon_from(struct pl_thread *thread, size_t place)
{
    const struct pl_open_regions *open = &thread->unwinder.regions;
    while (open->count > place) {
        const struct pl_open_region *region = &open->at[open->count - 1];
        end_innermost(thread, site_of_last_walk(thread, region),
                      !(region->region->ends.traits & PL_PHASE));
    }
}

bool pl_end_region(struct pl_thread *thread, const struct pl_region *region, const void *frame,
                   const char *file, uint32_t line)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    const struct pl_open_regions *open = &thread->unwinder.regions;
    struct unkept *extra = open->count == PL_MAX_OPEN_REGIONS ? place_among_unkept(region) : NULL;
    if (extra && extra->count) {
        extra->count--;
        return true;
    }
    size_t place = open->count;
    while (place && open->at[place - 1].region != region)
        place--;
    if (!place)
        return false;
    abandon_from(thread, place);
    end_innermost(thread, find_site(thread, &region->ends, frame, file, line), false);
    return true;
}

void pl_end_phase(struct pl_thread *thread, const void *frame)
{
    const struct pl_open_regions *open = &thread->unwinder.regions;
    for (size_t place = open->count; place-- > 0;)
        if (open->at[place].region->ends.traits & PL_PHASE)
            pl_end_region(thread, open->at[place].region, frame, NULL, 0);
}

void pl_end_all_regions(struct pl_thread *thread)
{
    abandon_from(thread, 0);
}
