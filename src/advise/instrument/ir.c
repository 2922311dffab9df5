#include "advise/instrument/ir.h"

#include "base/text.h"

enum {
    DESCRIPTOR_FIELDS = 7,
    DEEPEST_COMPARISON = 24
};

LLVMValueRef pl_only_user(LLVMValueRef value)
{
    LLVMUseRef use = LLVMGetFirstUse(value);
    return use && !LLVMGetNextUse(use) ? LLVMGetUser(use) : NULL;
}

bool pl_is_call(LLVMValueRef value)
{
    return pl_opcode(value) == LLVMCall || pl_opcode(value) == LLVMInvoke;
}

const char *pl_callee_of(LLVMValueRef value)
{
    LLVMValueRef callee = pl_is_call(value) ? LLVMGetCalledValue(value) : NULL;
    return callee && LLVMIsAGlobalValue(callee) ? pl_symbol(callee) : "";
}

LLVMValueRef pl_without_casts(LLVMValueRef value)
{
    while (pl_opcode(value) == LLVMTrunc || pl_opcode(value) == LLVMFPTrunc)
        value = LLVMGetOperand(value, 0);
    while (pl_opcode(value) == LLVMSExt || pl_opcode(value) == LLVMZExt ||
           pl_opcode(value) == LLVMFPExt)
        value = LLVMGetOperand(value, 0);
    return value;
}

LLVMValueRef pl_base_of(LLVMValueRef address)
{
    while (pl_opcode(address) == LLVMGetElementPtr ||
           (LLVMIsAConstantExpr(address) && LLVMGetConstOpcode(address) == LLVMGetElementPtr) ||
           pl_starts_with(pl_callee_of(address), "llvm.threadlocal.address"))
        address = LLVMGetOperand(address, 0);
    return address;
}

bool pl_is_descriptor(LLVMTypeRef type)
{
    static const unsigned bits[DESCRIPTOR_FIELDS] = {0, 64, 32, 8, 8, 8, 8};
    if (LLVMGetTypeKind(type) != LLVMStructTypeKind || LLVMGetStructName(type) ||
        LLVMCountStructElementTypes(type) < DESCRIPTOR_FIELDS)
        return false;
    for (unsigned i = 0; i < DESCRIPTOR_FIELDS; i++) {
        LLVMTypeRef field = LLVMStructGetTypeAtIndex(type, i);
        if ((LLVMGetTypeKind(field) == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(field) : 0) !=
            bits[i])
            return false;
    }
    return true;
}

LLVMValueRef pl_copied_descriptor(LLVMValueRef temporary)
{
    if (pl_opcode(temporary) != LLVMAlloca || !pl_is_descriptor(LLVMGetAllocatedType(temporary)))
        return NULL;
    LLVMValueRef stored = NULL;
    PL_EACH_USE (use, temporary) {
        LLVMValueRef user = LLVMGetUser(use);
        if (pl_opcode(user) == LLVMStore && stored)
            return NULL;
        stored = pl_opcode(user) == LLVMStore ? LLVMGetOperand(user, 0) : stored;
    }
    return stored;
}

static bool are_alike(LLVMValueRef a, LLVMValueRef b, int depth)
{
    if (a == b)
        return true;
    if (pl_copied_descriptor(a) && pl_copied_descriptor(b))
        return depth && are_alike(pl_copied_descriptor(a), pl_copied_descriptor(b), depth - 1);
    LLVMOpcode code = pl_opcode(a);
    if (!depth || !code || code != pl_opcode(b) || code == LLVMAlloca || code == LLVMPHI ||
        LLVMTypeOf(a) != LLVMTypeOf(b) || LLVMGetNumOperands(a) != LLVMGetNumOperands(b) ||
        (code == LLVMICmp && LLVMGetICmpPredicate(a) != LLVMGetICmpPredicate(b)) ||
        (code == LLVMFCmp && LLVMGetFCmpPredicate(a) != LLVMGetFCmpPredicate(b)))
        return false;
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(a); i++)
        if (!are_alike(LLVMGetOperand(a, i), LLVMGetOperand(b, i), depth - 1))
            return false;
    return true;
}

bool pl_are_alike(LLVMValueRef a, LLVMValueRef b)
{
    return are_alike(a, b, DEEPEST_COMPARISON);
}

LLVMValueRef pl_node_part(LLVMValueRef node, unsigned number)
{
    unsigned count = node && LLVMIsAMDNode(node) ? LLVMGetMDNodeNumOperands(node) : 0;
    if (number >= count)
        return NULL;
    PL_AUTO_FREE LLVMValueRef *parts = pl_alloc(count, sizeof(LLVMValueRef));
    LLVMGetMDNodeOperands(node, parts);
    return parts[number];
}

char *pl_node_text(LLVMValueRef node, unsigned number)
{
    unsigned length = 0;
    LLVMValueRef part = pl_node_part(node, number);
    const char *text = part ? LLVMGetMDString(part, &length) : NULL;
    return pl_copy_span(text ? text : "", length);
}

uint32_t pl_line_of(LLVMValueRef instruction)
{
    return LLVMGetDebugLocLine(instruction);
}

char *pl_file_of(LLVMValueRef value)
{
    unsigned length = 0;
    unsigned directory_length = 0;
    const char *name = LLVMGetDebugLocFilename(value, &length);
    const char *directory = LLVMGetDebugLocDirectory(value, &directory_length);
    if (!name || !length)
        return pl_copy_text("");
    if (name[0] == '/' || !directory_length)
        return pl_copy_span(name, length);
    unsigned dot = length > 2 && pl_starts_with(name, "./") ? 2 : 0;
    return pl_format("%.*s/%.*s", (int)directory_length, directory, (int)(length - dot),
                     name + dot);
}

bool pl_is_complex(LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) != LLVMStructTypeKind || !LLVMIsLiteralStruct(type) ||
        LLVMCountStructElementTypes(type) != 2)
        return false;
    LLVMTypeRef part = LLVMStructGetTypeAtIndex(type, 0);
    return part == LLVMStructGetTypeAtIndex(type, 1) &&
           (LLVMGetTypeKind(part) == LLVMFloatTypeKind ||
            LLVMGetTypeKind(part) == LLVMDoubleTypeKind);
}
