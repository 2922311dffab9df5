/* An archive's definitions. They may come in any order, repeat, or name what is never defined. */
#pragma once

#include "exchange/draft.h"
#include "exchange/otf2/library.h"

enum pl_entry_sort {
    PL_STRING,
    PL_NODE,         /* name, a: parent */
    PL_PROCESS,      /* a: node, b: creator, c: type, d: whether it is a rank's child */
    PL_LOCATION,     /* a: process */
    PL_REGION,       /* name, a: description, b: file, c: line, d: role, e: paradigm, f: flags */
    PL_LINE,         /* name: file, a: line */
    PL_ATTRIBUTE,    /* name */
    PL_PARAMETER,    /* name */
    PL_GROUP,        /* a: type, b: paradigm, c: flags; members */
    PL_ALL_OF_MODEL, /* by paradigm: the locations that its groups count through, as members */
    PL_COMM,         /* a and b: groups */
    PL_WINDOW,       /* a: communicator */
    PL_MEMBER,       /* name, a: mode, b: base, c: exponent, d: type */
    PL_METRIC,       /* members; or for an instance, a: 1 + its class */
    PL_IO_FILE,      /* name */
    PL_IO_HANDLE,    /* name, a: file */
    PL_PROPERTY,     /* by their order; name, a: value, b: owner, c: its sort */
};

struct pl_entry {
    enum pl_entry_sort sort;
    uint64_t id;
    uint32_t name; /* a string */
    uint64_t a, b, c, d, e, f;
    PL_ARRAY(uint64_t) members;
    char *text;
    /* What it has become, plus 1: a routine, a rank, a counter or one of Parlens's own numbers. */
    uint32_t meaning;
    pl_indices parts; /* of a process: its locations; of either: its properties */
};

struct pl_catalogue {
    struct pl_draft *draft;
    uint64_t resolution, offset, real_time;
    PL_ARRAY(struct pl_entry) entries;
    struct pl_map index;
    pl_indices processes; /* the ranks in order, and then the others */
    pl_buffer counter_names;
    OTF2_AttributeRef line_attribute;
    bool is_own; /* Parlens wrote it */
};

/* Also sets the draft's size. */
struct pl_error *pl_read_catalogue(OTF2_Reader *reader, const char *anchor,
                                   struct pl_catalogue *catalogue);
void pl_catalogue_deinit(struct pl_catalogue *catalogue);

/* NULL if there is none. */
struct pl_entry *pl_look_up(const struct pl_catalogue *catalogue, enum pl_entry_sort sort,
                            uint64_t id);

/* "" if there is none. */
const char *pl_string_at(const struct pl_catalogue *catalogue, uint64_t id);

/* The text of a process's or location's property, or NULL. */
const char *pl_property_of(const struct pl_catalogue *catalogue, const struct pl_entry *owner,
                           const char *name);

/* Reads so many numbers, and returns the text after them. */
const char *pl_read_numbers(const char *text, size_t count, int64_t *out);

int64_t pl_time_at(const struct pl_catalogue *catalogue, OTF2_TimeStamp ticks);

/* PL_NONE for a region that is not defined. */
uint32_t pl_routine_at(struct pl_catalogue *catalogue, OTF2_RegionRef region);
struct pl_line pl_line_in(struct pl_catalogue *catalogue, const OTF2_AttributeList *attributes);

typedef PL_ARRAY(int32_t) pl_rank_list;

/* Adds the ranks of a group's members, with PL_OUTSIDE for any that has none. */
void pl_list_ranks(const struct pl_catalogue *catalogue, uint64_t group, uint32_t own_rank,
                   pl_rank_list *out);
