/* The tool's side of GASP 1.5. Each UPC thread must be a process. */
#include <stdlib.h>
#include <string.h>

#include "adapters/gasp/events.h"
#include "record/calibrate.h"
#include "record/context.h"
#include "record/define.h"
#include "record/held.h"
#include "record/regions.h"

enum {
    MODEL_UPC = 0,
    EVENT_START = 0,
    EVENT_END = 1,
    USUAL_FIRST_USER_TAG = 1000,
    MOST_USER_EVENTS = 1000,
    TAG_PLACE_BITS = 7,
    FUNCTION_BUCKETS = 256,
};

struct function {
    struct pl_region region;
    struct function *next;
};

/* A gasp_context_t points to one. */
struct context {
    bool is_upc;
    int on; /* as last given to gasp_control */
    struct pl_gasp_job job;
    const struct pl_gasp_event *open; /* whose call is held */
    struct pl_request_name notified;
    unsigned first_user_tag, user_tags, user_events_made;
    struct pl_region *user_events[MOST_USER_EVENTS];
    struct function *functions[FUNCTION_BUCKETS];
    struct tagged {
        unsigned tag;
        const struct pl_gasp_event *event;
    } events[1 << TAG_PLACE_BITS];
};
_Static_assert(PL_GASP_EVENT_COUNT < 1 << TAG_PLACE_BITS, "a search ends at an empty place");

PL_EXPORT struct context *gasp_init(int model, int *argc, char ***argv);
PL_EXPORT void gasp_event_notify(struct context *context, unsigned tag, int type, const char *file,
                                 int line, int column, ...);
PL_EXPORT void gasp_event_notifyVA(struct context *context, unsigned tag, int type,
                                   const char *file, int line, int column, va_list arguments);
PL_EXPORT int gasp_control(struct context *context, int on);
PL_EXPORT unsigned gasp_create_event(struct context *context, const char *name,
                                     const char *description);

static const struct parlens_upc *described;

PL_EXPORT void parlens_upc_describe(const struct parlens_upc *upc)
{
    described = upc;
}

/* An implementation may choose any numbers. The place has no event if the tag is not known. */
static struct tagged *place_of(struct context *context, unsigned tag)
{
    size_t place = tag * PL_GOLDEN_RATIO >> (64 - TAG_PLACE_BITS);
    while (context->events[place].event && context->events[place].tag != tag)
        place = (place + 1) % PL_COUNT(context->events);
    return &context->events[place];
}

static void learn_tags(struct context *context, const struct parlens_upc *upc)
{
    context->first_user_tag = upc ? upc->first_user_tag : USUAL_FIRST_USER_TAG;
    context->user_tags = upc ? upc->last_user_tag - upc->first_user_tag + 1 : MOST_USER_EVENTS;
    for (size_t i = 0; i < PL_GASP_EVENT_COUNT; i++) {
        const struct pl_gasp_event *event = &pl_gasp_events[i];
        const struct parlens_upc_event *own = upc ? upc->events : NULL;
        while (own && own->name && strcmp(own->name, event->constant) != 0)
            own++;
        if (own && !own->name)
            continue;
        unsigned tag = own ? own->tag : event->usual_tag;
        *place_of(context, tag) = (struct tagged){tag, event};
    }
}

static void join_job(struct pl_gasp_job *job)
{
    static const struct pl_call_type start = {"gasp_init", PL_KIND_STARTUP};
    const struct pl_identity *identity = &pl_recorder.live->identity;
    job->upc = described;
    job->own = described ? described->own_thread : PL_MAX(identity->launcher_rank, 0);
    int32_t size = described ? described->threads : identity->launcher_size;
    job->size = (uint32_t)PL_MAX(size, job->own + 1);
    job->group = pl_new_group_number();
    pl_define_rank((uint64_t)job->own, job->size);
    pl_define_even_group(
        &(struct pl_group_facts){pl_hash_text(0, "UPC"), job->group, (uint32_t)job->own, job->size},
        (struct pl_member_run){0, 1, job->size});
    pl_calibrate();
    struct pl_thread *thread = pl_thread_at_work();
    if (thread)
        pl_mark(thread, pl_site_in_context(thread, &start, NULL), NULL, 0);
    pl_note_work_begins();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): GASP's signature */
struct context *gasp_init(int model, int *argc, char ***argv)
{
    static atomic_bool has_joined;
    (void)argc, (void)argv;
    PL_KEEP_ERRNO;
    struct context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->on = 1;
    context->is_upc = model == MODEL_UPC && pl_process_ready();
    learn_tags(context, described);
    if (context->is_upc && !atomic_exchange(&has_joined, true))
        join_job(&context->job);
    else if (context->is_upc)
        pl_count_loss(PL_LOSS_SHARED_PROCESS);
    return context;
}

int gasp_control(struct context *context, int on)
{
    int was_on = context ? context->on : 1;
    if (context)
        context->on = on;
    return was_on;
}

/* `size` is that of a structure which begins with the region. */
static void *new_region(const char *name, size_t size)
{
    PL_KEEP_ERRNO;
    size_t length = strlen(name) + 1;
    char *memory = calloc(1, size + length);
    if (memory) {
        const char *copy = memcpy(memory + size, name, length);
        *(struct pl_region *)memory = (struct pl_region)PL_REGION(copy);
    }
    return memory;
}

unsigned gasp_create_event(struct context *context, const char *name, const char *description)
{
    (void)description;
    if (!context)
        return USUAL_FIRST_USER_TAG;
    /* Those for which there is no tag left share the last. */
    unsigned last = PL_MIN(context->user_tags, MOST_USER_EVENTS) - 1;
    unsigned index = PL_MIN(context->user_events_made, last);
    context->user_events_made = index + 1;
    if (!context->user_events[index])
        context->user_events[index] = new_region(index == last ? "(further events)"
                                                 : name        ? name
                                                               : "(unnamed)",
                                                 sizeof(struct pl_region));
    return context->first_user_tag + index;
}

struct notice {
    struct context *context;
    const void *frame;
    int type;
    const char *file; /* NULL if the place is not known */
    uint32_t line;
};

static void notify_region(const struct notice *notice, const struct pl_region *region)
{
    struct pl_thread *thread = region ? pl_thread_at_work() : NULL;
    if (thread && notice->type != EVENT_END && notice->context->on)
        pl_begin_region(thread, region, notice->frame, notice->file, notice->line);
    if (thread && notice->type != EVENT_START)
        pl_end_region(thread, region, notice->frame, notice->file, notice->line);
}

static const struct pl_region *find_function(struct context *context, const char *signature)
{
    if (!signature)
        return NULL;
    struct function **bucket = &context->functions[pl_hash_text(0, signature) % FUNCTION_BUCKETS];
    struct function *function = *bucket;
    while (function && strcmp(function->region.begins.name, signature) != 0)
        function = function->next;
    if (!function && (function = new_region(signature, sizeof *function))) {
        function->next = *bucket;
        *bucket = function;
    }
    return function ? &function->region : NULL;
}

/* Collectives are recorded even while measuring is off, since every thread counts them. */
static void begin_call(const struct notice *notice, const struct pl_gasp_event *event,
                       va_list arguments)
{
    struct context *context = notice->context;
    bool is_collective = event->action >= PL_GASP_NOTIFY && event->action <= PL_GASP_COLLECTIVE;
    if (event->type.kind == PL_KIND_SHUTDOWN)
        pl_note_work_ends();
    struct pl_thread *thread = context->on || is_collective ? pl_thread_at_work() : NULL;
    struct pl_site *site = thread ? pl_site_here(thread, &event->type, notice->frame) : NULL;
    if (site && notice->file)
        site =
            pl_site_on_line(thread, &event->type, site, notice->frame, notice->file, notice->line);
    if (!site)
        return;
    struct pl_op ops[2];
    pl_hold(thread, site, ops,
            context->job.group ? pl_gasp_describe(event, &context->job, arguments, ops) : 0);
    context->open = event;
    if (event->action == PL_GASP_NOTIFY && context->job.group)
        context->notified = pl_name_request(&(struct pl_call){thread});
}

static void end_call(struct context *context, bool has_failed)
{
    struct pl_thread *thread = pl_this_thread;
    bool completes = context->open->action == PL_GASP_WAIT && context->notified.number;
    context->open = NULL;
    if (!thread || !pl_holds_call(thread))
        return;
    struct pl_op op = {.code = completes ? PL_OP_COMPLETED : PL_OP_UNMET};
    if (completes) {
        pl_refer_to_request(&(struct pl_call){thread}, context->notified, &op);
        context->notified.number = 0;
    }
    pl_let_go(thread, &op, completes || has_failed);
}

static bool attempt_failed(va_list arguments)
{
    (void)va_arg(arguments, void *);
    return !va_arg(arguments, int);
}

/* Events within an open one are the runtime's own. */
static void notify(const struct notice *notice, unsigned tag, va_list arguments)
{
    static const struct pl_region forall = PL_REGION("upc_forall");
    struct context *context = notice->context;
    if (!context || !context->is_upc)
        return;
    const struct pl_gasp_event *event = place_of(context, tag)->event;
    if (context->open) {
        if (event == context->open && notice->type == EVENT_END)
            end_call(context, event->action == PL_GASP_ATTEMPT && attempt_failed(arguments));
    } else if (!event) {
        if (tag - context->first_user_tag < context->user_events_made)
            notify_region(notice, context->user_events[tag - context->first_user_tag]);
    } else if (event->action == PL_GASP_FUNCTION) {
        notify_region(notice, find_function(context, va_arg(arguments, const char *)));
    } else if (event->action == PL_GASP_FORALL) {
        notify_region(notice, &forall);
    } else if (notice->type != EVENT_END) {
        begin_call(notice, event, arguments);
        if (context->open && notice->type != EVENT_START)
            end_call(context, false);
    }
}

void gasp_event_notifyVA(struct context *context, unsigned tag, int type, const char *file,
                         int line, int column, va_list arguments)
{
    (void)column;
    notify(&(struct notice){context, PL_FRAME, type, line > 0 ? file : NULL, (uint32_t)line}, tag,
           arguments);
}

void gasp_event_notify(struct context *context, unsigned tag, int type, const char *file, int line,
                       int column, ...)
{
    va_list arguments;
    va_start(arguments, column);
    notify(&(struct notice){context, PL_FRAME, type, line > 0 ? file : NULL, (uint32_t)line}, tag,
           arguments);
    va_end(arguments);
}
