#include "trace/frames.h"

#include "base/text.h"

static struct pl_location describe_script(struct pl_names *names, const char *module, uint32_t line)
{
    char *name;
    uint32_t first_line = (uint32_t)strtoul(module, &name, 10);
    name += *name == ':';
    size_t length = strcspn(name, ":");
    const char *file = pl_names_intern(names, name + length + (name[length] == ':'));
    /* Code that a library generates has a name such as <frozen os>, and no file. */
    bool is_generated = file[0] == '<' && !pl_matches(file, "<stdin> <string>");
    bool is_library = is_generated || strstr(file, "/lib/python") || strstr(file, "/lib64/python");
    return (struct pl_location){pl_names_text(names, pl_names_add_span(names, name, length)),
                                file,
                                file,
                                line,
                                first_line,
                                is_library ? PL_IN_SYSTEM_HEADER : 0};
}

struct pl_location_span pl_frame_locations(const struct pl_frames *frames, uint32_t stack,
                                           const char *callee, struct pl_location *spare)
{
    uint64_t frame = frames->decoder->stacks.at[stack].frame;
    struct pl_symbol_store *symbols = frames->symbols;
    if (frames->at[stack].file != PL_NONE)
        return pl_symbol_lookup(symbols, frames->at[stack].file, pl_frame_address(frame), callee);
    struct pl_names *names = pl_symbol_names(symbols);
    const char *name = frame == PL_FRAME_CUT           ? "(unknown callers)"
                       : frame == PL_FRAME_INTERPRETER ? "(interpreter)"
                                                       : "(generated code)";
    *spare = frames->at[stack].sort == PL_SORT_SCRIPT
                 ? describe_script(names, frames->at[stack].text, (uint32_t)pl_frame_address(frame))
                 : (struct pl_location){.function = pl_names_intern(names, name)};
    return (struct pl_location_span){spare, 1};
}

bool pl_frame_is_in_file(const struct pl_frames *frames, uint32_t stack, const char *file)
{
    struct pl_location spare;
    struct pl_location_span own = pl_frame_locations(frames, stack, NULL, &spare);
    for (size_t i = 0; i < own.count; i++)
        if (own.at[i].file && pl_equal(pl_base_name(own.at[i].file), pl_base_name(file)))
            return true;
    return false;
}

pl_steps pl_frame_steps(const struct pl_frames *frames, uint32_t stack, uint64_t address,
                        const char *callee)
{
    const struct pl_frame *frame = &frames->at[stack];
    struct pl_symbol_store *symbols = frames->symbols;
    struct pl_location spare;
    struct pl_location_span functions =
        frame->file == PL_NONE ? pl_frame_locations(frames, stack, callee, &spare)
                               : pl_symbol_lookup(symbols, frame->file, address, callee);
    pl_steps steps = {0};
    for (size_t i = 0; i < functions.count; i++)
        PL_PUSH(steps, (struct pl_step){functions.at[i]});
    if (!frames->has_loops || frame->file == PL_NONE || frame->owner != PL_CODE_USER)
        return steps;
    struct pl_location_span loops = pl_symbol_lookup(symbols, frame->file, address, PL_LOOPS);
    for (size_t i = 0; i < loops.count && loops.at[i].flags + i < steps.count; i++) {
        size_t place = loops.at[i].flags + i + 1;
        PL_PUSH(steps, (struct pl_step){0});
        memmove(steps.at + place + 1, steps.at + place,
                (steps.count - place - 1) * sizeof *steps.at);
        steps.at[place] = (struct pl_step){loops.at[i], true};
    }
    return steps;
}

size_t pl_steps_outside(const struct pl_frames *frames, uint32_t code, uint32_t region,
                        const pl_steps *steps, uint32_t *line)
{
    uint64_t begun = pl_frame_address(frames->decoder->stacks.at[region].frame);
    pl_steps then = begun ? pl_frame_steps(frames, code, begun, NULL) : (pl_steps){0};
    size_t shared = 1;
    size_t caller = 0;
    for (; shared < PL_MIN(steps->count, then.count); shared++) {
        const struct pl_step *now = &steps->at[shared];
        if (now->location.function != then.at[shared].location.function ||
            (!now->is_loop && steps->at[caller].location.line != then.at[caller].location.line))
            break;
        caller = now->is_loop ? caller : shared;
    }
    *line = then.count ? then.at[caller].location.line : 0;
    PL_RELEASE(then);
    return shared;
}

static void describe_frame(const struct pl_frames *frames, uint32_t stack,
                           const struct pl_process *process, const struct pl_map *files)
{
    struct pl_symbol_store *symbols = frames->symbols;
    uint64_t code = frames->decoder->stacks.at[stack].frame;
    struct pl_frame *frame = &frames->at[stack];
    *frame = (struct pl_frame){pl_map_get(files, pl_frame_module(code), 0), PL_CODE_SYSTEM,
                               code == PL_FRAME_HANDOVER ? PL_SORT_HANDOVER : PL_SORT_CODE};
    const struct pl_module_facts *module =
        pl_find_module(&process->state.definitions, pl_frame_module(code));
    if (frame->file != PL_NONE) {
        struct pl_location spare;
        struct pl_location_span own = pl_frame_locations(frames, stack, NULL, &spare);
        uint32_t flags = own.count ? own.at[0].flags : 0;
        bool is_imported = module && pl_equal(module->path, PL_IMPORTED_CODE);
        frame->owner = flags & PL_IN_RUNTIME ? PL_CODE_RUNTIME
                       : is_imported && flags & PL_IN_SYSTEM_HEADER
                           ? PL_CODE_SYSTEM
                           : pl_symbol_file_owner(symbols, frame->file);
    } else if (module) {
        frame->sort = pl_equal(module->build_id, PL_REGION_MODULE)   ? PL_SORT_REGION
                      : pl_equal(module->build_id, PL_SCRIPT_MODULE) ? PL_SORT_SCRIPT
                                                                     : PL_SORT_SOURCE_LINE;
        frame->owner = frame->sort == PL_SORT_SCRIPT ? PL_CODE_USER : PL_CODE_SYSTEM;
        frame->text = pl_names_intern(pl_symbol_names(symbols), module->path);
    }
}

void pl_frames_init(struct pl_frames *frames, struct pl_symbol_store *symbols,
                    const struct pl_run_thread *thread, const struct pl_map *files)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    *frames =
        (struct pl_frames){symbols, decoder, pl_alloc(decoder->stacks.count, sizeof *frames->at)};
    for (uint32_t stack = 0; stack < decoder->stacks.count; stack++)
        describe_frame(frames, stack, thread->process, files);
}

void pl_frames_deinit(struct pl_frames *frames)
{
    free(frames->at);
}
