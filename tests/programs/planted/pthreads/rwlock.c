/* Thread 0 holds a lock for writing during work that does not need it. Thread 1 asks to read 1 ms
 * later, and has its own work ahead.
 *
 * @wait lock 9
 * @wait barrier 9 */
#include "main.h"

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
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
        pthread_rwlock_wrlock(&lock);
        entries++;
        if (!fixed)
            format_entry();
        pthread_rwlock_unlock(&lock);
        if (fixed)
            format_entry();
    } else {
        prepare();
        pthread_rwlock_rdlock(&lock);
        sink = (double)entries;
        pthread_rwlock_unlock(&lock);
        advance();
    }
    meet();
}
