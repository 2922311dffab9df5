/* A file of advice, read and checked: every index and offset in it can be followed. */
#pragma once

#include "base/buffer.h"
#include "format/advice.h"

struct pl_evidence {
    pl_buffer bytes;
    const struct pl_advice_header *header; /* NULL if there is none */
    const struct pl_entity *entities;
    const struct pl_loop_finding *findings;
    struct pl_advice_node *nodes;
    uint64_t bins[PL_ADVICE_BINS];
    const char *texts;
    size_t processes, damaged; /* the files that there were */
};

/* Takes `bytes`. False if they are no whole file. */
bool pl_evidence_parse(struct pl_evidence *evidence, pl_buffer *bytes);

/* That of the run's process with the most work. */
void pl_evidence_init(struct pl_evidence *evidence, const char *run);
void pl_evidence_deinit(struct pl_evidence *evidence);

static inline const char *pl_entity_name(const struct pl_evidence *evidence, uint32_t entity)
{
    return evidence->texts + evidence->entities[entity].name;
}

static inline const char *pl_entity_file(const struct pl_evidence *evidence, uint32_t entity)
{
    return evidence->texts + evidence->entities[entity].file;
}
