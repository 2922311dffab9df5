/* A Lua state with the steering functions, for one run. One thread at a time may use it. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "base/error.h"

struct pl_session;

/* NULL, or why this build cannot steer. */
const char *pl_steering_lack(void);

struct pl_error *pl_session_open(const char *run, struct pl_session **out);
void pl_session_close(struct pl_session *session);

/* `name` is what messages call the script. */
struct pl_error *pl_session_run(struct pl_session *session, const char *name, const char *script);

/* Runs what was typed, and prints its values. `*is_unfinished` if it needs more lines. */
struct pl_error *pl_session_converse(struct pl_session *session, const char *typed,
                                     bool *is_unfinished);

/* Prints what the job has had to say, and gives the text of a prompt. The caller frees it. */
char *pl_session_prompt(struct pl_session *session);

/* Calls a function of page.lua with pairs of names and values, and adds its result to `out`. */
struct pl_error *pl_session_serve(struct pl_session *session, const char *function,
                                  const pl_texts *parameters, pl_buffer *out);

/* Set this, from a signal handler, to make the running script fail. */
extern volatile sig_atomic_t pl_session_is_interrupted;
