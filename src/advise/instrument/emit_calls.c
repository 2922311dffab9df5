/* The code around a call. Times of arguments and results pass through the context. */
#include "advise/instrument/builder.h"
#include "advise/instrument/calls.h"
#include "base/text.h"

static bool has_kind(LLVMValueRef value, LLVMTypeKind kind)
{
    return value && LLVMGetTypeKind(LLVMTypeOf(value)) == kind;
}

/* False if there is no place that only the call's return leads to. */
static bool go_past(struct pl_builder *builder, LLVMValueRef call)
{
    LLVMValueRef next = LLVMGetNextInstruction(call);
    if (pl_opcode(call) == LLVMInvoke) {
        const struct pl_flow *flow = &builder->study->flow;
        LLVMBasicBlockRef after = LLVMGetNormalDest(call);
        next = LLVMGetFirstInstruction(after);
        if (flow->blocks.at[pl_block_number(flow, after)].predecessors.count != 1 ||
            pl_opcode(next) == LLVMPHI)
            return false;
    } else if (LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail) {
        return false;
    }
    LLVMPositionBuilderBefore(builder->ir, next);
    return true;
}

static void emit_effect(struct pl_builder *builder, LLVMValueRef call, enum pl_effect effect,
                        LLVMValueRef a, LLVMValueRef b, LLVMValueRef size)
{
    LLVMValueRef none = LLVMConstNull(builder->pointer);
    LLVMValueRef named = effect == PL_EFFECT_UNSEEN ? NULL : a;
    PL_HOOK(builder, effect, NULL, a ? a : none, b ? b : none,
            size ? size : LLVMConstAllOnes(builder->i64),
            pl_add_site(builder, call, named, effect, 0));
}

/* They count only if `callee` is NULL, or was not instrumented. */
static void emit_peeks(struct pl_builder *builder, LLVMValueRef call, LLVMValueRef callee,
                       LLVMValueRef spared)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++) {
        LLVMValueRef argument = LLVMGetOperand(call, i);
        const struct pl_variable *variable =
            has_kind(argument, LLVMPointerTypeKind)
                ? pl_variable_at(builder->study, pl_base_of(argument))
                : NULL;
        if (variable && argument != spared)
            emit_effect(builder, call, PL_EFFECT_PEEK, argument, callee, NULL);
    }
}

/* One word of calls.h. A user's function of the same name may have other arguments. */
static void emit_word(struct pl_builder *builder, LLVMValueRef call, const char *word)
{
    static const char letters[] = "rwctTpafdDNFS";
    enum pl_effect effect = PL_EFFECT_READ + (unsigned)(strchr(letters, *word) - letters);
    LLVMValueRef pointers[2] = {0};
    LLVMValueRef size = NULL;
    for (word++; *word && *word != ' '; word++) {
        unsigned number = (unsigned)(*word - '0');
        LLVMValueRef value = *word == 'r'                           ? call
                             : number < LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, number)
                                                                    : NULL;
        if (has_kind(value, LLVMPointerTypeKind)) {
            pointers[pointers[0] != NULL] = value;
        } else if (has_kind(value, LLVMIntegerTypeKind) && pointers[0]) {
            value = LLVMBuildIntCast2(builder->ir, value, builder->i64, false, "");
            size = size ? LLVMBuildMul(builder->ir, size, value, "") : value;
        } else {
            return;
        }
    }
    if (effect == PL_EFFECT_PEEK)
        emit_peeks(builder, call, NULL, pointers[0]);
    else if (size || (effect > PL_EFFECT_COPY && effect != PL_EFFECT_ALLOCATE))
        emit_effect(builder, call, effect, pointers[0], pointers[1], size);
}

static bool comes_after(const char *word)
{
    return strchr("TaDN", *word) || word[1] == 'r';
}

static void emit_words(struct pl_builder *builder, LLVMValueRef call, const char *words,
                       bool is_after)
{
    for (; *words; words += strcspn(words, " "), words += *words == ' ')
        if (comes_after(words) == is_after)
            emit_word(builder, call, words);
}

static void emit_known(struct pl_builder *builder, LLVMValueRef call, const char *effects,
                       LLVMValueRef control)
{
    LLVMValueRef time = pl_time_of_operands(builder, call, LLVMGetNumArgOperands(call));
    bool is_arithmetic =
        pl_matches(pl_callee_of(call),
                   "llvm.fmuladd* llvm.fabs* llvm.m* llvm.s* llvm.um* llvm.abs*") &&
        !pl_matches(pl_callee_of(call), "llvm.sin* llvm.sqrt*");
    if (!*effects) {
        if (!has_kind(call, LLVMVoidTypeKind))
            pl_give_time(builder, call,
                         pl_after_cost(builder, time,
                                       is_arithmetic ? PL_COST_ARITHMETIC : PL_COST_FUNCTION));
        return;
    }
    pl_set_time(builder, PL_FIELD(operand), pl_later(builder, time, control));
    emit_words(builder, call, effects, false);
    if (!go_past(builder, call))
        return;
    emit_words(builder, call, effects, true);
    pl_give_time(builder, call, pl_get_time(builder, PL_FIELD(operand)));
}

static bool is_in_header(LLVMValueRef function)
{
    const char *symbol = pl_symbol(function);
    return pl_matches(symbol, "_ZSt* _ZNSt* _ZNKSt* _ZN9__gnu_cxx* _ZNK9__gnu_cxx*");
}

void pl_emit_call(struct pl_builder *builder, LLVMValueRef call, LLVMValueRef control)
{
    LLVMValueRef callee = LLVMGetCalledValue(call);
    bool has_body = LLVMIsAFunction(callee) && !LLVMIsDeclaration(callee);
    const char *effects = has_body ? NULL : pl_effects_of(pl_callee_of(call));
    if (effects) {
        emit_known(builder, call, effects, control);
        return;
    }
    unsigned count = LLVMGetNumArgOperands(call);
    for (unsigned i = 0; i < PL_MIN(count, PL_TIMED_ARGUMENTS); i++)
        pl_set_time(builder, PL_FIELD(arguments) + i * sizeof(struct pl_times),
                    pl_time_of(builder, LLVMGetOperand(call, i)));
    pl_set_time(builder, PL_FIELD(control), control);
    if (!builder->study->is_in_header && LLVMIsAFunction(callee) && is_in_header(callee))
        pl_set_field(builder, PL_FIELD(call),
                     pl_add_site(builder, call, count ? LLVMGetOperand(call, 0) : NULL, 0, 0));
    /* The linker may choose another file's copy of an inline function. */
    bool is_surely_seen = has_body && (LLVMGetLinkage(callee) == LLVMInternalLinkage ||
                                       LLVMGetLinkage(callee) == LLVMExternalLinkage);
    LLVMValueRef no_function =
        LLVMConstIntToPtr(LLVMConstInt(builder->i64, 1, false), builder->pointer);
    if (!go_past(builder, call)) {
        if (!has_body)
            emit_effect(builder, call, PL_EFFECT_UNSEEN, no_function, NULL, NULL);
        return;
    }
    if (!is_surely_seen) {
        LLVMValueRef address = LLVMIsAInlineAsm(callee) ? no_function : callee;
        pl_set_time(builder, PL_FIELD(operand),
                    pl_later(builder, control, pl_time_of_operands(builder, call, count)));
        emit_effect(builder, call, PL_EFFECT_UNSEEN, address, NULL, NULL);
        if (!has_body)
            emit_peeks(builder, call, address, NULL);
    }
    pl_give_time(builder, call, pl_get_time(builder, PL_FIELD(result)));
}
