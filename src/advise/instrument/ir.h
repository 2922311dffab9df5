/* Small questions about LLVM's code and its debug information. */
#pragma once

#include <llvm-c/Core.h>

#include "base/map.h"

typedef PL_ARRAY(LLVMValueRef) pl_values;

#define PL_EACH_INSTRUCTION(instruction, block)                                  \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction; \
         instruction = LLVMGetNextInstruction(instruction))

#define PL_EACH_USE(use, value) \
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))

/* 0 for what is no instruction. */
static inline LLVMOpcode pl_opcode(LLVMValueRef value)
{
    return value && LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : 0;
}

static inline const char *pl_symbol(LLVMValueRef value)
{
    return LLVMGetValueName2(value, &(size_t){0});
}

/* NULL unless it has exactly one. */
LLVMValueRef pl_only_user(LLVMValueRef value);

bool pl_is_call(LLVMValueRef value);

/* The symbol of a direct call; else "". */
const char *pl_callee_of(LLVMValueRef value);

/* It stops at one that narrows a value that is widened again, since that changes the value. */
LLVMValueRef pl_without_casts(LLVMValueRef value);

/* Past all indexing. */
LLVMValueRef pl_base_of(LLVMValueRef address);

/* flang's, of an array. */
bool pl_is_complex(LLVMTypeRef type);
bool pl_is_descriptor(LLVMTypeRef type);

/* flang copies a descriptor into a temporary at each use. What was stored there, or NULL. */
LLVMValueRef pl_copied_descriptor(LLVMValueRef temporary);

/* Whether two expressions are written alike. Memory may have changed between them. */
bool pl_are_alike(LLVMValueRef a, LLVMValueRef b);

/* Operand `number` of a node of debug information, or NULL; and its text, or "". The caller frees
 * that. */
LLVMValueRef pl_node_part(LLVMValueRef node, unsigned number);
char *pl_node_text(LLVMValueRef node, unsigned number);

/* 0 if it has none. */
uint32_t pl_line_of(LLVMValueRef instruction);

/* Of an instruction or a function; absolute if that is known. The caller frees it. */
char *pl_file_of(LLVMValueRef value);
