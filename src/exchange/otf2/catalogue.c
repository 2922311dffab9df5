#include "exchange/otf2/catalogue.h"

#include "base/text.h"
#include "exchange/otf2/archive.h"
#include "symbols/location.h"

#define UNUSED __attribute__((unused))
#define ON(what, ...) static OTF2_CallbackCode on_##what(void *context, __VA_ARGS__)

void pl_catalogue_deinit(struct pl_catalogue *catalogue)
{
    PL_EACH (entry, catalogue->entries) {
        PL_RELEASE(entry->members);
        PL_RELEASE(entry->parts);
        free(entry->text);
    }
    PL_RELEASE(catalogue->entries);
    PL_RELEASE(catalogue->processes);
    pl_map_deinit(&catalogue->index);
    pl_buffer_deinit(&catalogue->counter_names);
}

struct pl_entry *pl_look_up(const struct pl_catalogue *catalogue, enum pl_entry_sort sort,
                            uint64_t id)
{
    uint32_t index = pl_map_get(&catalogue->index, sort, id);
    return index == PL_NONE ? NULL : &catalogue->entries.at[index];
}

const char *pl_string_at(const struct pl_catalogue *catalogue, uint64_t id)
{
    const struct pl_entry *string = pl_look_up(catalogue, PL_STRING, id);
    return string ? string->text : "";
}

/* The first definition of an id counts. */
static OTF2_CallbackCode add(struct pl_catalogue *catalogue, struct pl_entry entry)
{
    if (pl_look_up(catalogue, entry.sort, entry.id)) {
        PL_RELEASE(entry.members);
        free(entry.text);
    } else {
        pl_map_set(&catalogue->index, entry.sort, entry.id, (uint32_t)catalogue->entries.count);
        PL_PUSH(catalogue->entries, entry);
    }
    return OTF2_CALLBACK_SUCCESS;
}

#define ADD(...) add(context, (struct pl_entry){__VA_ARGS__})

ON(ClockProperties, uint64_t resolution, uint64_t offset, uint64_t length UNUSED,
   uint64_t real_time)
{
    struct pl_catalogue *catalogue = context;
    catalogue->resolution = resolution;
    catalogue->offset = offset;
    catalogue->real_time = real_time;
    return OTF2_CALLBACK_SUCCESS;
}

ON(String, OTF2_StringRef id, const char *text)
{
    return ADD(PL_STRING, id, .text = pl_copy_text(text));
}

ON(SystemTreeNode, uint32_t id, uint32_t name, uint32_t class UNUSED, uint32_t parent)
{
    return ADD(PL_NODE, id, name, parent);
}

ON(LocationGroup, uint32_t id, uint32_t name, uint8_t type, uint32_t node, uint32_t creator)
{
    return ADD(PL_PROCESS, id, name, node, creator, type);
}

ON(Location, uint64_t id, uint32_t name, uint8_t type UNUSED, uint64_t events UNUSED,
   uint32_t process)
{
    return ADD(PL_LOCATION, id, name, process);
}

ON(Region, uint32_t id, uint32_t name, uint32_t canonical_name, uint32_t description, uint8_t role,
   uint8_t paradigm, uint32_t flags, uint32_t file, uint32_t line, uint32_t last_line UNUSED)
{
    (void)canonical_name;
    return ADD(PL_REGION, id, name, description, file, line, role, paradigm, flags);
}

ON(SourceCodeLocation, uint32_t id, uint32_t file, uint32_t line)
{
    return ADD(PL_LINE, id, file, line);
}

ON(Attribute, uint32_t id, uint32_t name, uint32_t description UNUSED, uint8_t type UNUSED)
{
    return ADD(PL_ATTRIBUTE, id, name);
}

ON(Parameter, uint32_t id, uint32_t name, uint8_t type UNUSED)
{
    return ADD(PL_PARAMETER, id, name);
}

/* eztrace gives the list of all ranks the id of a group too. */
ON(Group, uint32_t id, uint32_t name, uint8_t type, uint8_t paradigm, uint32_t flags,
   uint32_t count, const uint64_t *members)
{
    bool is_all = type == OTF2_GROUP_TYPE_COMM_LOCATIONS;
    struct pl_entry group = {
        is_all ? PL_ALL_OF_MODEL : PL_GROUP, is_all ? paradigm : id, name, type, paradigm, flags};
    for (uint32_t i = 0; i < count; i++)
        PL_PUSH(group.members, members[i]);
    return add(context, group);
}

ON(Comm, uint32_t id, uint32_t name, uint32_t group, uint32_t parent UNUSED, uint32_t flags UNUSED)
{
    return ADD(PL_COMM, id, name, group, OTF2_UNDEFINED_GROUP);
}

ON(InterComm, uint32_t id, uint32_t name, uint32_t first, uint32_t second, uint32_t common UNUSED,
   uint32_t flags UNUSED)
{
    return ADD(PL_COMM, id, name, first, second);
}

ON(RmaWin, uint32_t id, uint32_t name, uint32_t comm, uint32_t flags UNUSED)
{
    return ADD(PL_WINDOW, id, name, comm);
}

ON(MetricMember, uint32_t id, uint32_t name, uint32_t description UNUSED, uint8_t type UNUSED,
   uint8_t mode, uint8_t value_type, uint8_t base, int64_t exponent, uint32_t unit UNUSED)
{
    return ADD(PL_MEMBER, id, name, mode, base, (uint64_t)exponent, value_type);
}

ON(MetricClass, uint32_t id, uint8_t count, const uint32_t *members, uint8_t occurrence UNUSED,
   uint8_t recorder UNUSED)
{
    struct pl_entry metric = {PL_METRIC, id};
    for (size_t i = 0; i < count; i++)
        PL_PUSH(metric.members, members[i]);
    return add(context, metric);
}

ON(MetricInstance, uint32_t id, uint32_t class, uint64_t recorder UNUSED, uint8_t sort UNUSED,
   uint64_t scope UNUSED)
{
    return ADD(PL_METRIC, id, .a = class + UINT64_C(1));
}

ON(IoRegularFile, uint32_t id, uint32_t name, uint32_t scope UNUSED)
{
    return ADD(PL_IO_FILE, id, name);
}

ON(IoHandle, uint32_t id, uint32_t name, uint32_t file, uint8_t paradigm UNUSED,
   uint32_t flags UNUSED, uint32_t comm UNUSED, uint32_t parent UNUSED)
{
    return ADD(PL_IO_HANDLE, id, name, file);
}

static OTF2_CallbackCode add_property(void *context, enum pl_entry_sort sort, uint64_t owner,
                                      uint32_t name, uint8_t type, OTF2_AttributeValue value)
{
    return ADD(PL_PROPERTY, ((struct pl_catalogue *)context)->entries.count, name,
               type == OTF2_TYPE_STRING ? value.stringRef : OTF2_UNDEFINED_STRING, owner, sort);
}

ON(LocationGroupProperty, uint32_t owner, uint32_t name, uint8_t type, OTF2_AttributeValue value)
{
    return add_property(context, PL_PROCESS, owner, name, type, value);
}

ON(LocationProperty, uint64_t owner, uint32_t name, uint8_t type, OTF2_AttributeValue value)
{
    return add_property(context, PL_LOCATION, owner, name, type, value);
}

static void read_entries(OTF2_Reader *reader, struct pl_catalogue *catalogue)
{
    OTF2_GlobalDefReader *definitions = OTF2_Reader_GetGlobalDefReader(reader);
    if (!definitions)
        return;
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
#define USE(what) OTF2_GlobalDefReaderCallbacks_Set##what##Callback(callbacks, on_##what)
    USE(ClockProperties), USE(String), USE(SystemTreeNode), USE(LocationGroup), USE(Location);
    USE(Region), USE(SourceCodeLocation), USE(Attribute), USE(Parameter), USE(Group), USE(Comm);
    USE(InterComm), USE(RmaWin), USE(MetricMember), USE(MetricClass), USE(MetricInstance);
    USE(IoRegularFile), USE(IoHandle), USE(LocationGroupProperty), USE(LocationProperty);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, definitions, callbacks, catalogue);
    OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
    uint64_t count;
    OTF2_Reader_ReadAllGlobalDefinitions(reader, definitions, &count);
    OTF2_Reader_CloseGlobalDefReader(reader, definitions);
}

/* What the entries mean */

const char *pl_property_of(const struct pl_catalogue *catalogue, const struct pl_entry *owner,
                           const char *name)
{
    PL_EACH (index, owner->parts) {
        const struct pl_entry *part = &catalogue->entries.at[*index];
        if (part->sort == PL_PROPERTY && pl_equal(pl_string_at(catalogue, part->name), name))
            return pl_string_at(catalogue, part->a);
    }
    return NULL;
}

const char *pl_read_numbers(const char *text, size_t count, int64_t *out)
{
    char *rest = (char *)(text ? text : "");
    for (size_t i = 0; i < count; i++) {
        int64_t number = strtoll(rest, &rest, 10);
        out[i] = PL_MIN(PL_MAX(number, -1), INT64_C(1) << 57);
    }
    return rest + (*rest == ' ');
}

/* The streams of a device count as threads of the process that uses it. */
static struct pl_entry *process_of(const struct pl_catalogue *catalogue, uint64_t location)
{
    const struct pl_entry *entry = pl_look_up(catalogue, PL_LOCATION, location);
    struct pl_entry *process = entry ? pl_look_up(catalogue, PL_PROCESS, entry->a) : NULL;
    struct pl_entry *user = process && process->c == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR
                                ? pl_look_up(catalogue, PL_PROCESS, process->b)
                                : NULL;
    return user ? user : process;
}

static uint32_t find_name(const char *name, const char *const *names, uint32_t count)
{
    while (count && !pl_equal(name, names[count - 1]))
        count--;
    return pl_ignores_own_attributes ? 0 : count;
}

static void link_entries(struct pl_catalogue *catalogue)
{
    uint32_t counters = 0;
    for (uint32_t index = 0; index < catalogue->entries.count; index++) {
        struct pl_entry *entry = &catalogue->entries.at[index];
        const char *name = pl_string_at(catalogue, entry->name);
        struct pl_entry *owner = entry->sort == PL_LOCATION ? process_of(catalogue, entry->id)
                                 : entry->sort == PL_PROPERTY
                                     ? pl_look_up(catalogue, (enum pl_entry_sort)entry->c, entry->b)
                                     : NULL;
        if (owner)
            PL_PUSH(owner->parts, index);
        if (entry->sort == PL_PARAMETER) {
            entry->meaning = find_name(name, pl_own_parameters, PL_PARAMETER_COUNT);
        } else if (entry->sort == PL_ATTRIBUTE) {
            catalogue->is_own |= entry->meaning =
                find_name(name, pl_own_attributes, PL_ATTRIBUTE_COUNT);
            if (pl_equal(name, PL_LINE_ATTRIBUTE))
                catalogue->line_attribute = (uint32_t)entry->id;
        } else if (entry->sort == PL_MEMBER && entry->a == OTF2_METRIC_ACCUMULATED_START &&
                   entry->d != OTF2_TYPE_DOUBLE && counters < PL_MAX_COUNTERS &&
                   !strchr(name, ';')) {
            entry->meaning = ++counters;
            pl_buffer_printf(&catalogue->counter_names, "%.200s;", name);
        }
    }
}

/* Ranks are those of MPI, or else of another model. Further processes get those that follow. */
static void number_processes(struct pl_catalogue *catalogue)
{
    static const uint8_t models[] = {OTF2_PARADIGM_MPI, OTF2_PARADIGM_SHMEM, OTF2_PARADIGM_UPC,
                                     OTF2_PARADIGM_GASPI};
    const struct pl_entry *ranks = NULL;
    for (size_t i = 0; i < PL_COUNT(models) && !ranks; i++)
        ranks = pl_look_up(catalogue, PL_ALL_OF_MODEL, models[i]);
    uint32_t *size = &catalogue->draft->size;
    for (; ranks && *size < ranks->members.count; ++*size) {
        struct pl_entry *process = process_of(catalogue, ranks->members.at[*size]);
        if (process && !process->meaning) {
            process->meaning = *size + 1;
            PL_PUSH(catalogue->processes, (uint32_t)(process - catalogue->entries.at));
        }
    }
    PL_EACH (process, catalogue->entries) {
        if (process->sort != PL_PROCESS || process->meaning || !process->parts.count)
            continue;
        int64_t rank = -1;
        const char *own = pl_property_of(catalogue, process, PL_RANK_PROPERTY);
        if (own && catalogue->is_own)
            pl_read_numbers(own, 1, &rank);
        process->d = (uint64_t)rank < *size;
        process->meaning = process->d ? (uint32_t)rank + 1 : ++*size;
        PL_PUSH(catalogue->processes, (uint32_t)(process - catalogue->entries.at));
    }
}

struct pl_error *pl_read_catalogue(OTF2_Reader *reader, const char *anchor,
                                   struct pl_catalogue *catalogue)
{
    catalogue->line_attribute = OTF2_UNDEFINED_ATTRIBUTE;
    read_entries(reader, catalogue);
    struct pl_error *error = pl_take_otf2_error("%s: cannot read the definitions", anchor);
    if (error)
        return error;
    if (!catalogue->resolution)
        return pl_errorf("%s: the definitions lack the clock's resolution; the job may not have "
                         "ended, or a copy was cut short",
                         anchor);
    link_entries(catalogue);
    number_processes(catalogue);
    if (catalogue->real_time && catalogue->real_time < UINT64_C(1) << 62)
        catalogue->draft->started_ns = (int64_t)catalogue->real_time;
    return NULL;
}

int64_t pl_time_at(const struct pl_catalogue *catalogue, OTF2_TimeStamp ticks)
{
    unsigned __int128 time = (unsigned __int128)pl_excess(ticks, catalogue->offset) * 1000000000;
    if (catalogue->resolution == 1000000000)
        return (int64_t)PL_MIN(pl_excess(ticks, catalogue->offset), UINT64_C(1) << 57);
    return (int64_t)PL_MIN(time / catalogue->resolution, UINT64_C(1) << 57);
}

/* For a name that says nothing. */
static struct pl_call_model model_of_role(const struct pl_entry *region)
{
    bool is_local = region->e == OTF2_PARADIGM_OPENMP || region->e == OTF2_PARADIGM_PTHREAD;
    switch (region->d) {
    case OTF2_REGION_ROLE_BARRIER:
    case OTF2_REGION_ROLE_IMPLICIT_BARRIER:
        return (struct pl_call_model){PL_KIND_BARRIER | (is_local ? PL_LOCAL : 0),
                                      .meets = is_local};
    case OTF2_REGION_ROLE_CRITICAL:
    case OTF2_REGION_ROLE_ORDERED:
        return (struct pl_call_model){PL_KIND_LOCK | PL_LOCAL};
    case OTF2_REGION_ROLE_TASK_CREATE:
    case OTF2_REGION_ROLE_TASK_WAIT:
        return (struct pl_call_model){PL_KIND_TASK | PL_LOCAL};
    case OTF2_REGION_ROLE_FILE_IO:
    case OTF2_REGION_ROLE_FILE_IO_METADATA:
        return (struct pl_call_model){PL_KIND_IO | PL_LOCAL};
    case OTF2_REGION_ROLE_CODE:
        return (struct pl_call_model){region->e != OTF2_PARADIGM_USER ? 0
                                      : region->f & OTF2_REGION_FLAG_PHASE
                                          ? PL_KIND_REGION | PL_PHASE
                                          : PL_KIND_REGION};
    default:
        return (struct pl_call_model){0};
    }
}

/* A runtime's name for a transfer or collective is too varied to list. */
static unsigned refine_kind(const struct pl_entry *region, const char *name)
{
    if (region->d >= OTF2_REGION_ROLE_COLL_ONE2ALL && region->d <= OTF2_REGION_ROLE_COLL_OTHER)
        return PL_KIND_COLLECTIVE;
    if (region->d == OTF2_REGION_ROLE_ATOMIC)
        return PL_KIND_ATOMIC;
    if (region->d != OTF2_REGION_ROLE_RMA || pl_starts_with(name, "MPI_"))
        return PL_KIND_SETUP;
    return strstr(name, "get") || pl_ends_with(name, "_g") ? PL_KIND_GET : PL_KIND_PUT;
}

/* Score-P names a function with its types, as in "int main(int, char**)". */
static char *without_types(const char *name)
{
    const char *end = strchr(name, '(');
    if (!end || end == name || !strchr(end, ')') || strstr(name, "operator") || end[-1] == ' ')
        return pl_copy_text(name);
    const char *start = end;
    for (int depth = 0; start > name && (depth || start[-1] != ' '); start--)
        depth += (start[-1] == '>') - (start[-1] == '<');
    start += strspn(start, "*&");
    return pl_copy_span(start, (size_t)(end - start));
}

uint32_t pl_routine_at(struct pl_catalogue *catalogue, OTF2_RegionRef id)
{
    struct pl_entry *region = pl_look_up(catalogue, PL_REGION, id);
    if (!region || region->meaning)
        return region ? region->meaning - 1 : PL_NONE;
    const char *given = pl_string_at(catalogue, region->name);
    const char *description = pl_string_at(catalogue, region->a);
    bool is_compiled = region->e == OTF2_PARADIGM_COMPILER || region->e == OTF2_PARADIGM_SAMPLING;
    PL_AUTO_FREE char *name = catalogue->is_own ? pl_copy_text(given)
                              : is_compiled     ? without_types(given)
                                                : pl_usual_call_name(given);
    struct pl_routine routine = {name};
    if (!is_compiled && !(routine.model = pl_model_of_name(name)).kind_and_traits)
        routine.model = model_of_role(region);
    if (routine.model.kind_and_traits == PL_KIND_SETUP)
        routine.model.kind_and_traits = (uint16_t)refine_kind(region, name);
    if (catalogue->is_own && region->d == OTF2_REGION_ROLE_CODE)
        routine.model = model_of_role(region);
    if (region->c || catalogue->is_own)
        routine.defined =
            (struct pl_line){pl_draft_text(catalogue->draft, pl_string_at(catalogue, region->b)),
                             (uint32_t)region->c};
    routine.flags = pl_equal(description, PL_RUNTIME_REGION)  ? PL_IN_RUNTIME
                    : pl_equal(description, PL_SYSTEM_REGION) ? PL_IN_SYSTEM_HEADER
                                                              : 0;
    return (region->meaning = pl_draft_routine(catalogue->draft, routine) + 1) - 1;
}

struct pl_line pl_line_in(struct pl_catalogue *catalogue, const OTF2_AttributeList *attributes)
{
    OTF2_Type type = OTF2_TYPE_NONE;
    OTF2_AttributeValue value = {0};
    if (attributes && OTF2_AttributeList_TestAttributeByID(attributes, catalogue->line_attribute))
        OTF2_AttributeList_GetAttributeByID(attributes, catalogue->line_attribute, &type, &value);
    struct pl_entry *line = type == OTF2_TYPE_SOURCE_CODE_LOCATION
                                ? pl_look_up(catalogue, PL_LINE, value.sourceCodeLocationRef)
                                : NULL;
    if (!line)
        return (struct pl_line){0};
    struct pl_names *texts = &catalogue->draft->texts;
    if (!line->meaning)
        line->meaning = pl_names_add(texts, pl_draft_text(catalogue->draft,
                                                          pl_string_at(catalogue, line->name))) +
                        1;
    return (struct pl_line){pl_names_text(texts, line->meaning - 1), (uint32_t)line->a};
}

void pl_list_ranks(const struct pl_catalogue *catalogue, uint64_t id, uint32_t own_rank,
                   pl_rank_list *out)
{
    const struct pl_entry *group = pl_look_up(catalogue, PL_GROUP, id);
    const struct pl_entry *all = group ? pl_look_up(catalogue, PL_ALL_OF_MODEL, group->b) : NULL;
    if (group && group->a == OTF2_GROUP_TYPE_COMM_SELF)
        PL_PUSH(*out, (int32_t)own_rank);
    for (size_t i = 0; all && i < group->members.count; i++) {
        uint64_t member = group->members.at[i];
        const struct pl_entry *process =
            member < all->members.count ? process_of(catalogue, all->members.at[member]) : NULL;
        PL_PUSH(*out, process && process->meaning ? (int32_t)process->meaning - 1 : PL_OUTSIDE);
    }
}
