/* Between instrumented code and the runtime. Programs have this built in, so a change needs a new
 * PL_ADVICE_VERSION, beside the old.
 *
 * Each value has a time: when an abstract machine could have it ready at the earliest. A time has
 * one lane for the program, and one for each routine or loop that is being timed. A lane's floor is
 * raised above all its earlier times when such a region begins, so what came before the region
 * delays nothing in it, and its span is how far the lane then rises. */
#pragma once

#include "format/advice.h"

#define PL_ADVICE_LIBRARY "libparlens-advise.so"
#define PL_ADVICE_ENTRY "parlens_tool_advise"

enum {
    PL_ADVICE_VERSION = 1,
    PL_LANES = 8,
    PL_TIMED_ARGUMENTS = 8
};

struct pl_times {
    _Alignas(16) uint32_t lanes[PL_LANES];
};

/* What a call does, with its hook's `a`, `b` and `size`. */
enum pl_effect {
    PL_EFFECT_READ = PL_UPDATE_COUNT,
    PL_EFFECT_WRITE,
    PL_EFFECT_COPY,
    PL_EFFECT_READ_TEXT,
    PL_EFFECT_WRITE_TEXT, /* after the call */
    PL_EFFECT_PEEK,       /* it may read something there, unless `b` has just returned */
    PL_EFFECT_ALLOCATE,
    PL_EFFECT_FREE,
    PL_EFFECT_READ_ARRAY, /* of a descriptor of Fortran, as are the next two */
    PL_EFFECT_WRITE_ARRAY,
    PL_EFFECT_ALLOCATE_ARRAY,
    PL_EFFECT_FILE,
    PL_EFFECT_STATE,
    PL_EFFECT_UNSEEN, /* unless `a` is the function that has just returned */
};

/* Where a tracked member is. */
struct pl_slot {
    uintptr_t address;
    uint64_t size;
};

/* A `depth` counts the routines and loops that are under way. Since each hook says it, the runtime
 * catches up after an exception or a long jump. */
struct pl_hooks {
    const struct pl_times *(*load)(uintptr_t address, uint32_t site);
    /* These take the time of what is stored from `operand`. */
    void (*store)(uintptr_t address, uint32_t site);
    void (*update)(uintptr_t from, uintptr_t to, uint32_t site);
    void (*effect)(uintptr_t a, uintptr_t b, uint64_t size, uint32_t site);
    uint32_t (*enter)(uint32_t routine); /* returns the depth outside it */
    void (*iterate)(uint32_t loop, uint32_t depth, uint32_t is_first, const struct pl_slot *slots);
    void (*unwind)(uint32_t depth);
    void (*leave)(uint32_t depth); /* takes `result` */
};

struct pl_advice_context {
    struct pl_hooks hooks;
    struct pl_times floor, operand, result, control, arguments[PL_TIMED_ARGUMENTS];
    struct pl_times costs[PL_COST_COUNT];
    uint64_t work, weights[PL_COST_COUNT];
    uintptr_t returned; /* the instrumented function that did so last */
    uint32_t call;      /* the site of the user's latest call into a header */
};

/* One for each object file. Until it is registered, it has a context of its own, whose hooks do
 * nothing. So the program needs no library. */
struct pl_advice_module {
    struct pl_advice_context *context;
    uint32_t base; /* is added to its entities' indices */
    uint32_t version;
    const struct pl_entity *entities; /* the texts follow them */
    uint64_t entity_count, text_bytes;
};

void parlens_tool_advise(struct pl_advice_module *module);

/* The one symbol of the library, and the recorder's way into it. */
void parlens_advise_add(struct pl_advice_module *module, const char *run, const char *options);
