/* Finds statements such as s = s + x, whose order may not matter. Whether it does not, and whether
 * both sides are really one location, shows only in the run. */
#include "advise/instrument/study.h"
#include "base/text.h"

enum {
    LONGEST_CHAIN = 32
};

/* The sort of an operation, and a bit for each operand that may be the old value. */
static enum pl_update sort_of(LLVMValueRef operation, unsigned *operands)
{
    const char *callee = pl_callee_of(operation);
    *operands = 3;
    switch (pl_opcode(operation)) {
    case LLVMSub:
    case LLVMFSub:
        *operands = 1;
        return PL_UPDATE_SUM;
    case LLVMAdd:
    case LLVMFAdd:
        return PL_UPDATE_SUM;
    case LLVMMul:
    case LLVMFMul:
        return PL_UPDATE_PRODUCT;
    case LLVMAnd:
        return PL_UPDATE_AND;
    case LLVMOr:
        return PL_UPDATE_OR;
    case LLVMXor:
        return PL_UPDATE_XOR;
    default:
        break;
    }
    if (pl_matches(callee, "llvm.fmuladd.* llvm.fma.*")) {
        *operands = 4;
        return PL_UPDATE_SUM;
    }
    return pl_matches(callee, "llvm.maxnum.* llvm.smax.* llvm.umax.* fmax fmaxf fmaxl")
               ? PL_UPDATE_MAX
           : pl_matches(callee, "llvm.minnum.* llvm.smin.* llvm.umin.* fmin fminf fminl")
               ? PL_UPDATE_MIN
               : PL_UPDATE_NONE;
}

/* 1 if the comparison holds when its first operand is the greater, -1 if the less, and else 0. */
static int sense_of(LLVMValueRef test)
{
    if (pl_opcode(test) == LLVMICmp) {
        LLVMIntPredicate by = LLVMGetICmpPredicate(test);
        return by == LLVMIntUGT || by == LLVMIntUGE || by == LLVMIntSGT || by == LLVMIntSGE ? 1
               : by == LLVMIntEQ || by == LLVMIntNE                                         ? 0
                                                                                            : -1;
    }
    LLVMRealPredicate by = pl_opcode(test) == LLVMFCmp ? LLVMGetFCmpPredicate(test) : LLVMRealOEQ;
    return (by == LLVMRealOGT || by == LLVMRealOGE) - (by == LLVMRealOLT || by == LLVMRealOLE);
}

/* The load, if the value is that of the address; else NULL. */
static LLVMValueRef load_of(LLVMValueRef value, LLVMValueRef address)
{
    value = pl_without_casts(value);
    return pl_opcode(value) == LLVMLoad && pl_are_alike(LLVMGetOperand(value, 0), address) ? value
                                                                                           : NULL;
}

static LLVMValueRef find_in_chain(LLVMValueRef value, LLVMValueRef address, enum pl_update update,
                                  int length)
{
    for (LLVMValueRef cast = value; cast != pl_without_casts(value); cast = LLVMGetOperand(cast, 0))
        if (!pl_only_user(cast))
            return NULL;
    value = pl_without_casts(value);
    unsigned operands;
    if (!pl_opcode(value) || !pl_only_user(value))
        return NULL;
    if (!length || sort_of(value, &operands) != update)
        return load_of(value, address);
    LLVMValueRef load = NULL;
    for (unsigned i = 0; operands >> i && !load; i++)
        load = operands >> i & 1
                   ? find_in_chain(LLVMGetOperand(value, i), address, update, length - 1)
                   : NULL;
    return load;
}

static void note(struct pl_study *study, LLVMValueRef at, LLVMValueRef load, struct pl_role role)
{
    role.sort = PL_ROLE_UPDATE;
    role.from = LLVMGetOperand(load, 0);
    LLVMValueRef user = pl_only_user(load);
    while (user && LLVMIsACastInst(user))
        user = pl_only_user(user);
    role.is_intricate = role.update == PL_UPDATE_MIN || role.update == PL_UPDATE_MAX ||
                        user != pl_without_casts(role.operand) ||
                        (pl_opcode(role.to) == LLVMGetElementPtr &&
                         pl_is_complex(LLVMGetGEPSourceElementType(role.to)));
    role.size = LLVMABISizeOfType(study->unit->layout, LLVMTypeOf(load));
    pl_set_role(study, load, (struct pl_role){PL_ROLE_SKIPPED});
    pl_set_role(study, at, role);
}

/* For `test ? chosen[0] : chosen[1]`, of which the second may be NULL for the old value. */
static enum pl_update find_extreme(LLVMValueRef test, const LLVMValueRef *chosen,
                                   LLVMValueRef address, LLVMValueRef *load)
{
    int sense = pl_only_user(test) ? sense_of(test) : 0;
    for (unsigned old = 0; old < 2 && sense; old++) {
        LLVMValueRef other = pl_without_casts(LLVMGetOperand(test, !old));
        if (!(*load = load_of(LLVMGetOperand(test, old), address)))
            continue;
        for (unsigned arm = 0; arm < 2; arm++) {
            bool takes_other = chosen[arm] && pl_are_alike(pl_without_casts(chosen[arm]), other);
            if (takes_other && (!chosen[!arm] || load_of(chosen[!arm], address)))
                return (sense > 0) == (old != arm) ? PL_UPDATE_MAX : PL_UPDATE_MIN;
        }
    }
    return PL_UPDATE_NONE;
}

/* The branch that alone leads to the block, if the block does nothing but compute and `store`. */
static LLVMValueRef branch_to(const struct pl_study *study, uint32_t number, LLVMValueRef store)
{
    const struct pl_block_facts *block = number == PL_NONE ? NULL : &study->flow.blocks.at[number];
    if (!block || block->predecessors.count != 1 || block->successors.count != 1)
        return NULL;
    PL_EACH_INSTRUCTION (each, block->block)
        if (pl_opcode(each) == LLVMStore
                ? each != store && !pl_copied_descriptor(LLVMGetOperand(each, 1))
                : pl_is_call(each) &&
                      !pl_matches(pl_callee_of(each),
                                  "llvm.* abs labs _ZSt3abs* _ZNSt6vector* _ZNKSt6vector*"))
            return NULL;
    LLVMValueRef branch =
        LLVMGetBasicBlockTerminator(study->flow.blocks.at[block->predecessors.at[0]].block);
    return pl_opcode(branch) == LLVMBr && LLVMIsConditional(branch) ? branch : NULL;
}

/* m = x > m ? x : m */
static bool find_choice(struct pl_study *study, LLVMValueRef store, LLVMValueRef value)
{
    LLVMValueRef address = LLVMGetOperand(store, 1);
    LLVMValueRef test = NULL;
    LLVMValueRef chosen[2] = {0};
    if (pl_opcode(value) == LLVMSelect) {
        test = LLVMGetOperand(value, 0);
        chosen[0] = LLVMGetOperand(value, 1);
        chosen[1] = LLVMGetOperand(value, 2);
    } else if (pl_opcode(value) == LLVMPHI && LLVMCountIncoming(value) == 2) {
        LLVMValueRef branches[2];
        for (unsigned i = 0; i < 2; i++) {
            LLVMBasicBlockRef arm = LLVMGetIncomingBlock(value, i);
            if ((branches[i] = branch_to(study, pl_block_number(&study->flow, arm), NULL)))
                chosen[LLVMGetSuccessor(branches[i], 0) != arm] = LLVMGetIncomingValue(value, i);
        }
        test = branches[0] && branches[0] == branches[1] ? LLVMGetCondition(branches[0]) : NULL;
    }
    LLVMValueRef load = NULL;
    enum pl_update update =
        test && pl_only_user(value) ? find_extreme(test, chosen, address, &load) : PL_UPDATE_NONE;
    if (!update)
        return false;
    for (unsigned i = 0; i < 2; i++)
        if (load_of(chosen[i], address))
            pl_set_role(study, load_of(chosen[i], address), (struct pl_role){PL_ROLE_SKIPPED});
    note(study, store, load, (struct pl_role){.update = update, .to = address, .operand = value});
    return true;
}

/* if (x > m) m = x. It counts as an update whether or not it stores. */
static void find_guarded(struct pl_study *study, LLVMValueRef store)
{
    uint32_t block = pl_block_of(&study->flow, store);
    LLVMValueRef branch = branch_to(study, block, store);
    if (!branch || LLVMGetSuccessor(branch, 1) !=
                       study->flow.blocks.at[study->flow.blocks.at[block].successors.at[0]].block)
        return;
    LLVMValueRef test = LLVMGetCondition(branch);
    LLVMValueRef load = NULL;
    enum pl_update update = find_extreme(test, (LLVMValueRef[]){LLVMGetOperand(store, 0), NULL},
                                         LLVMGetOperand(store, 1), &load);
    if (!update || !pl_only_user(load))
        return;
    pl_set_role(study, store, (struct pl_role){PL_ROLE_SKIPPED});
    note(study, branch, load,
         (struct pl_role){.update = update, .to = LLVMGetOperand(load, 0), .operand = test});
}

/* z = z + w, which flang does part by part. Returns the load of the old value, or NULL. */
static LLVMValueRef find_complex_sum(LLVMValueRef value, LLVMValueRef address)
{
    LLVMValueRef load = NULL;
    for (int part = 0; part < 2; part++, value = LLVMGetOperand(value, 0)) {
        LLVMValueRef sum = pl_opcode(value) == LLVMInsertValue && pl_only_user(value)
                               ? LLVMGetOperand(value, 1)
                               : NULL;
        if ((pl_opcode(sum) != LLVMFAdd && pl_opcode(sum) != LLVMFSub) || !pl_only_user(sum))
            return NULL;
        LLVMValueRef old = LLVMGetOperand(sum, 0);
        if (pl_opcode(old) != LLVMExtractValue || !pl_only_user(old) ||
            LLVMGetIndices(old)[0] != LLVMGetIndices(value)[0] ||
            (load && load != LLVMGetOperand(old, 0)))
            return NULL;
        load = LLVMGetOperand(old, 0);
    }
    return load_of(load, address);
}

void pl_find_updates(struct pl_study *study)
{
    PL_EACH (block, study->flow.blocks) {
        PL_EACH_INSTRUCTION (store, block->block) {
            if (pl_opcode(store) != LLVMStore)
                continue;
            unsigned operands;
            LLVMValueRef value = LLVMGetOperand(store, 0);
            LLVMValueRef address = LLVMGetOperand(store, 1);
            enum pl_update update = sort_of(pl_without_casts(value), &operands);
            LLVMValueRef load =
                update ? find_in_chain(value, address, update, LONGEST_CHAIN) : NULL;
            if (pl_is_complex(LLVMTypeOf(value)) && (load = find_complex_sum(value, address)))
                update = PL_UPDATE_SUM;
            if (load)
                note(study, store, load,
                     (struct pl_role){.update = update, .to = address, .operand = value});
            else if (!find_choice(study, store, pl_without_casts(value)))
                find_guarded(study, store);
        }
    }
}

static bool open_extreme(LLVMBuilderRef builder, LLVMValueRef call)
{
    const char *callee = pl_callee_of(call);
    LLVMValueRef load = pl_only_user(call);
    bool is_invoke = pl_opcode(call) == LLVMInvoke;
    if (is_invoke && pl_opcode(LLVMGetFirstInstruction(LLVMGetUnwindDest(call))) == LLVMPHI)
        return false;
    if (!pl_is_call(call) || !pl_matches(callee, "_ZSt3maxI* _ZSt3minI*") ||
        LLVMGetNumArgOperands(call) != 2 || !strchr("dfilxjmy", callee[strlen("_ZSt3maxI")]) ||
        pl_opcode(load) != LLVMLoad)
        return false;
    char type = callee[strlen("_ZSt3maxI")];
    bool is_max = pl_starts_with(callee, "_ZSt3maxI");
    LLVMPositionBuilderBefore(builder, call);
    LLVMValueRef a = LLVMBuildLoad2(builder, LLVMTypeOf(load), LLVMGetOperand(call, 0), "");
    LLVMValueRef b = LLVMBuildLoad2(builder, LLVMTypeOf(load), LLVMGetOperand(call, 1), "");
    LLVMValueRef less = is_max ? a : b;
    LLVMValueRef more = is_max ? b : a;
    LLVMValueRef test =
        strchr("df", type)
            ? LLVMBuildFCmp(builder, LLVMRealOLT, less, more, "")
            : LLVMBuildICmp(builder, strchr("ilx", type) ? LLVMIntSLT : LLVMIntULT, less, more, "");
    LLVMReplaceAllUsesWith(load, LLVMBuildSelect(builder, test, b, a, ""));
    LLVMInstructionEraseFromParent(load);
    if (is_invoke)
        LLVMBuildBr(builder, LLVMGetNormalDest(call));
    return true;
}

void pl_open_extremes(struct pl_unit *unit, LLVMValueRef function)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(unit->llvm);
    pl_values opened = {0};
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        PL_EACH_INSTRUCTION (call, block)
            if (open_extreme(builder, call))
                PL_PUSH(opened, call);
    PL_EACH (call, opened)
        LLVMInstructionEraseFromParent(*call);
    PL_RELEASE(opened);
    LLVMDisposeBuilder(builder);
}
