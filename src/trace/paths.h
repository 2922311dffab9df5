/* The call tree of a whole run, in source terms. Its indices are the path ids of the tables. */
#pragma once

#include "trace/run.h"
#include "trace/symbol_store.h"

/* A function or operation, reached through one call site of its parent. Parents come first. */
struct pl_path {
    uint32_t parent; /* PL_NONE at the top */
    uint32_t depth;
    enum pl_kind kind;
    const char *name;
    const char *file; /* the definition of a function; the user's call site of anything else */
    uint32_t line;
    uint32_t last_line;    /* of a loop */
    const char *call_file; /* where its parent called it */
    uint32_t call_line;
    uint32_t
        user; /* itself if it is a function of the user's, else the nearest above; or PL_NONE */
    bool is_inlined;
    bool is_local;   /* an operation among the threads of a process */
    bool is_runtime; /* a function of a parallel runtime */
};

/* Where a thread's stack or site lies in the tree. */
struct pl_place {
    uint32_t path;         /* PL_NONE if the stack shows no function */
    const char *user_file; /* the line that the user's innermost function was on */
    uint32_t user_line;
};

/* What the calls of a site are to its path. */
enum pl_counting {
    PL_COUNTS,       /* its calls */
    PL_ENDS_CALLS,   /* the ends of those */
    PL_ONLY_MARKS,   /* nothing: they are moments in that function */
    PL_SWITCHED_OFF, /* some of its calls, so that their number is not known */
};

struct pl_thread_places {
    struct pl_place *of_stack; /* filled only for stacks that were sampled */
    uint32_t *of_site;
    uint8_t *counting; /* by site */
};

struct pl_paths {
    struct pl_symbol_store *symbols;
    PL_ARRAY(struct pl_path) nodes;
    PL_ARRAY(struct pl_thread_places) threads; /* in the run's order */
    struct pl_map index;
    /* The same stacks in a tree that has loops too, but does not tell call sites of functions
     * apart. NULL in that tree. */
    struct pl_paths *structure;
};

/* Looks up every address of the run, and stores those that are new, if the run can be written. */
void pl_paths_init(struct pl_paths *paths, struct pl_run *run);

/* The same without the loops of installed files, which take long to find and can be found later. */
void pl_paths_init_in_haste(struct pl_paths *paths, struct pl_run *run);

void pl_paths_deinit(struct pl_paths *paths);

/* The name of time between calls for which no function is known. */
#define PL_NOT_SAMPLED "(not sampled)"

/* A child that stands for something other than code, such as time asleep. Adds it if need be. */
uint32_t pl_path_entry(struct pl_paths *paths, uint32_t parent, enum pl_kind kind,
                       const char *name);

/* The deepest path that holds both, or PL_NONE. */
uint32_t pl_common_path(const struct pl_paths *paths, uint32_t a, uint32_t b);

/* The nearest region of that name from `path` upwards, or PL_NONE. */
uint32_t pl_enclosing_region(const struct pl_paths *paths, uint32_t path, const char *name);

/* The deepest function that the thread must have been in throughout a gap between two sites. Any of
 * the last three may be PL_NONE; `any_sampled` is a path that was seen in the gap. */
struct pl_place pl_place_gap(const struct pl_paths *paths, const struct pl_run_thread *thread,
                             uint32_t before, uint32_t after, uint32_t any_sampled);

/* The names from the top down, joined by ';'. The caller frees it. */
char *pl_path_text(const struct pl_paths *paths, uint32_t path);

static inline uint32_t pl_site_path(const struct pl_paths *paths,
                                    const struct pl_run_thread *thread, uint32_t site)
{
    return paths->threads.at[thread->index].of_site[site];
}

static inline enum pl_counting pl_site_counting(const struct pl_paths *paths,
                                                const struct pl_run_thread *thread, uint32_t site)
{
    return paths->threads.at[thread->index].counting[site];
}

/* `stack` may be PL_NONE. */
static inline struct pl_place pl_stack_place(const struct pl_paths *paths,
                                             const struct pl_run_thread *thread, uint32_t stack)
{
    return stack == PL_NONE ? (struct pl_place){.path = PL_NONE}
                            : paths->threads.at[thread->index].of_stack[stack];
}

/* Time in a system library counts for the user's function that called it. */
static inline uint32_t pl_owner_of_path(const struct pl_paths *paths, uint32_t id)
{
    const struct pl_path *path = &paths->nodes.at[id];
    bool is_code = path->kind == PL_KIND_FUNCTION || path->kind == PL_KIND_REGION;
    return is_code && path->user != PL_NONE ? path->user : id;
}
