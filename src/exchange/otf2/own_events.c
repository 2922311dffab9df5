/* The events of an archive that Parlens wrote. Their attributes give its records back, so the nest
 * serves only as a stack. */
#include "base/text.h"
#include "exchange/otf2/reader.h"

struct own_attributes {
    uint64_t at[PL_ATTRIBUTE_COUNT];
};

static struct own_attributes read_attributes(const struct pl_otf2_thread *thread,
                                             const OTF2_AttributeList *list)
{
    struct own_attributes own = {0};
    for (uint32_t i = 0; list && i < OTF2_AttributeList_GetNumberOfElements(list); i++) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_GetAttributeByIndex(list, i, &id, &type, &value);
        const struct pl_entry *attribute = pl_look_up(thread->catalogue, PL_ATTRIBUTE, id);
        if (attribute && attribute->meaning && type == OTF2_TYPE_UINT64)
            own.at[attribute->meaning - 1] = value.uint64;
    }
    return own;
}

static struct pl_op op_of(struct pl_otf2_thread *thread, const struct own_attributes *own)
{
    struct pl_op op = {.head = (uint32_t)own->at[PL_ATTRIBUTE_HEAD],
                       (uint32_t)own->at[PL_ATTRIBUTE_GROUP],
                       (int32_t)own->at[PL_ATTRIBUTE_PEER],
                       (int32_t)own->at[PL_ATTRIBUTE_TAG],
                       own->at[PL_ATTRIBUTE_BYTES],
                       own->at[PL_ATTRIBUTE_EXTRA]};
    if (op.group && !(op.flags & PL_OTHER_THREAD))
        op.group = pl_known_group(thread->process, PL_COMM, op.group - 1)->number;
    return op;
}

bool pl_take_own_operation(struct pl_otf2_thread *thread, const OTF2_AttributeList *attributes)
{
    if (!thread->catalogue->is_own)
        return false;
    struct own_attributes own = read_attributes(thread, attributes);
    if (own.at[PL_ATTRIBUTE_HEAD] && thread->own_call.is_open)
        PL_PUSH(thread->nest.ops, op_of(thread, &own));
    return true;
}

static bool has_stopped(const struct pl_otf2_thread *thread)
{
    return thread->nest.scribe.open_site != PL_NONE;
}

static unsigned kind_of(const struct own_attributes *own)
{
    unsigned all = (unsigned)own->at[PL_ATTRIBUTE_KIND] & (PL_TRAITS | (PL_LOCAL - 1));
    return all % PL_LOCAL < PL_KIND_COUNT ? all : PL_KIND_SETUP;
}

static uint32_t site_of(struct pl_otf2_thread *thread, const struct own_attributes *own,
                        uint32_t path, struct pl_line at, uint32_t routine)
{
    struct pl_scribe *scribe = &thread->nest.scribe;
    unsigned kind = kind_of(own);
    const char *name = kind % PL_LOCAL ? scribe->draft->routines.at[routine].name : "";
    uint32_t original = (uint32_t)own->at[PL_ATTRIBUTE_SITE] - 1;
    uint32_t site =
        pl_scribe_site(scribe, (struct pl_site_key){path, at, kind, name, original}, true);
    pl_map_set(&thread->process->own_sites, scribe->stream, original, site);
    return site;
}

static void mark_scope(struct pl_otf2_thread *thread, const struct own_attributes *own,
                       const struct pl_open_slice *slice, uint32_t around)
{
    bool is_region = kind_of(own) % PL_LOCAL;
    bool ends = kind_of(own) & PL_ENDS_SCOPE;
    uint32_t site = site_of(thread, own, is_region && !ends ? around : slice->path,
                            is_region ? slice->at : (struct pl_line){0}, slice->routine);
    pl_scribe_enter(&thread->nest.scribe, site, thread->time, NULL, 0);
    pl_scribe_leave(&thread->nest.scribe, thread->time,
                    own->at[PL_ATTRIBUTE_MISHAP] ? PL_OP_ABANDONED : 0);
}

PL_ON_EVENT(Enter, OTF2_RegionRef region)
{
    struct pl_otf2_thread *thread = pl_reach_event(context, ticks);
    struct pl_nest *nest = &thread->nest;
    struct own_attributes own = read_attributes(thread, attributes);
    uint32_t around = pl_nest_path(nest);
    struct pl_open_slice slice = {pl_routine_at(thread->catalogue, region), around,
                                  pl_line_in(thread->catalogue, attributes), PL_SLICE_ABSORBED};
    if (slice.routine == PL_NONE || thread->own_call.is_open || has_stopped(thread)) {
        thread->used--;
    } else if (own.at[PL_ATTRIBUTE_SITE] && !pl_is_scope(kind_of(&own) % PL_LOCAL)) {
        slice.sort = PL_SLICE_CALL;
        thread->own_call = (struct pl_own_call){
            true, false, site_of(thread, &own, around, slice.at, slice.routine), thread->time};
    } else {
        slice.path = pl_draft_path(nest->scribe.draft, around, slice.routine, slice.at);
        slice.sort = slice.path == around ? PL_SLICE_ABSORBED : PL_SLICE_SCOPE;
        if (own.at[PL_ATTRIBUTE_SITE] && slice.sort == PL_SLICE_SCOPE)
            mark_scope(thread, &own, &slice, around);
    }
    PL_PUSH(nest->open, slice);
    return OTF2_CALLBACK_SUCCESS;
}

static void write_call(struct pl_otf2_thread *thread, uint64_t mishap)
{
    struct pl_scribe *scribe = &thread->nest.scribe;
    const struct pl_own_call *call = &thread->own_call;
    pl_scribe_enter(scribe, call->site, call->start, thread->nest.ops.at, thread->nest.ops.count);
    for (unsigned cause = 0; cause < PL_PAUSE_COUNT; cause++)
        if (call->pauses[cause])
            PL_SCRIBE(scribe, pl_put_pause(out, cause, call->pauses[cause]));
    if (mishap != PL_OP_UNFINISHED)
        pl_scribe_leave(scribe, thread->time, pl_is_mishap((uint8_t)mishap) ? (uint8_t)mishap : 0);
}

PL_ON_EVENT(Leave, OTF2_RegionRef region PL_UNUSED)
{
    struct pl_otf2_thread *thread = pl_reach_event(context, ticks);
    struct pl_nest *nest = &thread->nest;
    if (!nest->open.count)
        return OTF2_CALLBACK_SUCCESS;
    struct own_attributes own = read_attributes(thread, attributes);
    struct pl_open_slice slice = nest->open.at[--nest->open.count];
    if (slice.sort == PL_SLICE_CALL) {
        if (!thread->own_call.is_counted)
            write_call(thread, own.at[PL_ATTRIBUTE_MISHAP]);
        thread->own_call.is_open = false;
        nest->ops.count = 0;
    } else if (slice.sort == PL_SLICE_SCOPE && own.at[PL_ATTRIBUTE_SITE] && !has_stopped(thread)) {
        mark_scope(thread, &own, &slice, pl_nest_path(nest));
    }
    return OTF2_CALLBACK_SUCCESS;
}

static void add_polls(struct pl_otf2_thread *thread, const struct own_attributes *own,
                      uint64_t count)
{
    struct pl_scribe *scribe = &thread->nest.scribe;
    uint64_t fields[sizeof(struct pl_polls) / sizeof(uint64_t)] = {thread->own_call.site, count};
    for (unsigned i = 2; i < PL_COUNT(fields); i++) {
        uint64_t value = own->at[PL_ATTRIBUTE_POLLS + i - 2];
        fields[i] = i <= 4 ? (uint64_t)pl_time_at(thread->catalogue, value) : value;
    }
    memcpy(PL_APPEND(thread->polls), fields, sizeof fields);
    if (own->at[PL_ATTRIBUTE_MORE_POLLS] && thread->polls.count < PL_MAX_POLL_SITES)
        return;
    PL_SCRIBE(scribe,
              pl_put_polls(out, thread->polls.at, thread->polls.count, (uint64_t)scribe->time));
    thread->polls.count = 0;
}

static void add_to_call(struct pl_otf2_thread *thread, uint32_t parameter, uint64_t value,
                        const OTF2_AttributeList *attributes)
{
    struct pl_own_call *call = &thread->own_call;
    struct own_attributes own = read_attributes(thread, attributes);
    call->is_counted |= parameter == PL_PARAMETER_POLLS || parameter == PL_PARAMETER_TALLY;
    if (parameter < PL_PAUSE_COUNT) {
        call->pauses[parameter] += value;
    } else if (parameter == PL_PARAMETER_POLLS) {
        add_polls(thread, &own, value);
    } else if (parameter == PL_PARAMETER_TALLY) {
        struct pl_op op = op_of(thread, &own);
        PL_SCRIBE(&thread->nest.scribe, op.code ? pl_put_buffered(out, call->site, value, &op)
                                                : pl_put_tally(out, call->site, value));
    } else {
        pl_take_own_operation(thread, attributes);
    }
}

PL_ON_EVENT(ParameterUnsignedInt, OTF2_ParameterRef id, uint64_t value)
{
    struct pl_otf2_thread *thread = pl_reach_event(context, ticks);
    struct pl_scribe *scribe = &thread->nest.scribe;
    const struct pl_entry *entry = pl_look_up(thread->catalogue, PL_PARAMETER, id);
    uint32_t parameter = entry ? entry->meaning - 1 : PL_NONE;
    if (parameter == PL_NONE || has_stopped(thread))
        thread->used--;
    else if (thread->own_call.is_open)
        add_to_call(thread, parameter, value, attributes);
    else if (parameter < PL_PAUSE_COUNT)
        PL_SCRIBE(scribe, pl_put_pause(out, parameter, value));
    else if (parameter <= PL_PARAMETER_SLEEP)
        pl_scribe_sighting(scribe,
                           parameter == PL_PARAMETER_SAMPLE ? PL_RECORD_SAMPLE : PL_RECORD_SLEEP,
                           pl_nest_path(&thread->nest), pl_line_in(thread->catalogue, attributes),
                           thread->time, value);
    return OTF2_CALLBACK_SUCCESS;
}

void pl_use_own_events(OTF2_EvtReaderCallbacks *callbacks)
{
    PL_USE_EVENT(Enter), PL_USE_EVENT(Leave), PL_USE_EVENT(ParameterUnsignedInt);
}

void pl_define_own_costs(struct pl_otf2_process *process, const struct pl_entry *entry)
{
    enum {
        PERIOD_NS = 1000000
    };
    static const enum pl_figure figures[] = {PL_FIGURE_COST_INSIDE_CALL,
                                             PL_FIGURE_COST_OUTSIDE_CALL, PL_FIGURE_COST_OF_POLL,
                                             PL_FIGURE_COST_OF_SAMPLE, PL_FIGURE_COST_OF_PROBE};
    struct pl_draft *draft = process->catalogue->draft;
    int64_t numbers[PL_COUNT(figures)];
    pl_read_numbers(pl_property_of(process->catalogue, entry, PL_COSTS_PROPERTY), PL_COUNT(figures),
                    numbers);
    PL_ADD_RECORD(&draft->definitions, pl_put_figure(out, PL_FIGURE_SAMPLE_PERIOD_NS, PERIOD_NS));
    for (size_t i = 0; i < PL_COUNT(figures); i++) {
        uint64_t millionths = (uint64_t)PL_MAX(numbers[i], 0);
        PL_ADD_RECORD(&draft->definitions, pl_put_figure(out, figures[i],
                                                         figures[i] == PL_FIGURE_COST_OF_SAMPLE
                                                             ? millionths * 1000
                                                             : (millionths + 500) / 1000));
    }
    pl_read_numbers(pl_property_of(process->catalogue, entry, PL_RANK_PROPERTY), 4, numbers);
    draft->status = (int)PL_MIN(numbers[2], UINT8_MAX);
    draft->gaps[PL_GAP_EXCERPT] = numbers[3] && !draft->all_gaps[PL_GAP_EXCERPT];
}

void pl_define_own_objects(struct pl_otf2_process *process, const struct pl_entry *entry)
{
    struct pl_catalogue *catalogue = process->catalogue;
    struct pl_draft *draft = catalogue->draft;
    PL_EACH (part, entry->parts) {
        const struct pl_entry *property = &catalogue->entries.at[*part];
        const char *name =
            property->sort == PL_PROPERTY ? pl_string_at(catalogue, property->name) : "";
        const char *value = pl_string_at(catalogue, property->a);
        if (pl_starts_with(name, PL_SETTING_PREFIX)) {
            pl_define_property(draft, name + strlen(PL_SETTING_PREFIX), value);
        } else if (pl_equal(name, PL_COMMAND_PROPERTY)) {
            free(draft->command);
            draft->command = pl_copy_text(value);
        } else if (pl_starts_with(name, PL_OBJECT_PROPERTY)) {
            int64_t numbers[3];
            value = pl_read_numbers(value, 3, numbers);
            uint32_t site =
                pl_map_get(&process->own_sites, (uint64_t)numbers[1], (uint64_t)numbers[2]);
            struct pl_object_facts facts = {(uint32_t)numbers[0]};
            if (site != PL_NONE)
                facts = (struct pl_object_facts){facts.number, (uint32_t)numbers[1], site};
            PL_ADD_RECORD(&draft->definitions, pl_put_object(out, &facts, value));
        }
    }
}
