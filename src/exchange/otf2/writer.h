/* What the parts of the writer share. A location is a thread, by its index in the run. */
#pragma once

#include "base/names.h"
#include "exchange/otf2/library.h"
#include "exchange/walk.h"

enum {
    PL_LINE_ATTRIBUTE_ID = PL_ATTRIBUTE_COUNT
};

struct pl_otf2_location {
    OTF2_EvtWriter *events;
    uint64_t event_count;
    int64_t begin, end;
    size_t residences;      /* that have been written */
    pl_indices unfinished;  /* windows with transfers under way */
    PL_ARRAY(bool) teams;   /* for each that it is in: whether it opened that */
    bool is_joining_team;   /* unless it only goes to rest */
    uint64_t thread_number; /* from its creation */
    bool has_begun;
};

/* The members are ranks, or for threads locations. */
struct pl_otf2_group {
    OTF2_Paradigm paradigm;
    PL_ARRAY(uint64_t) members;
};

struct pl_otf2_comm {
    uint32_t groups[2]; /* the second is PL_NONE unless it has two sides */
    uint32_t window;    /* or PL_NONE */
};

struct pl_otf2_writer {
    const struct pl_export *export;
    OTF2_Archive *archive;
    OTF2_GlobalDefWriter *definitions;
    OTF2_AttributeList *attributes; /* for the next event */
    struct pl_otf2_location *locations;
    struct pl_names strings;
    uint32_t *regions; /* by path, plus 1 */
    bool *is_exact;    /* by path */
    struct pl_map region_index, line_index, metric_index, comm_index, group_index;
    PL_ARRAY(struct pl_otf2_group) groups;
    PL_ARRAY(struct pl_otf2_comm) comms;
    pl_indices windows; /* the communicator of each */
    /* Locks and threads, by process and name. */
    struct pl_map lock_ids, lock_orders, thread_ends;
    pl_indices acquisitions; /* by lock */
};

/* Each defines the thing when it is first asked for. */
OTF2_StringRef pl_otf2_string(struct pl_otf2_writer *writer, const char *text);
OTF2_RegionRef pl_otf2_region(struct pl_otf2_writer *writer, uint32_t path);
OTF2_SourceCodeLocationRef pl_otf2_line(struct pl_otf2_writer *writer, const char *file,
                                        uint32_t line);
OTF2_MetricRef pl_otf2_metric(struct pl_otf2_writer *writer, const char *name, const char *unit);
OTF2_CommRef pl_otf2_comm(struct pl_otf2_writer *writer, const struct pl_group *group);
OTF2_RmaWinRef pl_otf2_window(struct pl_otf2_writer *writer, OTF2_CommRef comm);

/* Takes the members. */
OTF2_GroupRef pl_otf2_group(struct pl_otf2_writer *writer, struct pl_otf2_group group);

/* Of a process's threads: for OpenMP those that are ever in a team, and else all. */
OTF2_CommRef pl_otf2_team(struct pl_otf2_writer *writer, const struct pl_process *process,
                          OTF2_Paradigm paradigm);

OTF2_Paradigm pl_paradigm_of(const struct pl_path *call);

/* Before any event, and after all. */
void pl_start_otf2_definitions(struct pl_otf2_writer *writer);
void pl_finish_otf2_definitions(struct pl_otf2_writer *writer);

/* The streams of an archive follow each other without gaps. 0 if there is no such thread. */
uint32_t pl_otf2_stream(const struct pl_process *process, uint32_t stream);

void pl_add_otf2_attribute(struct pl_otf2_writer *writer, enum pl_own_attribute attribute,
                           uint64_t value);
void pl_add_otf2_operation(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                           const struct pl_op *op);
void pl_write_otf2_value(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                         int64_t time, const char *name, const char *unit, double value);

/* Writes the events of a call that belong at its start, or at its end. */
void pl_write_otf2_operations(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                              int64_t time, const struct pl_slice *slice, bool at_end);
