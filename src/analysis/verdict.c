#include "analysis/verdict.h"

#include "base/text.h"

enum {
    FIXED_COLUMNS = 72,
    FREE_COLUMNS = 120,
    CHUNK_WORK = 4000 /* enough to pay for being handed out */
};

/* A longest iteration of this many times the mean calls for a dynamic schedule. */
static const double UNEVEN = 1.4;

enum clause {
    SHARED,
    PRIVATE,
    FIRSTPRIVATE,
    LASTPRIVATE,
    FIRST_AND_LAST,
    LINEAR,
    REDUCTION
};

struct judge {
    const struct pl_evidence *evidence;
    uint32_t loop;
    const struct pl_entity *entity;
    const struct pl_loop_finding *finding;
    bool is_fortran;
    struct pl_verdict verdict;
};

const char *pl_verdict_name(enum pl_verdict_sort sort)
{
    return (const char *[]){"parallel", "reduction", "serial"}[sort];
}

void pl_verdict_deinit(struct pl_verdict *verdict)
{
    free(verdict->advice);
    free(verdict->directive);
    free(verdict->guards);
    *verdict = (struct pl_verdict){0};
}

/* "" for one that the user has not written, or that says nothing. */
static const char *name_of(const struct judge *judge, uint32_t entity)
{
    const char *name = pl_entity_name(judge->evidence, entity);
    return pl_matches(name, "this __* _Fortran*") ? "" : name;
}

/* With its file, if that is not the loop's. */
static char *place_of(const struct judge *judge, uint32_t site)
{
    const char *file = pl_entity_file(judge->evidence, site);
    uint32_t line = judge->evidence->entities[site].line;
    return pl_equal(file, pl_entity_file(judge->evidence, judge->loop))
               ? pl_format("line %u", line)
               : pl_format("%s:%u", pl_base_name(file), line);
}

static char *explain_dependence(struct judge *judge, struct pl_dependence dependence,
                                const char *ending)
{
    PL_AUTO_FREE char *source = place_of(judge, dependence.source);
    PL_AUTO_FREE char *sink = place_of(judge, dependence.sink);
    PL_AUTO_FREE char *distance = dependence.distance
                                      ? pl_format("distance %u", dependence.distance)
                                      : pl_format("distance %d or more", PL_KEPT_ITERATIONS);
    const char *name = name_of(judge, dependence.member ?: dependence.sink);
    name = *name ? name : name_of(judge, dependence.source);
    judge->verdict.dependence = dependence;
    judge->verdict.variable = *name ? name : NULL;
    if (dependence.sort == PL_THROUGH_FILE)
        return pl_format(
            "Input or output at %s must follow that of an earlier iteration at %s (%s).", sink,
            source, distance);
    if (dependence.sort == PL_THROUGH_STATE)
        return pl_format("%s at %s uses the state that an earlier iteration left in the library at "
                         "%s (%s).",
                         *name ? name : "The call", sink, source, distance);
    return pl_format("%s is %s at %s, and %s by a later iteration at %s (%s)%s.",
                     *name ? name : "A location", dependence.sort == PL_ANTI ? "read" : "written",
                     source, dependence.sort == PL_FLOW ? "read" : "overwritten", sink, distance,
                     ending);
}

/* A site in a routine that the loop has called, which names the same global as the member; or 0. */
static uint32_t find_use_in_callee(const struct judge *judge, const struct pl_entity *member)
{
    const struct pl_evidence *evidence = judge->evidence;
    if (!member->global)
        return 0;
    PL_AUTO_FREE bool *is_inside = pl_alloc(evidence->header->nodes, sizeof *is_inside);
    PL_AUTO_FREE bool *is_called = pl_alloc(evidence->header->entities, sizeof *is_called);
    for (size_t i = 1; i < evidence->header->nodes; i++) {
        const struct pl_advice_node *node = &evidence->nodes[i];
        is_inside[i] = node->entity == judge->loop || is_inside[node->parent];
        is_called[node->entity] |= is_inside[i];
    }
    for (uint32_t i = 1; i < evidence->header->entities; i++) {
        const struct pl_entity *site = &evidence->entities[i];
        if (site->sort == PL_ENTITY_SITE && site->global == member->global &&
            is_called[site->routine])
            return i;
    }
    return 0;
}

static char *find_member_obstacle(struct judge *judge)
{
    for (uint32_t i = 1; i <= judge->entity->size; i++) {
        const struct pl_loop_finding *member = &judge->finding[i];
        uint32_t use = member->dependence.sort ? find_use_in_callee(judge, &judge->entity[i]) : 0;
        if (use) {
            PL_AUTO_FREE char *place = place_of(judge, use);
            PL_AUTO_FREE char *ending =
                pl_format(". A private copy would not be seen at %s", place);
            return explain_dependence(judge, member->dependence, ending);
        }
        if (!member->dependence.sort || judge->entity[i].flags & PL_IS_COUNTER)
            continue;
        if (member->update)
            return explain_dependence(judge, member->dependence, ", and others add to it");
        if (member->flags & PL_WAS_KEPT_EARLY)
            return explain_dependence(judge, member->dependence,
                                      ". It cannot be private, since the program goes on to use a "
                                      "value that the last iteration did not write");
    }
    return NULL;
}

/* NULL if nothing stands in the way. */
static char *find_obstacle(struct judge *judge)
{
    const struct pl_loop_finding *finding = judge->finding;
    if (finding->dependence.sort)
        return explain_dependence(judge, finding->dependence, "");
    char *reason = find_member_obstacle(judge);
    if (reason)
        return reason;
    if (judge->entity->other)
        return pl_format("It can be left early, at line %u, which OpenMP does not allow.",
                         judge->entity->other);
    if (!(judge->entity->flags & PL_IS_COUNTED))
        return pl_copy_text("The number of its iterations is not known when it starts.");
    if (finding->unseen) {
        PL_AUTO_FREE char *place = place_of(judge, finding->unseen);
        const char *name = judge->evidence->entities[finding->unseen].action
                               ? pl_entity_name(judge->evidence, finding->unseen)
                               : "";
        return pl_format("No dependence was seen, but it calls %s at %s, which was not "
                         "instrumented. If you have its source, build that for advice too.",
                         *name ? name : "a function", place);
    }
    if (finding->flags & (PL_WAS_CUT | PL_WAS_TOO_DEEP))
        return pl_format("No dependence was seen, but %s.",
                         finding->flags & PL_WAS_CUT ? "the analysis stopped inside it"
                                                     : "it ran too deep in other loops to follow");
    return finding->most_iterations < 2
               ? pl_copy_text("It never ran two iterations, so this input shows nothing about it.")
               : NULL;
}

static enum clause clause_of(const struct judge *judge, uint32_t number)
{
    unsigned flags = judge->entity[number].flags;
    const struct pl_loop_finding *member = &judge->finding[number];
    if (flags & PL_IS_INNER)
        return SHARED;
    if (flags & PL_IS_COUNTER)
        return flags & PL_IS_LIVE ? LASTPRIVATE : SHARED;
    if (flags & PL_IS_LINEAR)
        return LINEAR;
    if (!(flags & PL_IS_TRACKED))
        return PRIVATE;
    if (member->update || !member->dependence.sort)
        return member->update ? REDUCTION : SHARED;
    if (member->flags & PL_WAS_KEPT)
        return member->flags & (PL_WAS_EXPOSED | PL_WAS_UNWRITTEN) ? FIRST_AND_LAST : LASTPRIVATE;
    return member->flags & PL_WAS_EXPOSED ? FIRSTPRIVATE : PRIVATE;
}

/* Fortran's lines are broken where they would grow too long. */
static void add_word(const struct judge *judge, pl_buffer *out, const char *word)
{
    bool is_fixed = judge->entity->flags & PL_IS_FIXED_FORM;
    const char *text = pl_buffer_text(out);
    size_t length = strlen(strrchr(text, '\n') ?: text) + strlen(word);
    if (judge->is_fortran && length >= (is_fixed ? FIXED_COLUMNS : FREE_COLUMNS))
        pl_buffer_printf(out, "%s\n!$omp&", is_fixed ? "" : " &");
    pl_buffer_printf(out, "%s", word);
}

static void add_list(const struct judge *judge, pl_buffer *out, const char *opening,
                     enum clause wanted, enum pl_update update)
{
    size_t count = 0;
    for (uint32_t i = 1; i <= judge->entity->size; i++) {
        enum clause clause = clause_of(judge, i);
        if (clause == FIRST_AND_LAST && (wanted == FIRSTPRIVATE || wanted == LASTPRIVATE))
            clause = wanted;
        if (clause != wanted ||
            (update && judge->evidence->entities[judge->finding[i].update].action != update))
            continue;
        PL_AUTO_FREE char *word = pl_format(" %s%s", count ? "" : opening,
                                            pl_entity_name(judge->evidence, judge->loop + i));
        pl_buffer_printf(out, "%s", count++ ? "," : "");
        add_word(judge, out, word);
    }
    pl_buffer_printf(out, "%s", count ? ")" : "");
}

static char *write_directive(struct judge *judge, const struct pl_advice_node *total)
{
    static const char *const operators[2][PL_UPDATE_COUNT] = {
        {"", "+", "*", "min", "max", "&", "|", "^"},
        {"", "+", "*", "min", "max", "iand", "ior", "ieor"}};
    pl_buffer out = {0};
    pl_buffer_printf(&out, judge->is_fortran ? "!$omp parallel do" : "#pragma omp parallel for");
    add_list(judge, &out, "private(", PRIVATE, 0);
    add_list(judge, &out, "firstprivate(", FIRSTPRIVATE, 0);
    add_list(judge, &out, "lastprivate(", LASTPRIVATE, 0);
    for (enum pl_update update = PL_UPDATE_SUM; update < PL_UPDATE_COUNT; update++) {
        PL_AUTO_FREE char *opening =
            pl_format("reduction(%s:", operators[judge->is_fortran][update]);
        add_list(judge, &out, opening, REDUCTION, update);
    }
    for (uint32_t i = 1; i <= judge->entity->size; i++) {
        PL_AUTO_FREE char *word =
            pl_format(" linear(%s:%d)", pl_entity_name(judge->evidence, judge->loop + i),
                      (int32_t)judge->entity[i].size);
        if (clause_of(judge, i) == LINEAR)
            add_word(judge, &out, word);
        if (clause_of(judge, i) == REDUCTION)
            judge->verdict.sort = PL_VERDICT_REDUCTION;
    }
    double mean = (double)total->work / (double)PL_MAX(total->iterations, 1);
    double iterations = (double)total->iterations / (double)PL_MAX(total->instances, 1);
    if (mean >= 1 && iterations > 8 * (1 + CHUNK_WORK / mean) &&
        (double)total->longest > UNEVEN * mean * (double)total->instances) {
        PL_AUTO_FREE char *word = pl_format(" schedule(dynamic, %d)", 1 + (int)(CHUNK_WORK / mean));
        add_word(judge, &out, word);
    }
    return pl_buffer_finish(&out);
}

static bool is_shared_update(const struct judge *judge, uint32_t site)
{
    for (size_t i = 0; i < PL_MOST_SHARED_UPDATES; i++)
        if (judge->evidence->findings[site].shared[i] == judge->loop)
            return true;
    return false;
}

static void add_guards(struct judge *judge, pl_buffer *advice)
{
    pl_buffer guards = {0};
    uint32_t end = judge->finding->flags & PL_HAD_SHARED_UPDATES
                       ? (uint32_t)judge->evidence->header->entities
                       : 0;
    for (uint32_t site = 1; site < end; site++) {
        if (!is_shared_update(judge, site))
            continue;
        const struct pl_entity *update = &judge->evidence->entities[site];
        bool is_critical = !update->action || update->flags & PL_IS_INTRICATE;
        PL_AUTO_FREE char *guard = pl_format("%s %s", judge->is_fortran ? "!$omp" : "#pragma omp",
                                             is_critical ? "critical" : "atomic");
        PL_AUTO_FREE char *row =
            pl_format("%s:%u %s\n", pl_entity_file(judge->evidence, site), update->line, guard);
        if (strstr(pl_buffer_text(&guards), row))
            continue;
        PL_AUTO_FREE char *place = place_of(judge, site);
        const char *name = name_of(judge, site);
        pl_buffer_printf(&guards, "%s", row);
        pl_buffer_printf(
            advice, "\nNo clause can name what %s updates%s%s. Put right before that update: %s%s",
            place, *name ? " in " : "", name, guard,
            is_critical && judge->is_fortran ? ", and after it: !$omp end critical" : "");
        judge->verdict.sort = PL_VERDICT_REDUCTION;
    }
    judge->verdict.guards = guards.count ? pl_buffer_finish(&guards) : NULL;
    pl_buffer_deinit(&guards);
}

struct pl_verdict pl_judge_loop(const struct pl_evidence *evidence, uint32_t loop,
                                const struct pl_advice_node *total)
{
    const struct pl_entity *entity = &evidence->entities[loop];
    struct judge judge = {evidence, loop, entity, &evidence->findings[loop],
                          entity->flags & PL_IS_FORTRAN};
    char *obstacle = find_obstacle(&judge);
    if (obstacle) {
        judge.verdict.sort = PL_VERDICT_SERIAL;
        judge.verdict.advice = obstacle;
        return judge.verdict;
    }
    pl_buffer advice = {0};
    judge.verdict.directive = write_directive(&judge, total);
    pl_buffer_printf(&advice, "%s", judge.verdict.directive);
    if (entity->flags & PL_NEEDS_REWRITE)
        pl_buffer_printf(
            &advice,
            "\nFirst write it as a %s whose heading sets, compares and steps its counter alone.",
            judge.is_fortran ? "DO loop" : "for loop");
    add_guards(&judge, &advice);
    judge.verdict.advice = pl_buffer_finish(&advice);
    return judge.verdict;
}
