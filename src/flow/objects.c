#include "flow/objects.h"

#include "flow/placement.h"
#include "flow/rank.h"

static struct pl_table objects;
static struct pl_map deleted; /* by the name's upper bits: a bit for each of 16 names */
static struct pl_table lines; /* by object and caller: a list that starts with a job that waits */
static PL_FLOW_TLS bool is_in_guard;

static uint32_t deleted_around(uint64_t name)
{
    uint32_t bits = pl_map_get(&deleted, name / 16, 0);
    return bits == PL_NONE ? 0 : bits;
}

static struct pl_object *find_object(const struct pl_job *job)
{
    struct pl_object *object = pl_table_get(&objects, job->object, 0);
    if (!object) {
        object = pl_alloc(1, sizeof *object);
        object->name = job->object;
        object->is_deleted = deleted_around(job->object) >> job->object % 16 & 1;
        pl_table_add(&objects, job->object, 0, object);
    }
    size_t size = pl_function_of(job)->state_size;
    if (!object->state && size && !object->is_deleted) {
        if (posix_memalign(&object->state, 64, size) != 0)
            pl_out_of_memory();
        memset(object->state, 0, size);
    }
    return object;
}

static bool may_run(const struct pl_object *object, const struct pl_job *job)
{
    if (job->failure || object->failure || object->is_deleted || pl_flow.is_cancelled)
        return true;
    if (pl_function_of(job) == &pl_deletion)
        return !object->set_aside_count;
    is_in_guard = true;
    bool holds = pl_function_of(job)->guard(object->state, job->arguments);
    is_in_guard = false;
    return holds;
}

static void begin(struct pl_object *object, struct pl_job *job)
{
    object->current = job;
    pl_make_ready(job);
}

static void set_aside(struct pl_object *object, struct pl_job *job)
{
    struct pl_list *list = NULL;
    PL_EACH (each, object->set_aside)
        if (each->first ? pl_function_of((struct pl_job *)each->first) == pl_function_of(job)
                        : !list)
            list = each;
    if (!list)
        *(list = PL_APPEND(object->set_aside)) = (struct pl_list){0};
    job->stage = PL_SET_ASIDE;
    job->turn = ++object->turns;
    object->set_aside_count += pl_function_of(job) != &pl_deletion;
    pl_list_append(list, &job->item);
}

static void serve_eligible(struct pl_object *object)
{
    for (struct pl_job *job; !object->current && (job = pl_list_shift(&object->eligible));)
        (may_run(object, job) ? begin : set_aside)(object, job);
}

/* If a guard does not read the arguments, the first call of its method speaks for all. */
static struct pl_job *first_to_pass(const struct pl_object *object, const struct pl_list *list)
{
    for (struct pl_item *item = list->first; item; item = item->next) {
        struct pl_job *job = (struct pl_job *)item;
        if (may_run(object, job))
            return job;
        if (!job->place->routine->guard_reads_arguments)
            break;
    }
    return NULL;
}

/* After the state may have changed. */
static void serve(struct pl_object *object)
{
    struct pl_job *oldest = NULL;
    struct pl_list *its_list = NULL;
    PL_EACH (list, object->set_aside) {
        struct pl_job *job = object->current ? NULL : first_to_pass(object, list);
        if (job && (!oldest || job->turn < oldest->turn)) {
            oldest = job;
            its_list = list;
        }
    }
    if (oldest) {
        pl_list_remove(its_list, &oldest->item);
        object->set_aside_count -= pl_function_of(oldest) != &pl_deletion;
        begin(object, oldest);
    }
    serve_eligible(object);
}

void pl_line_up(struct pl_job *job)
{
    job->home = find_object(job);
    job->home->jobs++;
    struct pl_list *line = pl_table_get(&lines, job->object, job->caller);
    if (!line && job->missing)
        pl_table_add(&lines, job->object, job->caller, line = pl_alloc(1, sizeof *line));
    if (line)
        pl_list_append(line, &job->item);
}

void pl_method_has_inputs(struct pl_job *job)
{
    struct pl_object *object = job->home;
    struct pl_list *line = pl_table_get(&lines, job->object, job->caller);
    job->stage = PL_IN_LINE;
    if (!line)
        pl_list_append(&object->eligible, &job->item);
    while (line && line->first && ((struct pl_job *)line->first)->stage == PL_IN_LINE)
        pl_list_append(&object->eligible, pl_list_shift(line));
    if (line && !line->first) {
        pl_table_remove(&lines, job->object, job->caller);
        free(line);
    }
    serve_eligible(object);
}

void pl_method_ends(struct pl_job *job, struct pl_blob *failure)
{
    struct pl_object *object = job->home;
    if (failure && !object->failure && !object->is_deleted)
        object->failure = pl_blob_share(failure);
    if (pl_function_of(job) == &pl_deletion) {
        free(object->state);
        pl_blob_release(object->failure);
        object->state = object->failure = NULL;
        object->is_deleted = true;
        pl_map_set(&deleted, object->name / 16, 0,
                   deleted_around(object->name) | 1U << object->name % 16);
    }
    object->current = NULL;
    if (--object->jobs) {
        serve(object);
    } else if (object->is_deleted) {
        pl_table_remove(&objects, object->name, 0);
        PL_RELEASE(object->set_aside);
        free(object);
    }
}

const struct pl_job *pl_job_ahead(const struct pl_job *job)
{
    const struct pl_list *line = pl_table_get(&lines, job->object, job->caller);
    const struct pl_job *first = line ? (const struct pl_job *)line->first : NULL;
    return first && first->result->name < job->result->name ? first : NULL;
}

void pl_lift_guards(void)
{
    PL_EACH (object, objects.pointers.items)
        if (*object)
            serve(*object);
}

bool pl_is_in_guard(void)
{
    return is_in_guard;
}
