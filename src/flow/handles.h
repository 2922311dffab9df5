/* Futures as the program holds them: numbers that can be checked, so that one which was dropped is
 * an error and no accident. */
#pragma once

#include "flow/values.h"

/* Takes a user of the value. `owner` lists its handles in the order of their making. */
uintptr_t pl_handle_create(struct pl_list *owner, struct pl_value *value);

/* NULL if there is no such handle now. The others need one that there is. */
struct pl_value *pl_handle_value(uintptr_t handle);
void pl_handle_drop(uintptr_t handle);
void pl_handle_keep(uintptr_t handle);

/* A mark, and the dropping of all that the owner has made since. 0 is before all. */
uint64_t pl_handles_mark(void);
void pl_handles_drop_since(struct pl_list *owner, uint64_t mark);

/* Adds a user to each array that that would drop, and lists them. */
typedef PL_ARRAY(struct pl_blob *) pl_blobs;
void pl_handles_spare_arrays(const struct pl_list *owner, uint64_t mark, pl_blobs *out);
