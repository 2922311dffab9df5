/* Running a call's body, and the ways in which it gives its result. */
#pragma once

#include <setjmp.h>

#include "flow/calls.h"
#include "flow/handles.h"
#include "flow/rank.h"

/* Main, or a call whose body is running. */
struct pl_caller {
    uint64_t name;      /* as in pl_job */
    struct pl_job *job; /* NULL for main */
    struct pl_list handles;
    pl_blobs spared; /* by the scopes that have just closed, as the body may be returning one */
    int64_t started;
    bool has_replied, makes_calls;
    struct pl_blob *failure;
    jmp_buf *escape;
};

/* NULL in the runtime, and on the program's other threads. */
extern PL_FLOW_TLS __attribute__((visibility("hidden"))) struct pl_caller *pl_caller;

void pl_release_spared(struct pl_caller *caller);

/* Gives up the lock meanwhile, and destroys the job. */
void pl_execute(struct pl_job *job);

/* For the caller's own result. The first two take the address of a value of its type. */
void pl_check_reply(const void *value);
void pl_reply_with_value(const void *value);
void pl_reply_with_future(struct pl_value *future);

/* These give up the lock, and leave the caller's body; in main, they end the program. */
_Noreturn void pl_fail_for(const char *format, ...) PL_PRINTF(1, 2);
_Noreturn void pl_fail_because(char *reason); /* takes it */
_Noreturn void pl_fail_with(const struct pl_blob *cause);

/* Gives up the lock to go on in the program's code, which may last long unless `is_brief`. */
void pl_leave_runtime(bool is_brief);
