/* From a call on the stack to its site: one kind of call at one exact call path.
 *
 * The stack is unwound once. After that, a path is recognised by its wrapper's return address and
 * frame address, and confirmed by the few stack slots that the walk depended on. */
#pragma once

#include "base/hash.h"
#include "record/process.h"
#include "record/unwind.h"

/* A function that an adapter wraps. Its address identifies it. */
struct pl_call_type {
    const char *name;
    enum pl_kind kind;
    unsigned traits;
};

/* The operations last written for a site, which the next call's are compared with. */
struct pl_last_ops {
    struct pl_op *ops;
    uint32_t count, capacity;
};

struct pl_site {
    uint32_t id;
    uint16_t untimed_polls_left;
    uint16_t giving_up; /* high if its latest runs of polls ended without a success */
    struct pl_last_ops entering, leaving;
    uint64_t hash;
    uint64_t arguments[8];  /* the adapter's own, to recognise a call that repeats `entering` */
    struct pl_polls *polls; /* NULL unless it has failed polls that are not yet a record */
    const struct pl_context *context; /* its stack, once that has been asked for */
    uint64_t tallied;                 /* calls that are not yet a record */
    struct pl_site *next_tallied;
    struct pl_op tallied_file; /* what they did, if they used a file */
    const struct pl_call_type *type;
    uint32_t locks_traced;
    const char *point; /* the steering point that it is, or NULL */
    uintptr_t return_address;
    struct pl_site *branches[2];
};

/* The paths that reach one wrapper frame form a tree of checks. Which slot comes next follows from
 * the values so far, so paths share their checks until they part. */
struct pl_check {
    const uintptr_t *slot;      /* pl_end_of_path in the last of a path, which so never holds */
    uintptr_t value;            /* there, the address of the site */
    struct pl_check *otherwise; /* where to go on if it does not hold; if it does, with the next */
};

extern __attribute__((visibility("hidden"))) const uintptr_t pl_end_of_path;

struct pl_path_tree {
    const void *frame;
    const struct pl_call_type *type;
    uint32_t epoch;
    struct pl_path_tree *next;
    struct pl_check checks[];
};

enum {
    PL_MAX_PATH_MEMORY = 4 << 20,
    PL_PATH_BUCKET_BITS = 10,
    PL_SITE_BUCKETS = 512,
    PL_RECENT_SITES = 256
};

/* A thread's sites. Zeroed, it is empty. */
struct pl_sites {
    struct pl_path_tree *trees[1 << PL_PATH_BUCKET_BITS]; /* each list has its latest use first */
    struct pl_site *by_hash[PL_SITE_BUCKETS];
    /* After the program's own work, each step down a bucket would miss the cache. */
    struct pl_site *recent[PL_RECENT_SITES];
    struct pl_probe_link **links; /* a table in the path memory, or NULL */
    uint32_t count;
    struct pl_arena site_memory, path_memory;
};

void pl_sites_deinit(struct pl_sites *sites);

/* `frame` is __builtin_frame_address(0) of a wrapper that the program called. */
PL_HOT uintptr_t pl_return_address(const void *frame)
{
    return ((const uintptr_t *)frame)[1];
}

PL_HOT struct pl_path_tree **pl_path_bucket(struct pl_sites *sites, const void *frame)
{
    uint64_t key = pl_return_address(frame) + ((uintptr_t)frame << 8);
    return &sites->trees[key * PL_GOLDEN_RATIO >> (64 - PL_PATH_BUCKET_BITS)];
}

PL_HOT bool pl_tree_is_for(const struct pl_path_tree *tree, const struct pl_call_type *type,
                           const void *frame)
{
    return tree->frame == frame && tree->type == type &&
           tree->epoch == atomic_load_explicit(&pl_recorder.code_epoch, memory_order_relaxed);
}

/* Unrolled by hand, so that a check that holds costs no jump. */
PL_HOT const struct pl_check *pl_first_failing(const struct pl_check *check)
{
    for (;; check += 4) {
        if (PL_UNLIKELY(*check[0].slot != check[0].value))
            return check;
        if (PL_UNLIKELY(*check[1].slot != check[1].value))
            return check + 1;
        if (PL_UNLIKELY(*check[2].slot != check[2].value))
            return check + 2;
        if (PL_UNLIKELY(*check[3].slot != check[3].value))
            return check + 3;
    }
}

/* The site of the path that is on the stack, or NULL if the tree does not have it. */
PL_HOT struct pl_site *pl_site_in_tree(const struct pl_path_tree *tree)
{
    const struct pl_check *check = tree->checks;
    while ((check = pl_first_failing(check))->otherwise)
        check = check->otherwise;
    return check->slot == &pl_end_of_path ? (struct pl_site *)check->value : NULL;
}

struct pl_thread;

/* Searches the rest of the bucket, and then unwinds. NULL if memory has run out. If the site is a
 * steering point, this is its visit. */
struct pl_site *pl_find_site(struct pl_thread *thread, const struct pl_call_type *type,
                             const void *frame);

/* The same without unwinding: NULL if the path is not known. */
struct pl_site *pl_find_known_site(struct pl_thread *thread, const struct pl_call_type *type,
                                   const void *frame);

/* The site with this hash, which pl_define_site gives to a new one; or NULL. */
struct pl_site *pl_site_by_hash(struct pl_sites *sites, uint64_t hash);

/* Its stack is that of the thread's latest walk. NULL if memory has run out. The caller must be
 * busy, and in no call that has been entered. */
struct pl_site *pl_define_site(struct pl_thread *thread, const struct pl_call_type *type,
                               uint64_t hash);

/* After this, every path is unwound again. */
void pl_forget_paths(struct pl_sites *sites);

/* Writes the operations as their difference from `last`, and remembers them there. */
uint8_t *pl_put_new_ops(struct pl_sites *sites, uint8_t *out, struct pl_last_ops *last,
                        const struct pl_op *ops, size_t count);
