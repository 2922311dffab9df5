/* What the recorder and libparlens-live offer each other. The latter has a C library of its own, so
 * whatever concerns the program's threads and files of code is asked of the recorder. */
#pragma once

#include <link.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "control/orders.h"
#include "format/annotation.h"

#define PL_LIVE_LIBRARY "libparlens-live.so"

enum {
    PL_DWARF_REGISTERS = 17,
    PL_DWARF_STACK_POINTER = 7,
    PL_MOST_STEERED_FRAMES = 128,
    PL_MOST_CALLERS = 24
};

/* A frame of the program. Only the registers that calls keep are known. */
struct pl_program_frame {
    uintptr_t address;       /* the last byte of its call */
    uintptr_t frame_address; /* DWARF's CFA, or 0 */
    uintptr_t values[PL_DWARF_REGISTERS];
    uintptr_t slots[PL_DWARF_REGISTERS]; /* from where a value will be restored, or 0 */
};

struct pl_visit {
    const char *point;
    uint64_t number; /* among those of all points */
    const struct pl_program_frame *frames;
    size_t frame_count;
};

/* What the program says of a variable, or of one axis of it. */
struct pl_declaration {
    const char *name;
    size_t name_length;
    bool is_fortran;
    enum pl_declared what;
    const int64_t *numbers;
};

struct pl_source_line {
    const char *file;          /* NULL if it is not known */
    uint32_t first_line, line; /* of its statement, and of the call */
    size_t depth;              /* of the caller that has it */
    bool is_through_runtime;
};

struct pl_host {
    const char *run;
    int64_t patience_ns; /* until an order gives another */
    /* A visit raises the first, and then stays if it has reached the second. */
    _Atomic uint64_t visits, stays_from;
    _Atomic int32_t rank, size;
    atomic_bool is_rank;

    int (*each_module)(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context);
    void *(*find_symbol)(const char *name);
    uint32_t (*count_threads_made)(void);
    /* Innermost first. For a signal handler; 0 if the thread cannot be unwound. */
    size_t (*find_callers)(const ucontext_t *context, uintptr_t *out);

    /* The rest is for a thread that stays at a point. */
    void (*keep_messages_moving)(void);
    void (*note_time_stopped)(void);
    void (*set_sample_rate)(uint64_t rate);
    /* Patterns as in the settings. False if the program has no probes. */
    bool (*set_filters)(const char *include, const char *exclude);
    bool (*set_tracing)(bool on);
};

/* The recorder calls all but `listen` with the thread busy. */
struct pl_live {
    /* The body of a thread. It returns once `stop_listening` has been called. */
    void (*listen)(void);
    void (*stop_listening)(void);
    void (*stay)(const struct pl_visit *visit);
    void (*declare)(const struct pl_declaration *declaration);
    /* The user's line behind a call of `callee`. */
    struct pl_source_line (*find_line)(const uintptr_t *callers, size_t count, const char *callee);
    /* Whether the signal was a breakpoint's. `is_own` if Parlens itself wrote. */
    bool (*take_signal)(const ucontext_t *context, bool is_own);
    void (*leave)(void);
};

/* The library's one symbol. NULL if it cannot work. */
typedef const struct pl_live *pl_live_opener(struct pl_host *host);
#define PL_LIVE_OPENER "parlens_live_open"
