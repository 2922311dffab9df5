/* Parallel regions, for either runtime.
 *
 * The opener makes two calls, "omp parallel" and "omp end parallel". A worker makes the second too,
 * and then "omp idle" until its next region. No runtime tells a worker when its region has ended,
 * so the opener leaves that time in the team, and the worker writes it down when it next wakes. */
#pragma once

#include "adapters/openmp/tasks.h"

struct pl_omp_team {
    _Alignas(64) _Atomic uint32_t users;
    _Atomic uint64_t ended; /* 0 until then */
    const struct pl_context *context;
    const struct pl_thread *opener;
    uint32_t stream, depth; /* its name */
    bool is_dynamic;        /* it is a loop whose parts go to whoever asks first */
    /* These three are for the runtime's adapter. */
    const void *code;
    struct pl_omp_team *opened_before;
    size_t level;
    struct pl_omp_team *next;
};

/* For a thread at work. Holds a call until the opener's own part begins. NULL on failure.
 * `body` is the region's function, or 0 if that is not known. */
struct pl_omp_team *pl_omp_open_team(struct pl_thread *thread, const void *frame, uintptr_t body);

/* Each member, the opener too, calls these around its part. `part` must be zeroed, and `limit` is
 * as in pl_origin, or NULL. If the first gives false, the part is not recorded. After the second,
 * the thread is held in the region's last barrier. */
bool pl_omp_begin_part(struct pl_omp_task *part, struct pl_omp_team *team, const uintptr_t *limit);
void pl_omp_end_part(struct pl_omp_task *part);

void pl_omp_close_team(struct pl_omp_team *team);

/* Whether the held call is a barrier or wait within a part, as against one between regions. */
bool pl_omp_is_in_construct(const struct pl_thread *thread);

/* For a thread at work. Holds a call. */
void pl_omp_enter_barrier(struct pl_thread *thread, const void *frame);

/* For a thread at work, at the start of a loop, sections or single. */
void pl_omp_share_work(struct pl_thread *thread, const struct pl_call_type *type, const void *frame,
                       bool is_dynamic);

extern __attribute__((visibility("hidden"))) const struct pl_call_type pl_omp_loop, pl_omp_sections,
    pl_omp_single;
