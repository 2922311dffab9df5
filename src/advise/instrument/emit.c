/* Adds to a function the code that counts its work, and gives each value its time. */
#include <llvm-c/DebugInfo.h>

#include "advise/instrument/builder.h"
#include "base/text.h"
#include "symbols/source_names.h"

enum {
    SUBPROGRAM_NAME = 2,
    DEEPEST_INDEX = 12,
    LONGEST_ACCESS = 1 << 20
};

struct emitter {
    struct pl_builder builder;
    struct pl_study *study;
    LLVMValueRef depth; /* outside the routine; NULL if it is not followed */
    LLVMValueRef slots;
    pl_values controls; /* by block: when it is known that it is run */
    pl_values phis;
};

static LLVMValueRef constant(LLVMTypeRef type, uint64_t value)
{
    return LLVMConstInt(type, value, false);
}

static bool is_debug_call(LLVMValueRef instruction)
{
    return pl_matches(pl_callee_of(instruction), "llvm.dbg.* llvm.lifetime.* llvm.stack*");
}

static bool only_finds_address(LLVMValueRef value, int depth)
{
    if (pl_opcode(value) == LLVMGetElementPtr)
        return true;
    PL_EACH_USE (use, value)
        if (!depth ||
            !(LLVMIsABinaryOperator(LLVMGetUser(use)) || LLVMIsACastInst(LLVMGetUser(use)) ||
              pl_opcode(LLVMGetUser(use)) == LLVMGetElementPtr) ||
            !only_finds_address(LLVMGetUser(use), depth - 1))
            return false;
    return true;
}

static bool is_tracked(const struct emitter *emitter, LLVMValueRef address)
{
    LLVMValueRef base = pl_base_of(address);
    const struct pl_variable *variable = pl_variable_at(emitter->study, base);
    return variable ? variable->is_tracked : !LLVMIsAGlobalVariable(base);
}

/* PL_COST_COUNT for what is free: finding addresses, and using scalars that could be in registers.
 */
static enum pl_cost_class class_of(const struct emitter *emitter, LLVMValueRef instruction)
{
    LLVMOpcode code = pl_opcode(instruction);
    if (code == LLVMLoad || code == LLVMStore) {
        LLVMValueRef address = LLVMGetOperand(instruction, code == LLVMStore);
        return is_tracked(emitter, address) ? PL_COST_MEMORY : PL_COST_COUNT;
    }
    if (pl_is_call(instruction))
        return is_debug_call(instruction)                                  ? PL_COST_COUNT
               : pl_starts_with(pl_callee_of(instruction), "llvm.fmuladd") ? PL_COST_ARITHMETIC
                                                                           : PL_COST_FUNCTION;
    if (!(LLVMIsABinaryOperator(instruction) || LLVMIsACmpInst(instruction) || code == LLVMFNeg) ||
        only_finds_address(instruction, DEEPEST_INDEX))
        return PL_COST_COUNT;
    return code >= LLVMUDiv && code <= LLVMFRem ? PL_COST_DIVIDE : PL_COST_ARITHMETIC;
}

static void count_work(struct emitter *emitter, const pl_values *instructions)
{
    struct pl_builder *builder = &emitter->builder;
    uint64_t counts[PL_COST_COUNT + 1] = {0};
    PL_EACH (instruction, *instructions)
        counts[class_of(emitter, *instruction)]++;
    LLVMValueRef work = NULL;
    for (size_t class = 0; class < PL_COST_COUNT; class ++) {
        if (!counts[class])
            continue;
        LLVMValueRef weight =
            pl_get_field(builder, PL_FIELD(weights) + class * sizeof(uint64_t), builder->i64);
        work = LLVMBuildAdd(
            builder->ir, work ? work : pl_get_field(builder, PL_FIELD(work), builder->i64),
            LLVMBuildMul(builder->ir, weight, constant(builder->i64, counts[class]), ""), "");
    }
    if (work)
        pl_set_field(builder, PL_FIELD(work), work);
}

/* Of a descriptor, only the address of the data is followed. */
static uint64_t size_of(const struct emitter *emitter, LLVMTypeRef type)
{
    uint64_t size = pl_is_descriptor(type) ? sizeof(void *)
                                           : LLVMABISizeOfType(emitter->study->unit->layout, type);
    return PL_MIN(size, LONGEST_ACCESS);
}

/* A further load in the same block would tell the runtime nothing. */
static void remember(struct pl_variable *variable, LLVMValueRef instruction, LLVMValueRef time)
{
    if (variable && !variable->escapes) {
        variable->seen_in = time ? LLVMGetInstructionParent(instruction) : NULL;
        variable->seen_time = time;
    }
}

static LLVMValueRef emit_load(struct emitter *emitter, LLVMValueRef instruction,
                              LLVMValueRef address, LLVMTypeRef type)
{
    struct pl_builder *builder = &emitter->builder;
    struct pl_variable *variable = pl_variable_at(emitter->study, address);
    if (variable && variable->time)
        return LLVMBuildLoad2(builder->ir, builder->times, variable->time, "");
    if (variable && variable->seen_in == LLVMGetInstructionParent(instruction))
        return variable->seen_time;
    if (!is_tracked(emitter, address) || !size_of(emitter, type) ||
        pl_role_of(emitter->study, instruction).sort == PL_ROLE_SKIPPED)
        return pl_time_of(builder, address);
    LLVMValueRef place =
        PL_HOOK(builder, load, builder->pointer, address,
                pl_add_site(builder, instruction, address, 0, size_of(emitter, type)));
    LLVMValueRef time = LLVMBuildLoad2(builder->ir, builder->times, place, "");
    LLVMSetAlignment(time, _Alignof(struct pl_times));
    remember(variable, instruction, time);
    return pl_later(builder, time, pl_time_of(builder, address));
}

static void emit_store(struct emitter *emitter, LLVMValueRef instruction, LLVMValueRef address,
                       LLVMValueRef value, LLVMValueRef control)
{
    struct pl_builder *builder = &emitter->builder;
    struct pl_variable *variable = pl_variable_at(emitter->study, address);
    struct pl_role role = pl_role_of(emitter->study, instruction);
    remember(variable, instruction, NULL);
    if (role.sort == PL_ROLE_INDUCTION)
        return;
    LLVMValueRef time = pl_later(
        builder, pl_later(builder, pl_time_of(builder, value), pl_time_of(builder, address)),
        control);
    uint64_t size = size_of(emitter, LLVMTypeOf(value));
    if (variable && variable->time) {
        if (pl_opcode(instruction) == LLVMStore)
            LLVMBuildStore(builder->ir, pl_or_earliest(builder, time), variable->time);
        return;
    }
    if (!is_tracked(emitter, address) || !size || role.sort == PL_ROLE_SKIPPED)
        return;
    pl_set_time(builder, PL_FIELD(operand), time);
    if (role.sort == PL_ROLE_NONE && variable && !variable->escapes)
        remember(
            variable, instruction,
            pl_after_cost(builder, pl_after_cost(builder, time, PL_COST_MEMORY), PL_COST_MEMORY));
    if (role.sort == PL_ROLE_UPDATE)
        PL_HOOK(builder, update, NULL, role.from, role.to,
                pl_add_site(builder, instruction, address, role.update, role.size));
    else
        PL_HOOK(builder, store, NULL, address, pl_add_site(builder, instruction, address, 0, size));
}

static void fill_slot(struct emitter *emitter, const struct pl_variable *variable)
{
    struct pl_builder *builder = &emitter->builder;
    LLVMValueRef size = constant(builder->i64, variable->size);
    if (!variable->size && pl_opcode(variable->address) == LLVMAlloca)
        size = LLVMBuildMul(builder->ir, LLVMSizeOf(LLVMGetAllocatedType(variable->address)),
                            LLVMBuildIntCast2(builder->ir, LLVMGetOperand(variable->address, 0),
                                              builder->i64, false, ""),
                            "");
    LLVMValueRef words[] = {variable->address, size};
    for (unsigned i = 0; i < PL_COUNT(words); i++) {
        LLVMValueRef index = constant(builder->i64, 2 * (uint64_t)variable->slot + i);
        LLVMBuildStore(builder->ir, words[i],
                       LLVMBuildGEP2(builder->ir, builder->i64, emitter->slots, &index, 1, ""));
    }
}

static void emit_return(struct emitter *emitter, LLVMValueRef instruction, LLVMValueRef control)
{
    struct pl_builder *builder = &emitter->builder;
    LLVMValueRef before = LLVMGetPreviousInstruction(instruction);
    if (pl_opcode(before) == LLVMCall && LLVMGetTailCallKind(before) == LLVMTailCallKindMustTail)
        return;
    LLVMValueRef time =
        pl_time_of_operands(builder, instruction, (unsigned)LLVMGetNumOperands(instruction));
    pl_set_time(builder, PL_FIELD(result), pl_later(builder, time, control));
    if (emitter->depth)
        PL_HOOK(builder, leave, NULL, emitter->depth);
    pl_set_field(builder, PL_FIELD(returned), emitter->study->function);
}

static void emit_instruction(struct emitter *emitter, LLVMValueRef instruction,
                             LLVMValueRef control)
{
    struct pl_builder *builder = &emitter->builder;
    const struct pl_variable *variable = pl_variable_at(emitter->study, instruction);
    struct pl_role role = pl_role_of(emitter->study, instruction);
    LLVMOpcode code = pl_opcode(instruction);
    unsigned operands = (unsigned)LLVMGetNumOperands(instruction);
    if (code == LLVMPHI || code == LLVMLandingPad || is_debug_call(instruction))
        return;
    LLVMPositionBuilderBefore(builder->ir, instruction);
    if (code == LLVMLoad) {
        pl_give_time(builder, instruction,
                     emit_load(emitter, instruction, LLVMGetOperand(instruction, 0),
                               LLVMTypeOf(instruction)));
    } else if (code == LLVMStore) {
        emit_store(emitter, instruction, LLVMGetOperand(instruction, 1),
                   LLVMGetOperand(instruction, 0), control);
    } else if (code == LLVMAtomicRMW || code == LLVMAtomicCmpXchg) {
        LLVMValueRef value = LLVMGetOperand(instruction, 1);
        pl_give_time(
            builder, instruction,
            emit_load(emitter, instruction, LLVMGetOperand(instruction, 0), LLVMTypeOf(value)));
        emit_store(emitter, instruction, LLVMGetOperand(instruction, 0), value,
                   pl_time_of(builder, instruction));
    } else if (pl_is_call(instruction)) {
        pl_emit_call(builder, instruction, control);
    } else if (code == LLVMRet || code == LLVMResume) {
        emit_return(emitter, instruction, control);
    } else if (role.sort == PL_ROLE_UPDATE) {
        emit_store(emitter, instruction, role.to, role.operand, control);
    } else if (!LLVMIsATerminatorInst(instruction) && code != LLVMAlloca) {
        enum pl_cost_class class = class_of(emitter, instruction);
        LLVMValueRef time = pl_time_of_operands(builder, instruction, operands);
        pl_give_time(builder, instruction,
                     class == PL_COST_COUNT ? time : pl_after_cost(builder, time, class));
    }
    if (variable && variable->slot != PL_NONE && LLVMGetNextInstruction(instruction)) {
        LLVMPositionBuilderBefore(builder->ir, LLVMGetNextInstruction(instruction));
        fill_slot(emitter, variable);
    }
}

static LLVMValueRef depth_in(struct emitter *emitter, uint32_t loop)
{
    uint32_t loops = loop == PL_NONE ? 0 : emitter->study->loops.at[loop].depth;
    return LLVMBuildAdd(emitter->builder.ir, emitter->depth,
                        constant(emitter->builder.i32, 1 + loops), "");
}

/* A phi that is 1 on the way into the loop. */
static LLVMValueRef emit_is_first(struct emitter *emitter, const struct pl_block_facts *header)
{
    struct pl_builder *builder = &emitter->builder;
    const struct pl_flow *flow = &emitter->study->flow;
    LLVMValueRef phi = LLVMBuildPhi(builder->ir, builder->i32, "");
    PL_EACH_USE (use, LLVMBasicBlockAsValue(header->block)) {
        if (!LLVMIsATerminatorInst(LLVMGetUser(use)))
            continue;
        LLVMBasicBlockRef from = LLVMGetInstructionParent(LLVMGetUser(use));
        LLVMValueRef is_first =
            constant(builder->i32, !pl_is_in_loop(flow, pl_block_number(flow, from), header->loop));
        LLVMAddIncoming(phi, &is_first, &from, 1);
    }
    return phi;
}

/* An induction variable is known in all iterations as soon as the loop begins. */
static void start_inductions(struct emitter *emitter, const struct pl_block_facts *header,
                             const pl_values *instructions)
{
    struct pl_builder *builder = &emitter->builder;
    LLVMValueRef floor = pl_get_time(builder, PL_FIELD(floor));
    PL_EACH (member, emitter->study->loops.at[header->loop].members) {
        LLVMValueRef time = emitter->study->variables.at[member->variable].time;
        if (time && member->flags & (PL_IS_COUNTER | PL_IS_LINEAR))
            LLVMBuildStore(
                builder->ir,
                pl_later(builder, LLVMBuildLoad2(builder->ir, builder->times, time, ""), floor),
                time);
    }
    PL_EACH (phi, *instructions) {
        if (pl_opcode(*phi) != LLVMPHI ||
            pl_role_of(emitter->study, *phi).sort != PL_ROLE_INDUCTION)
            continue;
        LLVMValueRef time = floor;
        for (unsigned i = 0; i < LLVMCountIncoming(*phi); i++)
            if (pl_block_number(&emitter->study->flow, LLVMGetIncomingBlock(*phi, i)) ==
                header->dominator)
                time = pl_later(builder, time, pl_time_of(builder, LLVMGetIncomingValue(*phi, i)));
        pl_give_time(builder, *phi, time);
    }
}

static LLVMValueRef control_of(struct emitter *emitter, const struct pl_block_facts *block)
{
    LLVMValueRef control = emitter->controls.at[block->dominator];
    LLVMValueRef branch =
        LLVMGetBasicBlockTerminator(emitter->study->flow.blocks.at[block->dominator].block);
    bool chooses = pl_opcode(branch) == LLVMSwitch ||
                   (pl_opcode(branch) == LLVMBr && LLVMIsConditional(branch));
    return chooses && block->predecessors.count == 1
               ? pl_later(&emitter->builder, control,
                          pl_time_of(&emitter->builder, LLVMGetOperand(branch, 0)))
               : control;
}

static void begin_block(struct emitter *emitter, uint32_t number, const pl_values *instructions)
{
    struct pl_builder *builder = &emitter->builder;
    const struct pl_flow *flow = &emitter->study->flow;
    const struct pl_block_facts *block = &flow->blocks.at[number];
    const struct pl_natural_loop *loop =
        block->loop == PL_NONE ? NULL : &flow->loops.at[block->loop];
    bool is_header = loop && loop->header == number;
    bool is_followed = is_header && emitter->study->loops.at[block->loop].is_followed;
    const LLVMValueRef *first = instructions->at;
    LLVMPositionBuilderBefore(builder->ir, LLVMGetFirstInstruction(block->block));
    LLVMValueRef is_first = is_followed ? emit_is_first(emitter, block) : NULL;
    for (; pl_opcode(*first) == LLVMPHI; first++) {
        if (pl_role_of(emitter->study, *first).sort == PL_ROLE_INDUCTION)
            continue;
        pl_give_time(builder, *first, LLVMBuildPhi(builder->ir, builder->times, ""));
        PL_PUSH(emitter->phis, *first);
    }
    bool has_left = pl_opcode(*first) == LLVMLandingPad;
    LLVMPositionBuilderBefore(builder->ir, first[has_left]);
    PL_EACH (before, block->predecessors) {
        uint32_t from = flow->blocks.at[*before].loop;
        has_left |= from != PL_NONE && !pl_is_in_loop(flow, number, from);
    }
    if (is_followed)
        PL_HOOK(builder, iterate, NULL,
                pl_entity_value(builder, emitter->study->loops.at[block->loop].entity),
                depth_in(emitter, loop->parent), is_first, emitter->slots);
    else if (has_left && emitter->depth)
        PL_HOOK(builder, unwind, NULL, depth_in(emitter, block->loop));
    if (is_header)
        start_inductions(emitter, block, instructions);
    PL_PUSH(emitter->controls, control_of(emitter, block));
}

static char *name_of_routine(const struct pl_study *study)
{
    const char *symbol = pl_symbol(study->function);
    LLVMMetadataRef subprogram = LLVMGetSubprogram(study->function);
    if (pl_starts_with(symbol, "_Z") || !subprogram)
        return pl_source_name(symbol, false);
    return pl_equal(symbol, "_QQmain")
               ? pl_copy_text("main")
               : pl_node_text(LLVMMetadataAsValue(study->unit->llvm, subprogram), SUBPROGRAM_NAME);
}

/* Returns the number of slots. */
static uint32_t describe_loops(struct emitter *emitter, const char *routine)
{
    struct pl_study *study = emitter->study;
    uint32_t slots = 0;
    PL_EACH (loop, study->loops) {
        if (!loop->is_followed)
            continue;
        struct pl_entity entity = {PL_ENTITY_LOOP, 0, loop->flags, .last_line = loop->last_line,
                                   .other = loop->exit_line};
        loop->entity = pl_add_entity(&emitter->builder, entity, routine, loop->place);
        PL_EACH (member, loop->members) {
            struct pl_variable *variable = &study->variables.at[member->variable];
            if (!variable->is_tracked && member->flags & PL_IS_INNER)
                continue;
            variable->slot =
                variable->is_tracked && variable->slot == PL_NONE ? slots++ : variable->slot;
            entity = (struct pl_entity){PL_ENTITY_MEMBER,
                                        0,
                                        member->flags | (variable->is_tracked ? PL_IS_TRACKED : 0),
                                        .global = pl_global_key(variable),
                                        .size = (uint32_t)member->step,
                                        .other = variable->slot};
            pl_add_entity(&emitter->builder, entity, variable->name, loop->place);
            study->unit->entities.at[loop->entity].size++;
        }
    }
    return slots;
}

static uint32_t last_line_of(const struct pl_study *study)
{
    uint32_t last = 0;
    PL_EACH (block, study->flow.blocks)
        last = PL_MAX(last, pl_line_of(LLVMGetBasicBlockTerminator(block->block)));
    return last;
}

static void begin_function(struct emitter *emitter)
{
    struct pl_builder *builder = &emitter->builder;
    struct pl_study *study = emitter->study;
    struct pl_unit *unit = study->unit;
    PL_AUTO_FREE char *name = name_of_routine(study);
    builder->routine = (uint32_t)unit->entities.count;
    pl_add_entity(
        builder,
        (struct pl_entity){PL_ENTITY_ROUTINE, 0, unit->language, .last_line = last_line_of(study)},
        name, study->function);
    uint32_t slots = describe_loops(emitter, name);

    LLVMPositionBuilderBefore(builder->ir, LLVMGetFirstInstruction(study->flow.blocks.at->block));
    LLVMTypeRef table = LLVMArrayType2(builder->i64, 2 * (uint64_t)slots + 1);
    emitter->slots = LLVMBuildAlloca(builder->ir, table, "");
    if (slots)
        LLVMBuildMemSet(builder->ir, emitter->slots, constant(LLVMInt8TypeInContext(unit->llvm), 0),
                        LLVMSizeOf(table), sizeof(uint64_t));
    builder->context = LLVMBuildLoad2(builder->ir, builder->pointer, unit->record, "");
    builder->base = LLVMBuildLoad2(
        builder->ir, builder->i32,
        LLVMBuildStructGEP2(builder->ir, LLVMGlobalGetValueType(unit->record), unit->record, 1, ""),
        "");
    PL_EACH (variable, study->variables) {
        if (!variable->is_tracked && variable->is_scalar) {
            variable->time = LLVMBuildAlloca(builder->ir, builder->times, "");
            LLVMBuildStore(builder->ir, LLVMConstNull(builder->times), variable->time);
        }
        if (variable->slot != PL_NONE && !pl_opcode(variable->address))
            fill_slot(emitter, variable);
    }
    /* flang's main only starts the program. */
    if (!study->is_in_header &&
        !(unit->language & PL_IS_FORTRAN && pl_equal(pl_symbol(study->function), "main")))
        emitter->depth =
            PL_HOOK(builder, enter, builder->i32, pl_entity_value(builder, builder->routine));
    LLVMValueRef floor = pl_get_time(builder, PL_FIELD(floor));
    for (unsigned i = 0; i < PL_MIN(LLVMCountParams(study->function), PL_TIMED_ARGUMENTS); i++)
        pl_give_time(
            builder, LLVMGetParam(study->function, i),
            pl_later(builder, floor,
                     pl_get_time(builder, PL_FIELD(arguments) + i * sizeof(struct pl_times))));
    PL_PUSH(emitter->controls, pl_get_time(builder, PL_FIELD(control)));
}

static void join_phis(struct emitter *emitter)
{
    PL_EACH (phi, emitter->phis) {
        for (unsigned i = 0; i < LLVMCountIncoming(*phi); i++) {
            LLVMBasicBlockRef from = LLVMGetIncomingBlock(*phi, i);
            LLVMValueRef time = pl_or_earliest(
                &emitter->builder, pl_time_of(&emitter->builder, LLVMGetIncomingValue(*phi, i)));
            LLVMAddIncoming(pl_time_of(&emitter->builder, *phi), &time, &from, 1);
        }
    }
}

void pl_instrument_function(struct pl_unit *unit, LLVMValueRef function)
{
    struct pl_study study PL_CLEANUP(pl_study_deinit);
    pl_study_init(&study, unit, function);
    struct emitter emitter = {.study = &study};
    pl_builder_init(&emitter.builder, &study);
    PL_ARRAY(pl_values) originals = {0};
    PL_EXTEND(originals, study.flow.blocks.count);
    for (uint32_t i = 0; i < originals.count; i++)
        PL_EACH_INSTRUCTION (instruction, study.flow.blocks.at[i].block)
            PL_PUSH(originals.at[i], instruction);
    for (uint32_t i = 0; i < originals.count; i++) {
        if (i)
            begin_block(&emitter, i, &originals.at[i]);
        else
            begin_function(&emitter);
        count_work(&emitter, &originals.at[i]);
        PL_EACH (instruction, originals.at[i])
            emit_instruction(&emitter, *instruction, emitter.controls.at[i]);
        PL_RELEASE(originals.at[i]);
    }
    join_phis(&emitter);
    PL_RELEASE(originals);
    PL_RELEASE(emitter.controls);
    PL_RELEASE(emitter.phis);
    pl_builder_deinit(&emitter.builder);
}
