/* parlens-instrumenter c|free|fixed FILE: replaces unoptimised bitcode with an object file that can
 * tell the advisor's runtime of all that it does. `parlens cc --advise` starts it. */
#include <llvm-c/Analysis.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <unistd.h>

#include "advise/instrument/builder.h"
#include "base/text.h"

/* Times need an unsigned maximum. */
#define FEATURES "+sse4.1"
#define CONSTRUCTORS "llvm.global_ctors"

static LLVMValueRef add_global(struct pl_unit *unit, LLVMValueRef value, const char *name)
{
    LLVMValueRef global = LLVMAddGlobal(unit->module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetLinkage(global, LLVMInternalLinkage);
    LLVMSetAlignment(global, _Alignof(struct pl_times));
    return global;
}

static LLVMValueRef begin_function(struct pl_unit *unit, LLVMBuilderRef builder, const char *name,
                                   LLVMTypeRef result)
{
    LLVMValueRef function =
        LLVMAddFunction(unit->module, name, LLVMFunctionType(result, NULL, 0, false));
    LLVMSetLinkage(function, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(unit->llvm, function, ""));
    return function;
}

/* Each of its hooks returns the address of a time, which serves for all of them. */
static LLVMValueRef add_idle_context(struct pl_unit *unit, LLVMBuilderRef builder)
{
    enum {
        HOOKS = sizeof(struct pl_hooks) / sizeof(void *)
    };
    LLVMTypeRef pointer = LLVMPointerTypeInContext(unit->llvm, 0);
    LLVMValueRef idle = begin_function(unit, builder, "parlens.idle", pointer);
    LLVMValueRef hooks[HOOKS];
    for (size_t i = 0; i < HOOKS; i++)
        hooks[i] = idle;
    LLVMValueRef parts[] = {LLVMConstArray2(pointer, hooks, HOOKS),
                            LLVMConstNull(LLVMArrayType2(LLVMInt8TypeInContext(unit->llvm),
                                                         sizeof(struct pl_advice_context)))};
    LLVMValueRef context =
        add_global(unit, LLVMConstStructInContext(unit->llvm, parts, 2, false), "parlens.context");
    LLVMBuildRet(builder, context);
    return context;
}

static LLVMValueRef record_of(struct pl_unit *unit, LLVMValueRef context, LLVMValueRef table)
{
    LLVMTypeRef i32 = LLVMInt32TypeInContext(unit->llvm);
    LLVMTypeRef i64 = LLVMInt64TypeInContext(unit->llvm);
    LLVMValueRef fields[] = {context,
                             LLVMConstNull(i32),
                             LLVMConstInt(i32, PL_ADVICE_VERSION, false),
                             table,
                             LLVMConstInt(i64, unit->entities.count, false),
                             LLVMConstInt(i64, unit->texts.count, false)};
    return LLVMConstStructInContext(unit->llvm, fields, PL_COUNT(fields), false);
}

static void add_constructor(struct pl_unit *unit, LLVMValueRef function)
{
    enum {
        EARLIEST = 101
    };
    LLVMValueRef fields[] = {LLVMConstInt(LLVMInt32TypeInContext(unit->llvm), EARLIEST, false),
                             function, LLVMConstNull(LLVMTypeOf(function))};
    pl_values entries = {0};
    PL_PUSH(entries, LLVMConstStructInContext(unit->llvm, fields, PL_COUNT(fields), false));
    LLVMValueRef old = LLVMGetNamedGlobal(unit->module, CONSTRUCTORS);
    for (LLVMValueRef entry; old && (entry = LLVMGetAggregateElement(LLVMGetInitializer(old),
                                                                     (unsigned)entries.count - 1));)
        PL_PUSH(entries, entry);
    if (old)
        LLVMDeleteGlobal(old);
    LLVMValueRef all = LLVMConstArray2(LLVMTypeOf(entries.at[0]), entries.at, entries.count);
    LLVMValueRef global = LLVMAddGlobal(unit->module, LLVMTypeOf(all), CONSTRUCTORS);
    LLVMSetInitializer(global, all);
    LLVMSetLinkage(global, LLVMAppendingLinkage);
    PL_RELEASE(entries);
}

/* The recorder has the function, if the program runs under it. */
static void add_registration(struct pl_unit *unit, LLVMBuilderRef builder)
{
    LLVMTypeRef nothing = LLVMVoidTypeInContext(unit->llvm);
    LLVMTypeRef type =
        LLVMFunctionType(nothing, (LLVMTypeRef[]){LLVMTypeOf(unit->record)}, 1, false);
    LLVMValueRef entry = LLVMAddFunction(unit->module, PL_ADVICE_ENTRY, type);
    LLVMSetLinkage(entry, LLVMExternalWeakLinkage);
    LLVMValueRef function = begin_function(unit, builder, "parlens.register", nothing);
    LLVMBasicBlockRef found = LLVMAppendBasicBlockInContext(unit->llvm, function, "");
    LLVMBasicBlockRef end = LLVMAppendBasicBlockInContext(unit->llvm, function, "");
    LLVMBuildCondBr(builder, LLVMBuildIsNotNull(builder, entry, ""), found, end);
    LLVMPositionBuilderAtEnd(builder, found);
    LLVMBuildCall2(builder, type, entry, &unit->record, 1, "");
    LLVMBuildBr(builder, end);
    LLVMPositionBuilderAtEnd(builder, end);
    LLVMBuildRetVoid(builder);
    add_constructor(unit, function);
}

static void drop_attributes(LLVMValueRef function, LLVMValueRef call)
{
    static const char *const names[] = {"memory", "optnone"};
    for (size_t i = 0; i < PL_COUNT(names); i++) {
        unsigned kind = LLVMGetEnumAttributeKindForName(names[i], strlen(names[i]));
        if (call)
            LLVMRemoveCallSiteEnumAttribute(call, (unsigned)LLVMAttributeFunctionIndex, kind);
        else
            LLVMRemoveEnumAttributeAtIndex(function, (unsigned)LLVMAttributeFunctionIndex, kind);
    }
}

/* It now writes the context, whatever it promised; and it may use the vectors of times. */
static void prepare(struct pl_unit *unit, LLVMValueRef function)
{
    static const char key[] = "target-features";
    unsigned index = (unsigned)LLVMAttributeFunctionIndex;
    unsigned length = 0;
    LLVMAttributeRef old = LLVMGetStringAttributeAtIndex(function, index, key, sizeof key - 1);
    const char *had = old ? LLVMGetStringAttributeValue(old, &length) : "";
    PL_AUTO_FREE char *features = pl_format("%.*s%s" FEATURES, (int)length, had, length ? "," : "");
    LLVMAddAttributeAtIndex(function, index,
                            LLVMCreateStringAttribute(unit->llvm, key, sizeof key - 1, features,
                                                      (unsigned)strlen(features)));
    drop_attributes(function, NULL);
    PL_EACH_USE (use, function)
        if (pl_is_call(LLVMGetUser(use)))
            drop_attributes(NULL, LLVMGetUser(use));
}

static void instrument(struct pl_unit *unit)
{
    pl_values functions = {0};
    unsigned naked = LLVMGetEnumAttributeKindForName("naked", strlen("naked"));
    for (LLVMValueRef function = LLVMGetFirstFunction(unit->module); function;
         function = LLVMGetNextFunction(function))
        if (!LLVMIsDeclaration(function) &&
            !LLVMGetEnumAttributeAtIndex(function, (unsigned)LLVMAttributeFunctionIndex, naked))
            PL_PUSH(functions, function);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(unit->llvm);
    LLVMValueRef context = add_idle_context(unit, builder);
    unit->record = add_global(unit, record_of(unit, context, context), "parlens.module");
    pl_add_text(unit, "");
    PL_EACH (function, functions) {
        prepare(unit, *function);
        pl_instrument_function(unit, *function);
    }
    PL_AUTO_BUFFER table = {0};
    pl_buffer_add(&table, unit->entities.at, unit->entities.count * sizeof *unit->entities.at);
    pl_buffer_add(&table, unit->texts.at, unit->texts.count);
    LLVMValueRef bytes = add_global(
        unit, LLVMConstStringInContext2(unit->llvm, (const char *)table.at, table.count, true),
        "parlens.table");
    LLVMSetGlobalConstant(bytes, true);
    LLVMSetInitializer(unit->record, record_of(unit, context, bytes));
    add_registration(unit, builder);
    LLVMDisposeBuilder(builder);
    PL_RELEASE(functions);
}

static _Noreturn void fail(const char *path, const char *what, const char *message)
{
    fprintf(stderr, "parlens: cannot %s %s: %s\n", what, path, message);
    unlink(path);
    _exit(2);
}

static void write_object(struct pl_unit *unit, const char *path)
{
    char *message = NULL;
    LLVMTargetRef target;
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    if (LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &message) ||
        LLVMGetTargetFromTriple(LLVMGetTarget(unit->module), &target, &message))
        fail(path, "instrument", message);
    LLVMTargetMachineRef machine =
        LLVMCreateTargetMachine(target, LLVMGetTarget(unit->module), "x86-64", FEATURES,
                                LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMErrorRef error = LLVMRunPasses(unit->module, "function(sroa,early-cse,simplifycfg,adce)",
                                       machine, LLVMCreatePassBuilderOptions());
    if (error)
        fail(path, "optimise", LLVMGetErrorMessage(error));
    if (LLVMTargetMachineEmitToFile(machine, unit->module, path, LLVMObjectFile, &message))
        fail(path, "write", message);
}

int main(int argc, char **argv)
{
    if (argc != 3 || !pl_matches(argv[1], "c free fixed")) {
        fputs("parlens-instrumenter is started by parlens cc --advise\n", stderr);
        return 2;
    }
    struct pl_unit unit = {.llvm = LLVMContextCreate()};
    unit.language = pl_equal(argv[1], "c")      ? 0
                    : pl_equal(argv[1], "free") ? PL_IS_FORTRAN
                                                : PL_IS_FORTRAN | PL_IS_FIXED_FORM;
    char *message = NULL;
    LLVMMemoryBufferRef bytes;
    if (LLVMCreateMemoryBufferWithContentsOfFile(argv[2], &bytes, &message) ||
        LLVMParseIRInContext(unit.llvm, bytes, &unit.module, &message))
        fail(argv[2], "read the compiler's bitcode in", message);
    /* Only in the old form can the C interface see which variable an address is. */
    LLVMSetIsNewDbgInfoFormat(unit.module, false);
    unit.layout = LLVMGetModuleDataLayout(unit.module);
    instrument(&unit);
    write_object(&unit, argv[2]);
    _exit(0);
}
