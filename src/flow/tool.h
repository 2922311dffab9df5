/* What the runtime tells a measuring tool, which defines parlens_tool_flow. A thread is either in
 * the program's code, or in the runtime; each function here marks a passage between them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PL_FLOW_TOOL_VERSION = 1,
    PL_FLOW_RANK_SHIFT = 44 /* a name is the rank that made it, and a count */
};

/* A value that a call or a reader had to wait for. */
struct pl_flow_need {
    uint64_t name;  /* of the call whose result it is, or of an object */
    uint64_t maker; /* the call that made the data, if the other only forwarded it */
    int32_t from;   /* the rank that sent it, if this is its first use here; else -1 */
    uint64_t bytes;
};

enum pl_flow_entry {
    PL_FLOW_CALL,
    PL_FLOW_GET,
    PL_FLOW_REPLY,
    PL_FLOW_EXIT,
};

/* The tool's own notes on a visit to the runtime. */
struct pl_flow_visit {
    void *words[4];
};

/* Names are 0 where there is none. */
struct pl_flow_tool {
    /* Main's thread enters the runtime, with MPI started. `code` lies in the runtime's library. */
    void (*start)(uint32_t rank, uint32_t ranks, const void *code);
    /* A thread is going to run calls, and nothing else. */
    void (*serve)(void);
    /* The program calls the runtime's function at `frame`, to make that call or give that result.
     */
    void (*enter)(struct pl_flow_visit *visit, enum pl_flow_entry entry, const void *frame,
                  uint64_t name);
    /* That function returns. Other calls may have run on the thread in between. */
    void (*leave)(struct pl_flow_visit *visit, const struct pl_flow_need *need);
    /* `is_dealt` if the runtime has chosen its rank. */
    void (*begin_call)(void (*body)(void), uint64_t name, bool is_dealt,
                       const struct pl_flow_need *needs, size_t count);
    void (*end_call)(void (*body)(void), uint64_t result, uint64_t object);
    /* The thread has nothing to run. */
    void (*go_idle)(void);
    /* Main says that all is over, or another thread has heard so. */
    void (*stop)(bool is_main);
    /* After `start` or `stop`, the thread leaves the runtime. */
    void (*finish)(void);
};

/* NULL if the tool does not know the version, or is not measuring. */
const struct pl_flow_tool *parlens_tool_flow(int version);
