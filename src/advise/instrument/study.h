/* What is found out about a function before any code is added to it. */
#pragma once

#include <llvm-c/Target.h>

#include "advise/hooks.h"
#include "advise/instrument/flow.h"
#include "base/buffer.h"

/* The file that is being instrumented, and its table. */
struct pl_unit {
    LLVMModuleRef module;
    LLVMContextRef llvm;
    LLVMTargetDataRef layout;
    uint16_t language; /* PL_IS_FORTRAN and PL_IS_FIXED_FORM */
    PL_ARRAY(struct pl_entity) entities;
    pl_buffer texts;
    struct pl_map text_index;
    LLVMValueRef record; /* its pl_advice_module */
};

uint32_t pl_add_text(struct pl_unit *unit, const char *text);

struct pl_variable {
    LLVMValueRef address; /* an alloca, a global or a parameter */
    char *name;           /* "" for one that the compiler made */
    uint64_t size;        /* 0 if that is known only at run time */
    uint32_t declared;    /* the block, or PL_NONE */
    bool is_scalar, is_array, is_descriptor;
    bool escapes; /* more is done with its address than to load and store its value */
    bool is_aliased, is_declared;
    bool is_hosted;       /* an internal procedure of Fortran uses it */
    uint32_t static_line; /* of a static variable in a function of C */
    /* If not, the code shows all its dependences, and it needs a time but no shadow. */
    bool is_tracked;
    PL_ARRAY(bool) is_live; /* at the start of each block; only if it does not escape */
    uint32_t slot;
    LLVMValueRef time; /* an alloca, if it is not tracked */
    /* If it is tracked and does not escape: its time, once this block has used it. */
    LLVMBasicBlockRef seen_in;
    LLVMValueRef seen_time;
};

/* The same in all files for a global or a common block; 0 for any other variable. */
uint32_t pl_global_key(const struct pl_variable *variable);

struct pl_loop_member {
    uint32_t variable;
    uint16_t flags;
    int32_t step;
};

struct pl_loop_plan {
    bool is_followed; /* it is one that the user wrote */
    uint16_t flags;
    uint32_t depth; /* of those that are followed, with itself */
    uint32_t line, last_line, exit_line;
    LLVMValueRef place; /* an instruction on its first line */
    PL_ARRAY(struct pl_loop_member) members;
    uint32_t entity;
};

/* An instruction that is not simply an access. */
struct pl_role {
    enum {
        PL_ROLE_NONE,
        PL_ROLE_SKIPPED,   /* another stands for it */
        PL_ROLE_INDUCTION, /* a store or phi whose value follows from the iteration */
        PL_ROLE_UPDATE,
    } sort;
    enum pl_update update;
    LLVMValueRef from, to; /* the addresses of an update */
    LLVMValueRef operand;
    uint64_t size;
    bool is_intricate; /* too much so for an atomic directive */
};

struct pl_study {
    struct pl_unit *unit;
    LLVMValueRef function;
    bool is_in_header;
    struct pl_flow flow;
    PL_ARRAY(struct pl_variable) variables;
    struct pl_map variable_index;
    PL_ARRAY(struct pl_role) roles;
    struct pl_map role_index;
    PL_ARRAY(struct pl_loop_plan) loops;
};

void pl_study_init(struct pl_study *study, struct pl_unit *unit, LLVMValueRef function);
void pl_study_deinit(struct pl_study *study);

struct pl_role pl_role_of(const struct pl_study *study, LLVMValueRef instruction);
void pl_set_role(struct pl_study *study, LLVMValueRef instruction, struct pl_role role);

/* variables.c */
void pl_find_variables(struct pl_study *study);
struct pl_variable *pl_variable_at(const struct pl_study *study, LLVMValueRef address);

/* The variable that an address is in, or that has the pointer to it; or NULL. */
struct pl_variable *pl_variable_behind(const struct pl_study *study, LLVMValueRef address);

/* updates.c. The first turns std::min and std::max into plain code, before all else. */
void pl_open_extremes(struct pl_unit *unit, LLVMValueRef function);
void pl_find_updates(struct pl_study *study);

/* loops.c */
void pl_plan_loops(struct pl_study *study);
