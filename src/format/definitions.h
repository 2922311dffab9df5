/* What a process's definition stream says: its modules, properties, groups, memory and so on. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"
#include "format/records.h"

struct pl_module_facts {
    uint32_t number;
    char *path;
    char *build_id; /* in hexadecimal; empty if the file has none */
};

/* As against a source file, a region or an interpreted function. */
bool pl_is_file_of_code(const struct pl_module_facts *module);

struct pl_property {
    char *key, *value;
};

struct pl_group {
    struct pl_group_facts facts;
    PL_ARRAY(struct pl_member_run) members;
};

struct pl_object {
    struct pl_object_facts facts;
    char *name;
};

/* Zeroed, it is empty. */
struct pl_definitions {
    uint64_t offset; /* how much of the stream has been read */
    uint64_t figures[PL_FIGURE_COUNT];
    PL_ARRAY(struct pl_module_facts) modules;
    PL_ARRAY(struct pl_property) properties;
    PL_ARRAY(struct pl_group) groups;
    PL_ARRAY(struct pl_object) objects;
    PL_ARRAY(uint64_t) switched_off;
    PL_ARRAY(struct pl_residence) residences;
    PL_ARRAY(struct pl_allocations) allocations;
    struct pl_crash crash;   /* with signal 0 if there was none */
    pl_indices ended_groups; /* the latest, which are kept: others may still wait in them */
    uint32_t last_group;     /* the highest number defined */
    struct pl_map module_index, group_index, object_index, allocation_index;
    bool keeps_ended_groups; /* a trace needs them; a profile does not */
};

void pl_definitions_deinit(struct pl_definitions *definitions);

/* Reads all the cursor's records. False at a bad one. */
bool pl_definitions_read(struct pl_definitions *definitions, struct pl_cursor *cursor);

/* Writes the records that would rebuild the definitions. */
void pl_definitions_write(const struct pl_definitions *definitions, pl_buffer *out);

/* Each gives NULL if there is none. Valid until more is read. */
const struct pl_module_facts *pl_find_module(const struct pl_definitions *definitions,
                                             uint32_t number);
const struct pl_group *pl_find_group(const struct pl_definitions *definitions, uint32_t number);
const struct pl_object *pl_find_object(const struct pl_definitions *definitions, uint32_t number);
const char *pl_find_property(const struct pl_definitions *definitions, const char *key);
