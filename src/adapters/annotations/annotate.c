/* The recorder's side of parlens.h. */
#include <pthread.h>

#include "format/annotation.h"
#include "record/calibrate.h"
#include "record/held.h"
#include "record/regions.h"

enum {
    BUCKETS = 1024,
    LONGEST_NAME = 255,
    MOST_NAMES = 4000, /* a name for each step of a program must not use up its memory */
};

struct name {
    struct pl_region region, phase;
    struct pl_call_type counter;
    size_t length;
    struct name *next;
    char text[]; /* as given, and then as shown; each ends in a zero byte */
};

static struct {
    struct pl_lock lock;
    struct pl_arena memory;
    struct name *_Atomic buckets[BUCKETS];
    size_t count;
} names;

static const struct name *search(const struct name *name, const char *text, size_t length)
{
    while (name && (name->length != length || memcmp(name->text, text, length) != 0))
        name = name->next;
    return name;
}

/* A call path is one line of names with ';' between them. */
static char as_shown(char given)
{
    return (char)(given == ';' ? ',' : (uint8_t)given < ' ' ? ' ' : given);
}

/* The lock must be held. */
static const struct name *add(struct name *_Atomic *bucket, const char *text, size_t length)
{
    struct name *name = pl_arena_get(&names.memory, sizeof *name + 2 * (length + 1));
    if (!name)
        return NULL;
    char *shown = name->text + length + 1;
    *name = (struct name){
        PL_REGION(shown), PL_REGION(shown), {shown, PL_KIND_COUNTER, PL_LOCAL}, length, *bucket};
    name->phase.begins.traits |= PL_PHASE;
    name->phase.ends.traits |= PL_PHASE;
    memcpy(name->text, text, length);
    for (size_t i = 0; i < length; i++)
        shown[i] = as_shown(text[i]);
    names.count++;
    *bucket = name;
    return name;
}

static const struct name *find_name(const char *text, size_t length)
{
    static const char further[] = "(further names)";
    uint64_t hash = length;
    for (size_t i = 0; i < length; i++)
        hash = hash * 31 + (uint8_t)text[i];
    struct name *_Atomic *bucket = &names.buckets[hash % BUCKETS];
    const struct name *name = search(*bucket, text, length);
    if (PL_LIKELY(name))
        return name;
    if (names.count >= MOST_NAMES && text != further)
        return find_name(further, sizeof further - 1);
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_lock(&names.lock);
    name = search(*bucket, text, length);
    name = name ? name : add(bucket, text, length);
    pl_unlock(&names.lock);
    return name;
}

static void free_lock_in_child(void)
{
    pl_unlock(&names.lock);
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, free_lock_in_child);
}

/* A long name is cut between two characters of UTF-8. */
static size_t length_of(const char *text, size_t most)
{
    size_t length = text ? strnlen(text, PL_MIN(most, LONGEST_NAME + 1)) : 0;
    if (length > LONGEST_NAME)
        for (length = LONGEST_NAME; length > LONGEST_NAME - 3 && (text[length] & 0xc0) == 0x80;)
            length--;
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

PL_EXPORT void parlens_tool_annotate(const char *text, size_t length, enum pl_annotation annotation,
                                     double value)
{
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread)
        return;
    if (PL_UNLIKELY(!pl_recorder.tally_cost))
        pl_calibrate();
    if (annotation == PL_BEGIN_PHASE)
        pl_end_phase(thread, PL_FRAME);
    length = length_of(text, length);
    const struct name *name = length ? find_name(text, length) : NULL;
    if (!name)
        return;
    const struct pl_op count = {.code = annotation == PL_SET_COUNTER ? PL_OP_SET : PL_OP_ADD,
                                .bytes = (union pl_amount){value}.bits};
    if (annotation == PL_BEGIN_REGION || annotation == PL_BEGIN_PHASE)
        pl_begin_region(thread, annotation == PL_BEGIN_PHASE ? &name->phase : &name->region,
                        PL_FRAME, NULL, 0);
    else if (annotation == PL_END_REGION &&
             !pl_end_region(thread, &name->region, PL_FRAME, NULL, 0))
        pl_count_loss(PL_LOSS_STRAY_ENDS);
    else if (annotation == PL_ADD_TO_COUNTER || annotation == PL_SET_COUNTER)
        pl_mark(thread, pl_site_here(thread, &name->counter, PL_FRAME), &count, 1);
}
