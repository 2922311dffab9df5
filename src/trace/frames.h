/* What the frames of a thread's stacks are, in terms of the source. A stack stands here for its
 * innermost frame. */
#pragma once

#include "trace/run.h"
#include "trace/symbol_store.h"

struct pl_frame {
    uint32_t file; /* PL_NONE for code that has none */
    enum pl_code_owner owner;
    enum {
        PL_SORT_CODE,
        PL_SORT_HANDOVER,
        PL_SORT_SOURCE_LINE,
        PL_SORT_REGION,
        PL_SORT_SCRIPT
    } sort;
    const char *text; /* the path of its module, unless that is a file of code */
};

struct pl_frames {
    struct pl_symbol_store *symbols;
    const struct pl_decoder *decoder;
    struct pl_frame *at; /* one for each of the decoder's stacks */
    bool has_loops;      /* whether steps are to include them */
};

/* `files` gives the store's file for each of the process's modules of code. */
void pl_frames_init(struct pl_frames *frames, struct pl_symbol_store *symbols,
                    const struct pl_run_thread *thread, const struct pl_map *files);
void pl_frames_deinit(struct pl_frames *frames);

/* As pl_symbol_lookup. The result may lie in `spare`. */
struct pl_location_span pl_frame_locations(const struct pl_frames *frames, uint32_t stack,
                                           const char *callee, struct pl_location *spare);
bool pl_frame_is_in_file(const struct pl_frames *frames, uint32_t stack, const char *file);

/* A function or loop that an address lies in. */
struct pl_step {
    struct pl_location location;
    bool is_loop;
};

typedef PL_ARRAY(struct pl_step) pl_steps;

/* Those of an address in the frame's file, outermost first. The caller releases them. */
pl_steps pl_frame_steps(const struct pl_frames *frames, uint32_t stack, uint64_t address,
                        const char *callee);

/* How many of the steps a region lies in: those that it also began in, on `*line`. */
size_t pl_steps_outside(const struct pl_frames *frames, uint32_t code, uint32_t region,
                        const pl_steps *steps, uint32_t *line);
