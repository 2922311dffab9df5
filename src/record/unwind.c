#include "record/unwind.h"

#include <sys/auxv.h>

#include "base/hash.h"
#include "record/process.h"
#include "record/scripts.h"

struct walk {
    struct pl_unwinder *unwinder;
    uintptr_t wrapper;
    uintptr_t values[PL_REGISTER_COUNT];
    uintptr_t origins[PL_REGISTER_COUNT]; /* the slot that a value was read from, or 0 */
    uintptr_t readable_page;
    bool interrupted; /* the instruction pointer is exact, and no return address */
};

static const uint8_t CONTEXT_REGISTERS[PL_REGISTER_COUNT] = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

static bool read_slot(struct walk *walk, uintptr_t slot, uintptr_t *out)
{
    if (slot % sizeof slot || (slot / PL_PAGE != walk->readable_page && !pl_is_readable(slot)))
        return false;
    walk->readable_page = slot / PL_PAGE;
    *out = *(const uintptr_t *)slot;
    return true;
}

static bool beyond_wrapper(const struct walk *walk)
{
    return walk->unwinder->met_wrapper;
}

static void depend_on(struct walk *walk, uintptr_t slot, uintptr_t value)
{
    struct pl_unwinder *unwinder = walk->unwinder;
    if (!beyond_wrapper(walk))
        return;
    /* Of the wrapper's own frame, only the saved frame pointer is in place at every call. */
    bool fleeting = slot < walk->wrapper && walk->wrapper - slot < 16 * (uintptr_t)PL_PAGE;
    if (!slot || fleeting || unwinder->check_count == PL_MAX_CHECKS)
        unwinder->checkable = false;
    else
        unwinder->checks[unwinder->check_count++] =
            (struct pl_slot_check){(const uintptr_t *)slot, value};
}

static bool load_register(struct walk *walk, unsigned number, uintptr_t slot)
{
    walk->origins[number] = slot;
    return read_slot(walk, slot, &walk->values[number]);
}

static bool step_over_signal(struct walk *walk)
{
    uintptr_t saved = walk->values[PL_REGISTER_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
    for (unsigned number = 0; number < PL_REGISTER_COUNT; number++)
        if (!load_register(walk, number, saved + CONTEXT_REGISTERS[number] * sizeof(greg_t)))
            return false;
    depend_on(walk, walk->origins[PL_REGISTER_IP], walk->values[PL_REGISTER_IP]);
    depend_on(walk, walk->origins[PL_REGISTER_SP], walk->values[PL_REGISTER_SP]);
    walk->interrupted = true;
    return true;
}

static bool find_frame_address(struct walk *walk, const struct pl_frame_rule *rule, uintptr_t *out)
{
    /* A frame of variable size leaves stale return addresses below it that may still match. Its
     * base register does not. */
    if (rule->base != PL_REGISTER_SP)
        depend_on(walk, walk->origins[rule->base], walk->values[rule->base]);
    *out = walk->values[rule->base] + (uintptr_t)(intptr_t)rule->offset;
    if (rule->form == PL_FRAME_PLT && walk->values[PL_REGISTER_IP] % 16 >= rule->addend)
        *out += sizeof(uintptr_t);
    if (rule->form == PL_FRAME_INDIRECT) {
        uintptr_t slot = *out;
        if (!read_slot(walk, slot, out))
            return false;
        depend_on(walk, slot, *out);
        *out += rule->addend;
    }
    return *out > walk->values[PL_REGISTER_SP];
}

/* The code that the compiler adds to each library, to run its constructors and destructors, has no
 * unwind tables. But the loader calls it, and it puts two words at most on the stack. */
static bool step_to_loader(struct walk *walk)
{
    uintptr_t loader = getauxval(AT_BASE);
    for (size_t words = 0; loader && words <= 2; words++) {
        uintptr_t slot = walk->values[PL_REGISTER_SP] + words * sizeof slot;
        struct pl_module module;
        if (!load_register(walk, PL_REGISTER_IP, slot))
            return false;
        if (!pl_module_at(walk->values[PL_REGISTER_IP], &module) || module.bias != loader)
            continue;
        walk->values[PL_REGISTER_SP] = slot + sizeof slot;
        walk->unwinder->checkable = walk->interrupted = false;
        uintptr_t below = slot - sizeof slot;
        return walk->values[PL_REGISTER_BP] != below || load_register(walk, PL_REGISTER_BP, below);
    }
    return false;
}

static bool step(struct walk *walk, const struct pl_frame_rule *rule)
{
    if (rule->form == PL_FRAME_SIGNAL)
        return step_over_signal(walk);
    if (rule->form == PL_FRAME_UNKNOWN)
        return step_to_loader(walk);
    uintptr_t frame_address;
    if (!find_frame_address(walk, rule, &frame_address))
        return false;
    bool is_wrapper = frame_address == walk->wrapper + 2 * sizeof(uintptr_t) &&
                      pl_is_own_or_adopted(walk->values[PL_REGISTER_IP]);
    uintptr_t bp = walk->values[PL_REGISTER_BP];
    for (unsigned i = 0; i < PL_KEPT_REGISTERS; i++) {
        uintptr_t base = rule->from_bp >> i & 1 ? bp : frame_address;
        if (rule->is_saved >> i & 1 &&
            !load_register(walk, pl_kept_registers[i], base + (uintptr_t)(intptr_t)rule->saved[i]))
            return false;
    }
    depend_on(walk, walk->origins[PL_REGISTER_IP], walk->values[PL_REGISTER_IP]);
    walk->unwinder->met_wrapper |= is_wrapper;
    walk->values[PL_REGISTER_SP] = frame_address;
    walk->interrupted = false;
    return true;
}

/* NULL if no code is at the address. */
static const struct pl_cached_rule *find_rule(struct pl_unwinder *unwinder, uintptr_t address)
{
    struct pl_cached_rule *cached =
        &unwinder->rules[(address * PL_GOLDEN_RATIO >> 32) % PL_CACHED_RULES];
    uint32_t epoch = pl_recorder.code_epoch;
    if (cached->address == address && cached->epoch == epoch)
        return cached;
    struct pl_module module;
    if (!pl_module_at(address, &module))
        return NULL;
    *cached = (struct pl_cached_rule){
        .address = address,
        .frame = module.number ? pl_frame(module.number, address - module.bias) : 0,
        .epoch = epoch,
        .rule = pl_frame_rule_at(&module, address)};
    /* The loader's entry, from which libraries' constructors run, has no unwind table. */
    if (cached->rule.form == PL_FRAME_UNKNOWN && module.bias && module.bias == getauxval(AT_BASE))
        cached->rule.form = PL_FRAME_OUTERMOST;
    return cached;
}

static bool reaches_origin(const struct walk *walk)
{
    const struct pl_origin *origin = &walk->unwinder->origin;
    return origin->context && walk->values[PL_REGISTER_SP] > *origin->limit;
}

static void add_origin(struct walk *walk)
{
    struct pl_unwinder *unwinder = walk->unwinder;
    const struct pl_context *context = unwinder->origin.context;
    depend_on(walk, (uintptr_t)&unwinder->origin.context, (uintptr_t)context);
    if (unwinder->depth + context->depth >= PL_MAX_FRAMES)
        return;
    unwinder->frames[unwinder->depth++] = PL_FRAME_HANDOVER;
    for (size_t i = 0; i < context->depth; i++)
        unwinder->frames[unwinder->depth++] = context->frames[i];
    unwinder->complete = true;
}

/* Callers' frames are the same as when the region began; its own function has moved on. */
static void add_region(struct pl_unwinder *unwinder, struct pl_open_region *region)
{
    const struct pl_context *then = region->begun_at;
    uint64_t *frames = unwinder->frames;
    size_t depth = unwinder->depth;
    size_t both = PL_MIN(depth, then->depth);
    size_t outside = 0;
    while (outside + 1 < both &&
           frames[depth - 1 - outside] == then->frames[then->depth - 1 - outside])
        outside++;
    outside += outside < both;
    if (unwinder->complete)
        region->outside = (uint32_t)outside;
    uint64_t begun = outside ? then->frames[then->depth - outside] : 0;
    bool is_same_file =
        outside && pl_frame_module(begun) == pl_frame_module(frames[depth - outside]);
    /* Regions that began earlier in the same function lie outside this one. */
    for (const struct pl_open_region *earlier = unwinder->regions.at; earlier < region; earlier++)
        outside +=
            outside < depth && pl_frame_module(frames[depth - 1 - outside]) == earlier->module;
    size_t place = depth - outside;
    bool is_in_origin = place && pl_frame_module(frames[place - 1]) == region->module;
    if (depth == PL_MAX_FRAMES || is_in_origin ||
        (outside && pl_frame_module(frames[place]) == region->module))
        return;
    for (size_t i = unwinder->depth++; i > place; i--)
        frames[i] = frames[i - 1];
    frames[place] = pl_frame(region->module, is_same_file ? begun : 0);
}

/* The interpreter's own frames, and all outside them, give way to those of its script. */
static void add_script(struct walk *walk)
{
    struct pl_unwinder *unwinder = walk->unwinder;
    uintptr_t key;
    size_t added = pl_script_frames(unwinder->frames + unwinder->depth,
                                    PL_MAX_FRAMES - 1 - unwinder->depth, &key);
    depend_on(walk, (uintptr_t)&unwinder->script_key, key);
    unwinder->depth += added;
    if (!added)
        unwinder->frames[unwinder->depth++] = PL_FRAME_INTERPRETER;
    unwinder->complete = true;
}

static void walk_stack(struct walk *walk)
{
    struct pl_unwinder *unwinder = walk->unwinder;
    unwinder->depth = unwinder->check_count = 0;
    unwinder->complete = unwinder->met_wrapper = false;
    unwinder->checkable = true;
    for (size_t steps = 0; steps < PL_MAX_FRAMES - 1 && !unwinder->complete; steps++) {
        if (reaches_origin(walk)) {
            add_origin(walk);
            break;
        }
        uintptr_t address = walk->values[PL_REGISTER_IP] - !walk->interrupted;
        if (pl_is_interpreter_code(address)) {
            add_script(walk);
            break;
        }
        const struct pl_cached_rule *found = address ? find_rule(unwinder, address) : NULL;
        if (!found) {
            unwinder->complete = steps && !walk->values[PL_REGISTER_IP];
            break;
        }
        if (!pl_is_own_or_adopted(address) && found->rule.form != PL_FRAME_SIGNAL)
            unwinder->frames[unwinder->depth++] = found->frame;
        unwinder->complete = found->rule.form == PL_FRAME_OUTERMOST;
        if (!unwinder->complete && !step(walk, &found->rule))
            break;
    }
    if (!unwinder->complete)
        unwinder->frames[unwinder->depth++] = PL_FRAME_CUT;
    if (unwinder->regions.key)
        depend_on(walk, (uintptr_t)&unwinder->regions.key, unwinder->regions.key);
    for (size_t i = 0; i < unwinder->regions.count; i++)
        add_region(unwinder, &unwinder->regions.at[i]);
}

/* With no context, the walk starts in the caller, which must not return before it has ended. */
PL_HOT void start_walk(struct walk *walk, struct pl_unwinder *unwinder, const ucontext_t *context,
                       const void *wrapper)
{
    *walk = (struct walk){.unwinder = unwinder,
                          .wrapper = (uintptr_t)wrapper,
                          .readable_page = UINTPTR_MAX,
                          .interrupted = true};
    if (context) {
        for (unsigned number = 0; number < PL_REGISTER_COUNT; number++)
            walk->values[number] = (uintptr_t)context->uc_mcontext.gregs[CONTEXT_REGISTERS[number]];
        return;
    }
    __asm__ volatile("mov %%rbx, 3*8(%0)\n\t"
                     "mov %%rbp, 6*8(%0)\n\t"
                     "mov %%rsp, 7*8(%0)\n\t"
                     "mov %%r12, 12*8(%0)\n\t"
                     "mov %%r13, 13*8(%0)\n\t"
                     "mov %%r14, 14*8(%0)\n\t"
                     "mov %%r15, 15*8(%0)\n\t"
                     "lea 0(%%rip), %%rax\n\t"
                     "mov %%rax, 16*8(%0)"
                     :
                     : "D"(walk->values)
                     : "rax", "memory");
}

void pl_unwind_context(struct pl_unwinder *unwinder, const ucontext_t *context, const void *wrapper)
{
    struct walk walk;
    start_walk(&walk, unwinder, context, wrapper);
    walk_stack(&walk);
}

/* The stack as it is, with no origins, regions or scripts. Fills one of the two lists. */
static size_t list_frames(struct pl_unwinder *unwinder, const ucontext_t *context,
                          uintptr_t *callers, struct pl_program_frame *frames, size_t most)
{
    _Static_assert((int)PL_DWARF_REGISTERS == PL_REGISTER_COUNT, "the same numbers");
    struct walk walk;
    start_walk(&walk, unwinder, context, NULL);
    bool met_wrapper = unwinder->met_wrapper;
    bool checkable = unwinder->checkable;
    unwinder->met_wrapper = false;
    size_t count = 0;
    for (bool goes_on = true; goes_on && count < most;) {
        uintptr_t address = walk.values[PL_REGISTER_IP] - !walk.interrupted;
        const struct pl_cached_rule *found = address ? find_rule(unwinder, address) : NULL;
        if (!found)
            break;
        if (frames) {
            memcpy(frames[count].values, walk.values, sizeof walk.values);
            memcpy(frames[count].slots, walk.origins, sizeof walk.origins);
            frames[count].address = address;
        } else {
            callers[count] = address;
        }
        goes_on = found->rule.form != PL_FRAME_OUTERMOST && step(&walk, &found->rule);
        if (frames)
            frames[count].frame_address = goes_on ? walk.values[PL_REGISTER_SP] : 0;
        count += !pl_is_own_code(address);
    }
    unwinder->met_wrapper = met_wrapper;
    unwinder->checkable = checkable;
    return count;
}

size_t pl_unwind_callers(struct pl_unwinder *unwinder, const ucontext_t *context, uintptr_t *out)
{
    return list_frames(unwinder, context, out, NULL, PL_MOST_CALLERS);
}

size_t pl_unwind_registers(struct pl_unwinder *unwinder, struct pl_program_frame *out)
{
    return list_frames(unwinder, NULL, NULL, out, PL_MOST_STEERED_FRAMES);
}
