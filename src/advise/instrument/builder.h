/* Builds the code that talks to the runtime. A time is a vector, or NULL for the earliest. */
#pragma once

#include "advise/instrument/study.h"

struct pl_builder {
    struct pl_study *study;
    LLVMBuilderRef ir;
    LLVMTypeRef pointer, i32, i64, times;
    LLVMValueRef context, base; /* loaded as the function begins */
    uint32_t routine;
    pl_values known;
    struct pl_map time_index;
};

#define PL_FIELD(name) offsetof(struct pl_advice_context, name)

void pl_builder_init(struct pl_builder *builder, struct pl_study *study);
void pl_builder_deinit(struct pl_builder *builder);

LLVMValueRef pl_get_field(struct pl_builder *builder, size_t offset, LLVMTypeRef type);
void pl_set_field(struct pl_builder *builder, size_t offset, LLVMValueRef value);

/* These two are for fields that are times. */
LLVMValueRef pl_get_time(struct pl_builder *builder, size_t offset);
void pl_set_time(struct pl_builder *builder, size_t offset, LLVMValueRef time);

LLVMValueRef pl_time_of(const struct pl_builder *builder, LLVMValueRef value);
void pl_give_time(struct pl_builder *builder, LLVMValueRef value, LLVMValueRef time);
LLVMValueRef pl_or_earliest(const struct pl_builder *builder, LLVMValueRef time);
LLVMValueRef pl_later(struct pl_builder *builder, LLVMValueRef a, LLVMValueRef b);
LLVMValueRef pl_after_cost(struct pl_builder *builder, LLVMValueRef time, enum pl_cost_class class);

/* The latest of the instruction's first `count` operands. */
LLVMValueRef pl_time_of_operands(struct pl_builder *builder, LLVMValueRef instruction,
                                 unsigned count);

/* Adds it to the table, with the instruction's place, and returns its index. */
uint32_t pl_add_entity(struct pl_builder *builder, struct pl_entity entity, const char *name,
                       LLVMValueRef place);
LLVMValueRef pl_entity_value(struct pl_builder *builder, uint32_t index);

/* `address` gives it a name, and may be NULL. */
LLVMValueRef pl_add_site(struct pl_builder *builder, LLVMValueRef instruction, LLVMValueRef address,
                         unsigned action, uint64_t size);

LLVMValueRef pl_call_hook(struct pl_builder *builder, size_t offset, LLVMTypeRef result,
                          LLVMValueRef *arguments, unsigned count);

#define PL_HOOK(builder, name, result, ...)                                            \
    pl_call_hook(builder, PL_FIELD(hooks.name), result, (LLVMValueRef[]){__VA_ARGS__}, \
                 sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef))

/* emit_calls.c. `control` is when it is known that the call is made. */
void pl_emit_call(struct pl_builder *builder, LLVMValueRef call, LLVMValueRef control);

/* emit.c */
void pl_instrument_function(struct pl_unit *unit, LLVMValueRef function);
