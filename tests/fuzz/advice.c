/* The advisor's file, and the verdicts on whatever is accepted as one. */
#include "analysis/verdict.h"
#include "target.h"

enum {
    ENTITIES = 6,
    NODES = 3,
    TEXT_BYTES = 16
};

static void judge(pl_buffer *bytes)
{
    struct pl_evidence evidence PL_CLEANUP(pl_evidence_deinit);
    if (!pl_evidence_parse(&evidence, bytes))
        return;
    for (uint32_t i = 0; i < evidence.header->entities; i++) {
        if (evidence.entities[i].sort != PL_ENTITY_LOOP)
            continue;
        struct pl_verdict verdict = pl_judge_loop(&evidence, i, evidence.nodes);
        REQUIRE(verdict.advice && !verdict.directive == (verdict.sort == PL_VERDICT_SERIAL));
        pl_verdict_deinit(&verdict);
    }
}

/* The input is tried as it is, and then as the start of a file whose sizes fit. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    pl_buffer file = {0};
    pl_buffer_add(&file, bytes, size);
    judge(&file);
    const struct pl_advice_header header = {PL_ADVICE_MAGIC, ENTITIES, NODES, TEXT_BYTES};
    size_t rest = ENTITIES * (sizeof(struct pl_entity) + sizeof(struct pl_loop_finding)) +
                  NODES * sizeof(struct pl_advice_node) + PL_ADVICE_BINS * sizeof(uint64_t) +
                  TEXT_BYTES;
    pl_buffer_add(&file, &header, sizeof header);
    pl_buffer_add(&file, bytes, PL_MIN(size, rest));
    PL_EXTEND(file, sizeof header + rest);
    judge(&file);
    return 0;
}
