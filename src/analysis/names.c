#include "analysis/names.h"

#include <strings.h>

#include "base/ranges.h"
#include "base/text.h"

enum {
    SUGGESTIONS = 3
};

struct query {
    const char *name;
    char *file; /* NULL unless it names lines */
    pl_ranges lines;
    bool is_loose; /* nothing has exactly this name, so scopes and capitals may differ */
};

static void query_deinit(struct query *query)
{
    free(query->file);
    PL_RELEASE(query->lines);
}

static struct query parse_query(const char *name)
{
    struct query query = {name};
    const char *colon = strrchr(name, ':');
    const char *start = pl_starts_with(name, "./") ? name + 2 : name;
    if (colon && colon > start && !pl_starts_with(name, PL_LOOP_PREFIX) &&
        pl_ranges_parse(colon + 1, &query.lines))
        query.file = pl_copy_span(start, (size_t)(colon - start));
    return query;
}

/* Whether `end` is all of `text`, or what follows one of the separators in it. */
static bool is_tail(const char *text, const char *end, const char *separators)
{
    size_t rest = strlen(text) - strlen(end);
    return pl_ends_with(text, end) && (!rest || strchr(separators, text[rest - 1]));
}

/* A function that was inlined, or is in a Fortran module, is known without its scopes. */
static bool is_function(const struct query *query, const char *function)
{
    PL_AUTO_FREE char *bare = pl_copy_span(function, strcspn(function, "<("));
    return !query->file && *query->name &&
           (is_tail(function, query->name, ":") || is_tail(bare, query->name, ":") ||
            (query->is_loose && *bare &&
             (is_tail(query->name, bare, ":") || !strcasecmp(query->name, bare))));
}

static bool is_line(const struct query *query, const char *file, uint32_t line)
{
    return query->file && file && pl_ranges_contain(&query->lines, line) &&
           is_tail(file, query->file, "/");
}

struct candidate {
    char *text;
    uint64_t distance;
};

struct nearest {
    struct candidate best[SUGGESTIONS];
    size_t count;
};

/* Takes the text. */
static void offer(struct nearest *nearest, char *text, uint64_t distance)
{
    for (size_t i = 0; i < nearest->count; i++)
        if (pl_equal(nearest->best[i].text, text))
            distance = UINT64_MAX;
    struct candidate spare = {text, distance};
    for (size_t i = 0; i < nearest->count && distance != UINT64_MAX; i++) {
        if (spare.distance < nearest->best[i].distance) {
            struct candidate worse = nearest->best[i];
            nearest->best[i] = spare;
            spare = worse;
        }
    }
    if (nearest->count < SUGGESTIONS && distance != UINT64_MAX)
        nearest->best[nearest->count++] = spare;
    else
        free(spare.text);
}

static void offer_line(struct nearest *nearest, const struct query *query, const char *file,
                       uint32_t line)
{
    if (!file || !line)
        return;
    uint32_t wanted = query->lines.at[0].first;
    offer(nearest, pl_format("%s:%u", pl_base_name(file), line),
          pl_pair(pl_edit_distance(pl_base_name(query->file), pl_base_name(file)),
                  line > wanted ? line - wanted : wanted - line));
}

static void offer_name(struct nearest *nearest, const char *typed, const char *name)
{
    const char *scope = strrchr(name, ':');
    unsigned distance = pl_edit_distance(typed, name);
    unsigned unscoped = scope ? pl_edit_distance(typed, scope + 1) : distance;
    distance = PL_MIN(distance, unscoped);
    if (name[0] != '(')
        offer(nearest, pl_copy_text(name),
              strcasestr(name, typed) ? PL_MIN(distance, 2) : distance);
}

static struct pl_error *reject(const struct pl_makeup *makeup, const struct query *query)
{
    struct nearest nearest = {0};
    for (uint32_t id = 0; id < makeup->named.count; id++) {
        const struct pl_path *path = &makeup->paths->nodes.at[id];
        if (query->file)
            offer_line(&nearest, query, path->call_file, path->call_line);
        else if (makeup->named.at[id] == id && (path->user == id || path->kind != PL_KIND_FUNCTION))
            offer_name(&nearest, query->name, path->name);
    }
    for (size_t i = 0; i < makeup->parts.count && query->file; i++)
        offer_line(&nearest, query, makeup->parts.at[i].file, makeup->parts.at[i].line);
    PL_EACH (node, makeup->paths->structure->nodes)
        if (node->kind == PL_KIND_LOOP && pl_starts_with(query->name, "loop"))
            offer_name(&nearest, query->name, node->name);
    PL_AUTO_BUFFER list = {0};
    for (size_t i = 0; i < nearest.count; i++) {
        pl_buffer_printf(&list, "%s%s", i ? ", " : "", nearest.best[i].text);
        free(nearest.best[i].text);
    }
    if (!nearest.count)
        return pl_errorf("the run has no '%s', nor any %s", query->name,
                         query->file ? "source lines; build with -g, or name a function"
                                     : "samples");
    return pl_errorf("the run has no time in '%s'; the nearest %s: %s", query->name,
                     query->file ? "lines" : "names", pl_buffer_text(&list));
}

/* A line stands for the whole of a loop that starts on it. Returns whether there is such a loop. */
static bool find_loops(const struct pl_paths *structure, const struct query *query, bool *inside)
{
    bool any = false;
    for (size_t id = 0; id < structure->nodes.count; id++) {
        const struct pl_path *node = &structure->nodes.at[id];
        inside[id] = node->parent != PL_NONE && inside[node->parent] &&
                     !pl_starts_or_ends_runtime(node->kind);
        if (node->kind == PL_KIND_LOOP && (pl_equal(node->name, query->name) ||
                                           (query->file && is_line(query, node->file, node->line))))
            any = inside[id] = true;
    }
    return any;
}

struct pl_error *pl_select_by_name(const struct pl_makeup *makeup, const char *name,
                                   struct pl_selection *out)
{
    struct query query PL_CLEANUP(query_deinit) = parse_query(name);
    const struct pl_path *paths = makeup->paths->nodes.at;
    PL_AUTO_FREE bool *inside = pl_alloc(makeup->named.count, sizeof *inside);
    query.is_loose = true;
    for (size_t id = 0; id < makeup->named.count; id++)
        query.is_loose &= !is_function(&(struct query){name}, paths[id].name);
    PL_AUTO_FREE bool *in_loop = pl_alloc(makeup->paths->structure->nodes.count, sizeof *in_loop);
    bool is_known = find_loops(makeup->paths->structure, &query, in_loop);
    for (size_t id = 0; id < makeup->named.count; id++) {
        const struct pl_path *path = &paths[id];
        bool is_named =
            is_function(&query, path->name) || is_line(&query, path->call_file, path->call_line);
        is_known |= is_named;
        inside[id] = is_named || (path->parent != PL_NONE && inside[path->parent] &&
                                  !pl_starts_or_ends_runtime(path->kind));
    }
    struct pl_selection selection = {0};
    for (uint32_t i = 0; i < makeup->parts.count; i++) {
        const struct pl_part *part = &makeup->parts.at[i];
        if (inside[part->path] || inside[part->seen_in] ||
            is_line(&query, part->file, part->line) ||
            (part->in_structure != PL_NONE && in_loop[part->in_structure]))
            PL_PUSH(selection.parts, i);
    }
    for (uint32_t i = 0; i < makeup->pieces.count; i++)
        if (makeup->pieces.at[i].call != PL_NONE &&
            (inside[makeup->pieces.at[i].call] || in_loop[makeup->pieces.at[i].call_in_structure]))
            PL_PUSH(selection.calls, i);
    if (!is_known && !selection.parts.count)
        return reject(makeup, &query);
    *out = selection;
    return NULL;
}
