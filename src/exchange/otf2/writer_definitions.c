/* Definitions are written in the order of their numbers, each after those that it names. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "exchange/otf2/writer.h"

#define DEFINE(what, ...) OTF2_GlobalDefWriter_Write##what(writer->definitions, __VA_ARGS__)

/* The groups that give the others their meaning come first. */
enum {
    RANK_LOCATIONS,
    OPENMP_LOCATIONS,
    PTHREAD_LOCATIONS,
    FIRST_GROUP
};

OTF2_StringRef pl_otf2_string(struct pl_otf2_writer *writer, const char *text)
{
    size_t known = writer->strings.texts.count;
    uint32_t id = pl_names_add_span(&writer->strings, text, strnlen(text, PL_MAX_RECORD));
    if (id == known)
        DEFINE(String, id, pl_names_text(&writer->strings, id));
    return id;
}

/* Gives the key the next number if it is new, and says whether it was. */
static bool is_new(struct pl_map *index, uint64_t first, uint64_t second, uint32_t *id)
{
    if ((*id = pl_map_get(index, first, second)) != PL_NONE)
        return false;
    pl_map_set(index, first, second, *id = (uint32_t)index->count);
    return true;
}

OTF2_Paradigm pl_paradigm_of(const struct pl_path *call)
{
    return pl_starts_with(call->name, "MPI_")            ? OTF2_PARADIGM_MPI
           : pl_matches(call->name, "shmem* start_pes")  ? OTF2_PARADIGM_SHMEM
           : pl_starts_with(call->name, "upc")           ? OTF2_PARADIGM_UPC
           : pl_starts_with(call->name, "omp")           ? OTF2_PARADIGM_OPENMP
           : pl_matches(call->name, "pthread* (thread*") ? OTF2_PARADIGM_PTHREAD
                                                         : OTF2_PARADIGM_NONE;
}

static OTF2_RegionRole role_of(const struct pl_path *path)
{
    OTF2_Paradigm paradigm = pl_paradigm_of(path);
    switch (path->kind) {
    case PL_KIND_REGION:
        return OTF2_REGION_ROLE_CODE;
    case PL_KIND_SEND:
    case PL_KIND_RECEIVE:
    case PL_KIND_PROBE:
        return OTF2_REGION_ROLE_POINT2POINT;
    case PL_KIND_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case PL_KIND_COLLECTIVE:
        return pl_matches(path->name, "MPI_Bcast* MPI_Scatter*")   ? OTF2_REGION_ROLE_COLL_ONE2ALL
               : pl_matches(path->name, "MPI_Reduce MPI_Gather*")  ? OTF2_REGION_ROLE_COLL_ALL2ONE
               : pl_matches(path->name, "MPI_All* MPI_Reduce_sc*") ? OTF2_REGION_ROLE_COLL_ALL2ALL
                                                                   : OTF2_REGION_ROLE_COLL_OTHER;
    case PL_KIND_PUT:
    case PL_KIND_GET:
        return OTF2_REGION_ROLE_RMA;
    case PL_KIND_ATOMIC:
        return OTF2_REGION_ROLE_ATOMIC;
    case PL_KIND_FORK:
        return paradigm == OTF2_PARADIGM_PTHREAD ? OTF2_REGION_ROLE_THREAD_CREATE
                                                 : OTF2_REGION_ROLE_WRAPPER;
    case PL_KIND_JOIN:
        return paradigm == OTF2_PARADIGM_PTHREAD ? OTF2_REGION_ROLE_THREAD_WAIT
                                                 : OTF2_REGION_ROLE_IMPLICIT_BARRIER;
    case PL_KIND_IO:
        return OTF2_REGION_ROLE_FILE_IO;
    case PL_KIND_COUNTER:
        return OTF2_REGION_ROLE_ARTIFICIAL;
    default:
        return path->is_local ? OTF2_REGION_ROLE_WRAPPER : OTF2_REGION_ROLE_FUNCTION;
    }
}

OTF2_RegionRef pl_otf2_region(struct pl_otf2_writer *writer, uint32_t index)
{
    if (writer->regions[index])
        return writer->regions[index] - 1;
    const struct pl_path *path = &writer->export->paths->nodes.at[index];
    bool is_function = path->kind == PL_KIND_FUNCTION;
    const char *file = is_function ? path->file : NULL;
    const char *description = !is_function || path->user == index ? ""
                              : path->is_runtime                  ? PL_RUNTIME_REGION
                                                                  : PL_SYSTEM_REGION;
    OTF2_Paradigm paradigm = path->kind == PL_KIND_REGION ? OTF2_PARADIGM_USER
                             : !is_function               ? pl_paradigm_of(path)
                             : writer->is_exact[index]    ? OTF2_PARADIGM_COMPILER
                                                          : OTF2_PARADIGM_SAMPLING;
    uint32_t line = is_function ? path->line : 0;
    uint32_t id;
    if (is_new(&writer->region_index, pl_hash((uintptr_t)path->name, (uintptr_t)description),
               pl_hash((uintptr_t)file, pl_pair(line, path->kind << 8 | paradigm)), &id)) {
        OTF2_StringRef name = pl_otf2_string(writer, path->name);
        DEFINE(Region, id, name, name, pl_otf2_string(writer, description), role_of(path), paradigm,
               OTF2_REGION_FLAG_NONE, file ? pl_otf2_string(writer, file) : OTF2_UNDEFINED_STRING,
               line, 0);
    }
    return (writer->regions[index] = id + 1) - 1;
}

OTF2_SourceCodeLocationRef pl_otf2_line(struct pl_otf2_writer *writer, const char *file,
                                        uint32_t line)
{
    uint32_t id;
    if (is_new(&writer->line_index, (uintptr_t)file, line, &id))
        DEFINE(SourceCodeLocation, id, pl_otf2_string(writer, file), line);
    return id;
}

OTF2_MetricRef pl_otf2_metric(struct pl_otf2_writer *writer, const char *name, const char *unit)
{
    uint32_t id;
    if (is_new(&writer->metric_index, pl_otf2_string(writer, name), 0, &id)) {
        DEFINE(MetricMember, id, pl_otf2_string(writer, name), pl_otf2_string(writer, ""),
               OTF2_METRIC_TYPE_USER, OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_DOUBLE,
               OTF2_BASE_DECIMAL, 0, pl_otf2_string(writer, unit));
        DEFINE(MetricClass, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_CPU);
    }
    return id;
}

/* Groups, communicators and windows are written at the end, since they name locations. */

OTF2_GroupRef pl_otf2_group(struct pl_otf2_writer *writer, struct pl_otf2_group group)
{
    uint64_t hash = 0;
    PL_EACH (member, group.members)
        hash = pl_hash(hash, *member);
    uint32_t id;
    if (is_new(&writer->group_index, hash, group.paradigm, &id))
        PL_PUSH(writer->groups, group);
    else
        PL_RELEASE(group.members);
    return FIRST_GROUP + id;
}

OTF2_CommRef pl_otf2_comm(struct pl_otf2_writer *writer, const struct pl_group *group)
{
    uint32_t id;
    if (!is_new(&writer->comm_index, group->facts.id, 0, &id))
        return id;
    struct pl_otf2_group sides[2] = {{OTF2_PARADIGM_MPI}, {OTF2_PARADIGM_MPI}};
    uint32_t size = writer->export->run->size;
    uint64_t seen = 0;
    PL_EACH (run, group->members) {
        for (uint32_t i = 0; i < PL_MIN(run->count, size); i++, seen++) {
            int64_t rank = run->first + (int64_t)i * run->stride;
            if (rank >= 0 && rank < size)
                PL_PUSH(sides[(seen >= group->facts.size) ^ (group->facts.side & 1)].members,
                        (uint64_t)rank);
        }
    }
    bool has_two = sides[1].members.count;
    PL_PUSH(writer->comms, (struct pl_otf2_comm){
                               {pl_otf2_group(writer, sides[0]) - FIRST_GROUP,
                                has_two ? pl_otf2_group(writer, sides[1]) - FIRST_GROUP : PL_NONE},
                               PL_NONE});
    return id;
}

static bool is_ever_in_team(const struct pl_run_thread *thread)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    PL_EACH (site, decoder->sites)
        for (size_t i = 0; site->kind == PL_KIND_JOIN && i < site->entering.count; i++)
            if (pl_remembered_ops(decoder, site->entering)[i].code == PL_OP_MEET)
                return true;
    return false;
}

OTF2_CommRef pl_otf2_team(struct pl_otf2_writer *writer, const struct pl_process *process,
                          OTF2_Paradigm paradigm)
{
    uint32_t id;
    if (!is_new(&writer->comm_index, (uintptr_t)process, paradigm, &id))
        return id;
    struct pl_otf2_group team = {paradigm};
    PL_EACH (thread, process->threads)
        if (paradigm != OTF2_PARADIGM_OPENMP || is_ever_in_team(thread))
            PL_PUSH(team.members, thread->index);
    PL_PUSH(writer->comms,
            (struct pl_otf2_comm){{pl_otf2_group(writer, team) - FIRST_GROUP, PL_NONE}, PL_NONE});
    return id;
}

OTF2_RmaWinRef pl_otf2_window(struct pl_otf2_writer *writer, OTF2_CommRef comm)
{
    if (writer->comms.at[comm].window == PL_NONE) {
        writer->comms.at[comm].window = (uint32_t)writer->windows.count;
        PL_PUSH(writer->windows, comm);
    }
    return writer->comms.at[comm].window;
}

uint32_t pl_otf2_stream(const struct pl_process *process, uint32_t stream)
{
    size_t before = PL_COUNT_LEADING(process->threads, thread, thread->state->stream < stream);
    return before < process->threads.count && process->threads.at[before].state->stream == stream
               ? (uint32_t)before + 1
               : 0;
}

void pl_start_otf2_definitions(struct pl_otf2_writer *writer)
{
    const struct pl_run *run = writer->export->run;
    const struct pl_paths *paths = writer->export->paths;
    struct pl_window window = writer->export->excerpt->window;
    int64_t start = PL_MAX(window.from, 0);
    DEFINE(ClockProperties, 1000000000, (uint64_t)start,
           (uint64_t)(PL_MIN(window.to, pl_run_length(run)) - start),
           (uint64_t)run->manifest.started_ns + (uint64_t)start);
    OTF2_StringRef none = pl_otf2_string(writer, "");
    for (uint32_t i = 0; i < PL_ATTRIBUTE_COUNT; i++)
        DEFINE(Attribute, i, pl_otf2_string(writer, pl_own_attributes[i]), none, OTF2_TYPE_UINT64);
    DEFINE(Attribute, PL_LINE_ATTRIBUTE_ID, pl_otf2_string(writer, PL_LINE_ATTRIBUTE), none,
           OTF2_TYPE_SOURCE_CODE_LOCATION);
    for (uint32_t i = 0; i < PL_PARAMETER_COUNT; i++)
        DEFINE(Parameter, i, pl_otf2_string(writer, pl_own_parameters[i]),
               OTF2_PARAMETER_TYPE_UINT64);
    PL_EACH (thread, run->threads)
        for (uint32_t site = 0; site < (*thread)->state->decoder.sites.count; site++)
            writer->is_exact[pl_site_path(paths, *thread, site)] |=
                pl_site_counting(paths, *thread, site) == PL_COUNTS;
}

PL_PRINTF(4, 5)
static void define_property(struct pl_otf2_writer *writer, uint32_t process, const char *name,
                            const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *text = pl_format_list(format, arguments);
    va_end(arguments);
    DEFINE(LocationGroupProperty, process, pl_otf2_string(writer, name), OTF2_TYPE_STRING,
           (OTF2_AttributeValue){.stringRef = pl_otf2_string(writer, text)});
}

static void describe_process(struct pl_otf2_writer *writer, uint32_t id)
{
    const struct pl_run *run = writer->export->run;
    const struct pl_excerpt *excerpt = writer->export->excerpt;
    const struct pl_process *process = run->processes.at[id];
    struct pl_costs costs = pl_costs_of(&run->clocks.at[process->clock], process);
    bool is_excerpt = excerpt->window.from > 0 || excerpt->window.to < pl_run_length(run) ||
                      pl_lacks_messages(run);
    PL_EACH (thread, process->threads)
        is_excerpt |= !thread->trace_is_whole;
    define_property(writer, id, PL_RANK_PROPERTY, "%u %u %d %d", process->rank, process->number,
                    run->has_status ? run->status : -1, is_excerpt);
    define_property(writer, id, PL_COSTS_PROPERTY, "%.0f %.0f %.0f %.0f %.0f", 1e6 * costs.inside,
                    1e6 * costs.outside, 1e6 * costs.poll, 1e6 * costs.sampling, 1e6 * costs.probe);
    if (!id)
        define_property(writer, id, PL_COMMAND_PROPERTY, "%s", run->manifest.command);
    if (!pl_has_rank(excerpt, process->rank))
        return;
    PL_EACH (object, process->state.definitions.objects) {
        PL_AUTO_FREE char *name = pl_format(PL_OBJECT_PROPERTY " %u", object->facts.number);
        define_property(writer, id, name, "%u %u %u %s", object->facts.number,
                        pl_otf2_stream(process, object->facts.stream), object->facts.site,
                        object->name);
    }
    PL_EACH (property, process->state.definitions.properties) {
        PL_AUTO_FREE char *name = pl_format(PL_SETTING_PREFIX "%s", property->key);
        if (!pl_matches(property->key, "include exclude functions-* " PL_COUNTER_NAMES))
            define_property(writer, id, name, "%s", property->value);
    }
}

/* Readers expect both files of every location. */
static void define_location(struct pl_otf2_writer *writer, uint32_t id, uint32_t process,
                            uint32_t number)
{
    const struct pl_otf2_location *location = &writer->locations[id];
    PL_AUTO_FREE char *name = pl_format("thread %u", number);
    PL_AUTO_FREE char *life = pl_format("%" PRId64 " %" PRId64, location->begin, location->end);
    if (!location->has_begun)
        OTF2_Archive_CloseEvtWriter(writer->archive,
                                    OTF2_Archive_GetEvtWriter(writer->archive, id));
    OTF2_Archive_CloseDefWriter(writer->archive, OTF2_Archive_GetDefWriter(writer->archive, id));
    DEFINE(Location, id, pl_otf2_string(writer, name), OTF2_LOCATION_TYPE_CPU_THREAD,
           location->event_count, process);
    if (location->has_begun)
        DEFINE(LocationProperty, id, pl_otf2_string(writer, PL_LIFE_PROPERTY), OTF2_TYPE_STRING,
               (OTF2_AttributeValue){.stringRef = pl_otf2_string(writer, life)});
}

static void define_process(struct pl_otf2_writer *writer, uint32_t id, const char *title,
                           const char *host, struct pl_map *hosts)
{
    uint32_t node;
    if (is_new(hosts, pl_otf2_string(writer, host), 0, &node))
        DEFINE(SystemTreeNode, node + 1, pl_otf2_string(writer, host),
               pl_otf2_string(writer, "node"), 0);
    DEFINE(LocationGroup, id, pl_otf2_string(writer, title), OTF2_LOCATION_GROUP_TYPE_PROCESS,
           node + 1, OTF2_UNDEFINED_LOCATION_GROUP);
}

/* A rank that was not measured gets a location without events. Fills in each rank's first. */
static uint32_t define_locations(struct pl_otf2_writer *writer, uint64_t *of_rank)
{
    const struct pl_run *run = writer->export->run;
    struct pl_map hosts PL_CLEANUP(pl_map_deinit) = {0};
    OTF2_StringRef machine = pl_otf2_string(writer, "machine");
    DEFINE(SystemTreeNode, 0, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    memset(of_rank, 0xff, run->size * sizeof *of_rank);
    uint32_t id = 0;
    for (; id < run->processes.count; id++) {
        const struct pl_process *process = run->processes.at[id];
        PL_AUTO_FREE char *title = pl_process_title(process);
        define_process(writer, id, title, process->identity.host, &hosts);
        describe_process(writer, id);
        PL_EACH (thread, process->threads) {
            define_location(writer, thread->index, id, thread->number);
            if (pl_is_first_thread(thread))
                of_rank[process->rank] = thread->index;
        }
    }
    uint32_t count = (uint32_t)run->threads.count;
    for (uint32_t rank = 0; rank < run->size; rank++) {
        if (of_rank[rank] != UINT64_MAX)
            continue;
        PL_AUTO_FREE char *title = pl_format("rank %u", rank);
        define_process(writer, id, title, "unknown", &hosts);
        define_location(writer, (uint32_t)(of_rank[rank] = count++), id++, 0);
    }
    return count;
}

static bool is_world(const struct pl_otf2_writer *writer, const struct pl_otf2_comm *comm)
{
    const struct pl_otf2_group *group = &writer->groups.at[comm->groups[0]];
    size_t in_order = 0;
    while (in_order < group->members.count && group->members.at[in_order] == in_order)
        in_order++;
    return group->paradigm == OTF2_PARADIGM_MPI && in_order == writer->export->run->size;
}

static void define_comms(struct pl_otf2_writer *writer)
{
    uint32_t world = PL_NONE;
    const struct pl_group *first = pl_find_group(&writer->export->run->processes.at[0]->traced, 1);
    if (first)
        world = pl_map_get(&writer->comm_index, first->facts.id, 0);
    for (uint32_t id = 0; id < writer->comms.count; id++) {
        const struct pl_otf2_comm *comm = &writer->comms.at[id];
        bool is_of_ranks = writer->groups.at[comm->groups[0]].paradigm == OTF2_PARADIGM_MPI;
        PL_AUTO_FREE char *text = id == world && is_world(writer, comm)
                                      ? pl_copy_text("MPI_COMM_WORLD")
                                      : pl_format("%s %u", is_of_ranks ? "Comm" : "Threads", id);
        OTF2_StringRef name = pl_otf2_string(writer, text);
        if (comm->groups[1] == PL_NONE)
            DEFINE(Comm, id, name, FIRST_GROUP + comm->groups[0], OTF2_UNDEFINED_COMM,
                   OTF2_COMM_FLAG_NONE);
        else
            DEFINE(InterComm, id, name, FIRST_GROUP + comm->groups[0],
                   FIRST_GROUP + comm->groups[1], OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
    }
    for (uint32_t id = 0; id < writer->windows.count; id++) {
        PL_AUTO_FREE char *name = pl_format("Win %u", id);
        DEFINE(RmaWin, id, pl_otf2_string(writer, name), writer->windows.at[id],
               OTF2_RMA_WIN_FLAG_NONE);
    }
}

void pl_finish_otf2_definitions(struct pl_otf2_writer *writer)
{
    const struct pl_run *run = writer->export->run;
    PL_AUTO_FREE uint64_t *of_rank = pl_alloc(run->size, sizeof *of_rank);
    OTF2_Archive_OpenDefFiles(writer->archive);
    uint32_t count = define_locations(writer, of_rank);
    OTF2_Archive_CloseDefFiles(writer->archive);
    OTF2_Archive_CloseEvtFiles(writer->archive);
    PL_AUTO_FREE uint64_t *all = pl_alloc(count, sizeof *all);
    for (uint32_t i = 0; i < count; i++)
        all[i] = i;
    OTF2_StringRef none = pl_otf2_string(writer, "");
    DEFINE(Group, RANK_LOCATIONS, none, OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
           OTF2_GROUP_FLAG_NONE, run->size, of_rank);
    for (uint32_t id = OPENMP_LOCATIONS; id < FIRST_GROUP; id++)
        DEFINE(Group, id, none, OTF2_GROUP_TYPE_COMM_LOCATIONS,
               id == OPENMP_LOCATIONS ? OTF2_PARADIGM_OPENMP : OTF2_PARADIGM_PTHREAD,
               OTF2_GROUP_FLAG_NONE, count, all);
    for (uint32_t id = 0; id < writer->groups.count; id++) {
        const struct pl_otf2_group *group = &writer->groups.at[id];
        DEFINE(Group, FIRST_GROUP + id, none, OTF2_GROUP_TYPE_COMM_GROUP, group->paradigm,
               OTF2_GROUP_FLAG_NONE, (uint32_t)group->members.count, group->members.at);
    }
    define_comms(writer);
}
