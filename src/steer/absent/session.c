/* In place of sessions, where the build has no Lua. */
#include "steer/session.h"

volatile sig_atomic_t pl_session_is_interrupted;

const char *pl_steering_lack(void)
{
    return "not built; install liblua5.4-dev, and build Parlens again";
}

static struct pl_error *refuse(void)
{
    return pl_errorf("steering was %s", pl_steering_lack());
}

struct pl_error *pl_session_open(const char *run, struct pl_session **out)
{
    (void)run, (void)out;
    return refuse();
}

void pl_session_close(struct pl_session *session)
{
    (void)session;
}

struct pl_error *pl_session_run(struct pl_session *session, const char *name, const char *script)
{
    (void)session, (void)name, (void)script;
    return refuse();
}

struct pl_error *pl_session_converse(struct pl_session *session, const char *typed,
                                     bool *is_unfinished)
{
    *is_unfinished = false;
    return pl_session_run(session, "", typed);
}

char *pl_session_prompt(struct pl_session *session)
{
    (void)session;
    return pl_copy_text("");
}

struct pl_error *pl_session_serve(struct pl_session *session, const char *function,
                                  const pl_texts *parameters, pl_buffer *out)
{
    (void)parameters, (void)out;
    return pl_session_run(session, "", function);
}
