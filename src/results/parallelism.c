#include "results/parallelism.h"

#include "analysis/verdict.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "results/outlook.h"

/* One loop of the source. Templates and headers make several entities of it. */
struct loop {
    uint32_t entity;
    struct pl_advice_node total;
    struct pl_verdict verdict;
};

typedef PL_ARRAY(struct loop) loops;

static void add_node(struct pl_advice_node *sum, const struct pl_advice_node *node)
{
    sum->instances += node->instances;
    sum->iterations += node->iterations;
    sum->work += node->work;
    sum->timed_work += node->timed_work;
    sum->span += node->span;
    sum->longest += node->longest;
}

static double parallelism_of(const struct pl_advice_node *node)
{
    return node->timed_work ? (double)node->timed_work / (double)PL_MAX(node->span, 1) : NAN;
}

/* A directive holds for all entities of a loop, so the worst verdict does. `ids` count from 1. */
static void judge_loops(const struct pl_evidence *evidence, loops *out, uint32_t *ids)
{
    PL_AUTO_FREE struct pl_advice_node *totals =
        pl_alloc(evidence->header->entities, sizeof *totals);
    struct pl_map places PL_CLEANUP(pl_map_deinit) = {0};
    for (size_t i = 1; i < evidence->header->nodes; i++)
        add_node(&totals[evidence->nodes[i].entity], &evidence->nodes[i]);
    struct pl_map lines PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t i = 1; i < evidence->header->entities; i++) {
        const struct pl_entity *entity = &evidence->entities[i];
        if (entity->sort != PL_ENTITY_LOOP)
            continue;
        uint32_t on_line = pl_map_get(&lines, entity->routine, entity->line);
        on_line = on_line == PL_NONE ? 0 : on_line + 1;
        pl_map_set(&lines, entity->routine, entity->line, on_line);
        if (!totals[i].instances)
            continue;
        uint64_t place = pl_hash_text(on_line, pl_entity_file(evidence, i));
        struct pl_verdict verdict = pl_judge_loop(evidence, i, &totals[i]);
        uint32_t known = pl_map_get(&places, place, entity->line);
        if (known == PL_NONE) {
            pl_map_set(&places, place, entity->line, (uint32_t)out->count);
            PL_PUSH(*out, ((struct loop){i, totals[i], verdict}));
            ids[i] = (uint32_t)out->count;
            continue;
        }
        struct loop *loop = &out->at[known];
        ids[i] = known + 1;
        add_node(&loop->total, &totals[i]);
        bool is_known = evidence->findings[i].most_iterations > 1;
        bool was_known = evidence->findings[loop->entity].most_iterations > 1;
        if (is_known == was_known ? verdict.sort > loop->verdict.sort : is_known) {
            pl_verdict_deinit(&loop->verdict);
            *loop = (struct loop){i, loop->total, verdict};
        } else {
            pl_verdict_deinit(&verdict);
        }
    }
}

static void write_loop(struct pl_writer *writer, const struct pl_evidence *evidence, size_t id,
                       const struct loop *loop)
{
    static const char *const sorts[] = {NULL, "flow", "anti", "output", "file", "state"};
    const struct pl_entity *entities = evidence->entities;
    const struct pl_verdict *verdict = &loop->verdict;
    const struct pl_dependence *dependence = &verdict->dependence;
    PL_INSERT(
        writer, "loop_advice", pl_text(pl_entity_name(evidence, entities[loop->entity].routine)),
        pl_text(pl_entity_file(evidence, loop->entity)), pl_nonzero(entities[loop->entity].line),
        pl_integer(loop->total.iterations), pl_text(pl_verdict_name(verdict->sort)),
        pl_real(parallelism_of(&loop->total)), pl_text(verdict->advice), pl_integer(id),
        pl_integer(loop->total.instances), pl_integer(loop->total.work),
        pl_text(verdict->directive), pl_text(verdict->guards), pl_text(sorts[dependence->sort]),
        pl_text(verdict->variable), pl_nonzero(entities[dependence->source].line),
        pl_nonzero(entities[dependence->sink].line), pl_nonzero(dependence->distance));
}

static void write_nodes(struct pl_writer *writer, const struct pl_evidence *evidence,
                        const uint32_t *loop_ids)
{
    PL_AUTO_FREE uint32_t *depths = pl_alloc(evidence->header->nodes, sizeof *depths);
    for (size_t i = 0; i < evidence->header->nodes; i++) {
        const struct pl_advice_node *node = &evidence->nodes[i];
        const struct pl_entity *entity = &evidence->entities[node->entity];
        bool is_loop = entity->sort == PL_ENTITY_LOOP;
        depths[i] = i ? depths[node->parent] + 1 : 0;
        PL_INSERT(writer, "parallelism", pl_integer(i), pl_only_if(i, pl_integer(node->parent)),
                  pl_integer(depths[i]),
                  pl_text(i ? pl_entity_name(evidence, entity->routine) : "(program)"),
                  pl_text(!i        ? "program"
                          : is_loop ? "loop"
                                    : "function"),
                  pl_text(i ? pl_entity_file(evidence, node->entity) : NULL),
                  pl_nonzero(entity->line), pl_nonzero(entity->last_line),
                  pl_nonzero(loop_ids[node->entity]), pl_integer(node->instances),
                  pl_only_if(is_loop, pl_integer(node->iterations)), pl_integer(node->work),
                  pl_real(round((double)node->work / parallelism_of(node))),
                  pl_real(parallelism_of(node)), pl_only_if(is_loop, pl_integer(node->longest)),
                  pl_integer(node->first_work));
    }
}

static void write_bins(struct pl_writer *writer, const struct pl_evidence *evidence)
{
    uint64_t width = PL_MAX(evidence->header->bin_width, 1);
    size_t count = PL_ADVICE_BINS;
    while (count && !evidence->bins[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        PL_INSERT(writer, "parallelism_over_time", pl_integer(i * width), pl_integer(width),
                  pl_real((double)evidence->bins[i] / (double)width));
}

static void note_stops(pl_notices *notices, const struct pl_advice_header *header)
{
    pl_notice(notices, "advice_limit", !!(header->stops & PL_RAN_OUT_OF_MEMORY),
              "the advisor stopped at its limit of %s of memory, and the program went on without "
              "it; use a smaller input, or raise it with --advice limit=SIZE",
              pl_show_bytes((double)header->memory_limit).text);
    pl_notice(notices, "advice_span_cut", !!(header->stops & PL_RAN_OUT_OF_TIME),
              "the span passed 4,000 million steps. Parallelism is that of the run up to then; "
              "verdicts are of all of it");
    pl_notice(notices, "advice_threads", !!(header->stops & PL_HAD_THREADS),
              "the advisor followed only the main thread, so it missed the dependences of the "
              "others; build the program without OpenMP or threads");
    pl_notice(notices, "advice_full", !!(header->stops & PL_RAN_OUT_OF_ROOM),
              "the program has more code or call paths than the advisor can hold, and some are "
              "left out; instrument fewer files, or use --advice within=ROUTINE");
}

void pl_write_advice(struct pl_writer *writer, struct pl_run *run)
{
    struct pl_evidence evidence PL_CLEANUP(pl_evidence_deinit);
    pl_evidence_init(&evidence, run->path);
    pl_notice(&run->notices, "advice_damaged", evidence.damaged,
              "# file(s) of advice could not be read");
    if (!evidence.header)
        return;
    pl_notice(&run->notices, "advice_processes", evidence.processes - evidence.damaged - 1,
              "# other process(es) left advice too; it is shown for the one with the most work");
    pl_notice(&run->notices, "advice_empty", !evidence.nodes->work,
              "the advisor followed nothing; check within, from and to of --advice");
    note_stops(&run->notices, evidence.header);
    loops all = {0};
    PL_AUTO_FREE uint32_t *ids = pl_alloc(evidence.header->entities, sizeof *ids);
    judge_loops(&evidence, &all, ids);
    PL_EACH (loop, all) {
        write_loop(writer, &evidence, (size_t)(loop - all.at) + 1, loop);
        pl_verdict_deinit(&loop->verdict);
    }
    PL_RELEASE(all);
    write_nodes(writer, &evidence, ids);
    write_bins(writer, &evidence);
    pl_write_outlook(writer, NULL, 0);
}
