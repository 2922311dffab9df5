/* The functions behind parlens_flow.h that make arrays, and say how long data lives. */
#include "flow/checks.h"
#include "flow/execution.h"
#include "flow/failures.h"
#include "flow/handles.h"
#include "flow/parlens_flow.h"

/* Returns with the lock, and a handle in the blob. `elements` may be NULL. */
static struct pl_blob *make_array(const void *elements, size_t count, struct parlens_type type)
{
    size_t size;
    struct pl_blob *blob = type.size && !__builtin_mul_overflow(count, type.size, &size)
                               ? pl_blob_try(size, type.size)
                               : NULL;
    if (blob && elements)
        memcpy(blob->bytes, elements, size);
    pl_lock_rank();
    if (!blob)
        pl_fail_for("there is no memory for an array of %zu elements of %u bytes", count,
                    type.size);
    blob->handle = pl_handle_create(&pl_caller->handles, pl_value_create(type, blob));
    return blob;
}

void *parlens_allocate(size_t count, size_t size)
{
    PL_ENTER("parlens_array");
    struct pl_blob *blob = make_array(NULL, count, (struct parlens_type){(uint32_t)size});
    pl_unlock_rank();
    return blob->bytes;
}

uintptr_t parlens_copy_array(const void *elements, size_t count, struct parlens_type type)
{
    PL_ENTER("parlens_copy");
    if (count && !elements)
        parlens_fail("parlens_copy was given NULL");
    struct pl_blob *blob = make_array(elements, count, type);
    uintptr_t handle = blob->handle;
    blob->handle = 0;
    pl_unlock_rank();
    return handle;
}

uintptr_t parlens_copy_text(const char *text)
{
    return parlens_copy_array(text, text ? strlen(text) + 1 : 1, (struct parlens_type){1, 'i', 1});
}

static struct pl_blob *check_array(const void *array, const char *function)
{
    struct pl_blob *blob = pl_blob_of(array);
    if (!blob)
        parlens_fail("%s needs the start of an array from parlens_array, from parlens_get, or "
                     "that is a parameter",
                     function);
    return blob;
}

size_t parlens_length(const void *array)
{
    const struct pl_blob *blob = check_array(array, "parlens_length");
    return blob->size / blob->element_size;
}

/* The first future of a new array is the handle that the array has had all along. */
uintptr_t parlens_share_array(const void *array, struct parlens_type type)
{
    PL_ENTER("parlens_share");
    struct pl_blob *blob = check_array(array, "parlens_share");
    if (blob->element_size != type.size)
        parlens_fail("parlens_share was given an array of %u-byte elements as one of %u-byte ones",
                     blob->element_size, type.size);
    pl_lock_rank();
    uintptr_t handle = blob->handle;
    struct pl_value *value = pl_handle_value(handle);
    blob->handle = 0;
    if (value)
        value->type = type;
    else
        handle = pl_handle_create(&pl_caller->handles, pl_value_create(type, pl_blob_share(blob)));
    pl_unlock_rank();
    return handle;
}

/* Lifetimes */

void parlens_drop_handle(uintptr_t future)
{
    PL_ENTER("parlens_drop");
    pl_lock_rank();
    pl_check_future(future, NULL, "parlens_drop", NULL, 0);
    pl_handle_drop(future);
    pl_unlock_rank();
}

uintptr_t parlens_keep_handle(uintptr_t future)
{
    PL_ENTER("parlens_keep");
    pl_lock_rank();
    pl_check_future(future, NULL, "parlens_keep", NULL, 0);
    pl_handle_keep(future);
    pl_unlock_rank();
    return future & ~(uintptr_t)PARLENS_LAST_USE;
}

uint64_t parlens_open_scope(void)
{
    PL_ENTER("PARLENS_SCOPE");
    pl_release_spared(pl_caller);
    pl_lock_rank();
    uint64_t mark = pl_handles_mark();
    pl_unlock_rank();
    return mark;
}

void parlens_close_scope(const uint64_t *scope)
{
    PL_ENTER("PARLENS_SCOPE");
    pl_lock_rank();
    if (pl_caller->job && pl_function_of(pl_caller->job)->result.is_array)
        pl_handles_spare_arrays(&pl_caller->handles, *scope, &pl_caller->spared);
    pl_handles_drop_since(&pl_caller->handles, *scope);
    pl_unlock_rank();
}
