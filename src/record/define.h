/* The process's definition stream. Any thread may call these; they keep errno, and do nothing
 * when the process is not being measured. */
#pragma once

#include "format/records.h"

/* False with errno set on failure. */
bool pl_definitions_start(void);

void pl_define_module(uint32_t number, const char *path, const char *build_id);
void pl_define_figure(enum pl_figure figure, uint64_t value);

/* A later value of a key replaces the earlier. */
void pl_define_property(const char *key, const char *value);

/* Takes "NAME=value". */
void pl_define_variable(const char *assignment);

/* `members` lists the own side, then the other, as ranks of the job or PL_OUTSIDE. */
void pl_define_group(const struct pl_group_facts *facts, const int32_t *members);
/* The same for members that are evenly spaced. */
void pl_define_even_group(const struct pl_group_facts *facts, struct pl_member_run members);
void pl_define_group_end(uint32_t number);

/* A group number that no adapter of the process has used. */
uint32_t pl_new_group_number(void);

/* Likewise for an object. A later definition of a number replaces the earlier. */
uint32_t pl_new_object_number(void);
void pl_define_object(const struct pl_object_facts *facts, const char *name);

/* Whether some thread is in one of these functions: a signal handler of that one may call none. */
bool pl_is_defining(void);

void pl_define_crash(const struct pl_crash *crash);
void pl_define_switched_off(uint64_t frame);
void pl_define_allocations(const struct pl_allocations *allocations);

/* Makes the process a rank; until its runtime has started, the launcher's word must do. */
void pl_define_rank(uint64_t rank, uint64_t size);
void pl_define_launched_rank(void);
