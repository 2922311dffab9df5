/* The program's functions, and the lines that call them, as every rank can name them. */
#pragma once

#include "flow/parlens_flow_macros.h"
#include "flow/wire.h"

/* What this rank has seen of a function's calls. */
struct pl_routine {
    const struct parlens_function *function;
    uint64_t key;
    bool is_known, is_sized; /* the time of one, and the size of a result */
    bool makes_calls;
    bool guard_reads_arguments;
    double ns, result_bytes; /* the recent means */
};

struct pl_place {
    struct pl_routine *routine;
    const char *file;
    int line;
    uint32_t number; /* on the rank that calls from there */
    bool *is_known_at;
};

struct pl_place *pl_place_of(struct parlens_site *site);

/* Its number, after telling the rank of it if need be. */
uint32_t pl_place_for(struct pl_place *place, int rank);
void pl_read_site(int sender, struct pl_cursor *in);
struct pl_place *pl_place_from(int sender, uint64_t number);

void pl_learn_time(struct pl_routine *routine, int64_t ns, bool makes_calls);
void pl_learn_size(struct pl_routine *routine, size_t result_bytes);

/* Whether its calls are known to take less than that, and to start no others. */
static inline bool pl_is_brief(const struct pl_routine *routine, double ns)
{
    return routine->is_known && !routine->makes_calls && routine->ns < ns;
}

/* "multiply (called at solver.c:12)" */
void pl_describe_place(pl_buffer *out, const struct pl_place *place);

/* The method behind parlens_delete. */
extern struct parlens_function pl_deletion;
