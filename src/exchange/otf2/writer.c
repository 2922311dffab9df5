/* Writes the archive, and the events of slices. */
#include "exchange/otf2/writer.h"

#include "exchange/otf2/archive.h"

enum {
    EVENT_CHUNK = 256 << 10,
    DEFINITION_CHUNK = 256 << 10,
    BYTES_PER_MEMBER = 10
};

/* A buffer gets one chunk, and is written out whenever that is full. */
static void *allocate(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                      uint64_t size)
{
    (void)unused, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc(size));
}

static void release(void *unused, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                    bool is_final)
{
    (void)unused, (void)type, (void)location, (void)is_final;
    free(*chunk);
    *chunk = NULL;
}

static OTF2_FlushType allow_flush(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                                  void *caller, bool is_final)
{
    (void)unused, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

void pl_add_otf2_attribute(struct pl_otf2_writer *writer, enum pl_own_attribute attribute,
                           uint64_t value)
{
    if (value)
        OTF2_AttributeList_AddUint64(writer->attributes, attribute, value);
}

static void add_line(struct pl_otf2_writer *writer, const char *file, uint32_t line)
{
    if (file && line)
        OTF2_AttributeList_AddSourceCodeLocationRef(writer->attributes, PL_LINE_ATTRIBUTE_ID,
                                                    pl_otf2_line(writer, file, line));
}

static void add_site(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                     uint32_t site)
{
    if (site == PL_NONE)
        return;
    const struct pl_site_facts *facts = &thread->state->decoder.sites.at[site];
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_SITE, site + 1);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_KIND, facts->kind | facts->traits);
}

void pl_write_otf2_value(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                         int64_t time, const char *name, const char *unit, double value)
{
    OTF2_EvtWriter_Metric(writer->locations[thread->index].events, writer->attributes,
                          (uint64_t)time, pl_otf2_metric(writer, name, unit), 1,
                          &(OTF2_Type){OTF2_TYPE_DOUBLE},
                          &(OTF2_MetricValue){.floating_point = value});
}

/* Every event comes through here first, so that readings of resident size are in their order. */
static struct pl_otf2_location *reach(struct pl_otf2_writer *writer,
                                      const struct pl_run_thread *thread, int64_t time)
{
    struct pl_otf2_location *location = &writer->locations[thread->index];
    __auto_type residences = thread->process->state.definitions.residences;
    for (; !thread->number && location->residences < residences.count; location->residences++) {
        const struct pl_residence *residence = &residences.at[location->residences];
        int64_t at = pl_residence_time(writer->export, thread->process, residence);
        if (at > time)
            break;
        if (at >= 0)
            pl_write_otf2_value(writer, thread, location->end = PL_MAX(at, location->end),
                                "resident size", "bytes", (double)residence->bytes);
    }
    location->end = time;
    return location;
}

static void begin(void *context, const struct pl_run_thread *thread, int64_t time)
{
    struct pl_otf2_writer *writer = context;
    struct pl_otf2_location *location = &writer->locations[thread->index];
    *location = (struct pl_otf2_location){OTF2_Archive_GetEvtWriter(writer->archive, thread->index),
                                          .begin = time, .end = time, .has_begun = true};
    if (!thread->number)
        OTF2_EvtWriter_ProgramBegin(location->events, NULL, (uint64_t)time,
                                    pl_otf2_string(writer, thread->process->identity.program), 0,
                                    NULL);
}

static void enter(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice)
{
    struct pl_otf2_writer *writer = context;
    struct pl_otf2_location *location = reach(writer, thread, time);
    const struct pl_path *path = &writer->export->paths->nodes.at[slice->path];
    if (location->is_joining_team && path->kind != PL_KIND_ASLEEP) {
        OTF2_EvtWriter_ThreadTeamBegin(location->events, NULL, (uint64_t)time,
                                       pl_otf2_team(writer, thread->process, OTF2_PARADIGM_OPENMP));
        PL_PUSH(location->teams, false);
    }
    location->is_joining_team = false;
    if (path->kind == PL_KIND_REGION)
        add_line(writer, path->file, path->line);
    else
        add_line(writer, path->call_file, path->call_line);
    add_site(writer, thread, slice->site);
    OTF2_EvtWriter_Enter(location->events, writer->attributes, (uint64_t)time,
                         pl_otf2_region(writer, slice->path));
    pl_write_otf2_operations(writer, thread, time, slice, false);
}

static void leave_team(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                       int64_t time)
{
    struct pl_otf2_location *location = &writer->locations[thread->index];
    OTF2_EvtWriter_ThreadTeamEnd(location->events, NULL, (uint64_t)time,
                                 pl_otf2_team(writer, thread->process, OTF2_PARADIGM_OPENMP));
    if (location->teams.at[--location->teams.count])
        OTF2_EvtWriter_ThreadJoin(location->events, NULL, (uint64_t)time, OTF2_PARADIGM_OPENMP);
}

static void leave(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_slice *slice)
{
    struct pl_otf2_writer *writer = context;
    struct pl_otf2_location *location = reach(writer, thread, time);
    const struct pl_path *path = &writer->export->paths->nodes.at[slice->path];
    pl_write_otf2_operations(writer, thread, time, slice, true);
    if (pl_is_scope(path->kind))
        add_site(writer, thread, slice->site);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_MISHAP, slice->mishap);
    OTF2_EvtWriter_Leave(location->events, writer->attributes, (uint64_t)time,
                         pl_otf2_region(writer, slice->path));
    bool meets = false;
    for (size_t i = 0; i < slice->op_count; i++) {
        unsigned code = slice->ops[i].op.code;
        meets = (meets || code == PL_OP_MEET) && code != PL_OP_UNMET;
        if (code == PL_OP_SPAWN && slice->ops[i].op.detail == PL_SPAWNED_TEAM &&
            *path->name != '(') {
            OTF2_CommRef team = pl_otf2_team(writer, thread->process, OTF2_PARADIGM_OPENMP);
            size_t size = writer->groups.at[writer->comms.at[team].groups[0]].members.count;
            OTF2_EvtWriter_ThreadFork(location->events, NULL, (uint64_t)time, OTF2_PARADIGM_OPENMP,
                                      (uint32_t)size);
            OTF2_EvtWriter_ThreadTeamBegin(location->events, NULL, (uint64_t)time, team);
            PL_PUSH(location->teams, true);
        }
    }
    if (meets && path->kind == PL_KIND_JOIN && location->teams.count)
        leave_team(writer, thread, time);
}

static void end(void *context, const struct pl_run_thread *thread, int64_t time)
{
    struct pl_otf2_writer *writer = context;
    struct pl_otf2_location *location = reach(writer, thread, time);
    const struct pl_pulse *pulse = &thread->process->pulse;
    while (location->teams.count)
        leave_team(writer, thread, time);
    if (!thread->number)
        OTF2_EvtWriter_ProgramEnd(location->events, NULL, (uint64_t)time,
                                  pulse->exited ? pulse->exit_status : OTF2_UNDEFINED_INT64);
    OTF2_EvtWriter_GetNumberOfEvents(location->events, &location->event_count);
    OTF2_Archive_CloseEvtWriter(writer->archive, location->events);
    PL_RELEASE(location->teams);
    PL_RELEASE(location->unfinished);
}

static void aside(void *context, const struct pl_run_thread *thread, int64_t time,
                  const struct pl_record *record)
{
    struct pl_otf2_writer *writer = context;
    struct pl_otf2_location *location = reach(writer, thread, time);
    const struct pl_paths *paths = writer->export->paths;
    uint32_t parameter = record->id;
    uint64_t value = record->ticks;
    if (record->type == PL_RECORD_SAMPLE || record->type == PL_RECORD_SLEEP) {
        struct pl_place place = pl_stack_place(paths, thread, record->id);
        uint32_t code = place.path;
        while (code != PL_NONE && paths->nodes.at[code].kind == PL_KIND_REGION)
            code = paths->nodes.at[code].parent;
        if (code != PL_NONE && paths->nodes.at[code].user == code)
            add_line(writer, place.user_file, place.user_line);
        parameter = record->type == PL_RECORD_SAMPLE ? PL_PARAMETER_SAMPLE : PL_PARAMETER_SLEEP;
    } else if (record->type == PL_RECORD_POLLS) {
        uint64_t fields[sizeof *record->polls / sizeof(uint64_t)];
        memcpy(fields, record->polls, sizeof fields);
        for (unsigned i = 2; i < PL_COUNT(fields); i++)
            pl_add_otf2_attribute(writer, PL_ATTRIBUTE_POLLS + i - 2, fields[i]);
        pl_add_otf2_attribute(writer, PL_ATTRIBUTE_MORE_POLLS, record->count);
        parameter = PL_PARAMETER_POLLS;
        value = record->polls->count;
    } else if (record->type != PL_RECORD_PAUSE) {
        if (record->count)
            pl_add_otf2_operation(writer, thread, record->ops);
        parameter = PL_PARAMETER_TALLY;
    }
    OTF2_EvtWriter_ParameterUnsignedInt(location->events, writer->attributes, (uint64_t)time,
                                        parameter, value);
}

static void writer_deinit(struct pl_otf2_writer *writer)
{
    struct pl_map *maps[] = {&writer->region_index, &writer->line_index,  &writer->metric_index,
                             &writer->comm_index,   &writer->group_index, &writer->lock_ids,
                             &writer->lock_orders,  &writer->thread_ends};
    for (size_t i = 0; i < PL_COUNT(maps); i++)
        pl_map_deinit(maps[i]);
    PL_EACH (group, writer->groups)
        PL_RELEASE(group->members);
    PL_RELEASE(writer->groups);
    PL_RELEASE(writer->comms);
    PL_RELEASE(writer->windows);
    PL_RELEASE(writer->acquisitions);
    pl_names_deinit(&writer->strings);
    OTF2_AttributeList_Delete(writer->attributes);
    free(writer->locations);
    free(writer->regions);
    free(writer->is_exact);
}

struct pl_error *pl_write_otf2(const struct pl_export *export, const char *directory)
{
    static const OTF2_FlushCallbacks flushing = {allow_flush};
    static const OTF2_MemoryCallbacks memory = {allocate, release};
    const struct pl_run *run = export->run;
    size_t most_locations = run->threads.count + run->size;
    pl_catch_otf2_errors();
    OTF2_Archive *archive = OTF2_Archive_Open(
        directory, "traces", OTF2_FILEMODE_WRITE, EVENT_CHUNK,
        PL_MIN(DEFINITION_CHUNK + BYTES_PER_MEMBER * most_locations, OTF2_CHUNK_SIZE_MAX),
        OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive) {
        OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
        OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    }
    if (archive && OTF2_Archive_SetSerialCollectiveCallbacks(archive) == OTF2_SUCCESS) {
        OTF2_Archive_SetCreator(archive, "Parlens " PL_VERSION);
        OTF2_Archive_OpenEvtFiles(archive);
        struct pl_otf2_writer writer PL_CLEANUP(writer_deinit) = {
            export,
            archive,
            OTF2_Archive_GetGlobalDefWriter(archive),
            OTF2_AttributeList_New(),
            pl_alloc(most_locations, sizeof *writer.locations),
            .regions = pl_alloc(export->paths->nodes.count, sizeof *writer.regions),
            .is_exact = pl_alloc(export->paths->nodes.count, sizeof *writer.is_exact)};
        pl_start_otf2_definitions(&writer);
        pl_walk(export, &(struct pl_visitor){begin, enter, leave, end, aside}, &writer);
        pl_finish_otf2_definitions(&writer);
    }
    OTF2_Archive_Close(archive);
    return pl_take_otf2_error("cannot write the archive");
}
