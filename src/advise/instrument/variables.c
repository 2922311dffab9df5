/* A function's variables: their names, whether their addresses get out, and where they are live. */
#include <llvm-c/DebugInfo.h>

#include "advise/instrument/study.h"
#include "base/text.h"

/* Operands of a DIVariable. */
enum {
    NAME = 1,
    TYPE = 3,
    DEEPEST_POINTER = 12
};

struct pl_variable *pl_variable_at(const struct pl_study *study, LLVMValueRef address)
{
    uint32_t index = pl_map_get(&study->variable_index, (uintptr_t)address, 0);
    return index == PL_NONE ? NULL : &study->variables.at[index];
}

uint32_t pl_global_key(const struct pl_variable *variable)
{
    LLVMValueRef base = pl_base_of(variable->address);
    return LLVMIsAGlobalVariable(base) ? (uint32_t)pl_hash_text(0, pl_symbol(base)) | 1 : 0;
}

/* One step towards what the user has named. */
static LLVMValueRef origin_of(LLVMValueRef value)
{
    if (pl_copied_descriptor(value))
        return pl_copied_descriptor(value);
    if (pl_opcode(value) == LLVMInsertValue)
        return LLVMGetNumIndices(value) == 1 && !LLVMGetIndices(value)[0]
                   ? LLVMGetOperand(value, 1)
                   : LLVMGetOperand(value, 0);
    bool is_accessor = pl_is_call(value) && LLVMGetNumArgOperands(value) &&
                       pl_starts_with(pl_callee_of(value), "_ZN");
    return pl_opcode(value) == LLVMLoad || is_accessor ? LLVMGetOperand(value, 0) : NULL;
}

struct pl_variable *pl_variable_behind(const struct pl_study *study, LLVMValueRef address)
{
    for (int depth = 0; address && depth < DEEPEST_POINTER; depth++) {
        struct pl_variable *variable = pl_variable_at(study, address);
        variable = variable ? variable : pl_variable_at(study, pl_base_of(address));
        if (variable && *variable->name)
            return variable;
        address = origin_of(pl_base_of(address));
    }
    return NULL;
}

static void set_type(const struct pl_study *study, struct pl_variable *variable, LLVMTypeRef type)
{
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    variable->size = LLVMTypeIsSized(type) ? LLVMABISizeOfType(study->unit->layout, type) : 0;
    variable->is_scalar = kind != LLVMStructTypeKind && kind != LLVMArrayTypeKind;
    variable->is_array = kind == LLVMArrayTypeKind || pl_is_complex(type);
    variable->is_descriptor = pl_is_descriptor(type);
}

static char *name_of_global(const struct pl_study *study, struct pl_variable *variable)
{
    LLVMValueRef global = variable->address;
    size_t count = 0;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    char *name = NULL;
    for (unsigned i = 0; i < count && !name; i++) {
        LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
        if (LLVMGetMetadataKind(node) != LLVMDIGlobalVariableExpressionMetadataKind)
            continue;
        node = LLVMDIGlobalVariableExpressionGetVariable(node);
        name = pl_node_text(LLVMMetadataAsValue(study->unit->llvm, node), NAME);
        variable->is_declared = true;
        if (LLVMDIVariableGetScope(node) == LLVMGetSubprogram(study->function))
            variable->static_line = LLVMDIVariableGetLine(node);
    }
    LLVMDisposeValueMetadataEntries(entries);
    /* Another file's has only its symbol. flang's end in 'E' and the name. */
    const char *symbol = pl_symbol(global);
    const char *own = pl_starts_with(symbol, "_Q") ? strrchr(symbol, 'E') : NULL;
    return name ? name : pl_copy_text(own ? own + 1 : symbol);
}

static struct pl_variable *add(struct pl_study *study, LLVMValueRef address)
{
    struct pl_variable *variable =
        PL_FIND_OR_ADD(study->variables, study->variable_index, (uintptr_t)address, 0);
    if (variable->address)
        return variable;
    bool is_global = LLVMIsAGlobalVariable(address);
    *variable = (struct pl_variable){address,

                                     .declared = PL_NONE, .escapes = true, .is_tracked = true,
                                     .slot = PL_NONE};
    variable->name = is_global ? name_of_global(study, variable) : pl_copy_text("");
    if (is_global)
        set_type(study, variable, LLVMGlobalGetValueType(address));
    if (pl_opcode(address) != LLVMAlloca)
        return variable;
    set_type(study, variable, LLVMGetAllocatedType(address));
    LLVMValueRef count = LLVMGetOperand(address, 0);
    uint64_t elements = LLVMIsAConstantInt(count) ? LLVMConstIntGetZExtValue(count) : 0;
    variable->size *= elements;
    variable->is_scalar &= elements == 1;
    return variable;
}

static void declare(struct pl_study *study, LLVMValueRef call)
{
    LLVMValueRef address = pl_node_part(LLVMGetOperand(call, 0), 0);
    if (!address || LLVMIsUndef(address) ||
        LLVMGetTypeKind(LLVMTypeOf(address)) != LLVMPointerTypeKind)
        return;
    struct pl_variable *variable = add(study, address);
    char *name = pl_node_text(LLVMGetOperand(call, 1), NAME);
    /* An ASSOCIATE gives a second name, to a variable or to a part of one. */
    if (variable->is_declared) {
        variable->is_aliased |= !pl_equal(name, variable->name);
        free(name);
        return;
    }
    free(variable->name);
    variable->name = name;
    variable->is_declared = true;
    if (pl_opcode(address) == LLVMAlloca) {
        variable->declared = pl_block_of(&study->flow, call);
        return;
    }
    variable->is_aliased = LLVMIsAInstruction(address) || pl_starts_with(pl_symbol(address), "_QM");
    /* A parameter of Fortran, or part of a common block. */
    LLVMValueRef type = pl_node_part(LLVMGetOperand(call, 1), TYPE);
    variable->is_scalar =
        type && LLVMGetMetadataKind(LLVMValueAsMetadata(type)) == LLVMDIBasicTypeMetadataKind;
    if (variable->is_scalar || !LLVMIsAGlobalVariable(address))
        variable->size =
            variable->is_scalar ? LLVMDITypeGetSizeInBits(LLVMValueAsMetadata(type)) / 8 : 0;
}

static bool is_stored(const struct pl_study *study, LLVMValueRef address, int depth);

/* That is how flang sets a pointer. */
static bool is_copied_on(const struct pl_study *study, LLVMValueRef descriptor, int depth)
{
    PL_EACH_USE (use, descriptor)
        if (pl_opcode(LLVMGetUser(use)) == LLVMLoad && is_stored(study, LLVMGetUser(use), depth))
            return true;
    return false;
}

/* Whether the address, or one within it, is stored somewhere that outlasts the statement. */
static bool is_stored(const struct pl_study *study, LLVMValueRef address, int depth)
{
    PL_EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        if (pl_opcode(user) == LLVMStore && LLVMGetOperand(user, 0) == address) {
            const struct pl_variable *holder =
                pl_variable_at(study, pl_base_of(LLVMGetOperand(user, 1)));
            bool is_temporary = holder && (!*holder->name || pl_starts_with(holder->name, "__"));
            if (!is_temporary ||
                (holder->is_descriptor ? depth && is_copied_on(study, holder->address, depth - 1)
                                       : pl_block_of(&study->flow, user) == 0))
                return true;
        }
        bool derives = pl_base_of(user) != user || pl_opcode(user) == LLVMInsertValue;
        if (LLVMIsAGlobalVariable(user) || (derives && depth && is_stored(study, user, depth - 1)))
            return true;
    }
    return false;
}

static bool has_descriptor(LLVMValueRef address)
{
    PL_EACH_USE (use, address)
        if (pl_opcode(LLVMGetUser(use)) == LLVMInsertValue || LLVMIsAConstant(LLVMGetUser(use)))
            return true;
    return false;
}

static bool is_only_loaded_and_stored(LLVMValueRef address)
{
    LLVMTypeRef type = LLVMGetAllocatedType(address);
    PL_EACH_USE (use, address) {
        LLVMValueRef user = LLVMGetUser(use);
        LLVMValueRef value = pl_opcode(user) == LLVMStore ? LLVMGetOperand(user, 0) : user;
        if ((pl_opcode(user) != LLVMStore && pl_opcode(user) != LLVMLoad) || value == address ||
            LLVMTypeOf(value) != type)
            return false;
    }
    return true;
}

/* `first_use` is, by block, 1 for a load and 2 for a store. */
static void find_liveness(const struct pl_flow *flow, struct pl_variable *variable,
                          const uint8_t *first_use)
{
    pl_indices open = {0};
    PL_EXTEND(variable->is_live, flow->blocks.count);
    for (uint32_t i = 0; i < flow->blocks.count; i++)
        if (first_use[i] == 1)
            PL_PUSH(open, i);
    while (open.count) {
        uint32_t block = open.at[--open.count];
        if (variable->is_live.at[block] || first_use[block] == 2)
            continue;
        variable->is_live.at[block] = true;
        PL_EACH (before, flow->blocks.at[block].predecessors)
            PL_PUSH(open, *before);
    }
    PL_RELEASE(open);
}

static void settle(struct pl_study *study, struct pl_variable *variable)
{
    const struct pl_flow *flow = &study->flow;
    if (pl_opcode(variable->address) == LLVMAlloca && variable->is_scalar && !variable->is_aliased)
        variable->is_tracked = variable->escapes = !is_only_loaded_and_stored(variable->address);
    /* Such a copy only serves to find an element. */
    if (!*variable->name && pl_copied_descriptor(variable->address))
        variable->is_tracked = false;
    if (variable->escapes) {
        bool gets_out = flow->loops.count && is_stored(study, variable->address, DEEPEST_POINTER);
        /* Any other way to a scalar of Fortran has a descriptor. */
        variable->is_hosted = gets_out && study->unit->language & PL_IS_FORTRAN &&
                              variable->is_scalar && !has_descriptor(variable->address);
        variable->is_aliased |= gets_out && !variable->is_hosted;
        return;
    }
    PL_AUTO_FREE uint8_t *first_use = pl_alloc(flow->blocks.count, 1);
    PL_EACH_USE (use, variable->address) {
        uint32_t block = flow->loops.count ? pl_block_of(flow, LLVMGetUser(use)) : PL_NONE;
        for (LLVMValueRef each =
                 block == PL_NONE ? NULL : LLVMGetFirstInstruction(flow->blocks.at[block].block);
             each && !first_use[block]; each = LLVMGetNextInstruction(each)) {
            bool is_store = pl_opcode(each) == LLVMStore;
            if ((is_store || pl_opcode(each) == LLVMLoad) &&
                LLVMGetOperand(each, is_store) == variable->address)
                first_use[block] = 1 + is_store;
        }
    }
    find_liveness(flow, variable, first_use);
}

void pl_find_variables(struct pl_study *study)
{
    PL_EACH (block, study->flow.blocks) {
        PL_EACH_INSTRUCTION (instruction, block->block) {
            if (pl_opcode(instruction) == LLVMAlloca)
                add(study, instruction);
            if (pl_equal(pl_callee_of(instruction), "llvm.dbg.declare"))
                declare(study, instruction);
            for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++) {
                LLVMValueRef base = pl_base_of(LLVMGetOperand(instruction, i));
                if (LLVMIsAGlobalVariable(base) && !LLVMIsGlobalConstant(base))
                    add(study, base);
            }
        }
    }
    PL_EACH (variable, study->variables)
        settle(study, variable);
}
