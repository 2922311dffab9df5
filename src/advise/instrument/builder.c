#include "advise/instrument/builder.h"

#include "base/text.h"

enum {
    TIME_ALIGNMENT = _Alignof(struct pl_times),
    MOST_HOOK_ARGUMENTS = 4
};

void pl_builder_init(struct pl_builder *builder, struct pl_study *study)
{
    LLVMContextRef llvm = study->unit->llvm;
    *builder = (struct pl_builder){study,
                                   LLVMCreateBuilderInContext(llvm),
                                   LLVMPointerTypeInContext(llvm, 0),
                                   LLVMInt32TypeInContext(llvm),
                                   LLVMInt64TypeInContext(llvm),
                                   LLVMVectorType(LLVMInt32TypeInContext(llvm), PL_LANES)};
}

void pl_builder_deinit(struct pl_builder *builder)
{
    LLVMDisposeBuilder(builder->ir);
    PL_RELEASE(builder->known);
    pl_map_deinit(&builder->time_index);
}

static LLVMValueRef field(struct pl_builder *builder, size_t offset)
{
    LLVMValueRef index = LLVMConstInt(builder->i64, offset, false);
    return LLVMBuildGEP2(builder->ir, LLVMInt8TypeInContext(builder->study->unit->llvm),
                         builder->context, &index, 1, "");
}

LLVMValueRef pl_get_field(struct pl_builder *builder, size_t offset, LLVMTypeRef type)
{
    LLVMValueRef value = LLVMBuildLoad2(builder->ir, type, field(builder, offset), "");
    LLVMSetAlignment(value, PL_MIN(LLVMGetAlignment(value), TIME_ALIGNMENT));
    return value;
}

void pl_set_field(struct pl_builder *builder, size_t offset, LLVMValueRef value)
{
    LLVMValueRef store = LLVMBuildStore(builder->ir, value, field(builder, offset));
    LLVMSetAlignment(store, PL_MIN(LLVMGetAlignment(store), TIME_ALIGNMENT));
}

LLVMValueRef pl_get_time(struct pl_builder *builder, size_t offset)
{
    return pl_get_field(builder, offset, builder->times);
}

void pl_set_time(struct pl_builder *builder, size_t offset, LLVMValueRef time)
{
    pl_set_field(builder, offset, pl_or_earliest(builder, time));
}

LLVMValueRef pl_time_of(const struct pl_builder *builder, LLVMValueRef value)
{
    uint32_t index = pl_map_get(&builder->time_index, (uintptr_t)value, 0);
    return index == PL_NONE ? NULL : builder->known.at[index];
}

void pl_give_time(struct pl_builder *builder, LLVMValueRef value, LLVMValueRef time)
{
    *PL_FIND_OR_ADD(builder->known, builder->time_index, (uintptr_t)value, 0) = time;
}

LLVMValueRef pl_or_earliest(const struct pl_builder *builder, LLVMValueRef time)
{
    return time ? time : LLVMConstNull(builder->times);
}

LLVMValueRef pl_later(struct pl_builder *builder, LLVMValueRef a, LLVMValueRef b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    unsigned maximum = LLVMLookupIntrinsicID("llvm.umax", strlen("llvm.umax"));
    LLVMValueRef function =
        LLVMGetIntrinsicDeclaration(builder->study->unit->module, maximum, &builder->times, 1);
    return LLVMBuildCall2(builder->ir, LLVMGlobalGetValueType(function), function,
                          (LLVMValueRef[]){a, b}, 2, "");
}

LLVMValueRef pl_after_cost(struct pl_builder *builder, LLVMValueRef time, enum pl_cost_class class)
{
    return LLVMBuildAdd(builder->ir, time ? time : pl_get_time(builder, PL_FIELD(floor)),
                        pl_get_time(builder, PL_FIELD(costs) + class * sizeof(struct pl_times)),
                        "");
}

LLVMValueRef pl_time_of_operands(struct pl_builder *builder, LLVMValueRef instruction,
                                 unsigned count)
{
    LLVMValueRef time = NULL;
    for (unsigned i = 0; i < count; i++)
        time = pl_later(builder, time, pl_time_of(builder, LLVMGetOperand(instruction, i)));
    return time;
}

uint32_t pl_add_entity(struct pl_builder *builder, struct pl_entity entity, const char *name,
                       LLVMValueRef place)
{
    struct pl_unit *unit = builder->study->unit;
    PL_AUTO_FREE char *file = pl_file_of(place);
    entity.name = pl_add_text(unit, name);
    entity.file = pl_add_text(unit, file);
    entity.line = pl_line_of(place);
    entity.routine = builder->routine;
    PL_PUSH(unit->entities, entity);
    return (uint32_t)unit->entities.count - 1;
}

LLVMValueRef pl_entity_value(struct pl_builder *builder, uint32_t index)
{
    return LLVMBuildAdd(builder->ir, builder->base, LLVMConstInt(builder->i32, index, false), "");
}

LLVMValueRef pl_add_site(struct pl_builder *builder, LLVMValueRef instruction, LLVMValueRef address,
                         unsigned action, uint64_t size)
{
    const struct pl_study *study = builder->study;
    const struct pl_variable *variable = address ? pl_variable_behind(study, address) : NULL;
    bool names_global = variable && pl_opcode(variable->address) != LLVMAlloca &&
                        !LLVMIsAArgument(variable->address);
    struct pl_entity site = {
        PL_ENTITY_SITE, (uint8_t)action,
        (names_global ? PL_NAMES_GLOBAL : 0) |
            (pl_role_of(study, instruction).is_intricate ? PL_IS_INTRICATE : 0) |
            (study->is_in_header ? PL_IS_IN_HEADER : 0),
        .global = variable ? pl_global_key(variable) : 0, .size = (uint32_t)size};
    const char *name = variable ? variable->name : address ? "" : pl_callee_of(instruction);
    return pl_entity_value(builder, pl_add_entity(builder, site, name, instruction));
}

LLVMValueRef pl_call_hook(struct pl_builder *builder, size_t offset, LLVMTypeRef result,
                          LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef types[MOST_HOOK_ARGUMENTS];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(
        result ? result : LLVMVoidTypeInContext(builder->study->unit->llvm), types, count, false);
    return LLVMBuildCall2(builder->ir, type, pl_get_field(builder, offset, builder->pointer),
                          arguments, count, "");
}
