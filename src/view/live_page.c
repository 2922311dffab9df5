#include "view/live_page.h"

#include <pthread.h>

#include "base/text.h"
#include "steer/session.h"

struct idle_session {
    const char *run;
    struct pl_session *session;
};

/* A question that waits for the job must not hold up the others, so each takes a session. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static PL_ARRAY(struct idle_session) idle;

static struct pl_session *take_idle(const char *run)
{
    struct pl_session *session = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = idle.count; i-- > 0 && !session;) {
        if (pl_equal(idle.at[i].run, run)) {
            session = idle.at[i].session;
            idle.at[i] = idle.at[--idle.count];
        }
    }
    pthread_mutex_unlock(&lock);
    return session;
}

struct pl_error *pl_serve_live_page(const char *run, const char *question,
                                    const pl_texts *parameters, pl_buffer *out)
{
    struct pl_session *session = take_idle(run);
    struct pl_error *error = session ? NULL : pl_session_open(run, &session);
    if (error)
        return error;
    error = pl_session_serve(session, question, parameters, out);
    pthread_mutex_lock(&lock);
    PL_PUSH(idle, (struct idle_session){run, session});
    pthread_mutex_unlock(&lock);
    return error;
}
