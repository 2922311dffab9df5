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
void pl_define_group_end(uint32_t number);
