/* Thread 0 holds a mutex during work that does not need it. Thread 1 asks for the mutex 1 ms later,
 * and has its own work ahead.
 *
 * @wait lock 9
 * @wait barrier 9 */
#include "main.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long entries;

static NAMED void format_entry(void)
{
    work(10); /* @fault lock format_entry */
}

static NAMED void prepare(void)
{
    work(1);
}

static NAMED void advance(void)
{
    work(9);
}

static void step(int thread)
{
    if (thread == 0) {
        pthread_mutex_lock(&mutex);
        entries++;
        if (!fixed)
            format_entry();
        pthread_mutex_unlock(&mutex);
        if (fixed)
            format_entry();
    } else {
        prepare();
        pthread_mutex_lock(&mutex);
        entries++;
        pthread_mutex_unlock(&mutex);
        advance();
    }
    meet();
}
