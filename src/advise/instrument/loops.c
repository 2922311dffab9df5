/* What the code alone says of each loop: its counter, its exits, and what it does with variables.
 */
#include <llvm-c/DebugInfo.h>

#include "advise/instrument/calls.h"
#include "advise/instrument/study.h"
#include "base/text.h"

enum {
    DEEPEST_EXPRESSION = 16,
    LARGEST_REDUCED_ARRAY = 256 << 10
};

struct planner {
    struct pl_study *study;
    uint32_t loop;
    struct pl_loop_plan *plan;
    const struct pl_block_facts *header;
    const struct pl_block_facts *test; /* the header, or what follows its calls that may throw */
    bool is_for;                       /* as C writes it */
    bool has_calls;
    LLVMValueRef counter; /* its address */
};

/* What the loop does with one variable. */
struct usage {
    uint32_t mentions, stores, in_updates;
    LLVMValueRef store;
};

static bool is_inside(const struct planner *planner, LLVMValueRef instruction)
{
    return pl_is_in_loop(&planner->study->flow, pl_block_of(&planner->study->flow, instruction),
                         planner->loop);
}

static bool is_stored_inside(const struct planner *planner, LLVMValueRef address)
{
    PL_EACH_USE (use, address)
        if (pl_opcode(LLVMGetUser(use)) == LLVMStore && is_inside(planner, LLVMGetUser(use)))
            return true;
    return false;
}

/* What is read from memory counts too: if the loop changes that, the run shows a dependence. */
static bool is_invariant(const struct planner *planner, LLVMValueRef value, int depth)
{
    if (!is_inside(planner, value))
        return !is_stored_inside(planner, value) ||
               LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMPointerTypeKind;
    if (!depth || pl_opcode(value) == LLVMPHI)
        return false;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(value) - pl_is_call(value); i++)
        if (!is_invariant(planner, LLVMGetOperand(value, i), depth - 1))
            return false;
    return true;
}

/* For `old + step` with whole numbers or a pointer: the old value, or NULL. A step that is no
 * constant gives 0. */
static LLVMValueRef find_increment(const struct planner *planner, LLVMValueRef value, unsigned side,
                                   int32_t *step)
{
    value = pl_without_casts(value);
    LLVMOpcode code = pl_opcode(value);
    if ((code != LLVMAdd && (side || (code != LLVMSub && code != LLVMGetElementPtr))) ||
        LLVMGetNumOperands(value) != 2 ||
        !is_invariant(planner, LLVMGetOperand(value, !side), DEEPEST_EXPRESSION))
        return NULL;
    LLVMValueRef by = LLVMGetOperand(value, !side);
    *step = LLVMIsAConstantInt(by)
                ? (int32_t)LLVMConstIntGetSExtValue(by) * (code == LLVMSub ? -1 : 1)
                : 0;
    return pl_without_casts(LLVMGetOperand(value, side));
}

/* The load of the old value, if the store makes its variable an induction variable. */
static LLVMValueRef find_induction(const struct planner *planner, const struct usage *usage,
                                   int32_t *step)
{
    const struct pl_flow *flow = &planner->study->flow;
    if (usage->stores != 1 ||
        !pl_is_in_each_iteration(flow, pl_block_of(flow, usage->store), planner->loop))
        return NULL;
    for (unsigned side = 0; side < 2; side++) {
        LLVMValueRef old = find_increment(planner, LLVMGetOperand(usage->store, 0), side, step);
        if (pl_opcode(old) == LLVMLoad && LLVMGetOperand(old, 0) == LLVMGetOperand(usage->store, 1))
            return old;
    }
    return NULL;
}

/* flang counts a DO loop in phis, and stores one into the variable as each iteration begins. */
static void plan_phis(struct planner *planner)
{
    PL_EACH_INSTRUCTION (phi, planner->header->block) {
        if (pl_opcode(phi) != LLVMPHI)
            break;
        LLVMValueRef store = NULL;
        PL_EACH_USE (use, phi)
            if (pl_opcode(LLVMGetUser(use)) == LLVMStore && is_inside(planner, LLVMGetUser(use)))
                store = LLVMGetUser(use);
        const struct pl_variable *variable =
            store ? pl_variable_at(planner->study, LLVMGetOperand(store, 1)) : NULL;
        bool is_induction = variable && *variable->name;
        planner->counter = is_induction ? variable->address : planner->counter;
        int32_t step;
        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
            is_induction |= find_increment(planner, LLVMGetIncomingValue(phi, i), 0, &step) == phi;
        if (is_induction)
            pl_set_role(planner->study, phi, (struct pl_role){PL_ROLE_INDUCTION});
    }
}

static bool is_iterator(const struct pl_variable *variable)
{
    LLVMTypeRef type =
        pl_opcode(variable->address) == LLVMAlloca ? LLVMGetAllocatedType(variable->address) : NULL;
    const char *name =
        type && LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
    return name && strstr(name, "__normal_iterator");
}

static void count_mention(const struct planner *planner, LLVMValueRef instruction, unsigned number,
                          struct usage *usages)
{
    const struct pl_study *study = planner->study;
    LLVMValueRef operand = LLVMGetOperand(instruction, number);
    const struct pl_variable *variable = pl_variable_at(study, operand);
    variable = variable ? variable : pl_variable_at(study, pl_base_of(operand));
    if (!variable || pl_opcode(instruction) == LLVMGetElementPtr)
        return;
    struct usage *usage = &usages[variable - study->variables.at];
    usage->mentions++;
    usage->in_updates += pl_role_of(study, instruction).sort != PL_ROLE_NONE;
    if (pl_opcode(instruction) == LLVMStore && number == 1) {
        usage->stores++;
        usage->store = instruction;
    }
}

static bool ends_program(const struct pl_flow *flow, uint32_t number)
{
    for (int steps = 0; steps < DEEPEST_EXPRESSION && flow->blocks.at[number].successors.count == 1;
         steps++)
        number = flow->blocks.at[number].successors.at[0];
    LLVMValueRef end = LLVMGetBasicBlockTerminator(flow->blocks.at[number].block);
    LLVMValueRef last = LLVMGetPreviousInstruction(end);
    return pl_opcode(end) == LLVMUnreachable &&
           !pl_matches(last ? pl_callee_of(last) : "",
                       "longjmp _longjmp siglongjmp __longjmp_chk __cxa_throw");
}

static void survey(struct planner *planner, struct usage *usages)
{
    const struct pl_flow *flow = &planner->study->flow;
    struct pl_loop_plan *plan = planner->plan;
    PL_EACH (block, flow->blocks) {
        if (!pl_is_in_loop(flow, (uint32_t)(block - flow->blocks.at), planner->loop))
            continue;
        PL_EACH_INSTRUCTION (instruction, block->block) {
            if (pl_starts_with(pl_callee_of(instruction), "llvm.dbg."))
                continue;
            planner->has_calls |=
                pl_is_call(instruction) && !pl_effects_of(pl_callee_of(instruction));
            for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++)
                count_mention(planner, instruction, i, usages);
            uint32_t line = pl_line_of(instruction);
            if (line &&
                (!plan->place || (line < plan->line && !planner->is_for && !planner->counter))) {
                plan->place = instruction;
                plan->line = line;
            }
            plan->last_line = PL_MAX(plan->last_line, line);
        }
        LLVMValueRef end = LLVMGetBasicBlockTerminator(block->block);
        PL_EACH (next, block->successors)
            if (block != planner->test && pl_opcode(end) != LLVMInvoke &&
                !pl_is_in_loop(flow, *next, planner->loop) && !ends_program(flow, *next) &&
                !plan->exit_line)
                plan->exit_line = PL_MAX(pl_line_of(end), 1);
    }
}

/* flang stores a counter's last value in the block after its loop. That store does not count. */
static bool is_live_past_store(const struct pl_flow *flow, const struct pl_variable *variable,
                               uint32_t block)
{
    PL_EACH_USE (use, variable->address)
        if (pl_opcode(LLVMGetUser(use)) == LLVMLoad && pl_block_of(flow, LLVMGetUser(use)) == block)
            return true;
    PL_EACH (next, flow->blocks.at[block].successors)
        if (variable->is_live.at[*next])
            return true;
    return false;
}

static bool is_live_after(const struct planner *planner, const struct pl_variable *variable,
                          bool is_do_variable)
{
    const struct pl_flow *flow = &planner->study->flow;
    for (uint32_t i = 0; i < flow->blocks.count; i++)
        PL_EACH (next, flow->blocks.at[i].successors)
            if (pl_is_in_loop(flow, i, planner->loop) &&
                !pl_is_in_loop(flow, *next, planner->loop) &&
                (variable->is_live.at[*next] ||
                 (is_do_variable && is_live_past_store(flow, variable, *next))))
                return true;
    return false;
}

/* For a variable whose address gets out, any load outside the loops that set it may be such a use.
 */
static bool is_used_after(const struct planner *planner, const struct pl_variable *variable)
{
    const struct pl_flow *flow = &planner->study->flow;
    if (!variable->escapes)
        return is_live_after(planner, variable, planner->study->unit->language & PL_IS_FORTRAN);
    if (pl_opcode(variable->address) != LLVMAlloca)
        return true;
    PL_EACH_USE (use, variable->address) {
        uint32_t block = pl_block_of(flow, LLVMGetUser(use));
        if (block != PL_NONE && pl_opcode(LLVMGetUser(use)) != LLVMStore &&
            !is_inside(planner, LLVMGetUser(use)) &&
            flow->blocks.at[block].loop == flow->loops.at[planner->loop].parent)
            return true;
    }
    return false;
}

/* Whether the header leaves the loop by comparing the variable with something that stays the same.
 */
static bool is_tested(const struct planner *planner, LLVMValueRef address, int32_t step)
{
    LLVMValueRef end = LLVMGetBasicBlockTerminator(planner->test->block);
    LLVMValueRef test =
        pl_opcode(end) == LLVMBr && LLVMIsConditional(end) ? LLVMGetCondition(end) : NULL;
    for (unsigned side = 0; side < 2 && pl_opcode(test) == LLVMICmp; side++) {
        LLVMValueRef own = pl_without_casts(LLVMGetOperand(test, side));
        LLVMValueRef shifted = find_increment(planner, own, 0, &(int32_t){0});
        own = shifted ? shifted : own;
        if (pl_opcode(own) != LLVMLoad || LLVMGetOperand(own, 0) != address ||
            !is_invariant(planner, LLVMGetOperand(test, !side), DEEPEST_EXPRESSION))
            continue;
        if (shifted || (LLVMGetICmpPredicate(test) == LLVMIntNE && abs(step) != 1))
            planner->plan->flags |= PL_NEEDS_REWRITE;
        return true;
    }
    return pl_is_call(test) && LLVMGetNumArgOperands(test) == 2 &&
           LLVMGetOperand(test, 0) == address;
}

static bool is_in_for_statement(LLVMValueRef instruction)
{
    return pl_starts_with(LLVMGetBasicBlockName(LLVMGetInstructionParent(instruction)), "for.inc");
}

/* Whether the first part of a `for` sets the counter and nothing else. The branch into the loop has
 * the place where that part begins. */
static bool is_set_in_heading(const struct planner *planner, const struct pl_variable *counter)
{
    LLVMValueRef branch = LLVMGetBasicBlockTerminator(
        planner->study->flow.blocks.at[planner->header->dominator].block);
    unsigned own = 0;
    unsigned others = 0;
    for (LLVMValueRef each = branch; each; each = LLVMGetPreviousInstruction(each))
        if (pl_opcode(each) == LLVMStore && pl_line_of(each) == pl_line_of(branch) &&
            LLVMGetDebugLocColumn(each) >= LLVMGetDebugLocColumn(branch))
            ++*(LLVMGetOperand(each, 1) == counter->address ? &own : &others);
    return (own && !others) || pl_starts_with(counter->name, "__");
}

static bool plan_induction(struct planner *planner, const struct pl_variable *variable,
                           const struct usage *usage, struct pl_loop_member *member)
{
    LLVMValueRef old = variable->is_scalar ? find_induction(planner, usage, &member->step) : NULL;
    bool is_counter = !planner->counter && (old || is_iterator(variable)) &&
                      is_tested(planner, variable->address, member->step);
    bool is_global = pl_opcode(variable->address) != LLVMAlloca;
    bool is_only_counted = usage->mentions == usage->in_updates && !is_counter;
    if (is_counter ? is_global && planner->has_calls
                   : !old || !member->step || variable->escapes || is_only_counted)
        return false;
    member->flags = is_counter ? PL_IS_COUNTER : PL_IS_LINEAR;
    planner->counter = is_counter ? variable->address : planner->counter;
    if (!old) {
        member->flags |= PL_IS_INNER;
        return true;
    }
    if (is_counter != is_in_for_statement(usage->store) ||
        (is_counter && !(planner->is_for && is_set_in_heading(planner, variable))))
        planner->plan->flags |= PL_NEEDS_REWRITE;
    pl_set_role(planner->study, old,
                (struct pl_role){variable->escapes ? PL_ROLE_SKIPPED : PL_ROLE_NONE});
    pl_set_role(planner->study, usage->store, (struct pl_role){PL_ROLE_INDUCTION});
    return true;
}

static void plan_member(struct planner *planner, uint32_t number, const struct usage *usage)
{
    struct pl_study *study = planner->study;
    struct pl_variable *variable = &study->variables.at[number];
    struct pl_loop_member member = {number};
    bool is_inner =
        !*variable->name || pl_is_in_loop(&study->flow, variable->declared, planner->loop);
    if (variable->address == planner->counter)
        member.flags = PL_IS_COUNTER;
    else if (!is_inner)
        plan_induction(planner, variable, usage, &member);
    if (member.flags & PL_IS_COUNTER && !(member.flags & PL_IS_INNER) &&
        is_used_after(planner, variable))
        member.flags |= PL_IS_LIVE;
    if (!variable->escapes && usage->stores && !member.flags && !is_inner &&
        planner->plan->is_followed)
        variable->is_tracked |= variable->is_live.at[study->flow.loops.at[planner->loop].header] ||
                                is_live_after(planner, variable, false);
    bool is_aliased = variable->is_aliased || (variable->is_hosted && planner->has_calls) ||
                      variable->static_line > planner->plan->line;
    member.flags |= (is_inner ? PL_IS_INNER : 0) | (variable->is_scalar ? 0 : PL_IS_ARRAY) |
                    (is_aliased ? PL_IS_ALIASED : 0) |
                    (variable->is_descriptor && !is_inner ? PL_IS_ALLOCATABLE : 0);
    if (variable->is_array && variable->size <= LARGEST_REDUCED_ARRAY &&
        usage->mentions == usage->in_updates)
        member.flags |= PL_IS_ONLY_UPDATED;
    if (variable->escapes || usage->stores)
        PL_PUSH(planner->plan->members, member);
}

static void plan_loop(struct pl_study *study, uint32_t loop)
{
    const struct pl_natural_loop *natural = &study->flow.loops.at[loop];
    struct planner planner = {study, loop, &study->loops.at[loop],
                              &study->flow.blocks.at[natural->header]};
    struct pl_loop_plan *plan = planner.plan;
    PL_AUTO_FREE struct usage *usages = pl_alloc(study->variables.count, sizeof *usages);
    planner.is_for = pl_starts_with(LLVMGetBasicBlockName(planner.header->block), "for.cond");
    planner.test = planner.header;
    for (LLVMValueRef end;
         pl_opcode(end = LLVMGetBasicBlockTerminator(planner.test->block)) == LLVMInvoke;) {
        const struct pl_block_facts *next =
            &study->flow.blocks.at[pl_block_number(&study->flow, LLVMGetNormalDest(end))];
        if (next->predecessors.count != 1)
            break;
        planner.test = next;
    }
    plan_phis(&planner);
    /* The others with phis are the compiler's, for a statement on whole arrays. */
    plan->is_followed =
        !study->is_in_header &&
        (planner.counter || pl_opcode(LLVMGetFirstInstruction(planner.header->block)) != LLVMPHI);
    survey(&planner, usages);
    plan->is_followed &= plan->place != NULL;
    plan->depth = (natural->parent == PL_NONE ? 0 : study->loops.at[natural->parent].depth) +
                  plan->is_followed;
    for (uint32_t i = 0; i < study->variables.count; i++)
        if (usages[i].mentions)
            plan_member(&planner, i, &usages[i]);
    plan->flags |= study->unit->language | (planner.counter ? PL_IS_COUNTED : 0);
}

void pl_plan_loops(struct pl_study *study)
{
    PL_EXTEND(study->loops, study->flow.loops.count);
    for (uint32_t loop = 0; loop < study->loops.count; loop++)
        plan_loop(study, loop);
}
