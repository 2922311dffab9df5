#include "view/routes.h"

#include <civetweb.h>
#include <unistd.h>

#include "base/json.h"
#include "base/parse.h"
#include "base/text.h"
#include "chart/answers.h"
#include "control/orders.h"
#include "view/cubes.h"
#include "view/lists.h"
#include "view/live_page.h"

enum {
    MOST_ROWS = 300000
};

struct question {
    const struct pl_request *request;
    struct pl_served_run *run;
    struct pl_scope *scope;
    pl_texts values;
};

/* NULL if it is absent. It lasts as long as the question. */
static const char *text_of(struct question *question, const char *name)
{
    const char *form = question->request->form;
    size_t size = strlen(form) + 1;
    PL_PUSH(question->values, pl_alloc(size, 1));
    char *value = PL_LAST(question->values);
    return mg_get_var(form, size - 1, name, value, size) < 0 ? NULL : value;
}

/* A count that is absent or wrong gives `fallback`. */
static uint64_t count_of(struct question *question, const char *name, uint64_t fallback,
                         uint64_t most)
{
    const char *text = text_of(question, name);
    uint64_t count;
    return text && pl_parse_count(text, &count) ? PL_MIN(count, most) : fallback;
}

/* In nanoseconds. */
static struct pl_window window_of(struct question *question)
{
    const uint64_t latest = UINT64_C(1) << 58;
    return (struct pl_window){(int64_t)count_of(question, "from", (uint64_t)INT64_MIN, latest),
                              (int64_t)count_of(question, "to", INT64_MAX, latest)};
}

static struct pl_error *answer_runs(struct question *question, pl_buffer *out)
{
    PL_PUSH(*out, '[');
    for (size_t i = 0; i < question->request->run_count; i++) {
        pl_json_next(out);
        pl_json_text(out, question->request->runs[i].path);
    }
    PL_PUSH(*out, ']');
    return NULL;
}

static struct pl_error *answer_progress(struct question *question, pl_buffer *out)
{
    (void)question;
    pl_put_progress(out);
    return NULL;
}

static struct pl_error *answer_generation(struct question *question, pl_buffer *out)
{
    pl_refresh_served_run(question->run);
    pl_buffer_printf(out, "%u", (unsigned)question->run->generation);
    return NULL;
}

static struct pl_error *answer_facts(struct question *question, pl_buffer *out)
{
    PL_AUTO_FREE char *steering = pl_format("%s/" PL_STEERING_DIRECTORY, question->run->path);
    pl_buffer_printf(out, "{\"generation\":%u,\"is_steerable\":%d",
                     (unsigned)question->run->generation, access(steering, F_OK) == 0);
    struct pl_error *error = pl_put_facts(question->scope, out);
    PL_PUSH(*out, '}');
    return error;
}

static struct pl_error *answer_trees(struct question *question, pl_buffer *out)
{
    PL_PUSH(*out, '{');
    struct pl_error *error = pl_put_trees(question->scope, out);
    PL_PUSH(*out, '}');
    return error;
}

static struct pl_error *answer_cube(struct question *question, pl_buffer *out)
{
    const char *name = text_of(question, "name");
    const char *kept = text_of(question, "by");
    const struct pl_cube *cube = pl_cubes;
    while (cube->name && !(name && pl_equal(name, cube->name)))
        cube++;
    if (!cube->name)
        return pl_errorf("there is no such cube");
    uint32_t block = (uint32_t)count_of(question, "block", 1, INT32_MAX);
    struct pl_cut cut = {.block = PL_MAX(block, 1), .most_rows = MOST_ROWS};
    for (size_t i = 0; cube->dimensions[i]; i++) {
        cut.keeps[i] = kept && pl_matches(cube->dimensions[i], kept);
        cut.filters[i] = text_of(question, cube->dimensions[i]);
    }
    return pl_put_cube(question->scope, cube, &cut, out, NULL);
}

static struct pl_error *answer_source(struct question *question, pl_buffer *out)
{
    const char *file = text_of(question, "file");
    pl_put_source(&question->run->sources, file ? file : "", out);
    return NULL;
}

static struct pl_error *answer_forecast(struct question *question, pl_buffer *out)
{
    const char *name = text_of(question, "name");
    return pl_serve_forecast(question->run, name ? name : "", out);
}

static struct pl_error *answer_layout(struct question *question, pl_buffer *out)
{
    pl_chart_layout(question->run->chart, out);
    return NULL;
}

static struct pl_error *answer_tracks(struct question *question, pl_buffer *out)
{
    return pl_chart_tracks(question->run->chart,
                           (uint32_t)count_of(question, "lane", PL_NONE, PL_NONE), out);
}

static struct pl_error *answer_picture(struct question *question, pl_buffer *out)
{
    const char *list = text_of(question, "lanes");
    struct pl_window window = window_of(question);
    PL_AUTO_RANGES ranges = {0};
    if (!list || !pl_ranges_parse(list, &ranges) ||
        pl_ranges_tidy(&ranges) > PL_MOST_LANES_IN_PICTURE || window.from < 0 ||
        window.to == INT64_MAX)
        return pl_errorf("a picture needs from, to, and a list of up to %d lanes",
                         PL_MOST_LANES_IN_PICTURE);
    pl_indices lanes = {0};
    PL_EACH (range, ranges)
        for (uint32_t lane = range->first; lane <= range->last; lane++)
            PL_PUSH(lanes, lane);
    uint32_t columns = (uint32_t)count_of(question, "columns", 1,
                                          PL_MOST_COLUMNS_IN_PICTURE / PL_MAX(lanes.count, 1));
    struct pl_error *error = pl_chart_picture(
        question->run->chart, (struct pl_picture){window.from, window.to, PL_MAX(columns, 1)},
        &lanes, out);
    PL_RELEASE(lanes);
    return error;
}

static struct pl_error *answer_steer(struct question *question, pl_buffer *out)
{
    static const char *const names[] = {"name", "names", "value", "is_text",
                                        "rank", "count", "size",  "method"};
    pl_texts parameters PL_CLEANUP(pl_texts_deinit) = {0};
    for (size_t i = 0; i < PL_COUNT(names); i++) {
        const char *value = text_of(question, names[i]);
        if (value) {
            PL_PUSH(parameters, pl_copy_text(names[i]));
            PL_PUSH(parameters, pl_copy_text(value));
        }
    }
    const char *asked = text_of(question, "ask");
    return pl_serve_live_page(question->run->path, asked ? asked : "", &parameters, out);
}

typedef struct pl_error *answerer(struct question *question, pl_buffer *out);

static struct pl_error *with_scope(answerer *answer, struct question *question, pl_buffer *out)
{
    struct pl_window window = window_of(question);
    struct pl_error *error = window.from < window.to
                                 ? pl_lock_scope(question->run, window, &question->scope)
                                 : pl_errorf("that stretch of time is empty");
    if (error)
        return error;
    error = answer(question, out);
    pthread_mutex_unlock(&question->run->lock);
    return error;
}

/* A damaged timeline is made again. */
static struct pl_error *with_chart(answerer *answer, struct question *question, pl_buffer *out)
{
    for (bool rebuild = false;; rebuild = true) {
        struct pl_error *error = pl_lock_chart(question->run, rebuild);
        if (error)
            return error;
        out->count = 0;
        error = answer(question, out);
        pthread_mutex_unlock(&question->run->chart_lock);
        if (!error || !error->number || rebuild)
            return error;
        pl_error_destroy(error);
    }
}

struct pl_error *pl_answer_request(const struct pl_request *request, pl_buffer *out)
{
    static const struct {
        const char *name;
        answerer *answer;
        struct pl_error *(*with)(answerer *, struct question *, pl_buffer *);
    } routes[] = {
        {"runs", answer_runs},
        {"progress", answer_progress},
        {"generation", answer_generation},
        {"forecast", answer_forecast},
        {"steer", answer_steer},
        {"field", answer_steer},
        {"facts", answer_facts, with_scope},
        {"trees", answer_trees, with_scope},
        {"cube", answer_cube, with_scope},
        {"source", answer_source, with_scope},
        {"layout", answer_layout, with_chart},
        {"picture", answer_picture, with_chart},
        {"tracks", answer_tracks, with_chart},
    };
    size_t route = 0;
    while (route < PL_COUNT(routes) && !pl_equal(routes[route].name, request->route))
        route++;
    struct question question = {request};
    size_t index = count_of(&question, "run", 0, SIZE_MAX);
    struct pl_error *error;
    if (route == PL_COUNT(routes) || index >= request->run_count) {
        error = pl_errorf("there is no such route or run");
    } else {
        question.run = &request->runs[index];
        error = routes[route].with ? routes[route].with(routes[route].answer, &question, out)
                                   : routes[route].answer(&question, out);
    }
    pl_texts_deinit(&question.values);
    return error;
}
