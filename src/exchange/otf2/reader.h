/* What the parts of the reader share. A process is read one location after another. */
#pragma once

#include "exchange/nest.h"
#include "exchange/otf2/catalogue.h"
#include "graph/spill.h"

/* A communicator or window, as the process has it. */
struct pl_known_group {
    uint32_t number; /* 0 if the process is no member */
    pl_rank_list members;
    uint32_t first_peer; /* the place in `members` from which events count */
    bool counts_globally;
};

struct pl_otf2_fork {
    int64_t time;
    uint32_t team, path;
};

struct pl_otf2_process {
    struct pl_catalogue *catalogue;
    uint32_t rank;
    int64_t work_began;
    PL_ARRAY(struct pl_known_group) groups;
    struct pl_map group_index, files, own_sites;
    struct pl_spill spill;
    /* Only the end of a non-blocking operation says with whom it was, so a first pass finds how
     * each turned out. One with code 0 has no end. */
    PL_SPILL_LIST(struct pl_op) outcomes;
    PL_SPILL_LIST(struct pl_otf2_fork) forks;
    uint32_t posts; /* that the second pass has come to */
};

struct pl_otf2_thread {
    struct pl_otf2_process *process;
    struct pl_catalogue *catalogue;
    bool is_looking_ahead; /* the first pass */
    int64_t first, time;   /* of its events */
    uint64_t used;         /* events */
    struct pl_nest nest;
    struct pl_map requests;
    /* For standard events. */
    uint64_t counters[PL_MAX_COUNTERS];
    int64_t forked_at; /* or -1 */
    PL_ARRAY(uint64_t) teams;
    bool starts_in_team, is_writing;
    /* For Parlens's own. */
    struct pl_own_call {
        bool is_open, is_counted;
        uint32_t site;
        int64_t start;
        uint64_t pauses[PL_PAUSE_COUNT];
    } own_call;
    PL_ARRAY(struct pl_polls) polls;
};

/* Defines it in the process when it is first asked for. `sort` is PL_COMM or PL_WINDOW. */
const struct pl_known_group *pl_known_group(struct pl_otf2_process *process,
                                            enum pl_entry_sort sort, uint64_t id);

/* The rank of a member, or PL_OUTSIDE. */
int32_t pl_peer_in(const struct pl_otf2_process *process, const struct pl_known_group *group,
                   uint32_t member);

/* Notes an event's time, and that it was used. */
struct pl_otf2_thread *pl_reach_event(void *context, OTF2_TimeStamp ticks);

#define PL_UNUSED __attribute__((unused))
#define PL_ON_EVENT(what, ...)                                                                    \
    static OTF2_CallbackCode on_##what(OTF2_LocationRef location PL_UNUSED, OTF2_TimeStamp ticks, \
                                       uint64_t position PL_UNUSED, void *context,                \
                                       OTF2_AttributeList *attributes PL_UNUSED, ##__VA_ARGS__)
#define PL_USE_EVENT(what) OTF2_EvtReaderCallbacks_Set##what##Callback(callbacks, on_##what)

/* In an archive of Parlens's own, every event of an operation has all of it as attributes. False
 * for any other archive. */
bool pl_take_own_operation(struct pl_otf2_thread *thread, const OTF2_AttributeList *attributes);

/* Each sets the callbacks of some events. */
void pl_use_slice_events(OTF2_EvtReaderCallbacks *callbacks);
void pl_use_rank_events(OTF2_EvtReaderCallbacks *callbacks);
void pl_use_own_events(OTF2_EvtReaderCallbacks *callbacks);

/* From its properties; the second needs its sites. */
void pl_define_own_costs(struct pl_otf2_process *process, const struct pl_entry *entry);
void pl_define_own_objects(struct pl_otf2_process *process, const struct pl_entry *entry);
