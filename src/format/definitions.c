#include "format/definitions.h"

#include "base/text.h"

void pl_definitions_deinit(struct pl_definitions *definitions)
{
    PL_EACH (module, definitions->modules) {
        free(module->path);
        free(module->build_id);
    }
    PL_EACH (property, definitions->properties) {
        free(property->key);
        free(property->value);
    }
    PL_EACH (group, definitions->groups)
        PL_RELEASE(group->members);
    PL_EACH (object, definitions->objects)
        free(object->name);
    PL_RELEASE(definitions->objects);
    free((void *)definitions->crash.frames);
    PL_RELEASE(definitions->switched_off);
    PL_RELEASE(definitions->residences);
    PL_RELEASE(definitions->allocations);
    pl_map_deinit(&definitions->allocation_index);
    pl_map_deinit(&definitions->object_index);
    PL_RELEASE(definitions->modules);
    PL_RELEASE(definitions->properties);
    PL_RELEASE(definitions->groups);
    PL_RELEASE(definitions->ended_groups);
    pl_map_deinit(&definitions->module_index);
    pl_map_deinit(&definitions->group_index);
    *definitions = (struct pl_definitions){0};
}

const struct pl_module_facts *pl_find_module(const struct pl_definitions *definitions,
                                             uint32_t number)
{
    uint32_t index = pl_map_get(&definitions->module_index, number, 0);
    return index == PL_NONE ? NULL : &definitions->modules.at[index];
}

bool pl_is_file_of_code(const struct pl_module_facts *module)
{
    return !pl_matches(module->build_id,
                       PL_SOURCE_MODULE " " PL_REGION_MODULE " " PL_SCRIPT_MODULE);
}

const struct pl_group *pl_find_group(const struct pl_definitions *definitions, uint32_t number)
{
    uint32_t index = pl_map_get(&definitions->group_index, number, 0);
    return index == PL_NONE ? NULL : &definitions->groups.at[index];
}

const struct pl_object *pl_find_object(const struct pl_definitions *definitions, uint32_t number)
{
    uint32_t index = pl_map_get(&definitions->object_index, number, 0);
    return index == PL_NONE ? NULL : &definitions->objects.at[index];
}

const char *pl_find_property(const struct pl_definitions *definitions, const char *key)
{
    PL_EACH (property, definitions->properties)
        if (pl_equal(property->key, key))
            return property->value;
    return NULL;
}

static void replace_text(char **text, struct pl_cursor *cursor)
{
    struct pl_span span = pl_cursor_span(cursor);
    free(*text);
    *text = pl_copy_span(span.bytes, span.length);
}

static void read_module(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    uint32_t number = (uint32_t)pl_cursor_varint(cursor);
    struct pl_module_facts *module =
        PL_FIND_OR_ADD(definitions->modules, definitions->module_index, number, 0);
    module->number = number;
    replace_text(&module->path, cursor);
    replace_text(&module->build_id, cursor);
}

static void read_property(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    struct pl_property fresh = {0};
    replace_text(&fresh.key, cursor);
    PL_EACH (property, definitions->properties) {
        if (pl_equal(property->key, fresh.key)) {
            replace_text(&property->value, cursor);
            free(fresh.key);
            return;
        }
    }
    replace_text(&fresh.value, cursor);
    PL_PUSH(definitions->properties, fresh);
}

static void read_figure(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    uint64_t figure = pl_cursor_varint(cursor);
    uint64_t value = pl_cursor_varint(cursor);
    if (figure < PL_FIGURE_COUNT)
        definitions->figures[figure] = value;
}

static struct pl_group *read_group_number(struct pl_definitions *definitions,
                                          struct pl_cursor *cursor)
{
    uint32_t number = (uint32_t)pl_cursor_varint(cursor);
    struct pl_group *group =
        PL_FIND_OR_ADD(definitions->groups, definitions->group_index, number, 0);
    group->facts.number = number;
    return group;
}

static void read_group(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    struct pl_group_facts *facts = &read_group_number(definitions, cursor)->facts;
    definitions->last_group = PL_MAX(definitions->last_group, facts->number);
    facts->id = pl_cursor_varint(cursor);
    facts->own_index = (uint32_t)pl_cursor_varint(cursor);
    facts->size = (uint32_t)pl_cursor_varint(cursor);
    facts->other_size = (uint32_t)pl_cursor_varint(cursor);
    facts->side = pl_cursor_varint(cursor) != 0;
}

static void read_members(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    struct pl_group *group = read_group_number(definitions, cursor);
    for (size_t left = pl_cursor_count(cursor); left && !cursor->failed; left--) {
        struct pl_member_run *run = PL_APPEND(group->members);
        run->first = (int32_t)pl_cursor_signed(cursor);
        run->stride = (int32_t)pl_cursor_signed(cursor);
        run->count = (uint32_t)pl_cursor_varint(cursor);
    }
}

static void read_group_end(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    enum {
        KEPT = 32
    };
    pl_indices *ended = &definitions->ended_groups;
    uint32_t number = read_group_number(definitions, cursor)->facts.number;
    if (definitions->keeps_ended_groups)
        return;
    PL_PUSH(*ended, number);
    if (ended->count <= KEPT)
        return;
    uint32_t index = pl_map_take(&definitions->group_index, ended->at[0], 0);
    memmove(ended->at, ended->at + 1, --ended->count * sizeof *ended->at);
    if (index == PL_NONE)
        return;
    struct pl_group *group = &definitions->groups.at[index];
    PL_RELEASE(group->members);
    *group = PL_LAST(definitions->groups);
    if (index < --definitions->groups.count)
        pl_map_set(&definitions->group_index, group->facts.number, 0, index);
}

static void read_object(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    uint32_t number = (uint32_t)pl_cursor_varint(cursor);
    struct pl_object *object =
        PL_FIND_OR_ADD(definitions->objects, definitions->object_index, number, 0);
    object->facts.number = number;
    object->facts.stream = (uint32_t)pl_cursor_varint(cursor);
    object->facts.site = (uint32_t)pl_cursor_varint(cursor);
    replace_text(&object->name, cursor);
}

static void read_switched_off(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    PL_PUSH(definitions->switched_off, pl_cursor_varint(cursor));
}

static void read_residence(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    struct pl_residence *residence = PL_APPEND(definitions->residences);
    residence->ticks = pl_cursor_varint(cursor);
    residence->bytes = pl_cursor_varint(cursor);
    residence->peak_bytes = pl_cursor_varint(cursor);
}

static void read_allocations(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    uint32_t stream = (uint32_t)pl_cursor_varint(cursor);
    uint32_t site = (uint32_t)pl_cursor_varint(cursor);
    struct pl_allocations *row =
        PL_FIND_OR_ADD(definitions->allocations, definitions->allocation_index, stream, site);
    row->stream = stream;
    row->site = site;
    row->calls = pl_cursor_varint(cursor);
    row->bytes = pl_cursor_varint(cursor);
    row->blocks_at_peak = pl_cursor_varint(cursor);
    row->bytes_at_peak = pl_cursor_varint(cursor);
}

static void read_crash(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    struct pl_crash *crash = &definitions->crash;
    uint64_t *const fields[] = {&crash->stream, &crash->ticks, &crash->signal, &crash->code,
                                &crash->address};
    for (size_t i = 0; i < PL_COUNT(fields); i++)
        *fields[i] = pl_cursor_varint(cursor);
    for (size_t i = 0; i < PL_REGISTERS; i++)
        crash->registers[i] = pl_cursor_varint(cursor);
    crash->depth = pl_cursor_varint(cursor);
    if (crash->depth > PL_MAX_FRAMES)
        crash->depth = pl_cursor_fail(cursor);
    uint64_t *frames = pl_alloc(crash->depth, sizeof *frames);
    for (size_t i = 0; i < crash->depth; i++)
        frames[i] = pl_cursor_varint(cursor);
    free((void *)crash->frames);
    crash->frames = frames;
}

bool pl_definitions_read(struct pl_definitions *definitions, struct pl_cursor *cursor)
{
    static void (*const readers[])(struct pl_definitions *, struct pl_cursor *) = {
        [PL_DEFINE_MODULE] = read_module,       [PL_DEFINE_PROPERTY] = read_property,
        [PL_DEFINE_FIGURE] = read_figure,       [PL_DEFINE_GROUP] = read_group,
        [PL_DEFINE_MEMBERS] = read_members,     [PL_DEFINE_GROUP_END] = read_group_end,
        [PL_DEFINE_OBJECT] = read_object,       [PL_DEFINE_SWITCHED_OFF] = read_switched_off,
        [PL_DEFINE_RESIDENCE] = read_residence, [PL_DEFINE_ALLOCATIONS] = read_allocations,
        [PL_DEFINE_CRASH] = read_crash,
    };
    definitions->offset += pl_cursor_left(cursor);
    while (pl_cursor_left(cursor)) {
        uint64_t type = pl_cursor_varint(cursor);
        if (type >= PL_COUNT(readers))
            return pl_cursor_fail(cursor);
        readers[type](definitions, cursor);
    }
    return !cursor->failed;
}

void pl_definitions_write(const struct pl_definitions *definitions, pl_buffer *out)
{
    uint8_t record[PL_MAX_RECORD];
#define WRITE(end) pl_buffer_add(out, record, (size_t)((end)-record))
    for (unsigned figure = 0; figure < PL_FIGURE_COUNT; figure++)
        WRITE(pl_put_figure(record, figure, definitions->figures[figure]));
    PL_EACH (module, definitions->modules)
        WRITE(pl_put_module(record, module->number, module->path, module->build_id));
    PL_EACH (property, definitions->properties)
        WRITE(pl_put_property(record, property->key, strlen(property->key), property->value));
    PL_EACH (object, definitions->objects)
        WRITE(pl_put_object(record, &object->facts, object->name));
    PL_EACH (frame, definitions->switched_off)
        WRITE(pl_put_switched_off(record, *frame));
    PL_EACH (residence, definitions->residences)
        WRITE(pl_put_residence(record, residence));
    PL_EACH (row, definitions->allocations)
        WRITE(pl_put_allocations(record, row));
    if (definitions->crash.signal)
        WRITE(pl_put_crash(record, &definitions->crash));
    PL_EACH (group, definitions->groups) {
        WRITE(pl_put_group(record, &group->facts));
        for (size_t done = 0; done < group->members.count; done += PL_MAX_MEMBER_RUNS)
            WRITE(pl_put_members(record, group->facts.number, group->members.at + done,
                                 PL_MIN(group->members.count - done, PL_MAX_MEMBER_RUNS)));
    }
    PL_EACH (number, definitions->ended_groups)
        WRITE(pl_put_group_end(record, *number));
#undef WRITE
}
