/* Opens an archive, and goes through its processes. */
#include "exchange/otf2/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "exchange/otf2/archive.h"

struct pl_otf2_thread *pl_reach_event(void *context, OTF2_TimeStamp ticks)
{
    struct pl_otf2_thread *thread = context;
    int64_t time = pl_time_at(thread->catalogue, ticks);
    thread->time = PL_MAX(thread->time, time);
    thread->first = thread->used++ ? thread->first : time;
    return thread;
}

/* Groups */

static void define_group(struct pl_otf2_process *process, uint64_t id, const struct pl_entry *comm,
                         struct pl_known_group *group)
{
    pl_rank_list sides[2] = {0};
    struct pl_group_facts facts = {id, (uint32_t)process->groups.count, PL_NONE};
    for (uint32_t side = 0; side < 2; side++) {
        pl_list_ranks(process->catalogue, side ? comm->b : comm->a, process->rank, &sides[side]);
        for (uint32_t i = 0; i < sides[side].count && facts.own_index == PL_NONE; i++) {
            facts.own_index = sides[side].at[i] == (int32_t)process->rank ? i : PL_NONE;
            facts.side = side;
        }
    }
    if (facts.own_index != PL_NONE) {
        facts.size = (uint32_t)sides[facts.side].count;
        facts.other_size = (uint32_t)sides[!facts.side].count;
        facts.id = facts.size + facts.other_size == 1 ? pl_hash(id, process->rank) : id;
        for (uint32_t side = 0; side < 2; side++)
            PL_EACH (rank, sides[side ^ facts.side])
                PL_PUSH(group->members, *rank);
        const struct pl_entry *first = pl_look_up(process->catalogue, PL_GROUP, comm->a);
        group->counts_globally = first && first->c & OTF2_GROUP_FLAG_GLOBAL_MEMBERS;
        group->first_peer = facts.other_size ? facts.size : 0;
        group->number = facts.number;
        pl_define_group(process->catalogue->draft, &facts, group->members.at);
    }
    PL_RELEASE(sides[0]);
    PL_RELEASE(sides[1]);
}

const struct pl_known_group *pl_known_group(struct pl_otf2_process *process,
                                            enum pl_entry_sort sort, uint64_t id)
{
    size_t known = process->groups.count;
    struct pl_known_group *group = PL_FIND_OR_ADD(process->groups, process->group_index, sort, id);
    const struct pl_entry *comm =
        process->groups.count > known ? pl_look_up(process->catalogue, sort, id) : NULL;
    if (comm && sort == PL_WINDOW)
        comm = pl_look_up(process->catalogue, PL_COMM, comm->a);
    if (comm)
        define_group(process, pl_hash(sort, id), comm, group);
    return group;
}

int32_t pl_peer_in(const struct pl_otf2_process *process, const struct pl_known_group *group,
                   uint32_t member)
{
    if (group->counts_globally)
        return member < process->catalogue->draft->size ? (int32_t)member : PL_OUTSIDE;
    return member < group->members.count - group->first_peer
               ? group->members.at[group->first_peer + member]
               : PL_OUTSIDE;
}

/* Processes */

struct reader {
    OTF2_Reader *library;
    const char *anchor;
    struct pl_catalogue catalogue;
    OTF2_EvtReaderCallbacks *callbacks;
};

/* They map the location's numbers to the archive's, and correct its clock. It may have none. */
static struct pl_error *read_own_definitions(struct reader *reader, uint64_t location)
{
    OTF2_DefReader *definitions = OTF2_Reader_GetDefReader(reader->library, location);
    uint64_t count;
    if (!definitions) {
        pl_error_destroy(pl_take_otf2_error("none"));
        return NULL;
    }
    OTF2_Reader_ReadAllLocalDefinitions(reader->library, definitions, &count);
    OTF2_Reader_CloseDefReader(reader->library, definitions);
    return pl_take_otf2_error("%s: cannot read the definitions of location %" PRIu64,
                              reader->anchor, location);
}

static struct pl_error *read_events(struct reader *reader, uint64_t location,
                                    struct pl_otf2_thread *thread)
{
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader->library, location);
    uint64_t count = 0;
    thread->used = 0;
    thread->time = 0;
    if (events) {
        OTF2_Reader_RegisterEvtCallbacks(reader->library, events, reader->callbacks, thread);
        OTF2_Reader_ReadAllLocalEvents(reader->library, events, &count);
        OTF2_Reader_CloseEvtReader(reader->library, events);
    }
    pl_map_deinit(&thread->requests);
    PL_RELEASE(thread->teams);
    PL_RELEASE(thread->polls);
    if (!thread->is_looking_ahead)
        reader->catalogue.draft->gaps[PL_GAP_UNUSED] += pl_excess(count, thread->used);
    return pl_take_otf2_error("%s: cannot read location %" PRIu64 " after its event %" PRIu64,
                              reader->anchor, location, count);
}

struct life {
    const struct pl_entry *location;
    int64_t begin, end; /* a begin of -1 says that it has no events */
    bool starts_in_team;
};

static struct pl_error *look_ahead(struct reader *reader, struct pl_otf2_process *process,
                                   struct life *life)
{
    struct pl_catalogue *catalogue = &reader->catalogue;
    struct pl_error *error = read_own_definitions(reader, life->location->id);
    if (error)
        return error;
    if (catalogue->is_own) {
        const char *text = pl_property_of(catalogue, life->location, PL_LIFE_PROPERTY);
        int64_t ends[2];
        pl_read_numbers(text, 2, ends);
        life->begin = text ? pl_time_at(catalogue, (uint64_t)ends[0]) : -1;
        life->end = pl_time_at(catalogue, (uint64_t)ends[1]);
        return NULL;
    }
    struct pl_otf2_thread thread = {process, catalogue, true};
    error = read_events(reader, life->location->id, &thread);
    *life = (struct life){life->location, thread.used ? thread.first : -1, thread.time,
                          thread.starts_in_team};
    return error;
}

static struct pl_error *read_thread(struct reader *reader, struct pl_otf2_process *process,
                                    const struct life *life, uint32_t stream)
{
    struct pl_draft *draft = reader->catalogue.draft;
    struct pl_otf2_thread thread = {process, &reader->catalogue, .forked_at = -1};
    pl_nest_begin(&thread.nest, draft, stream,
                  life->starts_in_team ? PL_MIN(life->begin, process->work_began) : life->begin);
    struct pl_error *error = read_events(reader, life->location->id, &thread);
    if (reader->catalogue.is_own)
        thread.nest.open.count = 0;
    pl_nest_end(&thread.nest, PL_MAX(life->end, thread.time));
    return error;
}

static void process_deinit(struct pl_otf2_process *process)
{
    PL_EACH (group, process->groups)
        PL_RELEASE(group->members);
    PL_RELEASE(process->groups);
    PL_RELEASE(process->outcomes.chunks);
    PL_RELEASE(process->forks.chunks);
    pl_map_deinit(&process->group_index);
    pl_map_deinit(&process->files);
    pl_map_deinit(&process->own_sites);
    pl_spill_deinit(&process->spill);
}

static struct pl_error *read_process(struct reader *reader, const struct pl_entry *entry)
{
    struct pl_catalogue *catalogue = &reader->catalogue;
    struct pl_draft *draft = catalogue->draft;
    struct pl_otf2_process process PL_CLEANUP(process_deinit) = {catalogue, entry->meaning - 1,
                                                                 INT64_MAX};
    pl_spill_init(&process.spill, 4);
    PL_AUTO_FREE struct life *lives = pl_alloc(entry->parts.count, sizeof *lives);
    uint32_t count = 0;
    struct pl_error *error = NULL;
    PL_EACH (part, entry->parts) {
        struct life *life = &lives[count];
        if (error || (life->location = &catalogue->entries.at[*part])->sort != PL_LOCATION)
            continue;
        count++;
        if (!(error = look_ahead(reader, &process, life)) && life->begin >= 0)
            process.work_began = PL_MIN(process.work_began, life->begin);
    }
    if (error || process.work_began == INT64_MAX)
        return error;
    const struct pl_entry *node = pl_look_up(catalogue, PL_NODE, entry->a);
    bool is_host = node && node->a != OTF2_UNDEFINED_SYSTEM_TREE_NODE;
    /* A run's times count from its earliest process, and an export's are to stay as they were. */
    pl_begin_process(draft, process.rank, entry->d,
                     is_host ? pl_string_at(catalogue, node->name) : NULL,
                     catalogue->is_own ? 0 : process.work_began);
    if (catalogue->is_own)
        pl_define_own_costs(&process, entry);
    else if (catalogue->counter_names.count)
        pl_define_property(draft, PL_COUNTER_NAMES, pl_buffer_text(&catalogue->counter_names));
    for (uint32_t i = 0; i < count && !error; i++)
        if (lives[i].begin >= 0)
            error = read_thread(reader, &process, &lives[i], i + 1);
    if (catalogue->is_own)
        pl_define_own_objects(&process, entry);
    pl_end_process(draft);
    return error;
}

static struct pl_error *read_archive(struct reader *reader)
{
    struct pl_catalogue *catalogue = &reader->catalogue;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader->library);
    struct pl_error *error = pl_read_catalogue(reader->library, reader->anchor, catalogue);
    if (error)
        return error;
    PL_EACH (entry, catalogue->entries)
        if (entry->sort == PL_LOCATION)
            OTF2_Reader_SelectLocation(reader->library, entry->id);
    OTF2_Reader_OpenDefFiles(reader->library);
    OTF2_Reader_OpenEvtFiles(reader->library);
    pl_use_slice_events(reader->callbacks);
    pl_use_rank_events(reader->callbacks);
    if (catalogue->is_own)
        pl_use_own_events(reader->callbacks);
    for (size_t i = 0; i < catalogue->processes.count && !error; i++) {
        if (catalogue->draft->progress)
            catalogue->draft->progress("reading the trace",
                                       (double)i / (double)catalogue->processes.count);
        error = read_process(reader, &catalogue->entries.at[catalogue->processes.at[i]]);
    }
    return error;
}

/* Finding the files */

/* The library finds NAME.def and NAME/ by the anchor's name. This is the NAME that they have. */
static char *find_stem(const char *anchor)
{
    PL_AUTO_FREE char *real = realpath(anchor, NULL);
    if (!real)
        return NULL;
    if (pl_ends_with(real, ".otf2")) {
        PL_AUTO_FREE char *definitions = pl_format("%.*s.def", (int)strlen(real) - 5, real);
        if (access(definitions, F_OK) == 0)
            return pl_copy_span(real, strlen(real) - 5);
    }
    *strrchr(real, '/') = '\0';
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    pl_error_destroy(pl_list_directory(*real ? real : "/", &names));
    const char *found = NULL;
    PL_EACH (name, names) {
        if (pl_ends_with(*name, ".def") && found)
            return NULL;
        found = pl_ends_with(*name, ".def") ? *name : found;
    }
    return found ? pl_format("%s/%.*s", real, (int)strlen(found) - 4, found) : NULL;
}

/* The library is given links with the names that it expects. They lie in the draft for a while. */
struct pl_error *pl_read_otf2(const char *anchor, struct pl_draft *draft)
{
    static const char *const endings[] = {".otf2", ".def", ""};
    PL_AUTO_FREE char *stem = find_stem(anchor);
    if (!stem)
        return pl_errorf(
            "%s is the anchor of an OTF2 archive, but no one .def file lies beside it; "
            "copy the whole directory",
            anchor);
    pl_texts links PL_CLEANUP(pl_texts_deinit) = {0};
    for (size_t i = 0; i < PL_COUNT(endings); i++) {
        PL_AUTO_FREE char *target =
            i ? pl_format("%s%s", stem, endings[i]) : realpath(anchor, NULL);
        PL_PUSH(links, pl_format("%s/archive%s", draft->run, endings[i]));
        if (symlink(target, PL_LAST(links)) != 0)
            return pl_system_errorf("cannot write in %s", draft->run);
    }
    pl_catch_otf2_errors();
    struct reader reader = {
        OTF2_Reader_Open(links.at[0]), anchor, {draft}, OTF2_EvtReaderCallbacks_New()};
    struct pl_error *error = pl_take_otf2_error("%s: cannot read the anchor file", anchor);
    if (!error && reader.library)
        error = read_archive(&reader);
    if (reader.library)
        OTF2_Reader_Close(reader.library);
    pl_error_destroy(pl_take_otf2_error("closing"));
    OTF2_EvtReaderCallbacks_Delete(reader.callbacks);
    pl_catalogue_deinit(&reader.catalogue);
    PL_EACH (link, links)
        unlink(*link);
    char *place = error ? strstr(error->message, links.at[2]) : NULL;
    if (place) {
        struct pl_error *whole = pl_errorf("%.*s%s%s", (int)(place - error->message),
                                           error->message, stem, place + strlen(links.at[2]));
        pl_error_destroy(error);
        return whole;
    }
    return error;
}
