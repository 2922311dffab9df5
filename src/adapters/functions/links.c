/* Finds the call path of an entry that the hot path does not know. */
#include "adapters/functions/activations.h"
#include "record/context.h"
#include "record/modules.h"
#include "record/scripts.h"

enum {
    /* A function that calls itself twice has a new path for every call. */
    MOST_RECURSIVE_PATHS = 2000,
    DEEPEST_RECURSION = 100,
    FRAMES_SEARCHED = 1000,
    /* Frames without probes, recursive or of varying size, can give one call endless links. */
    MOST_LINKS_IN_BUCKET = 32,
};

static const struct pl_call_type ENTRY = {"", PL_KIND_FUNCTION, PL_LOCAL};
static const struct pl_call_type EXIT = {"", PL_KIND_FUNCTION, PL_LOCAL | PL_ENDS_SCOPE};

/* That of the frames of the latest walk. */
static struct pl_function_path *path_of_walk(struct pl_thread *thread, struct pl_function *function)
{
    const struct pl_context *context = pl_context_of_walk(&thread->unwinder);
    struct pl_site *entry = context ? pl_site_in_context(thread, &ENTRY, context) : NULL;
    if (!entry || entry->arguments[0])
        return entry ? (struct pl_function_path *)entry->arguments[0] : NULL;
    struct pl_site *exit = pl_site_in_context(thread, &EXIT, context);
    struct pl_function_path *path =
        exit ? pl_arena_get(&thread->sites.site_memory, sizeof *path) : NULL;
    if (path)
        *path = (struct pl_function_path){entry, exit, function};
    entry->arguments[0] = (uintptr_t)path;
    return path;
}

/* The path at which a recursive call is to be counted, or NULL if it gets one of its own. */
static struct pl_function_path *fold_recursion(struct pl_activations *open,
                                               const struct pl_function *function)
{
    struct pl_function_path *nearest = NULL;
    size_t depth = 0;
    for (const struct pl_activation *call = open->top;
         call > open->first && open->top - call < FRAMES_SEARCHED; call--) {
        if (call->path->function == function && !depth++)
            nearest = call->path;
    }
    if (!nearest || (!open->top->is_folded && depth < DEEPEST_RECURSION &&
                     ++open->recursive_paths < MOST_RECURSIVE_PATHS))
        return NULL;
    if (!open->top->is_folded)
        pl_count_loss(PL_LOSS_RECURSION);
    return nearest;
}

static uint64_t frame_before(uintptr_t return_address)
{
    struct pl_module module;
    return pl_module_at(return_address - 1, &module) && module.number
               ? pl_frame(module.number, return_address - 1 - module.bias)
               : 0;
}

/* Within folded recursion, the stack is taken to be that of the path which stands for the caller.
 */
static void continue_path(struct pl_unwinder *walk, const struct pl_function_path *parent,
                          const uintptr_t *frame)
{
    const struct pl_context *outer = parent->entry->context;
    size_t kept = PL_MIN(outer->depth - 1, PL_MAX_FRAMES - 2);
    walk->frames[0] = frame_before(frame[1]);
    walk->frames[1] = frame_before(frame[2]);
    memcpy(walk->frames + 2, outer->frames + 1, kept * sizeof *walk->frames);
    walk->depth = kept + 2;
}

/* A region that an earlier callee began and did not end would lie within the function. */
static void drop_inner_regions(struct pl_unwinder *walk, const uintptr_t *frame)
{
    uint64_t own = frame_before(frame[1]);
    size_t inner = 0;
    while (inner < PL_MIN(walk->regions.count, walk->depth - 1) && walk->frames[inner] != own)
        inner++;
    walk->depth -= inner;
    memmove(walk->frames, walk->frames + inner, walk->depth * sizeof *walk->frames);
}

/* Cuts the walk's checks to those up to the open call's return address, since that call was checked
 * when it began. False if there are none to make, as its function made this call itself. */
static bool needs_checks(struct pl_unwinder *walk, const struct pl_activation *parent,
                         const uintptr_t *frame)
{
    bool is_direct = true;
    for (size_t i = 0; i < walk->check_count; i++) {
        const uintptr_t *slot = walk->checks[i].slot;
        if (slot == parent->place) {
            walk->check_count = i + 1;
            return !is_direct;
        }
        is_direct &= slot <= pl_place_of(frame);
    }
    return true;
}

/* Drops the oldest link of a bucket that is too full, and returns whether it was. */
static bool trim_bucket(struct pl_probe_link *link)
{
    for (unsigned count = 1; link && count < MOST_LINKS_IN_BUCKET; count++)
        link = link->next;
    if (!link || !link->next)
        return false;
    link->next = NULL;
    return true;
}

static void remember(struct pl_thread *thread, struct pl_probe_link *link, const uintptr_t *frame)
{
    struct pl_sites *sites = &thread->sites;
    if (sites->path_memory.total > PL_MAX_PATH_MEMORY)
        pl_forget_paths(sites);
    if (!sites->links)
        sites->links = pl_arena_get(&sites->path_memory, sizeof(void *) << PL_LINK_BUCKET_BITS);
    size_t size = link->check_count * sizeof *link->checks;
    struct pl_probe_link *copy =
        sites->links ? pl_arena_get(&sites->path_memory, sizeof *copy + size) : NULL;
    if (!copy)
        return;
    struct pl_probe_link **bucket = pl_link_bucket(sites->links, link->parent, frame);
    link->next = *bucket;
    *copy = *link;
    memcpy(copy->checks, thread->unwinder.checks, size);
    *bucket = copy;
}

static bool make_link(struct pl_thread *thread, struct pl_function *function,
                      const uintptr_t *frame, struct pl_probe_link *link)
{
    struct pl_activations *open = thread->activations;
    struct pl_unwinder *walk = &thread->unwinder;
    *link = (struct pl_probe_link){open->top->path,
                                   frame[1],
                                   frame[2],
                                   walk->origin.context,
                                   walk->regions.key,
                                   .epoch = pl_recorder.code_epoch,
                                   .path = fold_recursion(open, function)};
    link->is_folded = link->path || open->top->is_folded;
    bool can_be_checked = true;
    if (!link->is_folded) {
        pl_unwind_here(walk, frame);
        drop_inner_regions(walk, frame);
        if (!walk->complete && !thread->is_unseen)
            pl_count_loss(PL_LOSS_CUT_PATHS);
        if (needs_checks(walk, open->top, frame)) {
            link->place = pl_place_of(frame);
            link->check_count = (uint32_t)walk->check_count;
            can_be_checked = walk->checkable && walk->met_wrapper;
        }
    } else if (!link->path) {
        continue_path(walk, open->top->path, frame);
    }
    if (!link->path && !(link->path = path_of_walk(thread, function)))
        return false;
    if (can_be_checked)
        remember(thread, link, frame);
    return true;
}

static const struct pl_probe_link *search(struct pl_thread *thread, const uintptr_t *frame)
{
    const struct pl_function_path *parent = thread->activations->top->path;
    const struct pl_probe_link *link =
        thread->sites.links ? *pl_link_bucket(thread->sites.links, parent, frame) : NULL;
    thread->unwinder.script_key = pl_runs_scripts ? pl_script_key() : 0;
    while (link && !pl_link_holds(thread, link, parent, frame))
        link = link->next;
    thread->unwinder.script_key = 0;
    return link;
}

bool pl_find_link(struct pl_thread *thread, struct pl_function *function, const uintptr_t *frame,
                  struct pl_probe_link *out)
{
    const struct pl_probe_link *known = search(thread, frame);
    if (known) {
        *out = *known;
        return true;
    }
    uint64_t start = pl_now();
    bool is_made = make_link(thread, function, frame, out);
    uint64_t ticks = pl_excess(pl_now(), start);
    pl_note_pause(thread, PL_PAUSE_MEASURING, ticks);
    /* Such a walk is not made once, but again and again. */
    if (thread->sites.links &&
        trim_bucket(*pl_link_bucket(thread->sites.links, out->parent, frame)))
        pl_spend_credit(thread->activations, ticks);
    return is_made;
}
