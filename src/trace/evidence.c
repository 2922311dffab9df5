#include "trace/evidence.h"

#include "base/files.h"
#include "base/text.h"

void pl_evidence_deinit(struct pl_evidence *evidence)
{
    pl_buffer_deinit(&evidence->bytes);
    free(evidence->nodes);
    *evidence = (struct pl_evidence){0};
}

static bool is_sound_entity(const struct pl_evidence *evidence, size_t index)
{
    const struct pl_entity *entity = &evidence->entities[index];
    const struct pl_loop_finding *finding = &evidence->findings[index];
    const struct pl_dependence *dependence = &finding->dependence;
    uint32_t highest = PL_MAX(PL_MAX(entity->routine, dependence->member),
                              PL_MAX(dependence->source, dependence->sink));
    highest = PL_MAX(highest, PL_MAX(finding->unseen, finding->update));
    for (size_t i = 0; i < PL_MOST_SHARED_UPDATES; i++)
        highest = PL_MAX(highest, finding->shared[i]);
    return highest < evidence->header->entities &&
           PL_MAX(entity->name, entity->file) < evidence->header->text_bytes &&
           dependence->sort <= PL_THROUGH_STATE &&
           (entity->sort != PL_ENTITY_LOOP || index + entity->size < evidence->header->entities);
}

static bool is_sound(const struct pl_evidence *evidence)
{
    const struct pl_advice_header *header = evidence->header;
    for (size_t i = 0; i < header->entities; i++)
        if (!is_sound_entity(evidence, i))
            return false;
    for (size_t i = 0; i < header->nodes; i++)
        if (evidence->nodes[i].entity >= header->entities ||
            evidence->nodes[i].parent >= PL_MAX(i, 1))
            return false;
    return !evidence->texts[header->text_bytes - 1];
}

bool pl_evidence_parse(struct pl_evidence *evidence, pl_buffer *bytes)
{
    *evidence = (struct pl_evidence){*bytes, (const struct pl_advice_header *)bytes->at};
    *bytes = (pl_buffer){0};
    const struct pl_advice_header *header = evidence->header;
    size_t size = evidence->bytes.count;
    bool is_whole =
        size >= sizeof *header && header->magic == PL_ADVICE_MAGIC && header->entities - 1 < size &&
        header->nodes - 1 < size && header->text_bytes - 1 < size &&
        size == sizeof *header +
                    header->entities * (sizeof *evidence->entities + sizeof *evidence->findings) +
                    header->nodes * sizeof *evidence->nodes + sizeof evidence->bins +
                    header->text_bytes;
    if (is_whole) {
        evidence->entities = (const struct pl_entity *)(header + 1);
        evidence->findings =
            (const struct pl_loop_finding *)(evidence->entities + header->entities);
        /* These two are not aligned in the file. */
        const char *rest = (const char *)(evidence->findings + header->entities);
        size_t node_bytes = header->nodes * sizeof *evidence->nodes;
        evidence->nodes = memcpy(pl_alloc(node_bytes, 1), rest, node_bytes);
        memcpy(evidence->bins, rest + node_bytes, sizeof evidence->bins);
        evidence->texts = rest + node_bytes + sizeof evidence->bins;
    }
    if (!is_whole || !is_sound(evidence))
        pl_evidence_deinit(evidence);
    return evidence->header;
}

void pl_evidence_init(struct pl_evidence *evidence, const char *run)
{
    PL_AUTO_FREE char *directory = pl_format("%s/" PL_ADVICE_DIRECTORY, run);
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    pl_failed(pl_list_directory(directory, &names));
    *evidence = (struct pl_evidence){0};
    size_t damaged = 0;
    PL_EACH (name, names) {
        PL_AUTO_FREE char *path = pl_format("%s/%s", directory, *name);
        pl_buffer bytes = {0};
        struct pl_evidence other;
        pl_failed(pl_read_file(path, &bytes));
        if (!pl_evidence_parse(&other, &bytes)) {
            damaged++;
        } else if (evidence->header && evidence->nodes->work >= other.nodes->work) {
            pl_evidence_deinit(&other);
        } else {
            pl_evidence_deinit(evidence);
            *evidence = other;
        }
    }
    evidence->processes = names.count;
    evidence->damaged = damaged;
}
