/* Thread 0 does work of its own before it signals that thread 1 may start.
 *
 * @wait signal 10
 * @wait barrier 10 */
#include "main.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int ready;

static NAMED void keep_books(void)
{
    work(10); /* @fault late_partner keep_books */
}

static NAMED void use_boundary(void)
{
    work(10);
}

static void step(int thread)
{
    if (thread == 0) {
        if (!fixed)
            keep_books();
        pthread_mutex_lock(&mutex);
        ready = 1;
        pthread_mutex_unlock(&mutex);
        pthread_cond_signal(&changed);
        if (fixed)
            keep_books();
    } else {
        pthread_mutex_lock(&mutex);
        while (!ready)
            pthread_cond_wait(&changed, &mutex);
        ready = 0;
        pthread_mutex_unlock(&mutex);
        use_boundary();
    }
    meet();
}
