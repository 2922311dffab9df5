#include "flow/failures.h"

#include <stdio.h>

#include "flow/list.h"
#include "flow/rank.h"

enum {
    MOST_REPORTED = 10
};

struct failure {
    uint64_t root; /* names the first failure, or is 0 */
    size_t cause;  /* where the text of that begins */
    char text[];
};

/* On rank 0. Another rank's notice may come before the failure itself. */
static struct pl_table unnoticed;
static struct pl_map noticed;

static const struct failure *failure_in(const struct pl_blob *blob)
{
    return (const struct failure *)blob->bytes;
}

static struct pl_blob *create(uint64_t root, size_t cause, const char *text)
{
    struct pl_blob *blob = pl_blob_create(sizeof(struct failure) + strlen(text) + 1, 0);
    struct failure *failure = (struct failure *)blob->bytes;
    *failure = (struct failure){root, cause};
    memcpy(failure->text, text, strlen(text) + 1);
    return blob;
}

static void file_failure(struct pl_blob *blob)
{
    uint64_t root = failure_in(blob)->root;
    if (pl_map_get(&noticed, root, 0) == PL_NONE)
        pl_table_add(&unnoticed, root, 0, pl_blob_share(blob));
}

static void file_notice(uint64_t root)
{
    struct pl_blob *blob = pl_table_get(&unnoticed, root, 0);
    if (blob)
        pl_table_remove(&unnoticed, root, 0);
    else
        pl_map_set(&noticed, root, 0, 0);
    pl_blob_release(blob);
}

struct pl_blob *pl_failure_create(const struct pl_place *place, const char *reason)
{
    PL_AUTO_BUFFER text = {0};
    pl_describe_place(&text, place);
    pl_buffer_printf(&text, " failed: %s", reason);
    struct pl_blob *blob = create(pl_new_name(), 0, pl_buffer_text(&text));
    if (pl_flow.rank)
        pl_put_blob(pl_write(0, PL_FAILED), blob);
    else
        file_failure(blob);
    return blob;
}

struct pl_blob *pl_failure_follow(const struct pl_place *place, const char *consequence,
                                  const struct pl_blob *cause)
{
    const struct failure *first = failure_in(cause);
    PL_AUTO_BUFFER text = {0};
    pl_describe_place(&text, place);
    pl_buffer_printf(&text, " %s, because ", consequence);
    size_t start = text.count;
    pl_buffer_printf(&text, "%s", first->text + first->cause);
    return create(first->root, start, pl_buffer_text(&text));
}

struct pl_blob *pl_failure_of_cancelled(void)
{
    return create(0, 0, "the program is ending");
}

const char *pl_failure_text(const struct pl_blob *failure)
{
    return failure_in(failure)->text;
}

void pl_notice_failure(const struct pl_blob *failure)
{
    if (pl_flow.rank)
        PL_WRITE(0, PL_NOTICED, failure_in(failure)->root);
    else
        file_notice(failure_in(failure)->root);
}

void pl_read_failed(int sender, struct pl_cursor *in)
{
    (void)sender;
    struct pl_blob *blob = pl_take_blob(in);
    file_failure(blob);
    pl_blob_release(blob);
}

void pl_read_noticed(int sender, struct pl_cursor *in)
{
    (void)sender;
    file_notice(pl_cursor_varint(in));
}

bool pl_report_failures(void)
{
    size_t count = 0;
    PL_EACH (blob, unnoticed.pointers.items)
        if (*blob && ++count <= MOST_REPORTED)
            fprintf(stderr, "parlens-flow: nothing has noticed that %s\n", pl_failure_text(*blob));
    if (count > MOST_REPORTED)
        fprintf(stderr, "parlens-flow: nor %zu more failures\n", count - MOST_REPORTED);
    return count;
}
